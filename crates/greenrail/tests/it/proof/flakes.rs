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

#[test]
fn a_test_that_needs_the_one_before_it_is_steady() {
    let world = python();
    world.configure("limits.flake_repeats = 4");
    let in_one_file =
        "proven; case_ test_a 'calc.left = 1'; case_ test_b 'self.assertEqual(calc.double(calc.left), 2)'";
    world.commit(
        r"printf 'import calc, unittest\nclass A(unittest.TestCase):\n    def test_a(self): calc.old = 1\n' >tests/test_a.py",
    );
    let in_two_files = "fix; case_ test_b 'self.assertEqual(calc.double(calc.old), 2)'";
    for (id, script) in [("one", in_one_file), ("two", in_two_files)] {
        assert_eq!(run_goal(&world, id, script, 0)["proof"]["level"], "tests");
        assert_eq!(calls(&world, id), ["implementer -"]);
    }
}

#[test]
fn a_suite_and_a_proof_that_need_one_port_take_turns() {
    let world = python();
    world.configure("run.check_parallel = 3");
    // Whoever gets the lock first keeps it until the other has failed on it.
    let exclusive = r#"cat >tests/__init__.py <<'END'
import fcntl, os, time
import calc
shared = os.environ["SHARED"]
if hasattr(calc, "double"):
    lock = open(shared + "/port", "w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        open(shared + "/collided", "w")
        del calc.double
    while not os.path.exists(shared + "/collided"):
        time.sleep(0.05)
END"#;
    world.commit(exclusive);
    assert_eq!(run_goal(&world, "r", "proven", 0)["proof"]["level"], "tests");
    assert_eq!(calls(&world, "r"), ["implementer -"]);
}
