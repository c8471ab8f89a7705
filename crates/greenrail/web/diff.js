// @ts-check
// Shows a diff, which is fetched one page at a time. All its pages are of the same two commits, whatever the run does
// meanwhile.

import { showError } from "./alerts.js";
import { get } from "./api.js";
import { showComments } from "./comments.js";
import { all, closest, element, pageData, parse } from "./dom.js";

const MOST_KEPT = 5;

/**
 * The diffs that were shown last, with the version that each was loaded for. A user who comes back to one finds the same
 * files open.
 * @type {Map<string, { content: HTMLElement, version: string | undefined }>}
 */
const kept = new Map();
/** The panes that are being loaded. */
const loading = new WeakSet();

/** @param {HTMLElement} pane */
function nameOf(pane) {
  return `${pageData().scope}?${pane.dataset.query}`;
}

/** @param {HTMLElement} pane */
export function showDiff(pane) {
  const known = kept.get(nameOf(pane));
  const isCurrent = known?.version === pane.dataset.version;
  // Never replace a diff that the user may be reading. Offer a button to load the new one.
  const isBeingRead = known?.content.isConnected && known.content.querySelector(".file");
  if (known && isCurrent) {
    if (!known.content.isConnected) pane.replaceChildren(known.content);
  } else if (!isBeingRead) load(pane);
  else if (!pane.querySelector(".newer")) {
    const reload = element("button", { onclick: () => load(pane) }, "Show the new changes");
    pane.prepend(element("p", { className: "newer warning" }, "These changes have moved on. ", reload));
  }
}

/** @param {HTMLElement} pane */
async function load(pane) {
  if (loading.has(pane)) return;
  loading.add(pane);
  const name = nameOf(pane);
  const { source, query, version } = pane.dataset;
  try {
    const [content] = all(".diff", parse((await get(`${source}?${query}`)).html));
    if (!content || !pane.isConnected) return;
    kept.delete(name);
    kept.set(name, { content, version });
    for (const oldest of [...kept.keys()].slice(0, -MOST_KEPT)) kept.delete(oldest);
    pane.replaceChildren(content);
    for (const form of all("[data-delivers]")) showError(form);
    showComments();
  } catch (error) {
    return showError(pane, error);
  } finally {
    loading.delete(pane);
  }
  showDiff(pane);
}

/**
 * Fetches a part of the diff that a button is in, and gives it to `put`.
 * @param {HTMLElement | null | undefined} button
 * @param {(page: DocumentFragment) => void} put
 */
async function loadPart(button, put = (page) => button?.replaceWith(page)) {
  const [pane] = all("[data-pane=diff]");
  const { from, to } = all(".diff")[0]?.dataset ?? {};
  const place = button?.parentElement;
  if (!button || !place || button.ariaBusy) return;
  button.ariaBusy = "true";
  try {
    const query = button.dataset.more ?? button.dataset.whole;
    const { html, list = "" } = await get(`${pane?.dataset.source}?from=${from}&to=${to}&${query}`);
    const page = parse(html);
    const [nextFocus] = document.activeElement === button ? all("summary, button", page) : [];
    button.closest(".diff")?.querySelector("#file-list")?.append(parse(list));
    put(page);
    nextFocus?.focus({ preventScroll: true });
    showError(place);
    showComments();
  } catch (error) {
    button.ariaBusy = null;
    showError(place, error);
  }
}

/**
 * Opens a file, and scrolls to it or to its first marked line from `data-at` on.
 * @param {HTMLElement} button
 */
async function goTo({ dataset }) {
  const find = () => all(`.file[data-file="${dataset.goto}"]`)[0];
  for (let [more] = all("#more-files"); !find() && more && !more.ariaBusy; [more] = all("#more-files")) {
    await loadPart(more);
    if (more.isConnected) return;
  }
  const file = find();
  if (!file) return;
  const line = () => all(".unnoticed [data-line]", file).find((it) => Number(it.dataset.line) >= Number(dataset.at));
  for (let [more] = all("[data-more]", file); dataset.at && !line() && more; [more] = all("[data-more]", file)) {
    await loadPart(more);
    if (more.isConnected) break;
  }
  file.setAttribute("open", "");
  if (line()) line()?.scrollIntoView({ block: "center" });
  else file.scrollIntoView();
  (line() ?? all("summary", file)[0])?.focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  loadPart(closest(event, "[data-more]"));
  const whole = closest(event, "[data-whole]");
  loadPart(whole, (page) => {
    whole?.parentElement?.querySelector(".lines")?.replaceChildren(page);
    whole?.remove();
  });
  const link = closest(event, "[data-goto]");
  if (link) goTo(link);
});

// Load a file's first lines when it is expanded. The toggle event does not bubble, so it is captured. It also fires for
// a file that starts expanded.
document.addEventListener(
  "toggle",
  (event) => {
    const file = closest(event, ".file[open]");
    if (file) loadPart(all("[data-first]", file)[0]);
  },
  true,
);

// Up and down go from line to line, and from file to file.
document.addEventListener("keydown", (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const from = closest(event, "[data-line], .file > summary");
  if (!step || !from) return;
  const stops = all(".file > summary, .file[open] [data-line]");
  stops[stops.indexOf(from) + step]?.focus();
  event.preventDefault();
});
