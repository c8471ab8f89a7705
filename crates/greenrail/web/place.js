// @ts-check
// Keeps the user's place. Back, Forward, a reload and a run's tabs return to where they were on that page. Any other link
// leads to the start of what it shows.

import { all, closest } from "./dom.js";

/** @typedef {{ top: number, inner: Record<string, number[]> }} Place */

const PREFIX = "greenrail-place:";
const SCROLLING = "#graph, #jobs, #plan, #file-list";

history.scrollRestoration = "manual";

/** The address of the page that is shown, or null while another is on its way. */
let shown = /** @type {string | null} */ (null);
/** The link that led to the page that is on its way. */
let link = /** @type {HTMLElement | null} */ (null);
/** Where to scroll once the page is long enough, as it is after a diff has loaded. */
let wanted = /** @type {number | null} */ (null);

function leave() {
  if (shown === null) return;
  const inner = Object.fromEntries(all(SCROLLING).map((box) => [box.id, [box.scrollLeft, box.scrollTop]]));
  sessionStorage.setItem(PREFIX + shown, JSON.stringify({ top: wanted ?? scrollY, inner }));
  shown = null;
  wanted = null;
}

function reach() {
  if (wanted === null) return;
  scrollTo(0, wanted);
  if (Math.abs(scrollY - wanted) < 2) wanted = null;
}

/** @param {Element | null | undefined} part */
function bringIntoView(part) {
  const top = part?.getBoundingClientRect().top ?? 0;
  if (top < 0 || top > innerHeight / 2) part?.scrollIntoView();
}

/**
 * Is called after each version of a page is shown, and acts on the first.
 * @param {boolean} isAnother Whether it is about something else than the page before.
 */
export function arrive(isAnother) {
  if (shown !== null) return;
  shown = location.hash;
  /** @type {Place | null} */
  const place = JSON.parse(sessionStorage.getItem(PREFIX + shown) ?? "null");
  const isTab = link?.id.startsWith("to-");
  const tab = document.querySelector(".tab");
  if (place && (!link || isTab)) {
    for (const box of all(SCROLLING)) box.scrollTo(place.inner[box.id]?.[0] ?? 0, place.inner[box.id]?.[1] ?? 0);
    wanted = place.top;
    reach();
  } else if (isAnother) scrollTo(0, 0);
  else if (link?.matches("[rel=prev], [rel=next]")) bringIntoView(document.getElementById(link.dataset.section ?? ""));
  else if (!isTab || (tab?.getBoundingClientRect().top ?? 0) < 0) bringIntoView(tab);
  const [job] = all("#jobs [aria-current]");
  const list = job?.closest("#jobs");
  if (job && list && !link?.matches(".jobs > a")) list.scrollTop = job.offsetTop - list.clientHeight / 3;
  link = null;
}

document.addEventListener("click", (event) => {
  const clicked = closest(event, "a[href^='#']");
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
  link = opensElsewhere || clicked?.getAttribute("href") === location.hash ? null : clicked;
  link?.setAttribute("data-section", link.closest("section")?.id ?? "");
});
addEventListener("hashchange", leave);
addEventListener("pagehide", leave);
new ResizeObserver(reach).observe(document.body);
for (const name of ["wheel", "touchstart", "keydown", "mousedown"]) {
  addEventListener(name, () => {
    wanted = null;
  });
}
