// @ts-check
// Browser test: however large a run, a log or a diff is, only a little of it is sent and shown at a time.

import assert from "node:assert/strict";
import { shows, url, visit } from "./visit.mjs";

await visit({}, async (page) => {
  /** The numbers of the log's lines on the page, which must follow one another. */
  async function numbers() {
    const found = (await page.locator(".log .plain").allTextContents()).map(Number);
    assert.ok(found.length < 300, `${found.length} lines are on the page`);
    assert.deepEqual(
      found,
      found.map((_, index) => (found[0] ?? 0) + index),
    );
    return found;
  }

  /**
   * Scrolls to an edge of the log, again and again, until a line is there.
   * @param {number} top
   * @param {number} wanted
   */
  async function scrollUntil(top, wanted) {
    await page.waitForFunction(
      ([top, line]) => {
        const log = document.querySelector(".log");
        if (log?.textContent?.includes(String(line).padStart(999, "0"))) return true;
        log?.scrollTo(0, Number(top));
        return false;
      },
      [top, wanted],
      { polling: 100 },
    );
    await numbers();
  }

  await page.goto(`${url.origin}/#/runs/r?tab=logs&task=x`);
  await shows(page, ".log .end", "0");
  assert.equal((await numbers()).at(-1), 100_000);
  await scrollUntil(0, 99_600);
  await page.getByRole("button", { name: "Start" }).click();
  await shows(page, ".log .plain", /^0+1$/);
  await scrollUntil(1e9, 400);

  await page.goto(`${url.origin}/#/runs/r?tab=changes`);
  await shows(page, ".file", /a\.txt → b\.txt.*No line has changed/);
  await shows(page, ".file", "Binary files");
  const long = page.locator(".file", { hasText: "long.txt" });
  await long.locator("summary").click();
  await shows(page, ".line.added code", /^499$/);
  await long.getByRole("button", { name: "Show more lines" }).click();
  await shows(page, ".line.added", /^999999$/);
  assert.equal(await long.locator(".line").count(), 1000);

  await page.goto(`${url.origin}/#/runs/big`);
  await shows(page, ".pager", "1–100 of 1000");
  await page.getByRole("link", { name: "Next" }).first().click();
  await shows(page, "#row-t199", "pending");
  assert.equal(await page.locator("#task-table tbody tr").count(), 100);
});
