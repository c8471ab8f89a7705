// @ts-check
// Browser test: uses every action that gets a stopped run going again, with only the keyboard, on a narrow screen.

import assert from "node:assert/strict";
import { assertFits, shows, visit } from "./visit.mjs";

await visit({ viewport: { width: 360, height: 700 }, colorScheme: "dark" }, async (page) => {
  /** @param {string} selector */
  async function tabTo(selector) {
    const target = page.locator(selector);
    await target.waitFor();
    await assertFits(page);
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      assert.ok(presses < 60, `Tab does not reach ${selector}`);
      await page.keyboard.press("Tab");
    }
  }

  /**
   * @param {string} selector
   * @param {string} text
   */
  async function enter(selector, text = "") {
    await tabTo(selector);
    await page.keyboard.type(text);
    await page.keyboard.press("Enter");
  }

  await enter("#need-r a");
  await shows(page, "#wait-plan", "Do x.");
  await shows(page, "#projected", "the cap is $0.10");
  await enter("#wait-plan button");

  assert.equal(await page.inputValue("#raise-cap input"), "0.50");
  for (const [figure, cause] of Object.entries({
    inf: "from 0 to a billion",
    "1,50": "with no comma",
    0.25: "needs at least $0.50; $0.50 is likely to be enough",
  })) {
    await tabTo("#raise-cap input");
    await page.keyboard.press("Control+A");
    await enter("#raise-cap input", figure);
    await shows(page, "#raise-cap [role=alert]", cause);
    assert.equal(await page.inputValue("#raise-cap input"), figure);
  }
  await page.keyboard.press("Control+A");
  await enter("#raise-cap input", "5");

  await shows(page, "h1", "failed");
  await shows(page, "#failed-x p a", "check unit");
  await enter("#failed-x p a");
  await shows(page, ".log", /wanted 3, got 4.*1/);
  await assertFits(page);
  await page.goBack();
  await shows(page, "#failed-x .output", "wanted 3, got 4");
  await enter("#retry-x input", "Remove the marker.");
  await shows(page, "h1", "verified");

  await enter("#details-followup summary");
  await tabTo("#followup textarea");
  await page.keyboard.type("One more thing.");
  await enter("#followup button");
  await shows(page, "#now", /followup-1.*plain words/);
  await enter("#now a");
  await shows(page, ".log", "plain words");
  await enter("#abort button");
  await shows(page, "h1", "aborted");
});
