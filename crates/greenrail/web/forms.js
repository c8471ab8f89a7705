// @ts-check
// Sends a form to the server. What was typed stays in it until the server has accepted it.
//
// A button with `data-preview` only asks what would happen, and the answer has the button that confirms it. Before a form
// is sent, its "gather" event lets other scripts add to what it holds.

import { removeErrorsOfForms, showError } from "./alerts.js";
import { post, Refusal } from "./api.js";
import { all, closest, pageData, parse, pause } from "./dom.js";
import { drafts, fieldsOf, forget, isBox, keep, keyFor, restore } from "./drafts.js";

const NOTICE_MS = 4000;

/** @param {string} text */
async function showNotice(text) {
  const words = document.createTextNode(text);
  document.getElementById("notice")?.replaceChildren(words);
  await pause(NOTICE_MS);
  words.remove();
}

/**
 * A box with no value gives true or false. Boxes with values give a list of those that are ticked, or with
 * `data-sent-if-off` of those that are not.
 * @param {HTMLFormElement} form
 */
export function contentOf(form) {
  /** @type {Record<string, any>} */
  const content = {};
  for (const field of fieldsOf(form)) {
    const { name, value } = field;
    if (!isBox(field)) content[name] = value;
    else if (field.type === "radio") content[name] = field.checked ? value : content[name];
    else if (!field.hasAttribute("value")) content[name] = field.checked;
    else if (field.checked !== "sentIfOff" in field.dataset) content[name] = [...(content[name] ?? []), value];
  }
  if (form.dataset.action) content.action = JSON.parse(form.dataset.action);
  return content;
}

/** @param {HTMLFormElement} form */
function previewOf(form) {
  return form.querySelector(".preview");
}

/**
 * @param {HTMLFormElement} form
 * @param {string} verb
 */
async function preview(form, verb) {
  previewOf(form)?.replaceChildren();
  const asked = JSON.stringify(contentOf(form));
  const { html } = await post(`${form.dataset.post}/preview`, { ...contentOf(form), verb });
  if (asked !== JSON.stringify(contentOf(form))) return;
  previewOf(form)?.replaceChildren(parse(html));
  previewOf(form)?.scrollIntoView({ block: "nearest" });
}

/**
 * What the user should know before work is handed over. It is refused while the page shows an older diff.
 * @param {HTMLFormElement} form
 */
function warningBeforeDelivery(form) {
  if (!form.matches("[data-delivers], :has([data-delivers])")) return "";
  if (document.querySelector(".newer")) {
    throw new Refusal("The changes have moved on since you opened them. Show the new changes first.");
  }
  const scopes = [pageData().scope, ...all("[data-scope]:checked", form).map((box) => box.dataset.scope)];
  const hasUnsent = scopes.some((scope) => drafts(scope).comments.some(({ text }) => text.trim()));
  return hasUnsent ? "You have comments that are not sent." : "";
}

/** @param {HTMLFormElement} form */
async function send(form) {
  // Read before asking, so that what is confirmed is what was on the screen.
  const { post: route = "", confirm: usual = "", done = "" } = form.dataset;
  const { scope } = pageData();
  const content = contentOf(form);
  form.dispatchEvent(new CustomEvent("gather", { detail: content, bubbles: true }));
  const question = `${usual}\n\n${warningBeforeDelivery(form)}`.trim();
  if (question && !confirm(question)) return;
  const key = keyFor(
    form,
    JSON.stringify(content, (name, value) => (name === "base64" ? value.length : value)),
  );
  const { go } = await post(route, { ...content, key });
  forget([key, ...(content.comments ?? []).map((/** @type {{ id: string }} */ { id }) => id)], scope);
  previewOf(form)?.replaceChildren();
  form.closest(".panels > details")?.removeAttribute("open");
  restore();
  document.dispatchEvent(new CustomEvent("sent", { detail: form.id }));
  showNotice(done);
  if (go) location.hash = go;
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  if (!(form instanceof HTMLFormElement) || form.ariaBusy) return;
  const button = submitter ?? form.querySelector("[data-preview]");
  form.ariaBusy = "true";
  removeErrorsOfForms();
  try {
    await (button?.matches("[data-preview]") ? preview(form, button.getAttribute("value") ?? "") : send(form));
  } catch (error) {
    showError(form.isConnected ? form : (document.getElementById("alerts") ?? form), error);
  } finally {
    form.ariaBusy = null;
  }
});

/** @param {HTMLFormElement | null | undefined} form */
function changed(form) {
  if (!form) return;
  keep(form);
  showError(form);
  previewOf(form)?.replaceChildren();
}

document.addEventListener("input", (event) => changed(closest(event, "[name]")?.closest("form")));

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
    closest(event, "textarea")?.closest("form")?.requestSubmit();
});

document.addEventListener("click", (event) => {
  const button = closest(event, "[data-answer], [data-tick], [data-cancel]");
  const form = button?.closest("form");
  if (!button || !form) return;
  const { answer, tick } = button.dataset;
  const field = form.querySelector("textarea");
  // An option only fills in the answer. The user can then add to it, and a wrong click decides nothing.
  if (answer !== undefined && field) {
    field.value = answer;
    field.focus();
  }
  for (const box of tick ? all("[name=runs]", form) : []) Object.assign(box, { checked: box.matches(tick ?? "") });
  changed(form);
});
