// @ts-check
// Finds out which test runner this process is, if any, and loads the hook for it.
const fs = require("node:fs");
const Module = /** @type {any} */ (require("node:module"));
const { isMainThread } = require("node:worker_threads");

const MAX_SCRIPT_BYTES = 1 << 20;

const given = process.argv[1] ?? "";
const script = isMainThread && fs.existsSync(given) ? fs.realpathSync(given) : "";
const mocha = /^(.*\/mocha)\/(bin\/_?mocha(\.[cm]?js)?|lib\/cli\/cli\.[cm]?js)$/.exec(script);
const vitest = /^(.*\/vitest)\/(vitest\.mjs|dist\/cli\.js)$/.exec(script);

function importsNodeTest() {
  if (!script || script.includes("/node_modules/")) return false;
  const file = fs.statSync(script);
  return file.isFile() && file.size < MAX_SCRIPT_BYTES && /["']node:test["']/.test(fs.readFileSync(script, "latin1"));
}

/** Many programs start jest as a library, so it is known by the modules that it loads. */
function waitForJest() {
  const load = Module.prototype.load;
  Module.prototype.load = function (/** @type {string} */ file) {
    const loaded = load.call(this, file);
    try {
      if (/\/jest-circus\/(build\/)?runner\.js$/.test(file)) require("./jest.cjs").wrapRunner(this);
      else if (/\/@jest\/test-sequencer\/build\/index\.js$/.test(file)) require("./jest.cjs").chooseFiles(this.exports);
    } catch {
      // The check then goes by its exit code.
    }
    return loaded;
  };
}

if (mocha) require("./mocha.cjs").install(mocha[1]);
else if (vitest) require("./vitest.cjs").install(vitest[1]);
else if (script && process.env.NODE_TEST_CONTEXT) require("./node-test.cjs").watchChild(script, importsNodeTest());
else if (importsNodeTest() && !process.execArgv.includes("--test")) require("./node-test.cjs").watch(script);
else waitForJest();
