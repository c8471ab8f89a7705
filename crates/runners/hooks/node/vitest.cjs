// @ts-check
// Adds a reporter to vitest. `--reporter` would replace the user's, so it gets in through the sequencer.
const { readFileSync } = require("node:fs");
const { pathToFileURL } = require("node:url");
const { add, addFailure, enterTests, namer, open, relative, selection, silent } = require("./record.cjs");

const recorded = new Set();

/** @param {any} file */
function recordFile(file) {
  if (recorded.has(file.id)) return;
  recorded.add(file.id);
  const nameOf = namer();

  /** @param {any} suite @param {string[]} path @param {any} outerError */
  function recordSuite(suite, path, outerError) {
    const fixtureError = suite.result?.errors?.[0] ?? outerError;
    for (const task of suite.tasks) {
      if (task.tasks) recordSuite(task, [...path, task.name], fixtureError);
      else recordTest(task, nameOf([...path, task.name]), fixtureError);
    }
  }

  if (file.tasks.length === 0 && file.result?.state === "fail") {
    add("load_error", relative(file.filepath), String(file.result.errors?.[0]?.message ?? ""));
  }
  recordSuite(file, [relative(file.filepath)], undefined);
}

/** @param {any} test @param {string} name @param {any} fixtureError */
function recordTest(test, name, fixtureError) {
  const state = test.result?.state;
  if (selection.kind === "except" && !selection.keeps(name) && state !== "fail" && state !== "pass") return;
  if (state === "fail") addFailure(name, test.result.errors?.[0]);
  else if (state === "pass") add(test.fails ? "skipped" : "passed", name);
  else if (fixtureError) addFailure(name, fixtureError, true);
  else if (state === "skip" || test.mode === "skip" || test.mode === "todo") add("skipped", name);
}

const reporter = {
  onTestModuleEnd: silent((module) => recordFile(module.task)),
  // Before version 3 there is only this.
  onFinished: silent((files) => files.forEach(recordFile)),
};

/** Older versions give each file as a pair. @param {any} file @returns {string} */
const pathOf = (file) => file.moduleId ?? file[1];

/** vitest has one pattern of names for all files, so a test stays in if another may have its titles.
 * @param {any} vitest @param {string[]} paths */
function leaveOut(vitest, paths) {
  const texts = new Map(paths.map((path) => [relative(path), readFileSync(path, "utf8")]));
  const literal = (/** @type {string} */ text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const patterns = [];
  for (const [file, ...titles] of selection.names.map((name) => name.split("::"))) {
    const quoted = new RegExp(`["'\`]${literal(titles[titles.length - 1] ?? "")}["'\`]`, "g");
    const mayRepeat = ([other, text] = ["", ""]) =>
      other === file ? (text.match(quoted) ?? []).length > 1 : titles.every((title) => text.includes(title));
    if (texts.has(file) && ![...texts].some(mayRepeat)) patterns.push(titles.map(literal).join("(?: | > )"));
  }
  if (patterns.length === 0) return;
  const own = vitest.configOverride.testNamePattern ?? vitest.config.testNamePattern ?? /(?:)/;
  const pattern = new RegExp(`^(?! ?(?:${patterns.join("|")})$)[^]*?(?:${own.source})`, own.flags);
  vitest.configOverride.testNamePattern = pattern;
  for (const project of vitest.projects) project.config.testNamePattern ??= pattern;
}

/** Returns the files to run. @param {any} vitest @param {any[]} files */
function join(vitest, files) {
  open();
  if (!vitest.reporters.includes(reporter)) vitest.reporters.push(reporter);
  if (selection.kind === "except") leaveOut(vitest, files.map(pathOf));
  if (selection.kind === "only") vitest.config.passWithNoTests = true;
  return files.filter((file) => selection.keepsFile(relative(pathOf(file))));
}

/** @param {string} folder vitest's package */
exports.install = (folder) => {
  enterTests();
  const patch = (/** @type {any} */ { BaseSequencer: { prototype } }) => {
    const sort = prototype.sort;
    prototype.sort = function (/** @type {any[]} */ files) {
      return sort.call(this, silent(join)(this.ctx, files) ?? files);
    };
  };
  import(pathToFileURL(`${folder}/dist/node.js`).href).then(patch).catch(() => {});
};
