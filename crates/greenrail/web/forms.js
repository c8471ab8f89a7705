// @ts-check
// Sends a form's action. What was typed stays until the server has taken it.

import { post } from "./api.js";
import { closest, complain, pause } from "./dom.js";

const NOTICE_MS = 4000;

/** @param {string} text */
async function tell(text) {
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
  complain(form);
  try {
    const body = { action: JSON.parse(action), text, remember: fields.has("remember"), line: JSON.parse(line) };
    await post(`/runs/${run}/actions`, body);
    form.reset();
    form.dispatchEvent(new CustomEvent("sent", { detail: text }));
    form.closest(".followup")?.removeAttribute("open");
    tell(done);
  } catch (error) {
    complain(form.isConnected ? form : (document.getElementById("waits") ?? form), error);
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

// An option only fills the answer in, so that it can be added to, and a slip of the finger decides nothing.
document.addEventListener("click", (event) => {
  const option = closest(event, "[data-answer]");
  const field = option?.closest("form")?.querySelector("textarea");
  if (!option || !field) return;
  field.value = option.dataset.answer ?? "";
  field.focus();
});
