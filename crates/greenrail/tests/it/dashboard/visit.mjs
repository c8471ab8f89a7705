// @ts-check
// What the dashboard's tests share. The first argument is the address that `serve` printed.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { withPage } from "../../../../testkit/scripts/browser.mjs";

/** @typedef {import("playwright-core").Page} Page */

export const url = new URL(process.argv[2] ?? "");
/**
 * What the pages have asked the user to confirm.
 * @type {string[]}
 */
export const questions = [];

/**
 * Fails if the page throws, asks another server for anything, or opens a dialog other than a question, which it accepts.
 * @param {import("playwright-core").BrowserContextOptions} options
 * @param {(page: Page) => Promise<void>} use
 */
export function visit(options, use) {
  return withPage(options, async (page) => {
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(String(error)));
    page.on("request", (request) => {
      if (![`${url.origin}/`, `blob:${url.origin}/`, "file:"].some((own) => request.url().startsWith(own)))
        faults.push(request.url());
    });
    page.on("dialog", (dialog) => {
      if (dialog.type() !== "confirm") faults.push(dialog.message());
      questions.push(dialog.message());
      dialog.accept();
    });
    const policy = (await page.goto(url.href))?.headers()["content-security-policy"] ?? "";
    assert.match(policy, /default-src '(none|self)'/);
    assert.doesNotMatch(policy, /unsafe|https?:|data:|\*/);
    try {
      await use(page);
    } catch (error) {
      console.error(faults, `The page showed:\n${(await page.innerText("body")).slice(0, 3000)}`);
      throw error;
    }
    assert.deepEqual(faults, []);
  });
}

/**
 * Waits until an element holds a text.
 * @param {Page} page
 * @param {string} selector
 * @param {string | RegExp} hasText
 */
export function shows(page, selector, hasText) {
  return page.locator(selector, { hasText }).first().waitFor();
}

/**
 * @param {Page} page
 * @param {string} name
 */
export function openTab(page, name) {
  return page.locator("#tabs").getByRole("link", { name }).click();
}

/** @param {Page} page */
export async function assertFits(page) {
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${page.url()} is too wide`);
}

/** @param {string[]} args */
export function greenrail(...args) {
  return execFileSync(process.env.GREENRAIL ?? "", args, { encoding: "utf8" });
}

/** @param {string} script Runs in the repository. */
export function sh(script) {
  execFileSync("/bin/sh", ["-ec", script]);
}

/**
 * @param {Page} page
 * @param {string} address What follows `#/runs`.
 */
export function open(page, address) {
  return page.goto(`${url.origin}/#/runs${address}`);
}

/**
 * @param {Page | import("playwright-core").Locator} within
 * @param {string} name
 */
export function press(within, name) {
  return within.getByRole("button", { name, exact: true }).click();
}

/**
 * Waits until nothing matches the selector.
 * @param {Page} page
 * @param {string} selector
 */
export function lacks(page, selector) {
  return page.locator(selector).first().waitFor({ state: "detached" });
}

/**
 * Writes a comment on the first line that matches, and leaves its field open.
 * @param {Page} page
 * @param {string} selector
 * @param {string} code
 * @param {string} text
 */
export async function comment(page, selector, code, text) {
  await page.locator(selector, { hasText: code }).first().getByRole("button").click();
  await page.keyboard.type(text);
}

/**
 * Lets the server take the page's next request to this route, and drops its answer.
 * @param {Page} page
 * @param {string} route
 */
export function loseAnswer(page, route) {
  return page.route(`**/api${route}`, (request) => request.fetch().then(() => request.abort()), { times: 1 });
}

/**
 * Lets a scripted agent's `hold NAME` go on.
 * @param {string} name
 */
export function release(name) {
  writeFileSync(`${process.env.SHARED}/released-${name}`, "");
}
