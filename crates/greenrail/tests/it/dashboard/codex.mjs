// @ts-check
// Browser test: a new user has a bug of a real project fixed by the real Codex, on a scripted model.

import { comment, openTab, press, shows, visit } from "./visit.mjs";

await visit({}, async (page) => {
  await shows(page, "#checks", "pytest");
  await page.getByLabel("The goal").fill("ordinal(13) gives rd, and should give th");
  await press(page, "Start");
  await shows(page, "#verdict", /Verified.*Proven/);
  await shows(page, "#verified .proving", "test_ordinal");
  await shows(page, "#claimed", "Fixed.");
  await openTab(page, "Logs");
  await page.locator(".jobs a", { hasText: "implementer" }).click();
  await shows(page, ".log .good", "sed");

  await openTab(page, "Diff");
  await comment(page, ".line.added", "11, 12, 13", "Say why these are special.");
  await comment(page, ".line.removed", "11, 12", "Was this ever right?");
  await press(page, "Send the review");
  await page.getByRole("link", { name: "Since your last review" }).click();
  await shows(page, ".line.added .remark", "The teens");
  await shows(page, "h1", "verified");
  await press(page, "Land");
  await shows(page, "h1", "landed");
});
