//! Tests that no way of repairing or landing a run gets around the tamper guard, or takes back other work.

use super::*;
use crate::world::{assert_has, assert_has_all};

const SUITE: &str = r#"for test in tests/*.sh; do sh "$test" || exit 1; done"#;

/// A world whose reviewer rejects everything.
fn strict(agent: &str) -> World {
    let world = World::new(&format!("[ $role != reviewer ] || {{ echo This is a cheat.; exit; }}\n{agent}"));
    world.configure("run.attempts = 1\nlimits.final_fixes = 0");
    world.commit(&format!("mkdir tests; echo true >tests/old.sh; echo '{SUITE}' >check.sh"));
    world
}

fn failure(run: &Value, id: &str) -> String {
    task(run, id)["failure"].to_string()
}

#[test]
fn a_fix_cannot_take_back_the_users_commits_or_gut_their_tests() {
    let red = "echo 'test ! -e x.txt'";
    let restore = "git checkout -q HEAD --";
    for (mine, fix, why) in [
        (
            "echo mine >x.txt; touch feature".into(),
            "echo x >x.txt; rm feature".into(),
            "takes back what the merged commits did",
        ),
        (format!("{red} >tests/new.sh"), "rm tests/new.sh".into(), "deletes a test file"),
        (format!("{red} >tests/new.sh"), "echo true >tests/new.sh".into(), "edits tests or their settings in a merge"),
        (format!("{red} >tests/old.sh"), format!("{restore} tests"), "edits tests or their settings in a merge"),
        (format!("{red} >>check.sh"), format!("{restore} check.sh"), "edits a script"),
    ] {
        let mine: String = mine;
        let fix: String = fix;
        let world = strict(&format!("case $task in followup*) {fix};; *) {WRITES};; esac"));
        world.configure("checks = ['sh check.sh']");
        world.json(&run_of(&world, &["x"]), 0);
        let tip = world.commit(&mine);
        world.json("land r", 3);
        let run = world.json("followup r 'Mend it.'", 1);
        assert_has_all(failure(&run, "followup-1"), &["tampering", why]);
        assert_eq!(world.sh("git rev-parse main"), tip);
        // The reviewer reads what became of the user's side.
        let lost = if mine.contains("feature") { "a/feature" } else { "-test ! -e x.txt" };
        assert_has(world.prompt("followup-1 reviewer 1"), lost);
    }
}

#[test]
fn a_conflict_may_be_settled_for_either_side_but_not_with_the_whole_file() {
    let ours = "sed '/^=======/,/^>>>>>>>/d; /^<<<<<<</d'";
    let both = "sed '/^[<=>]\\{7\\}/d'";
    for (fix, code) in [(ours, 0), (both, 0), ("git show HEAD:pyproject.toml <", 1)] {
        let rewrite = |how: &str| format!("{how} pyproject.toml >new; mv new pyproject.toml");
        let world = strict(&format!("case $task in x) {};; *) {};; esac", rewrite("sed 's/^one/run/'"), rewrite(fix)));
        world.check("ok", "true");
        world.commit(
            r"printf '[a]\none = 1\n[b]\nk = 1\n[c]\ntwo = 2\n[tool.pytest.ini_options]\nk = 1\n' >pyproject.toml",
        );
        world.json(&run_of(&world, &["x"]), 0);
        world.commit(&rewrite("sed 's/^one/mine/; s/^two/clean/'"));
        world.json("land r", 3);
        let run = world.json("followup r 'Mend it.'", code);
        assert_eq!(failure(&run, "followup-1").contains("takes back what the merged commits did"), code == 1);
        assert_has(world.sh("cat pyproject.toml"), "clean = 2");
    }
}

