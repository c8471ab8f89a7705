// @ts-check
// Browser test: starts a run with a picture, reads its proof, reviews it with two comments, and lands it.

import assert from "node:assert/strict";
import { comment, loseAnswer, openTab, press, release, shows, visit } from "./visit.mjs";

await visit({}, async (page) => {
  await shows(page, "#checks", "tests: python3 -m unittest");
  await page.getByLabel("The goal").fill("Add double and triple");
  await page.getByLabel("The goal").evaluate(async (field) => {
    const canvas = new OffscreenCanvas(8, 8);
    canvas.getContext("2d");
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([await canvas.convertToBlob()], "sketch.png", { type: "image/png" }));
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  });
  await shows(page, "#pictures", "sketch.png");
  await page.getByLabel("Model").selectOption("scripted");
  await page.getByLabel("Cap, in USD").fill("3");
  await page.getByRole("checkbox", { name: "red" }).uncheck();
  await page.reload();
  await shows(page, "#pictures", "sketch.png");
  await shows(page, "#checks", "tests");
  await loseAnswer(page, "/start");
  await press(page, "Start");
  await shows(page, "#all-runs", "Add double and triple");
  await shows(page, "#start [role=alert]", "safe to try again");
  await page.getByLabel("The goal").pressSequentially(" ");
  await page.keyboard.press("Backspace");
  await press(page, "Start");

  await shows(page, "#verdict", /Verified.*Proven/);
  await shows(page, "#head", "of $3.00");
  await shows(page, "#verified .proving", "test_double");
  await shows(page, "#claimed", "All tests pass.");
  assert.doesNotMatch(await page.innerText("#verified"), /All tests pass/);

  await openTab(page, "Diff");
  await shows(page, "#read-first", "calc.py:13 triple");
  await shows(page, ".unnoticed .keyword", "return");
  assert.deepEqual(await page.locator(".unnoticed code").allTextContents(), ["def triple(x):", "    return x * 3"]);
  assert.match(await page.innerText("#file-list"), /3 files, \+\d+ -0\s+calc.py read first\s+\+8 −0\s+about.txt/);

  await comment(page, ".line.added", "return x * 3", "Test this too.");
  await press(page, "Add to the review");
  await comment(page, ".line.added", "import os", "Drop os.");
  await openTab(page, "Cost");
  await page.reload();
  await page.locator("#to-changes[data-count='2']").click();
  assert.equal(await page.getByLabel("Your comment").inputValue(), "Drop os.");
  const other = await page.context().newPage();
  await other.goto(page.url());
  await shows(other, ".comment", /Not sent yet.*Test this too./);
  await press(page, "Send the review");
  await shows(other, ".comment", /Sent to followup-1.*Drop os./);
  await other.close();

  release("followup");
  await shows(page, "#review-1", /followup-1 done.*The agent says: Tested./);
  await page.reload();
  await shows(page, ".comment", /which is done.*Test this too./);
  await shows(page, ".comment", /as it was: import os.*Drop os./);
  await page.getByRole("link", { name: "Since your last review" }).click();
  await shows(page, "#file-list", "1 file,");
  await shows(page, ".line.added", "test_triple");

  await press(page, "Land");
  await shows(page, "h1", "landed");
});
