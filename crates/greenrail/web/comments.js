// @ts-check
// The user's comments on a diff: those that are being collected for a review, and those that have been sent.

import { all, closest, element, newKey } from "./dom.js";
import { change, drafts } from "./drafts.js";

/** @typedef {import("./drafts.js").Comment} Comment */

/** A line is looked for this far from where it was. */
const MOST_MOVED = 100;

/**
 * @param {string} id
 * @param {Partial<Comment> | null} fields Null deletes it.
 */
function edit(id, fields) {
  change((record) => {
    record.comments = record.comments.flatMap((it) => (it.id !== id ? [it] : fields ? [{ ...it, ...fields }] : []));
  });
  showComments();
}

/** @param {string} id */
function focusOn(id) {
  all("textarea", document.getElementById(`comment-${id}`) ?? new DocumentFragment())[0]?.focus();
}

/**
 * @param {string} name
 * @param {() => void} onclick
 */
function button(name, onclick, className = "link") {
  return element("button", { type: "button", className, onclick }, name);
}

/**
 * @param {Comment} comment
 * @param {string} [outcome] What came of it, if it has been sent.
 */
function partsOf({ id, text, isOpen }, outcome) {
  const words = element("div", { className: "prose" }, text);
  if (outcome) return [element("span", { className: "good" }, outcome), words];
  const remove = button("Delete", () => edit(id, null));
  if (!isOpen) {
    const open = () => {
      edit(id, { isOpen: true });
      focusOn(id);
    };
    return [element("span", { className: "warning" }, "Not sent yet"), button("Edit", open), remove, words];
  }
  const field = element("textarea", { value: text, rows: 3, ariaLabel: "Your comment" });
  const close = () => {
    const line = field.closest(".comment")?.previousElementSibling;
    edit(id, field.value.trim() ? { isOpen: false } : null);
    if (line) all("button", line)[0]?.focus({ preventScroll: true });
  };
  field.oninput = () => edit(id, { text: field.value });
  field.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Escape" || (key === "Enter" && (ctrlKey || metaKey))) close();
  };
  return [field, button("Add to the review", close, "primary"), remove];
}

/**
 * The line that a comment is about: the one with its number and its code, or else the only one nearby with that code.
 * @param {HTMLElement} file
 * @param {Comment} comment
 */
function lineOf(file, { line, is_removed, code }) {
  const numbers = all(is_removed ? ".removed > [data-line]" : ":is(.added, .context) > [data-line]", file);
  const distance = (/** @type {HTMLElement} */ number) => Math.abs(Number(number.dataset.line) - line);
  const alike = numbers.filter((it) => distance(it) <= MOST_MOVED && it.nextElementSibling?.textContent === code);
  return (alike.find((it) => distance(it) === 0) ?? (alike.length === 1 ? alike[0] : undefined))?.parentElement;
}

/**
 * Puts a comment under its line. If the diff does not show that line, the comment quotes it, at the top of the file.
 * @param {Comment} comment
 * @param {string} [outcome]
 */
function place(comment, outcome) {
  const file = all(".file").find((it) => it.dataset.path === comment.path);
  if (!file) return;
  const line = lineOf(file, comment);
  const id = `comment-${comment.id}`;
  const box = document.getElementById(id) ?? element("div", { id, className: "comment" });
  const look = JSON.stringify([outcome, Boolean(line), comment.isOpen || comment.text]);
  const field = box.querySelector("textarea");
  if (field && field.value !== comment.text) field.value = comment.text;
  if (box.dataset.look === look || (box.contains(document.activeElement) && field && comment.isOpen)) return box;
  box.dataset.look = look;
  const quote = line ? [] : [element("code", {}, `On line ${comment.line}, as it was: ${comment.code}`)];
  box.replaceChildren(...quote, ...partsOf(comment, outcome));
  /** @type {Element | null} */
  let before = line ?? file.querySelector("summary");
  while (before?.nextElementSibling?.matches(".comment") && before.nextElementSibling !== box) {
    before = before.nextElementSibling;
  }
  before?.after(box);
  return box;
}

/** @param {string | undefined} task The task whose saved work is shown, if it is not on the run branch. */
function draftsFor(task) {
  return drafts().comments.filter((comment) => comment.task === task);
}

function collected() {
  return drafts().comments.filter(({ text }) => text.trim());
}

/** The review's form lists every comment that it would send, also those on files that this diff does not have. */
function showCollected() {
  const comments = collected();
  const [tab] = all("#to-changes");
  if (comments.length > 0) tab?.setAttribute("data-count", String(comments.length));
  else tab?.removeAttribute("data-count");
  const [pane] = all("#drafts");
  const look = JSON.stringify(comments);
  if (!pane || pane.firstElementChild?.getAttribute("data-look") === look) return;
  const entry = (/** @type {Comment} */ { id, path, line, text, task }) => {
    const remove = button("Delete", () => edit(id, null));
    return element(
      "li",
      {},
      element("code", {}, `${path}:${line}`),
      `${task ? ` (for ${task})` : ""} ${text} `,
      remove,
    );
  };
  const count = element("summary", {}, comments.length === 1 ? "1 comment" : `${comments.length} comments`);
  const open = pane.querySelector("details")?.open ?? false;
  const shown =
    comments.length > 0
      ? element("details", { open }, count, element("ul", {}, ...comments.map(entry)))
      : element("span", { className: "faint" }, "Choose a line's number to comment.");
  shown.dataset.look = look;
  pane.replaceChildren(shown);
}

export function showComments() {
  showCollected();
  const { task, sent: json = "[]" } = all("[data-pane=diff]")[0]?.dataset ?? {};
  /** @type {{ comment: Comment, task: string | null, outcome: string }[]} */
  const sent = JSON.parse(json);
  // The saved work of two tasks may have the same line, and each has its own comments.
  const boxes = sent.filter((it) => !task || it.task === task).map(({ comment, outcome }) => place(comment, outcome));
  boxes.push(...draftsFor(task).map((comment) => place(comment)));
  for (const box of all(".comment")) if (!boxes.includes(box)) box.remove();
}

document.addEventListener("click", (event) => {
  const number = closest(event, "[data-line]");
  if (!number) return;
  const { path = "", renamedFrom } = closest(event, ".file")?.dataset ?? {};
  const where = { path, line: Number(number.dataset.line), is_removed: number.matches(".removed > *") };
  const code = number.nextElementSibling?.textContent ?? "";
  const isHere = (/** @type {Comment} */ it) =>
    it.path === path && it.line === where.line && it.is_removed === where.is_removed && it.code === code;
  const { task } = closest(event, "[data-pane]")?.dataset ?? {};
  const id = draftsFor(task).find(isHere)?.id ?? newKey();
  if (!draftsFor(task).some(isHere)) {
    change(({ comments }) => comments.push({ id, ...where, code, renamed_from: renamedFrom, task, text: "" }));
  }
  edit(id, { isOpen: true });
  focusOn(id);
});

document.addEventListener("gather", (event) => {
  if (!(event instanceof CustomEvent) || !closest(event, "#review")) return;
  event.detail.comments = collected().map(({ isOpen, ...comment }) => comment);
  event.detail.seen = all(".diff")[0]?.dataset.to ?? event.detail.seen;
});
