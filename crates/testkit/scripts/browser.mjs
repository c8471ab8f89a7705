// @ts-check
// The machine's Chromium, for tests and pictures. $NODE_PATH holds the pinned Playwright, and $CHROMIUM the browser.

import { createRequire } from "node:module";
import { dirname } from "node:path";

/** @type {typeof import("playwright-core")} */
const { chromium } = createRequire(import.meta.url)("playwright-core");

/** Long enough for a loaded machine. It only makes a script that hangs fail. */
const TIMEOUT_MS = 120_000;

/**
 * Opens a page that can reach nothing but loopback, and closes the browser when `use` is done with it.
 * @param {import("playwright-core").BrowserContextOptions} options
 * @param {(page: import("playwright-core").Page) => Promise<void>} use
 */
export async function withPage(options, use) {
  const executablePath = process.env.CHROMIUM ?? "";
  const browser = await chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    // Debian starts it through a shell script.
    env: { ...process.env, PATH: `${dirname(executablePath)}:/usr/bin:/bin` },
    timeout: TIMEOUT_MS,
  });
  try {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(TIMEOUT_MS);
    await use(await context.newPage());
  } finally {
    await browser.close();
  }
}
