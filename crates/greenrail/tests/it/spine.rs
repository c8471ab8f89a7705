//! Tests of the main path through greenrail: from a task graph to a branch that has landed.

use crate::world::{World, assert_has, task};
use rustix::process::Signal;
use serde_json::json;
use std::os::unix::fs::PermissionsExt;

/// Each task writes a file of its own name.
const WRITES: &str = r#"echo "$task" >"$task.txt""#;

#[test]
fn the_checkout_is_untouched_until_land() {
    let world = World::new(WRITES);
    world.check("ok", "true");
    world.sh("echo stashed >a.txt; git stash -q; echo staged >s.txt; git add s.txt; echo edited >a.txt; echo u >u.txt");
    let checkout = || world.sh("git rev-parse main; git stash list; cat .git/config; git ls-files -s; grep -r . *");
    let before = checkout();

    let run = world.json(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]})), 0);
    assert_eq!((&run["state"], &run["landed"]), (&json!("verified"), &json!(null)));
    assert_eq!(run["next"], json!(["greenrail land r"]));
    assert_has(run["warnings"].to_string(), "uncommitted changes stay out");
    assert_eq!(checkout(), before);
    assert_eq!(world.sh("git ls-tree --name-only greenrail/r"), "a.txt\nx.txt\ny.txt");

    let landed = world.json("land r", 0);
    assert_eq!((&landed["state"], &landed["landed"]), (&json!("landed"), &run["head"]));
    assert_eq!(world.sh("git status --porcelain; cat a.txt y.txt"), " M a.txt\nA  s.txt\n?? u.txt\nedited\ny");
    let trailers = world.sh("git log -1 --format='%an%n%(trailers)'");
    assert_has(
        trailers,
        "Tester\nGreenrail-Run: r\nGreenrail-Task: y\nGreenrail-Model: scripted\nGreenrail-Checks: ok",
    );
}

#[test]
fn a_dependent_starts_while_an_unrelated_slow_task_still_runs() {
    let world = World::new(&format!("case $task in slow) hold slow;; second) test -f first.txt;; esac; {WRITES}"));
    world.check("ok", "true");
    let tasks = json!([{"id": "slow"}, {"id": "first"}, {"id": "second", "depends_on": ["first"]}]);
    let running = world.spawn(&world.graph(json!({"tasks": tasks})));
    let status = world.status_until("r", |run| task(run, "second")["state"] == "done");
    assert_eq!((&status["state"], &task(&status, "slow")["state"]), (&json!("running"), &json!("running")));
    world.release("slow");
    running.finish().exits(0);
    let order =
        world.sh("git log --reverse --format='%(trailers:key=Greenrail-Task,valueonly,separator=)' main..greenrail/r");
    assert_eq!(order, "first\nsecond\nslow");
}

#[test]
fn a_failed_tasks_files_are_saved_and_its_dependents_blocked() {
    let world = World::new(r#"echo "attempt $attempt" >>"$task.txt""#);
    world.check("no-bad", "test ! -e bad.txt || { echo bad.txt must go; exit 1; }");
    let tasks = json!([{"id": "bad"}, {"id": "after", "depends_on": ["bad"]}, {"id": "good"}]);
    let run = world.json(&world.graph(json!({"tasks": tasks})), 1);
    let states = ["bad", "after", "good"].map(|id| task(&run, id)["state"].clone());
    assert_eq!((&run["state"], json!(states)), (&json!("failed"), json!(["failed", "blocked", "done"])));
    let bad = task(&run, "bad");
    assert_eq!((&bad["failure"]["class"], &bad["invocations"]), (&json!("check_failed"), &json!(4)));
    assert_has(world.prompt("bad implementer 2"), "bad.txt must go");
    let saved = bad["saved"].as_str().unwrap();
    assert_eq!(world.sh(&format!("git show {saved}:bad.txt")), "attempt 1\nattempt 2\nattempt 3\nattempt 4");
    assert_has(world.greenrail("report r").exits(0).stdout, saved);
    assert_eq!(world.sh("git ls-tree --name-only greenrail/r"), "a.txt\ngood.txt");
}

#[test]
fn resume_after_kill_calls_no_finished_agent_again() {
    let world = World::new(&format!("[ $task = first ] || hold $task; spend 0.25; {WRITES}"));
    world.check("ok", "true");
    let tasks = json!([{"id": "first"}, {"id": "second", "depends_on": ["first"]}]);
    let running = world.spawn(&world.graph(json!({"tasks": tasks})));
    world.wait_for_hold("second");
    running.stop(Signal::KILL);
    let status = world.json("status", 0);
    assert_eq!((&status["state"], &status["next"][0]), (&json!("interrupted"), &json!("greenrail resume r")));

    world.release("second");
    let run = world.json("resume", 0);
    assert_eq!((&run["state"], &run["cost_usd"]), (&json!("verified"), &json!(0.5)));
    assert_eq!(world.calls(), ["first implementer 1", "second implementer 1"]);
    assert_eq!(world.sh("git show greenrail/r:second.txt"), "second");
}

#[test]
fn a_goal_runs_as_one_task_on_the_commit_at_head() {
    let world = World::new("cat b.txt >c.txt");
    let base = world.commit("echo two >b.txt");
    let run = world.json("run 'Copy b to c' --planner single --check 'test -f c.txt' --land", 0);
    assert_eq!((&run["state"], &run["base"]), (&json!("landed"), &json!(base)));
    assert_eq!(world.sh("cat c.txt; git status --porcelain"), "two");
    assert_has(world.prompt(&world.calls()[0]), "Copy b to c");
    assert_eq!(world.state.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn each_step_is_told_on_stderr_and_a_red_check_is_kept_with_its_command_and_status() {
    let world = World::tiered("did; rm -f bad; [ $attempt = 2 ] || echo flaw >bad");
    let ran = world.greenrail("--json run 'Add x' --id r --planner single").exits(0);
    assert_eq!(ran.json()["state"], "verified");
    let mut rest = ran.stderr.as_str();
    for step in ["r on greenrail/r", "implement: implementer on mid", "check_failed", "call 2", "gate is green"] {
        rest = rest.split_once(step).unwrap_or_else(|| panic!("{step:?} is not next in:\n{}", ran.stderr)).1;
    }
    let report = world.json("report", 0);
    let red = report["checks"].as_array().unwrap().iter().find(|check| check["end"] == "failed").unwrap();
    assert_has(red["command"].as_str().unwrap(), "check-ok.sh");
    assert_eq!(world.sh(&format!("git show {}:bad", red["tree"].as_str().unwrap())), "flaw");
    assert_has(world.greenrail("trace").stdout, r#""tail":"flaw","end":{"type":"exited","code":1}"#);
}
