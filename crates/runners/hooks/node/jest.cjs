// @ts-check
// Listens to jest-circus in the process that runs each file, so the user's reporters stay as they are.
const { add, addFailure, enterTests, leaveTests, namer, open, relative, selection, silent } = require("./record.cjs");

/** Returns a handler of one file's events. @param {string} file */
function listener(file) {
  const nameOf = namer();
  const names = new Map();
  // What each test threw, before jest rewrites it.
  const thrown = new Map();

  /** @param {any} block @param {string[]} path */
  function nameAll(block, path) {
    for (const child of block.children) {
      if (child.children) nameAll(child, [...path, child.name]);
      else names.set(child, nameOf([...path, child.name]));
    }
  }

  return (/** @type {any} */ event, /** @type {any} */ state) => {
    if (event.name === "run_start") {
      nameAll(state.rootDescribeBlock, [file]);
      for (const [test, name] of names) if (!selection.keeps(name)) test.mode = "skip";
    }
    const { test } = event;
    const name = names.get(test);
    if (!name || !selection.keeps(name)) return;
    if (event.name === "test_skip" || event.name === "test_todo") add("skipped", name);
    else if (event.name === "test_start") thrown.delete(test);
    else if (event.name === "test_fn_failure" && event.error?.stack) thrown.set(test, event.error);
    else if (event.name === "test_retry") add("retried", name);
    else if (event.name === "test_done" && test.errors.length > 0)
      addFailure(name, thrown.get(test) ?? firstError(test));
    else if (event.name === "test_done") add(test.failing ? "skipped" : "passed", name);
  };
}

/** jest pairs what was thrown with an error that says where the test is. @param {any} test */
function firstError(test) {
  const [thrown, place] = [test.errors[0]].flat();
  return thrown?.stack ? thrown : { message: String(thrown ?? place?.message), stack: place?.stack };
}

/** @param {any} environment @param {string} path */
function watch(environment, path) {
  open();
  enterTests();
  enterTests(environment.global.process.env);
  const own = environment.handleTestEvent?.bind(environment);
  const ours = silent(listener(relative(path)));
  environment.handleTestEvent = (/** @type {any[]} */ ...args) => {
    ours(...args);
    return own?.(...args);
  };
}

/** @param {any} loaded the module of jest-circus's function that runs one file */
exports.wrapRunner = (loaded) => {
  const runFile = loaded.exports.default ?? loaded.exports;
  // Not an async function, which would appear in the stack of every failure.
  const wrapped = (/** @type {any[]} */ ...args) => {
    if (process.env.GREENRAIL_IN_TEST) return runFile(...args);
    silent(watch)(args[2], args[4]);
    const running = runFile(...args);
    running.catch(silent((error) => add("load_error", relative(args[4]), String(error?.message ?? error))));
    running.then(leaveTests, leaveTests);
    return running;
  };
  loaded.exports = loaded.exports.default ? { __esModule: true, default: wrapped } : wrapped;
};

/** @param {any} exported the module of jest's default sequencer */
exports.chooseFiles = (exported) => {
  if (selection.kind !== "only") return;
  const { prototype } = exported.default;
  const sort = prototype.sort;
  prototype.sort = function (/** @type {any[]} */ files) {
    const kept = files.filter((file) => selection.keepsFile(relative(file.path)));
    // jest fails when it has no file. The tests of the one that is left in are skipped.
    return sort.call(this, kept.length > 0 ? kept : files.slice(0, 1));
  };
};
