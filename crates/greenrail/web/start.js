// @ts-check
// Fills the form for a new run with what depends on its repository: the models, the cap, and the checks that will count.

import { showError } from "./alerts.js";
import { post } from "./api.js";
import { all, closest, parse } from "./dom.js";
import { restore } from "./drafts.js";
import { contentOf } from "./forms.js";
import { patchChildren } from "./patch.js";

/**
 * What each pane was last asked for.
 * @type {WeakMap<HTMLElement, string>}
 */
const asked = new WeakMap();

/** @param {HTMLElement} pane */
export async function showChoices(pane) {
  const form = pane.closest("form");
  if (!form?.closest("details")?.open) return;
  const { repository, check } = contentOf(form);
  const question = JSON.stringify([repository, check]);
  if (asked.get(pane) === question) return;
  asked.set(pane, question);
  try {
    const { html } = await post("/start/choices", { repository, check });
    if (asked.get(pane) !== question) return;
    showError(pane);
    patchChildren(pane, parse(html));
    restore();
  } catch (error) {
    if (asked.get(pane) !== question) return;
    asked.delete(pane);
    pane.replaceChildren();
    showError(pane, error);
  }
}

/** @param {Event} event */
function refresh(event) {
  if (closest(event, ".start")) for (const pane of all("#choices")) showChoices(pane);
}

document.addEventListener("change", refresh);
// The toggle event does not bubble, so it is captured.
document.addEventListener("toggle", refresh, true);
// The user may have been away to change the configuration, or to switch branches.
addEventListener("focus", () => {
  for (const pane of all("#choices")) {
    asked.delete(pane);
    showChoices(pane);
  }
});
