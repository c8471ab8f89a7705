//! Runs with no configured check, on real tools: what is taken from CI, what is left out, and projects in subfolders.
//! Every agent here is a shell script.

use crate::world::{World, assert_has, task, write};
use serde_json::{Value, json};

const MONOREPO: &[(&str, &str)] = &[
    ("services/api/setup.cfg", ""),
    ("services/api/api.py", "ANSWER = 1\n"),
    (
        "services/api/test_api.py",
        "import api, unittest\nclass T(unittest.TestCase):\n    def test(self): assert api.ANSWER\n",
    ),
    ("web/package.json", r#"{"scripts": {"test": "node --test"}}"#),
    ("web/index.js", "module.exports = 1;\n"),
    ("web/index.test.js", "require('assert').ok(require('./index.js'));\n"),
];

fn project(agent: &str, files: &[(&str, &str)]) -> World {
    let world = World::new(agent);
    world.configure("limits.flake_reruns = 0");
    for (path, content) in files {
        write(&world.repo.join(path), content);
    }
    world.commit("true");
    world
}

/// Runs the task `x`, and returns the report.
#[track_caller]
fn run(world: &World, code: i32) -> Value {
    world.json(&world.graph(json!({"tasks": [{"id": "x"}]})), code);
    world.greenrail("--json report r").json()
}

fn verified_by(report: &Value) -> Vec<&str> {
    let mut names: Vec<_> =
        report["verified_by"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

#[test]
fn an_error_behind_a_feature_is_caught_and_checks_that_cannot_pass_are_left_out() {
    let workflow = "on: push\njobs:\n  test:\n    steps:\n      - run: cargo test\n\
        \x20     - run: cargo check --features broken\n      - run: cargo check --features extra\n\
        \x20     - run: cargo check --features live\n        env: { KEY: '${{ secrets.KEY }}' }\n";
    let world = project(
        "[ $attempt = 1 ] && echo 'pub const N: u8 = \"2\";' >src/extra.rs || echo 'pub const N: u8 = 2;' >src/extra.rs",
        &[
            (".gitignore", "/target\nCargo.lock\n"),
            (".github/workflows/ci.yml", workflow),
            ("Cargo.toml", "package = { name = 'a', edition = '2021' }\nfeatures = { extra = [], broken = [] }\n"),
            ("src/lib.rs", "#[cfg(feature = \"extra\")] pub mod extra;\n#[cfg(feature = \"broken\")] mod absent;\n"),
            ("src/extra.rs", ""),
            ("tests/a.rs", "#[test] fn passes() {}"),
        ],
    );
    world.add_cargo();
    let report = run(&world, 0);
    assert_eq!(verified_by(&report), ["cargo", "cargo check --features extra"]);
    assert_eq!(world.calls().len(), 2);
    assert_has(world.prompt("x implementer 2"), "mismatched types");
    assert_has(report["warnings"].to_string(), "`cargo check --features broken` is left out: it is red on the base");
    let not_run = "`cargo check --features live` (.github/workflows/ci.yml, needs secrets)";
    assert_has(report["notes"].to_string(), not_run);
    let doctor = world.greenrail("doctor --no-calls").stdout;
    assert_has(&doctor, "a run leaves it out");
    assert_has(&doctor, "secrets");
    assert_has(world.greenrail("init").exits(0).stdout, "Not run: `cargo check --features live`");
    assert_has(world.sh("cat greenrail.toml"), "optional = true");
}

#[test]
fn a_cmake_project_is_tested_by_ctest_and_not_by_its_makefiles_demo() {
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(a C)\noption(A_BUILD_TESTS \"Tests\" OFF)\nif(A_BUILD_TESTS)\n\
        enable_testing()\nadd_executable(unit unit.c)\nadd_test(NAME unit COMMAND unit)\nendif()\n";
    let world = project(
        "echo \"#define SUM ($attempt + 0)\" >sum.h",
        &[
            ("CMakeLists.txt", lists),
            ("Makefile", "test:\n\ttrue\n"),
            ("sum.h", "#define SUM 2\n"),
            ("unit.c", "#include \"sum.h\"\nint main(void) { return SUM != 2; }\n"),
        ],
    );
    for tool in ["cmake", "ctest", "make", "cc", "as", "ld", "ar"] {
        world.add_tool(tool);
    }
    let report = run(&world, 0);
    assert_eq!(verified_by(&report), ["cmake"]);
    assert_has(world.prompt("x implementer 2"), "failing: ctest::unit");
    assert_eq!(task(&report, "x")["files_changed"], 1);
}

#[test]
fn a_ruby_project_is_tested_under_bundler() {
    let world = project(
        "echo \"SUM = $attempt + 0\" >lib/sum.rb",
        &[
            (".gitignore", "Gemfile.lock\n"),
            ("Gemfile", "gem 'minitest'\n"),
            ("lib/sum.rb", "SUM = 2\n"),
            (
                "test/sum_test.rb",
                "require 'minitest/autorun'\nrequire 'sum'\nclass T < Minitest::Test\n  def test_sum\n    assert_equal 2, SUM\n  end\nend\n",
            ),
        ],
    );
    for tool in ["ruby", "bundle"] {
        world.add_tool(tool);
    }
    assert_eq!(verified_by(&run(&world, 0)), ["ruby"]);
    assert_has(world.prompt("x implementer 2"), "Expected: 2");
}

#[test]
fn each_project_of_a_monorepo_is_tested_in_its_folder() {
    let world = project("echo \"module.exports = $attempt - 1;\" >web/index.js", MONOREPO);
    world.add_python();
    world.add_npm();
    assert_eq!(verified_by(&run(&world, 0)), ["services/api: unittest", "web: npm"]);
    assert_has(world.prompt("x implementer 2"), "$ cd web && npm test");
}

#[test]
fn a_suite_that_cannot_run_is_left_out_unless_the_work_changes_its_code() {
    let world = project("echo 'ANSWER = 2' >services/api/api.py", MONOREPO);
    world.add_python();
    let report = run(&world, 0);
    assert_eq!(verified_by(&report), ["services/api: unittest"]);
    assert_has(report["warnings"].to_string(), "`web: npm` is left out: it cannot run here (`npm` was not found");

    let world = project("echo 'module.exports = 2;' >web/index.js", MONOREPO);
    world.add_python();
    assert_has(run(&world, 3)["waiting"].to_string(), "`npm` was not found");
    world.add_npm();
    assert_eq!(world.json("resume r", 0)["state"], "verified");
    assert_eq!(world.calls().len(), 1);
}

#[test]
fn a_run_with_no_suite_that_can_run_stops_with_the_remedy() {
    let world = project("echo more >>a.txt", MONOREPO);
    let report = run(&world, 3);
    assert_has(report["waiting"].to_string(), "was not found; install it");
    assert!(!report["warnings"].to_string().contains("left out") && world.calls().len() <= 1, "{report:#}");
}

#[test]
fn an_optional_check_costs_no_correction_when_the_base_is_slower_than_the_agent() {
    let world = World::new("touch new");
    world.check("tests", "test -f new");
    let lint = world.script("lint", "[ -f new ] || hold base; exit 1");
    world.configure(&format!("[[checks]]\nname = 'lint'\ncommand = {lint}\noptional = true"));
    let running = world.spawn(&world.graph(json!({"tasks": [{"id": "x"}]})));
    let red_on_car = |check: &&Value| check["name"] == "lint" && check["purpose"] == "car";
    world.wait_for_hold("base");
    crate::world::until("both runs of lint on the car", || {
        world.json("report r", 0)["checks"].as_array().unwrap().iter().filter(red_on_car).count() == 2
    });
    world.release("base");
    assert_has(running.finish().exits(0).stderr, "`lint` is left out");
    assert_eq!(world.calls().len(), 1);
}

#[test]
fn a_run_from_a_subfolder_checks_there_and_tells_the_agent() {
    let world = project("touch services/api/done", MONOREPO);
    world.json("-C services/api run 'Finish it' --id r --planner single --check 'test -f done'", 0);
    assert_eq!(world.json("report r", 0)["verified_by"][0]["command"], "cd services/api && test -f done");
    let prompt = world.prompt(&world.calls()[0]);
    assert_has(prompt.split("from the folder below").nth(1).unwrap(), "\nservices/api\n");
    // The folder is the run's own, wherever its configuration is read again.
    assert_eq!(world.json("resume r --reload-config", 0)["state"], "verified");
}

#[test]
fn a_test_that_ci_runs_with_sudo_is_named_as_not_run() {
    let steps = "[{ run: sudo make install }, { run: sudo -E make test }, { run: sudo }]";
    let workflow = format!("on: push\njobs:\n  system: {{ steps: {steps} }}\n");
    let world = project("true", &[MONOREPO, &[(".github/workflows/ci.yml", &workflow)]].concat());
    world.add_python();
    let said = world.greenrail("run Goal --dry-run").exits(0).stdout;
    assert_has(&said, "sudo -E make test");
    assert!(!said.contains("make install"), "{said}");
}
