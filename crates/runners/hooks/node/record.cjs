// @ts-check
// What the hooks share: names, the selection, and the file of records.

// Bound now, because tests replace these in their modules.
const { existsSync, openSync, readFileSync, realpathSync, writeSync } = require("node:fs");
const { basename } = require("node:path");
const { stringify } = JSON;

const RECORDS = process.env.GREENRAIL_RECORDS;
const ROOT = `${realpathSync(process.env.GREENRAIL_ROOT ?? "")}/`;
const MAX_MESSAGE = 4000;
const MAX_FRAMES = 6;

const chosen = JSON.parse(readFileSync(`${RECORDS}/selection.json`, "utf8"));
const files = new Set(chosen.files);
const names = new Set(chosen.names);
const fileOf = (/** @type {string} */ name) => name.split("::", 1)[0];
const filesOfNames = new Set(chosen.names.map(fileOf));

const selection = {
  /** @type {"all" | "only" | "except"} */
  kind: chosen.kind,
  /** @type {string[]} */
  names: chosen.names,
  /** @param {string} file */
  keepsFile: (file) => chosen.kind !== "only" || files.has(file) || filesOfNames.has(file),
  /** @param {string} name */
  keeps: (name) => (chosen.kind === "only" ? names.has(name) || files.has(fileOf(name)) : !names.has(name)),
};

/** The path within the repository. @param {string} path */
function relative(path) {
  const real = path.startsWith(ROOT) || !existsSync(path) ? path : realpathSync(path);
  return real.startsWith(ROOT) ? real.slice(ROOT.length) : basename(real);
}

/** Returns a function that names tests, and numbers those whose name it has given before. */
function namer() {
  const counts = new Map();
  return (/** @type {string[]} */ parts) => {
    const name = parts.join("::").split(ROOT).join("");
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return count === 1 ? name : `${name} #${count}`;
  };
}

/** @type {number | undefined} */
let descriptor;
const recordFile = `${RECORDS}/node-${process.pid}-${Math.random().toString(36).slice(2)}.jsonl`;

/** Says that a runner ran, even if it finds no test. */
function open() {
  descriptor ??= openSync(recordFile, "a");
  return descriptor;
}

/** @param {string} event */
function add(event, name = "", message = "") {
  // Buffer.from replaces half of a surrogate pair, which JSON would keep.
  const text = (/** @type {string} */ value) => Buffer.from(value).toString();
  writeSync(open(), `${stringify({ event, name: text(name), message: text(message) })}\n`);
}

/** @param {string} name @param {any} error */
function addFailure(name, error, isInFixture = false) {
  const message = String(error?.message ?? error);
  const kinds = `${error?.name} ${error?.constructor?.name} ${error?.code}`;
  const isAssertion = error?.matcherResult || /assertion/i.test(kinds) || /^\S*(expect\S*\(|Snapshot )/.test(message);
  const frames = String(error?.stack ?? "")
    .split("\n")
    .filter((line) => /^\s+at .*:\d+/.test(line) && !/node_modules|node:/.test(line));
  const kind = error?.name && error.name !== "Error" ? `${error.name}: ` : "";
  const text = [kind + message.slice(0, MAX_MESSAGE), ...frames.slice(0, MAX_FRAMES)].join("\n");
  add(isAssertion && !isInFixture ? "failed" : "crashed", name, text);
}

const nodeOptions = process.env.NODE_OPTIONS ?? "";

/** From now on, a program that this process starts belongs to a test. It gets the user's own options. */
function enterTests(variables = process.env) {
  variables.GREENRAIL_IN_TEST = "1";
  const own = (variables.NODE_OPTIONS ?? "").replace(/--require=("[^"]*|\S*)\/greenrail\/preload\.cjs"? ?/, "");
  if (own) variables.NODE_OPTIONS = own;
  else delete variables.NODE_OPTIONS;
}

function leaveTests() {
  delete process.env.GREENRAIL_IN_TEST;
  process.env.NODE_OPTIONS = nodeOptions;
}

/** A fault in a hook must not reach the runner. @param {(...args: any[]) => any} action */
function silent(action) {
  return (/** @type {any[]} */ ...args) => {
    try {
      return action(...args);
    } catch {
      return undefined;
    }
  };
}

/** Calls `action` with the object and the arguments before each call of a method.
 * @param {any} prototype @param {string} method @param {(...args: any[]) => void} action */
function before(prototype, method, action) {
  const original = prototype[method];
  if (!original) return;
  prototype[method] = function (/** @type {any[]} */ ...args) {
    silent(action)(this, ...args);
    return original.apply(this, args);
  };
}

/** Calls `action` with the result and the arguments after each call of a method.
 * @param {any} prototype @param {string} method @param {(...args: any[]) => void} action */
function after(prototype, method, action) {
  const original = prototype[method];
  prototype[method] = function (/** @type {any[]} */ ...args) {
    const result = original.apply(this, args);
    silent(action)(result, ...args);
    return result;
  };
}

module.exports = { add, addFailure, after, before, enterTests, leaveTests, namer, open, relative, selection, silent };
