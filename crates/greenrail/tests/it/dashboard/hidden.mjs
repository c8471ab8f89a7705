// @ts-check
// Browser test: however much there is, the dashboard hides nothing that matters.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { assertFits, open, press, shows, visit } from "./visit.mjs";

await visit({ timezoneId: "Asia/Tokyo", locale: "en-GB", viewport: { width: 390, height: 700 } }, async (page) => {
  await shows(page, "#need-limited", "It goes on when you resume it.");
  assert.doesNotMatch(await page.innerText("#need-limited"), /\dT\d/);
  await open(page, "/limited");
  await shows(page, "#waits", "No process waits for the limit");
  assert.doesNotMatch(await page.innerText("#waits"), /\dT\d/);

  await open(page, "/loud?tab=logs&task=loud");
  await page.locator(".jobs a", { hasText: "implementer" }).click();
  await shows(page, "#log-title", "loud implementer on scripted");
  await shows(page, ".log .good", "$ one tool");
  await shows(page, ".log .plain", "on stderr");
  await shows(page, ".log .ansi-red", "Error: near the end");
  await page.getByLabel("Search the log").fill("LINE 31415 ");
  await page.keyboard.press("Enter");
  await shows(page, ".matches", "1 line matches.");
  await page.locator(".matches button").click();
  await shows(page, ".log .found", "line 31415 of");
  await page.getByLabel("Search the log").fill("line ");
  await page.keyboard.press("Enter");
  await shows(page, ".matches", /lines match.*line 1 of.*more.*line 500000 of/s);
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
  assert.equal(download.suggestedFilename().replace(/\d+/, "N"), "loud-N.log");
  assert.match(readFileSync(await download.path(), "utf8"), /^line 1 of.*output dropped.*near the end/s);
  // The last line before the gap.
  const kept = /line (\d+) of[^[]*$/.exec(
    readFileSync(await download.path(), "utf8")
      .split("[greenrail")[0]
      ?.slice(-200) ?? "",
  );
  await page.getByLabel("Search the log").fill(`line ${kept?.[1]} of`);
  await page.keyboard.press("Enter");
  await shows(page, ".matches", "1 line matches.");
  await page.locator(".matches button").click();
  await page.waitForFunction(() => {
    const log = document.querySelector(".log");
    log?.scrollTo(0, 1e9);
    return log?.querySelector(".dropped");
  });

  await open(page, "/many");
  await shows(page, "#more-failures", "And 2 more");
  assert.equal(await page.locator("[id^=failed-], #more-failures .entry").count(), 7);
  await assertFits(page);
  await open(page, "/many?tab=changes");
  await page.locator("#rest-of-tasks summary").click();
  assert.equal(await page.locator("#whose a:visible").count(), 31);

  await open(page, "/named");
  await shows(page, "#row-migrate-component-of-the-shop-099", "099");
  const names = await page.locator(".node").evaluateAll((nodes) => {
    return nodes.map((node) => [...node.querySelectorAll(".name")].map((line) => line.textContent).join(""));
  });
  assert.equal(names[42], "migrate-component-of-the-shop-042");
  await assertFits(page);

  await page.goto(`file://${process.env.SHARED}/report.html`);
  const verdict = await page.getByText("named: waiting").boundingBox();
  assert.ok(verdict && verdict.y < 300);
});
