// @ts-check
// The dashboard on the run of `greenrail demo`, whose agents are scripts.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createInterface } from "node:readline";
import { withPage } from "../../crates/testkit/scripts/browser.mjs";

const { demo } = JSON.parse(execFileSync(process.env.GREENRAIL ?? "", ["demo", "--json"], { encoding: "utf8" }));
const server = spawn("sh", [demo.launcher, "serve", "--listen", "127.0.0.1:0"], {
  stdio: ["ignore", "pipe", "ignore"],
});
try {
  const [url] = await once(createInterface(server.stdout), "line");
  await withPage({ viewport: { width: 980, height: 752 }, locale: "en-GB", timezoneId: "UTC" }, async (page) => {
    await page.goto(`${url}#/runs/demo`);
    await page.locator("#node-readme.done").waitFor();
    assert.ok(!(await page.innerText("body")).includes(demo.dir), "the page shows a path of this machine");
    await page.screenshot({ path: process.argv[2] });
  });
} finally {
  server.kill();
  rmSync(demo.dir, { recursive: true });
}
