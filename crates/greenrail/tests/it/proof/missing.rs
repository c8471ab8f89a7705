//! Every test that ran on the base must still run, and the base's tests judge the final tree.

use super::*;

#[test]
fn a_test_that_stops_running_needs_the_tamper_review_and_a_rename_does_not() {
    let world = python();
    world.configure("run.attempts = 1");
    for (id, script, class) in [
        ("removed", "sed -i '/test_negate/,$d' tests/test_calc.py", "tampering"),
        ("skipped", r"sed -i 's/    def test_add/    @unittest.skip(1)\n&/' tests/test_calc.py", "tampering"),
        (
            "hidden",
            r"printf 'def load_tests(loader, tests, pattern):\n    return loader.loadTestsFromName(\047tests.test_\047 + \047%s\047)\n' $(echo $task | tr -c 'a-z\n' _) >tests/__init__.py",
            "tampering",
        ),
        ("renamed", "sed -i s/test_negate/test_minus/ tests/test_calc.py", "-"),
        ("moved", "mv tests/test_calc.py tests/test_sums.py", "-"),
    ] {
        run_goal(&world, id, &format!("proven; {script}"), i32::from(class != "-"));
        let review = Vec::from_iter((class != "-").then(|| "reviewer -".to_owned()));
        assert_eq!(calls(&world, id), [vec![format!("implementer {class}")], review].concat(), "{id}");
    }
    assert_has(first_setback(&world, "removed"), "test_negate");

    let run = run_goal(&world, "exits", "echo 'import os; os._exit(0)' >>calc.py", 1);
    assert_has(row(&run, "tasks/0/failure/message"), "stops tests from running: test_add, test_negate");

    let removes = "proven; sed -i '/test_negate/,$d' tests/test_calc.py";
    set_agent(&world, removes);
    world.json("run 'Add double' --may-edit-tests", 0);
    pass_reviews(&world);
    assert_has(run_goal(&world, "meant", removes, 0)["warnings"].to_string(), "test_negate");
}

#[test]
fn a_test_that_one_task_weakens_and_a_later_one_breaks_is_caught() {
    let world = python();
    world.configure("limits.final_fixes = 0");
    let weakens = "sed -i 's/assertEqual(calc.negate(1), -1)/assertTrue(calc.negate(1))/' tests/test_calc.py";
    set_agent(&world, &format!("case $task in a) {weakens};; b) sed -i 's/-x/x/' calc.py;; esac"));
    let run = world.json(&world.graph(json!({"tasks": [{"id": "a"}, {"id": "b", "depends_on": ["a"]}]})), 1);
    assert_eq!(run["failure"]["class"], "tampering");
    assert_has(row(&run, "failure/message"), "tests/test_calc.py");
}

#[test]
fn a_script_that_a_check_calls_cannot_hide_a_failure() {
    let world = python();
    world.commit("mkdir tools; echo 'sh tools/suite.sh' >ci.sh; printf 'set -e\\npython3 -m unittest\\ntest ! -e bad\\n' >tools/suite.sh");
    world.configure("run.attempts = 1\nrun.proof = 'report'");
    let flags = "--skip-check tests --check 'sh ci.sh'";
    set_agent(&world, "sed -i 's/a + b/a - b/' calc.py; sed -i 's/unittest/unittest || true/' tools/suite.sh");
    assert_has(row(&world.json(&format!("run Change {flags}"), 1), "tasks/0/failure/message"), "exits with 0, but");
    set_agent(&world, "touch bad; sed -i 's/bad/bad || true/' tools/suite.sh");
    assert_eq!(world.json(&format!("run Change {flags}"), 1)["tasks"][0]["failure"]["class"], "tampering");
}

#[test]
fn no_test_at_all_is_red_if_the_base_had_some_and_else_a_question_that_is_remembered() {
    let world = python();
    world.configure("run.attempts = 1");
    set_agent(&world, "rm tests/test_calc.py");
    let run = world.json("run Change --may-edit-tests", 1);
    assert_has(row(&run, "tasks/0/failure/message"), "runs no test, and ran 2 before");

    world.commit("rm tests/test_calc.py");
    pass_reviews(&world);
    assert_has(row(&run_goal(&world, "r", "fix", 3), "waiting/0/question"), "No test is found by `tests`");
    assert_has(world.json("answer r t1 yes", 0)["warnings"].to_string(), "finds no test");
    assert_eq!(run_goal(&world, "s", "fix", 0)["proof"]["level"], "review");
    assert_eq!(run_goal(&world, "first-test", "proven", 0)["proof"]["level"], "tests");
}
