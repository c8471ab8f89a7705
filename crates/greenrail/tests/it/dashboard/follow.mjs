// @ts-check
// Browser test: follows a run in the dashboard, from the first visit to its landing.

import assert from "node:assert/strict";
import { comment, openTab, press, release, shows, url, visit } from "./visit.mjs";

await visit({ viewport: { width: 1100, height: 500 } }, async (page) => {
  await shows(page, "#inbox", "Which store?");
  assert.equal(page.url(), `${url.origin}/`);
  await page.locator("#need-r a").click();
  await shows(page, "#now", "$ first step");
  await page.reload();
  await shows(page, "#node-slow.running", "running");
  await shows(page, "#node-asks.waiting", "waiting");
  assert.equal(await page.locator(".graph .edge").count(), 2);

  // A second tab has the token too, and follows the log.
  const logs = await page.context().newPage();
  await logs.goto(`${url.origin}/#/runs/r?tab=logs&task=slow`);
  await shows(logs, ".log", "$ first step");

  await page.getByRole("button", { name: "Redis" }).click();
  await page.keyboard.type(", with a week's");
  await page.evaluate(() => scrollTo(0, 200));
  const place = await page.getByLabel("Your answer").boundingBox();
  release("first");
  await shows(logs, ".log", /first step.*second step/);
  await logs.close();
  await shows(page, "#now", "$ second step");
  release("second");
  await shows(page, "#node-slow.done", "done");
  assert.deepEqual(await page.getByLabel("Your answer").boundingBox(), place);
  await page.keyboard.type(" expiry");
  await page.keyboard.press("Control+Enter");
  await shows(page, "h1", "verified");

  await page.locator("#node-slow").click();
  await shows(page, "#verified", "passed unit");
  await shows(page, "#claimed", "I am sure that it works.");
  assert.doesNotMatch(await page.innerText("#verified"), /I am sure/);
  await openTab(page, "Timeline");
  await shows(page, ".timeline", "Cars");
  assert.equal(await page.locator(".bar title", { hasText: "implementer on scripted" }).count(), 4);
  await openTab(page, "Cost");
  await shows(page, "#cap", "$1.00 of $10.00");
  await shows(page, "#by-task tr", /asks2.*\$0\.50/);

  await openTab(page, "Diff");
  await comment(page, ".line.added", "slow", "Say it louder.");
  await press(page, "Send the review");
  await shows(page, ".comment", /Sent to followup-1.*Say it louder./);
  await page.getByRole("button", { name: "Show the new changes" }).click();
  await shows(page, ".file .added", "followup-1");
  await page.getByRole("button", { name: "Land", exact: true }).click();
  await shows(page, "h1", "landed");
  await page.getByRole("link", { name: "All runs" }).click();
  await shows(page, "#inbox", "Nothing.");

  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await shows(page, "main", "Open the address that greenrail serve printed");
});
