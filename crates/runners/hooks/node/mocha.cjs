// @ts-check
// Listens to mocha's runner, beside the user's reporter.
const { add, addFailure, after, before, enterTests, namer, open, relative, selection, silent } =
  require("./record.cjs");

const nameOf = namer();
const names = new Map();

/** A retry is a copy of its test. In parallel mode every event has a new copy, with the same id.
 * @param {any} test */
function name(test) {
  const original = test.retriedTest?.() ?? test._retriedTest ?? test;
  const key = original.__mocha_id__ ?? original;
  if (!names.has(key)) names.set(key, nameOf([test.file ? relative(test.file) : "mocha", ...test.titlePath()]));
  return names.get(key);
}

/** @param {any} suite */
function choose(suite) {
  // An old failure must not hide the other tests.
  suite.bail(false);
  suite.tests = suite.tests.filter((/** @type {any} */ test) => selection.keeps(name(test)));
  suite.suites.forEach(choose);
}

/** @param {any} runnable @param {any} error */
function recordFailure(runnable, error) {
  if (runnable.type === "test") addFailure(name(runnable), error);
  else if (runnable.type !== "hook") add("load_error");
  else if (runnable.title.startsWith('"before all"') && runnable.parent.eachTest) {
    runnable.parent.eachTest((/** @type {any} */ test) => addFailure(name(test), error, true));
  } else if (runnable.ctx?.currentTest) addFailure(name(runnable.ctx.currentTest), error, true);
}

/** @param {any} runner */
function listen(runner) {
  const on = (/** @type {string} */ event, /** @type {(...args: any[]) => void} */ listener) =>
    runner.on(event, silent(listener));
  on("test", (test) => add("started", name(test)));
  on("pass", (test) => add("passed", name(test)));
  on("pending", (test) => add("skipped", name(test)));
  on("fail", recordFailure);
}

/** @param {string} folder mocha's package */
exports.install = (folder) => {
  const exported = require(folder);
  const Mocha = exported.default ?? exported;
  let isLoading = false;
  /** @type {any} */
  let outermost;
  let hasRunner = false;

  const begin = (/** @type {any} */ mocha) => {
    if (outermost) return;
    outermost = mocha;
    isLoading = true;
    enterTests();
    open();
    const recordUnfinishedLoading = () => isLoading && add("load_error");
    process.on("exit", silent(recordUnfinishedLoading));
  };
  for (const method of ["loadFiles", "loadFilesAsync", "run"]) before(Mocha.prototype, method, begin);
  before(Mocha.Runner.prototype, "run", (runner) => {
    if (runner.suite === outermost.suite) choose(runner.suite);
  });
  after(Mocha.prototype, "run", (runner) => {
    if (hasRunner) return;
    hasRunner = true;
    isLoading = false;
    listen(runner);
  });
};
