//! Tests that fail before any change cost no correction until a person has said that they belong to the goal.

use super::*;

const FIX_ADD: &str = "sed -i 's/a - b/a + b/' calc.py";
const FIX_NEGATE: &str = "sed -i 's/+x/-x/' calc.py";

fn with_two_failures() -> World {
    let world = python();
    world.commit("sed -i 's/a + b/a - b/; s/-x/+x/' calc.py");
    world
}

#[test]
fn they_are_asked_about_once_and_remembered_by_test() {
    let world = with_two_failures();
    let run = run_goal(&world, "r", "proven", 3);
    assert_has_all(row(&run, "waiting/0/question"), &["test_add", "test_negate"]);
    let run = world.json("answer r t1 no", 0);
    assert_eq!((row(&run, "state proof/level"), calls(&world, "r").len()), ("verified tests".into(), 1));
    assert_has(run["warnings"].to_string(), "counts as passed though these tests fail");
    run_goal(&world, "again", "proven", 0);

    // An earlier goal says nothing about one that fixes some of them.
    let run = run_goal(&world, "half", FIX_ADD, 3);
    assert_has(row(&run, "waiting/0/question"), "still do: tests/test_calc.py::Calc::test_negate.");

    // Once a test passes on the base, nothing excuses it.
    world.commit(FIX_ADD);
    world.configure("run.attempts = 1");
    run_goal(&world, "breaks", "proven; sed -i 's/a + b/a - b/' calc.py", 1);
}

#[test]
fn a_goal_that_fixes_one_of_two_is_not_verified_until_it_fixes_both() {
    let world = with_two_failures();
    set_agent(&world, &format!("if [ $attempt = 1 ]; then {FIX_ADD}; else {FIX_NEGATE}; fi"));
    world.json("run 'Fix the failing tests' --id r", 3);
    let run = world.json("answer r t1 yes", 0);
    assert_eq!(calls(&world, "r"), ["implementer check_failed", "implementer -"]);
    assert_eq!(run["proof"]["tests"].as_array().unwrap().len(), 2, "{run:#}");
}

#[test]
fn work_with_no_proof_of_its_own_gets_its_correction() {
    let world = with_two_failures();
    set_agent(&world, &format!("if [ $attempt = 1 ]; then echo '#' >>calc.py; else {FIX_ADD}; {FIX_NEGATE}; fi"));
    assert_eq!(world.json("run 'Fix the failing tests'", 0)["proof"]["level"], "tests");
}

#[test]
fn they_can_be_named_in_advance_and_do_not_hide_the_later_steps_of_a_check() {
    let world = with_two_failures();
    assert_has(world.greenrail("doctor").stdout, r#"known_failures = ["tests/test_calc.py::Calc::test_add""#);
    assert_has(world.greenrail("init --dry-run").stdout, "# known_failures = [");
    world.configure("run.attempts = 1\ntests.known_failures = ['test_add', 'test_calc.Calc.test_negate']");
    let flags = r#"--skip-check tests --check "sh -c 'python3 -m unittest && test ! -e bad'""#;
    set_agent(&world, "proven");
    world.json(&format!("run 'Add double' {flags}"), 0);
    set_agent(&world, "proven; touch bad");
    assert_eq!(world.json(&format!("run 'Add double' {flags}"), 1)["tasks"][0]["failure"]["class"], "check_failed");
}

#[test]
fn a_file_that_does_not_load_and_a_runner_that_stops_at_a_failure_are_asked_about_once() {
    let world = with_two_failures();
    world.commit("echo 'import not_installed' >tests/test_aged.py");
    set_agent(&world, "proven");
    let run = world.json("run 'Add double' --id r --skip-check tests --check 'python3 -m unittest --failfast'", 3);
    assert_has_all(
        row(&run, "waiting/0/question"),
        &["tests/test_aged.py::(does not load)", "test_add", "test_negate"],
    );
    assert_eq!(row(&world.json("answer r t1 no", 0), "state proof/level"), "verified tests");
    assert_eq!(calls(&world, "r"), ["implementer -"]);
}

#[test]
fn a_threshold_of_coverage_is_not_missed_for_leaving_them_out() {
    let world = with_two_failures();
    let verdict = "echo 'Coverage for lines does not meet the threshold'; exit 1";
    world.check("covers", &format!("python3 -m unittest 2>out; grep -q 'Ran [2-9]' out || {{ {verdict}; }}"));
    world.configure("tests.known_failures = ['test_add', 'test_negate']");
    set_agent(&world, "proven");
    world.json("run 'Add double' --id r --skip-check tests", 0);
    assert_eq!(calls(&world, "r"), ["implementer -"]);
}

#[test]
fn a_goal_that_names_a_known_failure_or_fixes_some_of_them_is_asked_about() {
    let world = with_two_failures();
    world.configure("tests.known_failures = ['test_add', 'test_negate']");
    assert_has(row(&run_goal(&world, "half", FIX_ADD, 3), "waiting/0/question"), "test_negate");
    set_agent(&world, "proven");
    assert_has(row(&world.json("run 'Make test_negate pass'", 3), "waiting/0/question"), "test_negate");
}
