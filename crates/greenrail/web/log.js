// @ts-check
// Shows the log of one job. It keeps only a few pages, and fetches the next when the user scrolls there or the log
// grows.

import { showError } from "./alerts.js";
import { get, request } from "./api.js";
import { closest, element, parse, pause } from "./dom.js";

/**
 * @typedef {object} Page
 * @property {string} html
 * @property {string[]} parts
 * @property {string | null} part
 * @property {number} from
 * @property {number} to
 * @property {boolean} more
 * @property {boolean} running
 */

const MAX_BYTES = 160_000;
const NEAR_PIXELS = 60;
const POLL_MS = 500;

class Log {
  /** @type {{ page: Page, lines: HTMLElement }[]} */
  shown = [];
  /** The part of the log that the user chose. Until they choose, the view follows the job from part to part. */
  chosen = "";
  /** Reads go one at a time, since each starts where the one before it ended. */
  queue = Promise.resolve();

  view = element("div", { className: "log", tabIndex: 0, role: "region", ariaLabel: "Log" });
  parts = element("select", { ariaLabel: "Which program", hidden: true });
  raw = element("input", { type: "checkbox" });
  rawLabel = element("label", { hidden: true }, this.raw, " As printed");
  status = element("span", { className: "faint" });
  words = element("input", { type: "search", ariaLabel: "Search the log", placeholder: "Search the whole log" });
  matches = element("div", { className: "matches" });

  /** @param {HTMLElement} pane */
  constructor(pane) {
    this.pane = pane;
    const start = element("button", { onclick: () => this.enqueue(() => this.jump("start")) }, "Start");
    const end = element("button", { onclick: () => this.enqueue(() => this.jump("end")) }, "End");
    const download = element("button", { onclick: () => this.enqueue(() => this.download()) }, "Download");
    // The places of matches hold only for one part, and for one form of it.
    const reopen = () => this.enqueue(() => this.jump("end").then(() => this.search()));
    this.raw.onchange = reopen;
    this.parts.onchange = () => {
      this.chosen = this.parts.value;
      reopen();
    };
    this.words.onkeydown = ({ key }) => {
      if (key === "Enter") this.enqueue(() => this.search());
    };
    this.words.oninput = () => this.matches.replaceChildren();
    this.matches.onclick = (event) => {
      const { from, index } = closest(event, "button")?.dataset ?? {};
      if (from) this.enqueue(() => this.showMatch(from, Number(index)));
    };
    this.view.onscrollend = () => this.enqueue(() => this.extend());
    const tools = [start, end, this.words, download, this.parts, this.rawLabel, this.status];
    pane.append(element("div", { className: "tools" }, ...tools), this.matches, this.view);
  }

  /** @param {() => Promise<void>} step */
  enqueue(step) {
    this.queue = this.queue.then(step).then(
      () => showError(this.pane),
      (error) => showError(this.pane, error),
    );
    return this.queue;
  }

  /** @param {string} route */
  address(route, part = this.parts.value, more = "") {
    const query = [`raw=${this.raw.checked}`, part && `part=${part}`, more].filter(Boolean).join("&");
    return `${this.pane.dataset.source}${route}?${query}`;
  }

  async search() {
    const words = this.words.value;
    const address = this.address("/search", this.parts.value, `words=${encodeURIComponent(words)}`);
    this.matches.replaceChildren(parse(words ? (await get(address)).html : ""));
  }

  /**
   * @param {string} from Where the page of the match starts.
   * @param {number} index Its line on that page.
   */
  async showMatch(from, index) {
    this.chosen = this.parts.value;
    const read = await this.read(this.chosen, `after=${from}`);
    this.shown = [read];
    this.view.replaceChildren(read.lines);
    const line = read.lines.children[index];
    line?.classList.add("found");
    if (line instanceof HTMLElement) this.view.scrollTop = line.offsetTop - this.view.clientHeight / 2;
  }

  /** A plain link could not send the token. */
  async download() {
    const href = URL.createObjectURL(await (await request(this.address("/file"))).blob());
    element("a", { href, download: this.pane.dataset.name ?? "" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  /**
   * @param {string} part
   * @param {string} place
   */
  async read(part, place) {
    /** @type {Page} */
    const page = await get(this.address("", part, place));
    for (const name of page.parts.slice(this.parts.length)) this.parts.add(new Option(name));
    if (this.parts.value !== page.part) this.parts.value = page.part ?? "";
    this.parts.hidden = page.parts.length < 2;
    this.rawLabel.hidden = page.part !== "agent";
    this.status.textContent = page.running ? "Live" : page.part ? "" : "Nothing has been logged.";
    return { page, lines: element("div", {}, parse(page.html)) };
  }

  /** @param {"start" | "end"} where */
  async jump(where) {
    const read = await this.read(this.chosen, where === "start" ? "after=0" : "");
    this.shown = [read];
    this.view.replaceChildren(read.lines);
    this.view.scrollTop = where === "start" ? 0 : this.view.scrollHeight;
  }

  isAtEnd() {
    return this.view.scrollHeight - this.view.scrollTop - this.view.clientHeight < NEAR_PIXELS;
  }

  isOverfull() {
    const bytes = this.shown.reduce((sum, { page }) => sum + page.to - page.from, 0);
    return bytes > MAX_BYTES && this.shown.length > 2;
  }

  /** Adds a page at whichever edge the reader is near. */
  async extend() {
    const first = this.shown[0]?.page;
    const last = this.shown.at(-1)?.page;
    if (!first || !last?.part) return this.jump("end");
    if (first.from > 0 && this.view.scrollTop < NEAR_PIXELS) await this.prepend(last.part, first.from);
    if (!this.isAtEnd() || this.shown.at(-1)?.page !== last) return;
    if (last.more || last.running) return this.append(last.part, last);
    // After its set-up a job goes on to another program.
    if (!this.chosen && last.part.startsWith("setup") && (await this.read("", "")).page.part !== last.part) {
      return this.jump("end");
    }
  }

  /**
   * @param {string} part
   * @param {number} before
   */
  async prepend(part, before) {
    const read = await this.read(part, `before=${before}`);
    this.shown.unshift(read);
    this.view.prepend(read.lines);
    this.view.scrollTop += read.lines.offsetHeight;
    while (this.isOverfull()) this.shown.pop()?.lines.remove();
  }

  /**
   * @param {string} part
   * @param {Page} last
   */
  async append(part, last) {
    const read = await this.read(part, `after=${last.to}`);
    if (read.page.to === last.to && read.page.running) return;
    const isFollowing = !last.more && this.isAtEnd();
    // If the log grows faster than a page at a time, jump to its end.
    if (isFollowing && read.page.more) return this.jump("end");
    this.shown.push(read);
    this.view.append(read.lines);
    while (this.isOverfull()) {
      const top = this.view.scrollTop;
      const gone = this.shown.shift()?.lines;
      const height = gone?.offsetHeight ?? 0;
      gone?.remove();
      this.view.scrollTop = top - height;
    }
    if (isFollowing) this.view.scrollTop = this.view.scrollHeight;
  }
}

/** @param {HTMLElement} pane */
export async function showLog(pane) {
  if (pane.hasChildNodes()) return;
  const log = new Log(pane);
  while (pane.isConnected) {
    if (!document.hidden) await log.enqueue(() => log.extend());
    await pause(POLL_MS);
  }
}
