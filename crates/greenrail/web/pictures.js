// @ts-check
// The pictures and files that are pasted, dropped or picked for a new run. Until it starts, they are kept in the
// browser's database, since they are too large for local storage.

import { showError } from "./alerts.js";
import { all, closest, element, newKey } from "./dom.js";

/** @typedef {{ id: string, name: string, base64: string, file: Blob }} Picture */

const STORE = "pictures";
const THUMBNAIL_PIXELS = 72;
const others = new BroadcastChannel("greenrail-pictures");

/** @type {Picture[]} */
let pictures = [];

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

const opening = indexedDB.open("greenrail");
opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
const database = resultOf(opening);
const store = async () => (await database).transaction(STORE, "readwrite").objectStore(STORE);

/** @param {Picture[]} changed */
function show(changed) {
  pictures = changed;
  for (const pane of all("#pictures")) pane.replaceChildren(...pictures.map(entry));
}

async function load() {
  show((await resultOf((await store()).get("start"))) ?? []);
}

/**
 * Edits the stored list in one transaction, since other tabs share it.
 * @param {(stored: Picture[]) => Picture[]} edit
 */
async function keep(edit) {
  const stored = await store();
  const changed = edit((await resultOf(stored.get("start"))) ?? []);
  show(changed);
  await resultOf(stored.put(changed, "start"));
  others.postMessage("changed");
}

/**
 * It is drawn on a canvas, since the content security policy allows only the server's own images.
 * @param {Picture} picture
 */
function entry(picture) {
  const canvas = element("canvas", { width: 0, height: THUMBNAIL_PIXELS });
  createImageBitmap(picture.file, { resizeHeight: THUMBNAIL_PIXELS }).then(
    (bitmap) => Object.assign(canvas, { width: bitmap.width }).getContext("2d")?.drawImage(bitmap, 0, 0),
    () => canvas.remove(),
  );
  const onclick = () => keep((stored) => stored.filter(({ id }) => id !== picture.id));
  const remove = element("button", { type: "button", className: "link", onclick }, "Remove");
  return element("figure", {}, canvas, element("figcaption", {}, picture.name, " ", remove));
}

/** @param {File} file */
function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(";base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. If it is a folder, add the files in it.`));
    reader.readAsDataURL(file);
  });
}

/**
 * @param {Event} event
 * @param {FileList | null | undefined} files
 */
async function add(event, files) {
  const [pane] = all("#pictures");
  if (!pane || !closest(event, "#start") || !files?.length) return;
  event.preventDefault();
  const most = Number(pane.dataset.mostBytes);
  try {
    for (const file of [...files]) {
      if (pictures.reduce((bytes, other) => bytes + other.file.size, file.size) > most) {
        throw new Error(`${file.name} is left out: all files together may have ${most / 2 ** 20} MiB.`);
      }
      const base64 = await base64Of(file);
      await keep((stored) => [...stored, { id: newKey(), name: file.name, base64, file }]);
    }
  } catch (error) {
    showError(pane, error);
  }
}

/** @param {HTMLElement} pane */
export async function showPictures(pane) {
  if (!pane.hasChildNodes()) await load();
}

// An office program copies a picture of the text along with the text, and it is the text that is meant.
document.addEventListener("paste", (event) => {
  if (!event.clipboardData?.types.includes("text/rtf")) add(event, event.clipboardData?.files);
});
document.addEventListener("dragover", (event) => closest(event, "#start") && event.preventDefault());
document.addEventListener("drop", (event) => add(event, event.dataTransfer?.files));
document.addEventListener("change", async (event) => {
  const { target } = event;
  if (!(target instanceof HTMLInputElement) || target.type !== "file") return;
  await add(event, target.files);
  target.value = "";
});
document.addEventListener("gather", (event) => {
  if (!(event instanceof CustomEvent) || !closest(event, "#start")) return;
  event.detail.pictures = pictures.map(({ name, base64 }) => ({ name, base64 }));
});
document.addEventListener(
  "sent",
  (event) => event instanceof CustomEvent && event.detail === "start" && keep(() => []),
);
others.onmessage = load;
