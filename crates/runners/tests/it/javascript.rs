use crate::project::Project;
use greenrail_testkit::tools;
use std::os::unix::fs::symlink;

/// The same tests for every runner. It gets `describe`, `it` and `assert` from the line before it.
const SUITE: &str = r#"
describe("sums", () => {
  it("adds", () => {});
  it("adds", () => assert.strictEqual(1, 2));
  it("throws", () => { null.lost; });
  it.skip("later", () => {});
});
"#;

fn project(script: &str, imports: &str) -> Project {
    let project = Project::new(&[
        ("package.json", &format!(r#"{{"scripts": {{"test": "{script}"}}}}"#)),
        ("test/a.test.js", &format!("{imports}{SUITE}")),
        ("test/b.test.js", &format!("{imports}\nit('other', () => {{}});")),
    ]);
    let modules = tools::install_runners().unwrap();
    // A folder of the project's own, since vitest keeps a cache in it.
    std::fs::create_dir(project.root.join("node_modules")).unwrap();
    symlink(modules.join("vitest"), project.root.join("node_modules/vitest")).unwrap();
    project.with_programs(&modules.join(".bin"))
}

/// Returns the project, with a third file that does not load.
fn is_read_and_chosen(command: &str, imports: &str) -> Project {
    let project = project(command, imports);
    project
        .run("npm test")
        .has(&[
            "Passed test/a.test.js::sums::adds",
            "Failed test/a.test.js::sums::adds #2",
            "Crashed test/a.test.js::sums::throws",
            "Skipped test/a.test.js::sums::later",
            "Passed test/b.test.js::other",
        ])
        .says("adds #2", &["1 !== 2", "test/a.test.js:4"])
        .says("throws", &["TypeError", "test/a.test.js:5"]);
    project.except(command, &["test/a.test.js::sums::throws", "test/b.test.js::other"]).has(&[
        "Passed test/a.test.js::sums::adds",
        "Failed test/a.test.js::sums::adds #2",
        "Skipped test/a.test.js::sums::later",
    ]);
    project.only(command, &["lib.rs"], &["test/b.test.js::other"]).exits(0).has(&["Passed test/b.test.js::other"]);
    project.only(command, &["lib.rs"], &[]).exits(0).has(&[]);
    project.write("test/c.test.js", format!("{imports}\nthrow new Error('broken');"));
    project
}

const ASSERT: &str = "const assert = require('node:assert');";
const TWO_FILES: &[&str] = &["test/b.test.js", "test/c.test.js"];
const ONE_LOADS: &[&str] = &["Passed test/b.test.js::other", "Crashed test/c.test.js::(does not load)"];

#[test]
fn node_is_read_and_chosen() {
    let project =
        is_read_and_chosen("node --test", &format!("{ASSERT} const {{describe, it}} = require('node:test');"));
    project.only("node --test", TWO_FILES, &[]).exits(1).has(ONE_LOADS);
    let covered = project.run("NODE_OPTIONS=--no-warnings node --test --experimental-test-coverage test/b.test.js");
    assert!(!covered.has(&["Passed test/b.test.js::other"]).output.contains(".cjs"), "{}", covered.output);
    project.run("node test/b.test.js").exits(0).has(&["Passed test/b.test.js::other"]);
    project.write("test/c.test.js", "require('node:test'); process.exit(0);");
    project.only("node --test", &["test/c.test.js"], &[]).exits(0).has(&[]);
}

#[test]
fn mocha_is_read_and_chosen() {
    let project = is_read_and_chosen("mocha", ASSERT);
    let second = project.except("mocha test/a.test.js -g adds", &["test/a.test.js::sums::adds #2"]);
    second.exits(0).has(&["Passed test/a.test.js::sums::adds"]);
    assert_eq!(project.run("mocha --bail test/a.test.js test/b.test.js").run.unwrap().tests.len(), 5);
    project.run("mocha").exits(1).has(&["load error"]);
    project.write(
        "test/c.test.js",
        r#"let tries = 0;
        it("second try", function () { this.retries(1); if (++tries < 2) throw new Error("first"); });
        it("nested", function () {
          this.timeout(0);
          const inner = require("node:child_process").execSync("mocha test/b.test.js");
          require("node:assert").match(String(inner), /1 passing/);
        });"#,
    );
    let both = ["Passed test/c.test.js::second try", "Passed test/c.test.js::nested"];
    project.only("mocha", &["test/c.test.js"], &[]).exits(0).has(&both);
    project.run("mocha --parallel --jobs 2 test/c.test.js").exits(0).has(&both);
}

#[test]
fn jest_is_read_and_chosen() {
    let project = is_read_and_chosen("jest -i", ASSERT);
    project.only("jest --maxWorkers 2", TWO_FILES, &[]).exits(1).has(ONE_LOADS);
    project.write(
        "test/c.test.js",
        "jest.retryTimes(1); let n = 0; it('second try', () => expect(++n).toBe(2)); it('no', () => expect(1).toBe(2));",
    );
    project.run("jest c.test").has(&["Passed test/c.test.js::second try", "Failed test/c.test.js::no"]);
    project.run("jest nothing").exits(1).has(&[]);
}

#[test]
fn vitest_is_read_and_chosen() {
    let project =
        is_read_and_chosen("vitest run", "import assert from 'node:assert'; import {describe, it} from 'vitest';");
    project.write("vitest.config.mjs", "export default {test: {reporters: ['junit'], outputFile: 'own.xml'}};");
    project.only("vitest run", TWO_FILES, &[]).exits(1).has(ONE_LOADS);
    assert!(project.root.join("own.xml").exists());
}

#[test]
fn other_node_programs_see_no_difference() {
    let mut project = Project::new(&[("own.cjs", "globalThis.mark = 'own';"), ("main.js", "console.log(mark);")]);
    project.variables.insert("NODE_OPTIONS".into(), "--require ./own.cjs".into());
    assert_eq!(project.run("node main.js").is_unread().output, "own\n");
}
