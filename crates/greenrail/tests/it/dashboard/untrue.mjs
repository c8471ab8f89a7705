// @ts-check
// Browser test: the dashboard says nothing that is not so, or is no longer so.

import assert from "node:assert/strict";
import { comment, greenrail, lacks, open, openTab, press, questions, release, sh, shows, visit } from "./visit.mjs";

await visit({}, async (page) => {
  // A task is at its second call, and a check is running.
  await open(page, "/busy");
  await shows(page, "#failed-again", /is being corrected.*wanted 3, got 4/s);
  await shows(page, "#failed-again .ansi-red", "FAILED");
  assert.doesNotMatch(await page.innerText("#row-again"), /All tests pass/);
  await openTab(page, "Report");
  await shows(page, "#tab-report", /again is being corrected.*wanted 3, got 4/s);
  await press(page, "Abort");
  await shows(page, "h1", "aborted");
  await openTab(page, "Logs");
  await shows(page, ".jobs .stopped", /again implementer.*stopped/);
  await shows(page, ".jobs .stopped", /check.*stopped/);
  await openTab(page, "Diff");
  await shows(page, "#unmerged", "saved work");
  await shows(page, ".line.added", "again");

  await open(page, "/fixing");
  await shows(page, "#failed-final-fix-1", /fixing a red final gate.*the end is red/s);
  release("fix");
  await shows(page, "#red-gate", "the end is red");
  sh(': >"$SHARED/mended"');
  await press(page, "Run the final gate again");
  await shows(page, "h1", "verified");

  await open(page, "/gate");
  await shows(page, "#waits", "Only you can decide this: it may destroy data");
  assert.equal(await page.locator("#waits [type=checkbox]").count(), 0);

  // The page has version 1 of the plan, and the run has moved on.
  await open(page, "/plan");
  await shows(page, "#wait-plan pre", /^1\. Step\n.*\n300\. Step$/s);
  greenrail("followup", "plan", "x", "One more thing.", "--detach");
  await shows(page, "#wait-plan", "One more thing.");
  await page.route(
    "**/actions",
    (route) =>
      route.continue({
        postData: route
          .request()
          .postData()
          ?.replace(/"version":\d+/, '"version":1'),
      }),
    { times: 1 },
  );
  await page.locator("#approve button").click();
  await shows(page, "[role=alert]", "has changed");
  greenrail("approve", "plan");
  await shows(page, "h1", "verified");
  assert.equal(await page.locator("[role=alert]").count(), 0);

  await open(page, "");
  await shows(page, "#need-plan", "ready to land");
  sh("git merge -q --squash greenrail/plan; git commit -qm Squashed");
  await lacks(page, "#need-plan");
  await shows(page, "#row-plan", "merged");

  await open(page, "/files?tab=changes");
  const file = (/** @type {string} */ path) => `.file[data-path="${path}"]`;
  await shows(page, `${file("run.sh/inner.txt")} .added`, "inner");
  await shows(page, `${file("run.sh")} .removed`, "script");
  assert.equal(await page.locator(`${file("run.sh")} .added`).count(), 0);
  await shows(page, `${file("endings.txt")} .note`, "from LF to CRLF");
  assert.equal(await page.locator(`${file("endings.txt")} :is(.added, .removed)`).count(), 0);
  await comment(page, `${file("new.txt")} .removed`, "9", "Keep this.");
  await press(page, "Send the review");
  await shows(page, "#review-1", "followup-1 done");
  // Reading goes on in the diff as it was.
  await shows(page, ".newer", "moved on");
  await press(page.locator(file("long.txt")), "Show more lines");
  await shows(page, `${file("long.txt")} .added`, "700");

  await press(page, "Show the new changes");
  await shows(page, ".file", "followup-1.txt");
  sh("git switch -qc elsewhere");
  await page.locator("#land button[title*='not checked out']").click();
  assert.match(questions.at(-1) ?? "", /main moves to this work. It is not checked out/);
  await shows(page, "h1", "landed");
});
