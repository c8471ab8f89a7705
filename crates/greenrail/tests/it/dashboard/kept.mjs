// @ts-check
// Browser test: the dashboard loses nothing that the user has typed, and not their place either.

import assert from "node:assert/strict";
import { lacks, loseAnswer, open, openTab, press, shows, url, visit } from "./visit.mjs";

await visit({ viewport: { width: 1100, height: 500 } }, async (page) => {
  const top = () => page.evaluate(() => scrollY);

  await open(page, "/asks");
  await page.getByLabel("Your answer").fill("Half an answer");
  await page.getByLabel("Anything to tell the agent").fill("Half a hint");
  await page.locator("#details-followup summary").click();
  await page.getByLabel("What should a new task do?").fill("Half a wish");
  await open(page, "");
  await shows(page, "h1", "Runs");
  await page.reload();
  await open(page, "/asks");
  await page.getByLabel("What should a new task do?").waitFor();
  const fields = ["Your answer", "Anything to tell the agent", "What should a new task do?"];
  const typed = await Promise.all(fields.map((label) => page.getByLabel(label).inputValue()));
  assert.deepEqual(typed, ["Half an answer", "Half a hint", "Half a wish"]);

  // The server takes the follow-up, and the page hears nothing until it is back.
  await page.route("**/api/runs/asks", (route) => route.abort());
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await shows(page, "#connection", "No answer came");
  await loseAnswer(page, "/runs/asks/actions");
  await press(page, "Send follow-up");
  await shows(page, "#followup [role=alert]", "No answer came");
  await loseAnswer(page, "/runs/asks/actions");
  await press(page, "Send follow-up");
  await shows(page, "#followup [role=alert]", "No answer came");
  await page.unroute("**/api/runs/asks");
  await shows(page, "#row-followup-1", "done");
  await lacks(page, "[role=alert]");
  assert.equal(await page.innerText("#connection"), "");
  assert.equal(await page.getByLabel("What should a new task do?").inputValue(), "");

  const other = await page.context().newPage();
  await other.goto(`${url.origin}/?token=an-old-token-from-a-bookmark#/runs/asks`);
  await shows(other, "#waits", "Which store?");
  await other.close();

  await open(page, "/many");
  await page.locator("#row-t60 a").scrollIntoViewIfNeeded();
  const before = await top();
  await page.locator("#row-t60 a").click();
  await shows(page, "#task-t60", "done");
  await page.goBack();
  await shows(page, "#row-t60", "done");
  assert.equal(await top(), before);
  await openTab(page, "Timeline");
  await page.locator("#timeline").getByRole("link", { name: "Next" }).last().click();
  await shows(page, ".pager", "101–");
  assert.ok(((await page.locator("#timeline").boundingBox())?.y ?? -1) >= 0);
  await page.locator(".bar", { hasText: "implementer" }).first().click();
  await shows(page, "#log-title", /t10\d implementer/);
  await shows(page, "#jobs [aria-current]", "implementer");
});
