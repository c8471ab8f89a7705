// @ts-check
// Keeps what the user has typed and not sent, in local storage. It outlasts other pages and reloads, and all tabs of the
// browser share it. Each run has a record of its own, and the lists of runs have one.

import { all, newKey, pageData } from "./dom.js";

/**
 * @typedef {object} Comment
 * @property {string} id
 * @property {string} path
 * @property {string | null} [renamed_from]
 * @property {number} line
 * @property {boolean} is_removed
 * @property {string} code
 * @property {string} text
 * @property {string} [task]
 * @property {boolean} [isOpen] Whether its field is shown.
 *
 * @typedef {object} Draft
 * @property {Record<string, string | boolean>} values Of the fields that the user has changed.
 * @property {string} [key] Of the last try to send the form.
 * @property {string} [sent] What that try held.
 * @property {boolean} [isEdited] Whether the user has typed since that try.
 *
 * @typedef {{ forms: Record<string, Draft>, comments: Comment[], changed: number }} Drafts
 * @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field
 */

const PREFIX = "greenrail-drafts:";
const KEPT_MS = 60 * 24 * 60 * 60 * 1000;

/**
 * The records that have been read. They keep the drafts of this tab even if the storage is full.
 * @type {Map<string, Drafts>}
 */
const known = new Map();
/** The forms that have been shown. */
const seen = new WeakSet();

for (const name of Object.keys(localStorage).filter((name) => name.startsWith(PREFIX))) {
  if (Date.now() - JSON.parse(localStorage.getItem(name) ?? "{}").changed > KEPT_MS) localStorage.removeItem(name);
}

/** @returns {Drafts} */
export function drafts(scope = pageData().scope) {
  const name = PREFIX + scope;
  const record = known.get(name) ?? JSON.parse(localStorage.getItem(name) ?? '{"forms": {}, "comments": []}');
  known.set(name, record);
  return record;
}

/** @param {(drafts: Drafts) => unknown} edit */
export function change(edit, scope = pageData().scope) {
  const record = drafts(scope);
  edit(record);
  record.changed = Date.now();
  try {
    localStorage.setItem(PREFIX + scope, JSON.stringify(record));
  } catch (error) {
    console.warn("The drafts are kept only until this tab is reloaded.", error);
  }
}

/** @param {HTMLFormElement} form */
export function fieldsOf(form) {
  return /** @type {Field[]} */ (all("[name]:not(button)", form));
}

/**
 * @param {Field} field
 * @returns {field is HTMLInputElement & { type: "checkbox" | "radio" }}
 */
export function isBox(field) {
  return field.type === "checkbox" || field.type === "radio";
}

/** @param {Field} field */
function nameOf(field) {
  return isBox(field) ? `${field.name}=${field.value}` : field.name;
}

/** @param {Field} field */
function defaultOf(field) {
  if (!(field instanceof HTMLSelectElement)) return isBox(field) ? field.defaultChecked : field.defaultValue;
  return ([...field.options].find((option) => option.defaultSelected) ?? field.options[0])?.value ?? "";
}

/** @param {HTMLFormElement} form */
export function keep(form) {
  change(({ forms }) => {
    const draft = forms[form.id] ?? { values: {} };
    forms[form.id] = { ...draft, isEdited: true };
    const { values } = draft;
    for (const field of fieldsOf(form).filter((field) => field.type !== "hidden")) {
      const value = isBox(field) ? field.checked : field.value;
      if (value === defaultOf(field)) delete values[nameOf(field)];
      else values[nameOf(field)] = value;
    }
  });
}

/**
 * The key under which a form is sent. It stays the same while the content does, so the server can tell a repeat.
 * @param {HTMLFormElement} form
 * @param {string} content
 */
export function keyFor(form, content) {
  const before = drafts().forms[form.id];
  const key = before?.sent === content && before.key ? before.key : newKey();
  change(({ forms }) => Object.assign(forms, { [form.id]: { values: before?.values ?? {}, key, sent: content } }));
  return key;
}

/**
 * Drops the drafts and the comments with these keys, which the server has taken.
 * @param {string[]} keys
 */
export function forget(keys, scope = pageData().scope) {
  const { forms, comments } = drafts(scope);
  const sent = Object.keys(forms).filter((id) => keys.includes(forms[id]?.key ?? "no key"));
  if (sent.length === 0 && !comments.some(({ id }) => keys.includes(id))) return;
  // What the user has typed since is not what was taken.
  const whole = sent.filter((id) => !forms[id]?.isEdited);
  change((record) => {
    for (const id of sent) record.forms[id] = { values: whole.includes(id) ? {} : (forms[id]?.values ?? {}) };
    record.comments = comments.filter(({ id }) => !keys.includes(id));
  }, scope);
  for (const form of document.forms) if (scope === pageData().scope && whole.includes(form.id)) form.reset();
}

/** Puts the drafts into the page's forms. A form that appears with a draft is unfolded. */
export function restore() {
  for (const form of document.forms) {
    const values = drafts().forms[form.id]?.values ?? {};
    for (const field of fieldsOf(form)) {
      const value = values[nameOf(field)] ?? defaultOf(field);
      const isBeingTyped = field === document.activeElement && document.hasFocus() && !isBox(field);
      if (isBeingTyped || field.type === "hidden") continue;
      if (isBox(field)) field.checked = Boolean(value);
      else if (field.value !== value) field.value = String(value);
      // The draft may name an option that is gone.
      if (field instanceof HTMLSelectElement && field.selectedIndex < 0) field.value = String(defaultOf(field));
    }
    if (!seen.has(form) && Object.keys(values).length > 0) form.closest("details")?.setAttribute("open", "");
    seen.add(form);
  }
}

/** @param {() => void} show Is called when another tab has changed the drafts. */
export function onChangeElsewhere(show) {
  addEventListener("storage", ({ key }) => {
    known.delete(key ?? "");
    show();
  });
}
