// @ts-check
// Shows a diff, which is fetched one page at a time, and the form for commenting on a line.

import { get } from "./api.js";
import { closest, element, parse, showError } from "./dom.js";

/**
 * The latest version of the diff that the server has announced for each pane.
 * @type {WeakMap<HTMLElement, string | undefined>}
 */
const versions = new WeakMap();

/** @param {HTMLElement} pane */
export function showDiff(pane) {
  if (versions.has(pane) && versions.get(pane) === pane.dataset.version) return;
  versions.set(pane, pane.dataset.version);
  // Never replace a diff that the user may be reading. Offer a button to load the new one.
  if (!pane.querySelector(".file")) load(pane);
  else if (!pane.querySelector(".newer")) {
    const reload = element("button", { onclick: () => load(pane) }, "Show the new changes");
    pane.prepend(element("p", { className: "newer warning" }, "These changes have moved on. ", reload));
  }
}

/** @param {HTMLElement} pane */
async function load(pane) {
  const isWriting = [...pane.querySelectorAll("textarea")].some((field) => field.value.trim());
  if (isWriting && !confirm("Drop the comment that you have not sent?")) return;
  const version = pane.dataset.version;
  try {
    const { html } = await get(pane.dataset.source ?? "");
    if (version === pane.dataset.version) pane.replaceChildren(parse(html));
  } catch (error) {
    showError(pane, error);
  }
}

/**
 * Replaces a "Show more" button with the page that it names.
 * @param {Element | null | undefined} button
 */
async function loadMore(button) {
  const pane = button?.closest("[data-pane]");
  const place = button?.parentElement;
  if (!(button instanceof HTMLButtonElement && pane instanceof HTMLElement) || !place || button.ariaBusy) return;
  button.ariaBusy = "true";
  try {
    const page = parse((await get(`${pane.dataset.source}&${button.dataset.more}`)).html);
    const nextFocus = document.activeElement === button ? page.querySelector("summary, button") : null;
    button.replaceWith(page);
    if (nextFocus instanceof HTMLElement) nextFocus.focus({ preventScroll: true });
    showError(place);
  } catch (error) {
    button.ariaBusy = null;
    showError(place, error);
  }
}

/** @param {HTMLElement} button */
function comment(button) {
  const [row, file, pane] = [".line", ".file", "[data-pane]"].map((selector) => button.closest(selector));
  if (!row || !(file instanceof HTMLElement && pane instanceof HTMLElement)) return;
  if (row.nextElementSibling instanceof HTMLFormElement)
    return row.nextElementSibling.querySelector("textarea")?.focus();
  const line = {
    path: file.dataset.path,
    number: Number(button.dataset.line),
    removed: row.matches(".removed"),
    code: row.querySelector("code")?.textContent,
  };
  const field = element("textarea", { name: "text", required: true, ariaLabel: "Your comment" });
  const send = element("button", { className: "primary" }, "Send as a follow-up");
  const cancel = element("button", { type: "button" }, "Cancel");
  const form = element("form", {}, field, send, cancel);
  const { run, comment: action } = pane.dataset;
  Object.assign(form.dataset, { run, action, line: JSON.stringify(line), done: "The follow-up is queued." });
  /** @param {Node[]} replacement */
  const close = (...replacement) => {
    form.replaceWith(...replacement);
    button.focus();
  };
  cancel.onclick = () => close();
  form.addEventListener("sent", (event) => {
    const label = element("span", { className: "good" }, "Sent as a follow-up: ");
    if (event instanceof CustomEvent) close(element("p", {}, label, event.detail));
  });
  row.after(form);
  field.focus();
}

document.addEventListener("click", (event) => {
  loadMore(closest(event, "[data-more]"));
  const line = closest(event, "[data-line]");
  if (line) comment(line);
});

// Load a file's first lines when it is expanded. The toggle event does not bubble, so it is captured. It also fires for
// a file that starts expanded.
document.addEventListener(
  "toggle",
  (event) => loadMore(closest(event, ".file[open]")?.querySelector("[data-first]")),
  true,
);

// Up and down go from line to line, and from file to file.
document.addEventListener("keydown", (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const from = closest(event, "[data-line], .file > summary");
  if (!step || !from) return;
  const stops = [...document.querySelectorAll(".file > summary, .file[open] [data-line]")];
  const to = stops[stops.indexOf(from) + step];
  if (to instanceof HTMLElement) to.focus();
  event.preventDefault();
});
