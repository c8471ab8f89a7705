// @ts-check
// The dashboard's entry point. It shows the page that the URL names, and updates it whenever the server sends a new
// version.

import { messageOf, removeErrorsOfForms, removeStaleErrors } from "./alerts.js";
import { listen } from "./api.js";
import { showComments } from "./comments.js";
import { showDiff } from "./diff.js";
import { all, element, pageData, parse, pause } from "./dom.js";
import { drafts, forget, onChangeElsewhere, restore } from "./drafts.js";
import { showLog } from "./log.js";
import { patchChildren } from "./patch.js";
import { showPictures } from "./pictures.js";
import { arrive } from "./place.js";
import { showChoices } from "./start.js";

const RECONNECT_MS = 2000;
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
/** @type {Record<string, (pane: HTMLElement) => unknown>} */
const PANES = { log: showLog, diff: showDiff, choices: showChoices, pictures: showPictures };

const page = /** @type {HTMLElement} */ (document.getElementById("page"));
const connection = /** @type {HTMLElement} */ (document.getElementById("connection"));
let following = new AbortController();
let shownPath = "";

function showDrafts() {
  restore();
  showComments();
}

/**
 * Gives back what was typed into forms that the run no longer offers, as when a question was answered elsewhere.
 * @param {HTMLFormElement[]} forms Those of the page's last version.
 */
function showOrphans(forms) {
  for (const form of forms.filter(({ id, ariaBusy }) => !ariaBusy && !document.getElementById(id))) {
    const text = drafts().forms[form.id]?.values.text;
    const words = `The run has moved on, and this is not sent: ${text}`;
    if (text) document.getElementById("alerts")?.append(element("p", { className: "warning prose" }, words));
  }
}

/** @param {string} html */
function show(html) {
  const fresh = parse(html);
  for (const time of fresh.querySelectorAll("time")) time.textContent = TIME.format(new Date(time.dateTime));
  const isAnother = page.firstElementChild?.id !== fresh.firstElementChild?.id;
  patchChildren(page, fresh);
  if (isAnother) page.focus({ preventScroll: true });
  const { title = "Problem", taken = "" } = pageData();
  document.title = `${title} · greenrail`;
  connection.textContent = "";
  removeStaleErrors();
  // The server may have taken something whose answer was lost.
  forget(taken.split(" "));
  restore();
  for (const pane of all("[data-pane]")) PANES[pane.dataset.pane ?? ""]?.(pane);
  showComments();
  arrive(isAnother);
}

async function follow() {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  // Only these addresses are pages. Any other must not become a request that carries the token.
  const path = /^#(\/runs(\/[\w-]+)?(\?.*)?)$/.exec(location.hash)?.[1] ?? "/runs";
  while (!signal.aborted) {
    try {
      await listen(path, signal, (html) => {
        const forms = shownPath === path ? [...document.forms] : [];
        show(html);
        showOrphans(forms);
        shownPath = path;
      });
    } catch (error) {
      if (signal.aborted) return;
      // Keep a page that is already shown, with whatever has been typed into it.
      if (shownPath === path) connection.textContent = messageOf(error);
      else {
        shownPath = "";
        page.replaceChildren(element("h1", {}, "This page cannot be shown"), element("p", {}, messageOf(error)));
      }
    }
    await pause(RECONNECT_MS);
  }
}

addEventListener("hashchange", () => {
  removeErrorsOfForms();
  follow();
});
// A browser opens at most six connections to a server, so a hidden tab closes its connection.
document.addEventListener("visibilitychange", () => (document.hidden ? following.abort() : follow()));
document.addEventListener("sent", showDrafts);
onChangeElsewhere(showDrafts);
follow();
