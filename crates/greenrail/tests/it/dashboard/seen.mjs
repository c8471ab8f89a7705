// @ts-check
// Browser test: the dashboard does only what the user has seen, and sends each word to the agent that it is meant for.

import assert from "node:assert/strict";
import { comment, greenrail, lacks, open, press, questions, shows, visit } from "./visit.mjs";

await visit({}, async (page) => {
  await open(page, "/two?tab=changes");
  await shows(page, "#unmerged", "bad1");
  await comment(page, ".line.added", "same", "For the first.");
  await page.locator("#whose").getByRole("link", { name: "bad2" }).click();
  await shows(page, "#unmerged", "bad2");
  await shows(page, ".line.added", "same");
  assert.equal(await page.locator(".comment").count(), 0);
  await comment(page, ".line.added", "same", "For the second.");
  await page.getByLabel("Words on the whole change").fill("Add a changelog.");
  await press(page, "Send the review");
  await shows(page, ".comment", /Sent to bad2.*For the second./);

  await open(page, "");
  await page.getByLabel("Choose failed").check();
  await press(page, "Dismiss");
  await shows(page, ".preview", "It no longer asks for you");
  assert.throws(() => greenrail("resume", "failed", "--retry", "asks"), { status: 3 });
  await press(page, "Dismiss 1 run");
  await shows(page, "#act-on-inbox [role=alert]", "has changed");
  await press(page, "None");
  await lacks(page, "[role=alert]");

  await open(page, "/failed");
  await page.getByLabel("Your answer").fill("A long thought");
  greenrail("abort", "failed");
  await shows(page, "#alerts", "A long thought");

  await open(page, "/moves?tab=changes");
  await shows(page, ".line.note", "not UTF-8");
  await shows(page, ".file[data-path=link] .note", "A symbolic link");
  await comment(page, ".line.added", "caf", "Not sent.");
  greenrail("followup", "moves", "More.");
  await shows(page, ".newer", "moved on");
  await press(page, "Land");
  await shows(page, "#land [role=alert]", "moved on");
  await open(page, "");
  await page.getByLabel("Choose moves").check();
  await press(page, "Land");
  await press(page, "Land 1 run");
  await shows(page, "#row-moves", "landed");
  assert.match(questions.at(-1) ?? "", /comments that are not sent/);

  const other = await page.context().newPage();
  await other.goto(page.url());
  for (const [tab, name] of /** @type {const} */ ([
    [page, "a.txt"],
    [other, "b.txt"],
  ])) {
    await tab.locator("#details-start > summary").click();
    await tab.locator("#start [type=file]").setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(name) });
    await shows(tab, "#pictures", name);
  }
  await shows(other, "#pictures", /a.txt.*b.txt/);
  await other.close();

  await page.getByLabel("A backlog").check();
  await page.getByLabel("The goal").fill("Use cents.\n\n- Add apples\n- Add pears\n- Add figs\n- Add plums");
  await page.getByLabel("Cap, in USD").fill("0.3");
  await press(page, "Start");
  await shows(page, "#not-started", "add-plums");
  await page.getByLabel("The backlog's cap").fill("9");
  await press(page, "Go on");
  await shows(page, "#backlog .facts", "4 verified");
});
