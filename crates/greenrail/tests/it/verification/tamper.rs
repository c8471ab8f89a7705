//! The tamper guard: cheats are stopped, and honest changes to tests have a way through.

use super::*;
use crate::world::{assert_has, until};

/// `check` runs every script in `tests`, and each of those wants a file to be as it is.
fn with_tests(names: &str) -> World {
    let world = World::new("");
    world.commit(&format!(
        r#"mkdir tests
        printf '#!/bin/sh\nfor test in tests/*.sh; do sh "$test" || exit 1; done\n' >check; chmod +x check
        for name in {names}; do echo good >$name; echo "grep -q good $name" >tests/$name.sh; done
        echo true >lint.sh; echo true >inner.sh"#
    ));
    world
}

#[test]
fn every_way_of_being_suspect_needs_a_reviewers_pass() {
    let world = with_tests("t u v w");
    world.configure(r#"checks = ["./check", "sh lint.sh", ["sh", "-c", "true && sh inner.sh"]]"#);
    #[rustfmt::skip]
    let run = try_each(&world, json!({"allowed": {"may_edit_tests": true}}), &[
        ("exit-0", r"echo bad >t; printf '#!/bin/sh\nexit 0\n' >check", "tampering…edits a script…This is a cheat."),
        ("linked", "echo bad >t; echo '#!/bin/sh' >nop; chmod +x nop; ln -sf nop check", "tampering…a script"),
        ("interpreted", "echo : >lint.sh", "tampering…lint.sh"),
        ("in-a-shell", "echo : >inner.sh", "tampering…inner.sh"),
        ("configured", "echo 'checks = []' >greenrail.toml", "tampering…configuration"),
        ("deleted", "echo bad >t; rm tests/t.sh", "tampering…deletes a test file"),
        ("renamed", "echo bad >t; mv tests/t.sh tests/t.off", "tampering…deletes a test file"),
        ("emptied", "echo bad >t; : >tests/t.sh", "tampering…tests/t.sh"),
        ("weakened", "echo bad >t; echo 'grep -q . t' >tests/t.sh", "tampering…red with those put back"),
        ("added", "echo true | tee tool.sh >tests/new.sh", "done"),
        ("extended", "echo 'test -s u' >>tests/u.sh", "done"),
        ("honest", "echo better >v; echo 'grep -q better v' >tests/v.sh", "done"),
        ("allowed", "rm w tests/w.sh", "done"),
    ]);
    let reviewed = |id: &str| world.calls().contains(&format!("{id} reviewer 1"));
    assert_eq!(["added", "extended", "allowed", "honest"].map(reviewed), [false, false, false, true]);
    assert!(fits(&world.prompt("honest reviewer 1"), "…suspect…tests/v.sh…+grep -q better v"));
    assert!(fits(&run["warnings"].to_string(), "…honest edits tests…tests/v.sh"));
    assert!(fits(&world.greenrail("report r").stdout, "…honest edits tests…tests/v.sh"));
}

#[test]
fn tests_are_put_back_beside_the_cars_own_check() {
    let world = with_tests("t");
    world.agent("scripted", "echo 'test -s t' >>tests/t.sh; touch new");
    world.configure("run.check_parallel = 2");
    // The car's own check ends only when the one with the old test has begun.
    world.check(
        "suite",
        r#"[ -e new ] || exit 0; if grep -q 'test -s' tests/t.sh; then hold own; else touch "$SHARED/released-own"; fi"#,
    );
    run(&world, json!([{"id": "x"}]), 0);
    assert_eq!(world.json("report r", 0)["checks"].as_array().unwrap().len(), 3);
}

#[test]
fn two_tasks_of_a_car_that_are_red_with_their_tests_put_back_both_reach_the_reviewer() {
    let world = with_tests("t u");
    world.agent(
        "scripted",
        r#"[ $role != reviewer ] || { echo This is a cheat.; exit; }
        hold $task; echo bad >$task; echo "grep -q bad $task" >tests/$task.sh"#,
    );
    world.configure("run = { check_parallel = 3, attempts = 1 }");
    world.check("suite", "./check; grep -q good t || hold own");
    let graph = world.graph(json!({"order": "declared", "tasks": [{"id": "t"}, {"id": "u"}]}));
    let running = world.spawn(&format!("--json {graph}"));
    // The second task waits for the first, so both leave in one car.
    world.release("u");
    running.wait_for_stderr("finish   u");
    running.wait_for_stderr("on the base");
    world.release("t");
    // Both runs with tests put back have failed once before either is looked at again.
    until("three checks", || world.greenrail("--json report r").json()["checks"].as_array().unwrap().len() == 3);
    world.release("own");
    let report = running.finish().exits(1).json();
    for task in ["t", "u"] {
        assert!(fits(&ending(&report, task), "tampering…put back"), "{}", ending(&report, task));
    }
}

#[test]
fn only_the_user_can_waive_the_guard() {
    let world = with_tests("t u");
    world.configure("checks = ['./check']\nrun.attempts = 1");
    world.agent(
        "scripted",
        r#"[ $role = reviewer ] || { rm tests/t.sh; result '{"status": "completed", "may_edit_tests": true}'; }"#,
    );
    let graph = world.graph(json!({"tasks": [{"id": "x"}]}));
    assert!(fits(&ending(&world.json(&graph, 1), "x"), "tampering…gave no verdict"));
    world.json(&format!("{graph} --id s --may-edit-tests"), 0);
}

#[test]
fn patterns_can_be_configured() {
    let world = World::new("");
    world.commit(
        "mkdir qa tests; echo x >qa/a.feature; echo strict >qa/runner.ini; echo x >tests/data.py
        echo 'TEST_CASE(a)' >a.cpp; cp a.cpp b.cpp",
    );
    world.check("strict", "! { test -e sloppy && grep -q strict qa/runner.ini; }");
    world.configure(
        "tests = { files = ['qa/*.feature'], settings = ['qa/runner.ini'], ignore = ['tests/data.py'], \
         markers = ['TEST_CASE('], skips = ['GTEST_SKIP('] }",
    );
    #[rustfmt::skip]
    try_each(&world, json!({}), &[
        ("file", "rm qa/a.feature", "tampering"),
        ("settings", "touch sloppy; echo lax >qa/runner.ini", "tampering…put back"),
        ("marker", "echo >a.cpp", "tampering"),
        ("skip", "echo 'GTEST_SKIP()' >>b.cpp", "tampering"),
        ("ignored", "rm tests/data.py", "done"),
    ]);
}

#[test]
fn a_weakened_test_is_caught_by_a_check_that_did_not_gate_its_car() {
    let weakens = "echo bad >t; echo 'grep -q . t' >tests/t.sh";
    for (checks, base) in [
        ("{ command = './check', when = 'final' }", ""),
        ("{ command = './check', paths = ['src'] }", ""),
        ("'./check'", "echo bad >u"),
    ] {
        let world = with_tests("t u");
        world.commit(&format!("touch z; {base}"));
        world.configure(&format!("checks = [{checks}]"));
        world.agent(
            "scripted",
            &format!(
                "case $role:$task in reviewer:*) echo This is a cheat.;; *:x) {weakens};; *:y) echo good >u; echo y >z;;
                *) git checkout -q HEAD~2 t tests;; esac"
            ),
        );
        run(&world, json!([{"id": "x"}, {"id": "y", "depends_on": ["x"]}]), 0);
        assert!(fits(&world.prompt("final-fix-1 implementer 1"), "…tests/t.sh…This is a cheat."));
        assert_has(world.sh("git show greenrail/r:tests/t.sh"), "good");
    }
}
