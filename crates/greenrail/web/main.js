// @ts-check
// The dashboard's entry point. It shows the page that the URL names, and updates it whenever the server sends a new
// version.

import { listen, Refusal } from "./api.js";
import { showDiff } from "./diff.js";
import { element, messageOf, parse, pause } from "./dom.js";
import "./forms.js";
import { showLog } from "./log.js";
import { patchChildren } from "./patch.js";

const RECONNECT_MS = 2000;
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

const page = /** @type {HTMLElement} */ (document.getElementById("page"));
const connection = /** @type {HTMLElement} */ (document.getElementById("connection"));
let following = new AbortController();

/** @param {string} html */
function show(html) {
  const fresh = parse(html);
  for (const time of fresh.querySelectorAll("time")) time.textContent = TIME.format(new Date(time.dateTime));
  const isAnother = page.firstElementChild?.id !== fresh.firstElementChild?.id;
  patchChildren(page, fresh);
  if (isAnother) {
    scrollTo(0, 0);
    page.focus({ preventScroll: true });
  }
  document.title = `${page.firstElementChild?.getAttribute("data-title") ?? "Problem"} · greenrail`;
  connection.textContent = "";
  for (const pane of page.querySelectorAll("div[data-pane]")) {
    if (pane instanceof HTMLElement) (pane.dataset.pane === "log" ? showLog : showDiff)(pane);
  }
}

async function follow() {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  // Only these addresses are pages. Any other must not become a request that carries the token.
  const path = /^#(\/runs(\/[\w-]+)?(\?.*)?)$/.exec(location.hash)?.[1] ?? "/runs";
  let hasShown = false;
  while (!signal.aborted) {
    try {
      await listen(path, signal, (html) => {
        show(html);
        hasShown = true;
      });
    } catch (error) {
      if (signal.aborted) return;
      // Keep a page that is already shown, with whatever has been typed into it.
      if (error instanceof Refusal && !hasShown) {
        page.replaceChildren(element("h1", {}, "This page cannot be shown"), element("p", {}, error.message));
      } else {
        connection.textContent = error instanceof Refusal ? messageOf(error) : "The server is away. Trying again…";
      }
    }
    await pause(RECONNECT_MS);
  }
}

addEventListener("hashchange", follow);
// A browser opens at most six connections to a server, so a hidden tab closes its connection.
document.addEventListener("visibilitychange", () => (document.hidden ? following.abort() : follow()));
follow();
