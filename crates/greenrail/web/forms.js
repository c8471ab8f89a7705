// @ts-check
// Sends the action of a form to the server. What was typed stays in the form until the server has accepted it.

import { post } from "./api.js";
import { closest, pause, showError } from "./dom.js";

const NOTICE_MS = 4000;

/** @param {string} text */
async function showNotice(text) {
  const words = document.createTextNode(text);
  document.getElementById("notice")?.replaceChildren(words);
  await pause(NOTICE_MS);
  words.remove();
}

/** @param {HTMLFormElement} form */
async function send(form) {
  // Read before asking, so that what is confirmed is what was on the screen.
  const { run, action = "", line = "null", confirm: question, done = "" } = form.dataset;
  const fields = new FormData(form);
  if (form.ariaBusy || (question && !confirm(question))) return;
  const text = fields.get("text") ?? "";
  form.ariaBusy = "true";
  showError(form);
  try {
    const body = { action: JSON.parse(action), text, remember: fields.has("remember"), line: JSON.parse(line) };
    await post(`/runs/${run}/actions`, body);
    form.reset();
    form.dispatchEvent(new CustomEvent("sent", { detail: text }));
    form.closest(".followup")?.removeAttribute("open");
    showNotice(done);
  } catch (error) {
    showError(form.isConnected ? form : (document.getElementById("waits") ?? form), error);
  } finally {
    form.ariaBusy = null;
  }
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement) send(event.target);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
    closest(event, "textarea")?.closest("form")?.requestSubmit();
});

// Clicking an option only fills in the answer. The user can then add to it, and a wrong click decides nothing.
document.addEventListener("click", (event) => {
  const option = closest(event, "[data-answer]");
  const field = option?.closest("form")?.querySelector("textarea");
  if (!option || !field) return;
  field.value = option.dataset.answer ?? "";
  field.focus();
});
