// @ts-check
// Shows errors, and takes each away when it may have stopped being true.

import { Refusal } from "./api.js";
import { all, element, pageData } from "./dom.js";

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Shows an error at the end of an element and removes the previous one. With no error, it only removes that.
 * @param {Element} place
 * @param {unknown} [error]
 */
export function showError(place, error) {
  const before = place.querySelector(":scope > [role=alert]");
  if (error && before?.textContent === messageOf(error)) return;
  before?.remove();
  if (!error) return;
  const alert = element("p", { role: "alert", className: "bad" }, messageOf(error));
  if (error instanceof Refusal) alert.dataset.stamps = `${pageData().stamp} ${error.stamp}`;
  place.append(alert);
}

/**
 * Removes the refusals of a run that has changed since, and the errors from while the server could not be used. A list of
 * runs does not show whether a form was taken, so there its error stays.
 */
export function removeStaleErrors() {
  for (const alert of all(pageData().stamp ? "[role=alert]" : ":not(form) > [role=alert]")) {
    if (!alert.dataset.stamps?.split(" ").includes(String(pageData().stamp))) alert.remove();
  }
}

/** What the user does next outdates every form's error. */
export function removeErrorsOfForms() {
  for (const alert of all("form > [role=alert], #alerts > *")) alert.remove();
}
