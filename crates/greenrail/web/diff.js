// @ts-check
// A diff, fetched a page at a time, with a form for commenting on a line.

import { get } from "./api.js";
import { closest, complain, element, parse } from "./dom.js";

/**
 * The version that each pane last heard of.
 * @type {WeakMap<HTMLElement, string | undefined>}
 */
const versions = new WeakMap();

/** @param {HTMLElement} pane */
export function showDiff(pane) {
  if (versions.has(pane) && versions.get(pane) === pane.dataset.version) return;
  versions.set(pane, pane.dataset.version);
  // A diff never changes under its reader.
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
    complain(pane, error);
  }
}

/**
 * Puts the page that a button stands for in its place.
 * @param {Element | null | undefined} button
 */
async function loadMore(button) {
  const [pane, place] = [button?.closest("[data-pane]"), button?.parentElement];
  if (!(button instanceof HTMLButtonElement && pane instanceof HTMLElement) || !place || button.ariaBusy) return;
  button.ariaBusy = "true";
  try {
    const page = parse((await get(`${pane.dataset.source}&${button.dataset.more}`)).html);
    const heir = document.activeElement === button ? page.querySelector("summary, button") : null;
    button.replaceWith(page);
    if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
    complain(place);
  } catch (error) {
    button.ariaBusy = null;
    complain(place, error);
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
  /** @param {Node[]} trace */
  const close = (...trace) => {
    form.replaceWith(...trace);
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

// It does not bubble. It also comes for a file that is open from the start.
document.addEventListener(
  "toggle",
  (event) => loadMore(closest(event, ".file[open]")?.querySelector("[data-first]")),
  true,
);

// Up and down go from line to line, and from file to file.
document.addEventListener("keydown", (event) => {
  const [step, from] = [{ ArrowUp: -1, ArrowDown: 1 }[event.key], closest(event, "[data-line], .file > summary")];
  if (!step || !from) return;
  const stops = [...document.querySelectorAll(".file > summary, .file[open] [data-line]")];
  const to = stops[stops.indexOf(from) + step];
  if (to instanceof HTMLElement) to.focus();
  event.preventDefault();
});
