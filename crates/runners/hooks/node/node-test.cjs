// @ts-check
// Watches `node:test` in the process of one test file. Adding a reporter would turn off the default one.
const { createHook } = require("node:async_hooks");
const { basename } = require("node:path");
const { add, addFailure, after, before, enterTests, namer, open, relative, selection, silent } =
  require("./record.cjs");

const nameOf = namer();
const names = new Map();
const leftOut = new Set();
let hasFailures = false;

/** @param {any} test @returns {string[]} */
const titles = (test) => (test.parent ? [...titles(test.parent), test.name] : []);
const isTest = (/** @type {any} */ test) => test.constructor.name === "Test";

/** A test that has subtests must run for them to exist. @param {any} test @param {string} name */
function isChosen(test, name) {
  if (selection.kind === "all") return true;
  const leadsToNamed = selection.names.some((other) => other.startsWith(`${name}::`));
  const isInChosenTest = selection.kind === "only" && names.has(test.parent);
  return leadsToNamed || isInChosenTest || selection.keeps(name);
}

/** @param {string} file @param {any} test */
function register(file, test) {
  if (!isTest(test)) return;
  enterTests();
  const name = nameOf([file, ...titles(test)]);
  names.set(test, name);
  if (!isChosen(test, name)) {
    leftOut.add(test);
    test.fn = () => {};
    test.skip();
  }
}

/** @param {any} test */
function record(test) {
  const name = names.get(test);
  hasFailures ||= Boolean(test.error);
  if (!name || leftOut.has(test)) return;
  const { error } = test;
  if (test.isTodo || (!error && (test.skipped || test.expectFailure))) add("skipped", name);
  else if (!error) add("passed", name);
  else if (error.failureType === "subtestsFailed") add("failed", name, error.message);
  else if (error.failureType === "cancelledByParent") addFailure(name, test.parent.error?.cause ?? error, true);
  else addFailure(name, error.cause ?? error, error.failureType === "hookFailed");
}

/** @param {string} script */
function watch(script) {
  const file = relative(script);
  // The class of tests is not exported, but each test is an asynchronous resource. The first one gives it away.
  const hook = createHook({
    init: silent((_id, type, _trigger, resource) => {
      if (type !== "Test") return;
      hook.disable();
      const prototype = Object.getPrototypeOf(resource);
      after(prototype, "createSubtest", (test) => register(file, test));
      before(prototype, "report", record);
    }),
  }).enable();
}

/** For a process that `node --test` started. @param {string} script @param {boolean} importsNodeTest */
function watchChild(script, importsNodeTest) {
  const file = relative(script);
  open();
  if (!selection.keepsFile(file)) process.exit(0);
  enterTests();
  watch(script);
  /** @type {unknown} */
  let uncaught;
  process.on("uncaughtExceptionMonitor", (error) => {
    uncaught = error;
  });
  const finish = (/** @type {number} */ code) => {
    // Node.js counts a plain script as one test.
    const isPlainScript = !importsNodeTest && names.size === 0;
    const name = `${file}::${basename(file)}`;
    if (isPlainScript && code === 0) add("passed", name);
    else if (isPlainScript && /** @type {any} */ (uncaught)?.code === "ERR_ASSERTION") addFailure(name, uncaught);
    else if (code !== 0 && !hasFailures) add("load_error", file, String(/** @type {any} */ (uncaught)?.stack ?? ""));
  };
  process.on("exit", silent(finish));
}

module.exports = { watch, watchChild };
