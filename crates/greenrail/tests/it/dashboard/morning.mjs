// @ts-check
// Browser test: starts a backlog, and then lands, publishes and dismisses several of its runs at once.

import assert from "node:assert/strict";
import { lacks, open, press, sh, shows, visit } from "./visit.mjs";

await visit({}, async (page) => {
  /** @param {string[]} goals */
  async function choose(...goals) {
    await press(page, "None");
    for (const hasText of goals) await page.locator(".several .row", { hasText }).getByRole("checkbox").check();
  }

  await page.getByLabel("A backlog").check();
  await page.getByLabel("The goal").fill("- Add apples\n- Add pears\n- Add plums\n- Add figs\n- Add bad\n- Add nuts");
  await page.getByLabel("Cap, in USD").fill("9");
  await press(page, "Start");
  await shows(page, "#backlog .facts", /1 failed\s*5 verified/);
  await shows(page, ".row", /Add pears.*verified.*none.*1 file, \+1 -0.*\$0\.25/);

  await choose("Add apples", "Add pears", "Add bad");
  await press(page, "Land");
  await shows(page, ".preview", /Add bad.*left out: it is failed/);
  await press(page, "Land 2 runs");
  await shows(page, "#backlog .facts", "2 landed");

  await choose("Add plums", "Add figs");
  await press(page, "Publish");
  await shows(page, ".preview", /Open a draft in team\/app.*Open a draft in team\/app/s);
  await press(page, "Publish 2 runs");
  await shows(page, "#backlog .facts", "2 published");

  await open(page, "");
  await shows(page, "#backlogs", "6 runs in the repo");
  await shows(page, "#inbox .row", /Add bad.*the repo.*failed/);
  await choose("Add bad");
  await press(page, "Dismiss");
  await press(page, "Dismiss 1 run");
  await lacks(page, "#inbox .row:has-text('Add bad')");

  // What is pushed is what was shown.
  await page.locator("#inbox").getByRole("link", { name: "Add nuts" }).click();
  await page.locator("#details-publish summary").click();
  await page.getByLabel("Title").fill("Nuts");
  await press(page, "Show what would be sent");
  await shows(page, ".preview", "Title: Nuts");
  sh("git init -q --bare ../other.git; git config remote.origin.pushurl ../other.git");
  await press(page, "Publish 1 run");
  await page.locator("#publish [role=alert]").waitFor();
  sh("git config --unset remote.origin.pushurl");
  await press(page, "Publish 1 run");
  await shows(page, "h1", "published");
  assert.equal(await page.locator("[role=alert]").count(), 0);
});
