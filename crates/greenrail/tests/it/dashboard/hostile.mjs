// @ts-check
// A goal, a question, a file's name, a diff, a summary and logs that all hold markup and control characters.

import assert from "node:assert/strict";
import { assertFits, shows, url, visit } from "./visit.mjs";

const SHOWN = `<img src=x onerror=alert(1)>"'><script>alert(2)</script>\\u{1b}[2J\\u{202e}`;

await visit({ viewport: { width: 360, height: 700 } }, async (page) => {
  /**
   * @param {string} address
   * @param {string[]} selectors
   */
  async function showsAsText(address, ...selectors) {
    await page.goto(address.startsWith("file:") ? address : `${url.origin}/#/runs${address}`);
    for (const selector of selectors) await shows(page, selector, SHOWN);
    assert.equal(await page.locator("main img, main script, [onerror]").count(), 0);
    const text = await page.innerText("body");
    assert.ok(!text.includes("\x1b") && !text.includes("\u202e"), address);
    await assertFits(page);
  }

  await showsAsText("", "#all-runs");
  await shows(page, "#inbox", "<img src=x onerror=alert(1)>");
  await showsAsText("/r", ".goal", "#waits .prose", "#waits .options", "#failed-red .output", "#row-x", "#claimed");
  await showsAsText("/r?tab=task&task=x", "#task-x > .prose", "#claimed");
  await showsAsText("/r?tab=report", "#tab-report");
  await showsAsText("/r?tab=changes", ".line.added");
  await shows(page, ".file summary", SHOWN.replace("/", ""));
  await showsAsText("/r?tab=logs&task=asks", ".log .good");
  await showsAsText("/r?tab=logs&task=red", ".log .plain");
  await showsAsText(`/r?tab=logs&task=${encodeURIComponent(SHOWN)}`, "#only-task");

  // Were markup ever to get in, the policy would still keep it from running.
  const refused = await page.evaluate(
    () =>
      new Promise((resolve) => {
        document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        document.body.append(Object.assign(document.createElement("script"), { textContent: "alert(3)" }));
      }),
  );
  assert.equal(refused, "script-src-elem");

  await showsAsText(`file://${process.env.SHARED}/report.html`, ".document");
  assert.equal(await page.locator(".graph .node").count(), 3);
  assert.equal(await page.locator(".bar title", { hasText: "implementer" }).count(), 3);
  assert.equal(await page.locator("script, link, [src], [href]").count(), 0);
  const [done, failed] = await Promise.all(
    ["x", "red"].map((id) => page.locator(`#node-${id} rect`).evaluate((box) => getComputedStyle(box).stroke)),
  );
  assert.notEqual(done, failed);
});
