//! Flakiness that the base does not have goes back to the agent. The scripts count their runs, so nothing is random.

use super::*;

/// A check that fails in the runs for which `condition`, on their number `$n` on this kind of tree, holds.
fn with_check(condition: &str) -> World {
    let world = World::new("touch changed");
    let count = r#"file="$SHARED/runs $(ls changed 2>/dev/null || true)"; echo >>"$file"; n=$(wc -l <"$file")"#;
    world.check("wavers", &format!("{count}\n! {{ {condition}; }}"));
    world.configure("run.attempts = 1\nlimits.flake_repeats = 3");
    world
}

#[test]
fn a_check_that_the_change_makes_flaky_goes_back() {
    let world = with_check("[ -e changed ] && [ $((n % 2)) = 1 ]");
    let run = world.json(&world.one_task("r"), 1);
    assert_has(row(&run, "tasks/0/failure/message"), "the change makes check `wavers` flaky");
}

#[test]
fn one_stray_failure_and_flakiness_that_the_base_has_cost_no_call() {
    for condition in ["[ -e changed ] && [ $n = 1 ]", "{ [ -e changed ] && [ $((n % 2)) = 1 ]; } || [ $n = 3 ]"] {
        let world = with_check(condition);
        assert_has(world.json(&world.one_task("r"), 0)["warnings"].to_string(), "flaky");
        assert_eq!(world.calls().len(), 1);
    }
}

#[test]
fn a_new_test_is_run_several_times() {
    let world = python();
    world.configure("run.attempts = 1\nrun.check_parallel = 1\nlimits.flake_repeats = 4");
    let count = r#"log = os.path.join(os.environ["SHARED"], "runs"); print(file=open(log, "a"), flush=True)"#;
    let test =
        format!("case_ test_unsteady '{count}; self.assertTrue(os.path.getsize(log) < 6 or os.path.getsize(log) % 2)'");
    let run = run_goal(&world, "r", &format!("proven; {test}"), 1);
    assert_has_all(row(&run, "tasks/0/failure/message"), &["makes check `tests` flaky", "test_unsteady"]);
}