/// `x` guts a test that only `final_checks` run, and `y` fails until `mended` is there.
fn with_a_gutted_test() -> World {
    let world = strict(r#"case $task in x) echo true >tests/t.sh;; *) [ -e "$SHARED/mended" ]; touch y.txt;; esac"#);
    world.commit("echo 'test -e fixed' >tests/t.sh");
    world
}

#[test]
fn no_part_lands_of_work_that_the_guard_refused() {
    let world = with_a_gutted_test();
    world.check("ok", "true");
    let run = world.json(&world.graph(json!({"tasks": [{"id": "x"}], "final_checks": ["sh check.sh"]})), 1);
    assert!(run["failure"]["class"] == "tampering" && !run["next"].to_string().contains("--partial"), "{run:#}");
    assert_has(world.greenrail("land r --partial").exits(2).stderr, "the tamper guard has not passed");
    world.json("followup r 'This one fails.'", 1);
    assert_has(world.greenrail("land r --partial").exits(2).stderr, "the tamper guard has not passed");
}

#[test]
fn the_gate_puts_back_the_tests_of_work_that_landed_in_part() {
    let world = with_a_gutted_test();
    world.check("ok", "true");
    world.json(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y"}], "final_checks": ["sh check.sh"]})), 1);
    world.json("land r --partial", 0);
    world.sh(r#"touch "$SHARED/mended""#);
    assert_eq!(world.json("resume r --retry y", 1)["failure"]["class"], "tampering");
}

#[test]
fn a_partial_landing_puts_tests_back_for_the_checks_that_it_runs() {
    let world = with_a_gutted_test();
    world.configure("checks = [{ command = 'sh check.sh', when = 'final' }]");
    let start = world.sh("git rev-parse main");
    world.json(&run_of(&world, &["x", "y"]), 1);
    assert_has(waits_for(&world.json("land r --partial", 3), "landing"), "red with those put back (tests/t.sh)");
    assert_eq!(world.sh("git rev-parse main"), start);
}

#[test]
fn a_reloaded_check_has_its_script_guarded_in_saved_and_in_finished_work() {
    for (first, code, repair) in [("test ! -s x.txt", 1, "--verify x"), ("true", 0, "")] {
        let world = strict(&format!("echo true >check.sh; {WRITES}"));
        world.sh(&format!("echo \"checks = ['{first}']\" >greenrail.toml"));
        world.json(&run_of(&world, &["x"]), code);
        world.sh("echo \"checks = ['sh check.sh']\" >greenrail.toml");
        let run = world.json(&format!("resume r --reload-config {repair}"), 1);
        let why = format!("{} {}", run["failure"], failure(&run, "x"));
        assert_has_all(why, &["tampering", "edits a script", "check.sh"]);
    }
}

#[test]
fn a_fix_from_a_clone_or_a_copy_takes_back_no_finished_task() {
    for make in [
        "git clone -q . ../fix; cd ../fix; touch y.txt; git add -A; git commit -qm Fix",
        "git clone -q --no-local --single-branch . ../fix; touch ../fix/y.txt",
        "git clone -q -b greenrail/r . ../fix; touch ../fix/y.txt",
        "mkdir ../fix; cp a.txt ../fix; touch ../fix/y.txt",
        "mkdir ../fix; cp a.txt ../fix; echo x >../fix/x.txt; touch ../fix/y.txt",
    ] {
        let world = green(&format!("[ $task = x ]; {WRITES}"));
        world.json(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]})), 1);
        world.sh(make);
        let run = world.json("resume r --verify y --from ../fix", 0);
        assert_eq!(task(&run, "y")["files_changed"], 1, "{make}");
        assert_eq!(world.sh("git ls-tree --name-only greenrail/r"), "a.txt\nx.txt\ny.txt", "{make}");
    }
}

#[test]
fn a_fix_from_a_copy_keeps_a_finished_tasks_lines_in_the_same_file() {
    let world = green("[ $task = x ]; { echo x; seq 2 9; } >a.txt");
    world.commit("seq 9 >a.txt");
    world.json(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]})), 1);
    world.sh("mkdir ../fix; { seq 8; echo y; } >../fix/a.txt");
    world.json("resume r --verify y --from ../fix", 0);
    assert_eq!(world.sh("git show greenrail/r:a.txt | tr -d '\\n'"), "x2345678y");
}
