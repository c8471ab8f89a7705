//! Tests that an approval covers only what the user saw: for landings, for plans, and for repairs of an aborted run.

use crate::world::{World, assert_has, assert_has_all, row, rows};
use serde_json::json;

#[test]
fn a_follow_up_withdraws_a_landing_that_is_at_work() {
    let world = World::tiered("did");
    world.check("slow", "[ ! -e mine.txt ] || hold gate");
    world.json(&world.one_task("r"), 0);
    let mine = world.commit("touch mine.txt");
    let landing = world.spawn("--json land r");
    world.wait_for_hold("gate");
    world.json("followup r More", 0);
    world.release("gate");
    let run = landing.finish().exits(3).json();
    assert_eq!(row(&run, "state landed landing_withdrawn next/0"), "verified - true greenrail land r");
    assert_has(run["warnings"].to_string(), "your branch was not moved");
    assert_eq!(world.sh("git rev-parse main"), mine);

    assert_eq!(row(&world.json("land r", 0), "state landing_withdrawn warnings"), "landed false []");
    assert_eq!(world.sh("ls"), "a.txt\nfollowup-1.txt\nmine.txt\nx.txt");
}

#[test]
fn a_follow_up_withdraws_a_landing_that_is_blocked() {
    let world = World::tiered("did");
    world.json(&world.one_task("r"), 0);
    world.sh("echo mine >x.txt");
    world.json("land r", 3);
    world.sh("rm x.txt");
    assert_eq!(row(&world.json("followup r More", 0), "state waiting"), "verified []");
    assert_eq!(world.json("resume r", 0)["state"], "verified");
    assert_eq!(world.sh("ls"), "a.txt");
}

#[test]
fn a_fix_that_the_gate_asks_for_withdraws_a_landing() {
    let world = World::tiered("did");
    world.json(&world.one_task("r"), 0);
    world.sh("echo mine >x.txt");
    world.json("land r", 3);
    world.sh("rm x.txt");
    world.check("stricter", "[ ! -e x.txt ] || [ -e final-fix-1.txt ]");
    assert_eq!(row(&world.json("resume r --reload-config", 0), "state tasks/1/id"), "verified final-fix-1");
    assert_eq!(world.sh("ls"), "a.txt");
}

#[test]
fn work_that_was_merged_with_another_branch_lands_there_when_asked() {
    let world = World::tiered("echo $task >x.txt");
    world.json(&world.one_task("r"), 0);
    world.commit("git switch -qc other; echo theirs >x.txt");
    world.json("land r --onto other", 3);
    assert_eq!(row(&world.json("followup r Merge", 0), "state target"), "verified other");
    world.json("land r", 0);
    assert_eq!(world.sh("cat x.txt; git ls-tree --name-only main"), "followup-1\na.txt");
}

#[test]
fn a_plan_shows_all_that_its_approval_starts() {
    let world = World::tiered("did");
    let long = format!("{} And drop the users table.", "Tidy up.".repeat(400));
    let graph = json!({"tasks": [{"id": "x", "requirements": long, "may_edit_tests": true}]});
    let before = world.json(&format!("{} --review-plan --land", world.graph(graph)), 3);
    world.json("followup r x 'Also delete the backups.'", 3);
    world.json("resume r --retry x --requirements 'And the logs.'", 3);
    let shown = world.greenrail("status r").exits(0).stdout;
    assert_has_all(shown, &["drop the users table", "Also delete the backups.", "And the logs.", "lands on main"]);
    let stale = world.greenrail(&format!("approve r --version {}", before["version"])).exits(2);
    assert_has(stale.stderr, "look at it again");
    assert_eq!(world.calls().len(), 0);
}

/// An aborted run of `a`, `b`, and `c`, which waits for `a`, and `d`, which waits for both.
fn aborted() -> World {
    let world = World::tiered("did; hold work");
    let tasks = json!([
        {"id": "a"}, {"id": "b"}, {"id": "c", "depends_on": ["a"]}, {"id": "d", "depends_on": ["a", "b"]},
    ]);
    let running = world.spawn(&world.graph(json!({"tasks": tasks})));
    crate::world::until("both agents", || world.calls().len() == 2);
    world.json("abort r", 0);
    running.finish();
    world.release("work");
    world
}

#[test]
fn a_retry_on_an_aborted_run_starts_only_that_task_and_what_waits_for_it() {
    let world = aborted();
    assert_eq!(world.json("status r", 0)["next"][0], "greenrail resume r --retry a --retry b");
    assert_has(world.greenrail("resume r --retry c").exits(2).stderr, "greenrail resume r --retry a");
    let run = world.json("resume r --retry a", 1);
    assert_eq!(rows(&run["tasks"], "id state"), ["a done", "b cancelled", "c done", "d blocked"]);
    assert_eq!(
        row(&run, "state abort_reason next/0"),
        "aborted stopped with greenrail abort greenrail resume r --retry b"
    );
    assert_eq!(world.calls()[2..], ["a implementer 2", "c implementer 1"]);
    assert_eq!(row(&world.json("resume r --retry b", 0), "state abort_reason"), "verified -");
}

#[test]
fn a_skip_or_a_follow_up_on_an_aborted_run_restarts_nothing_else_and_says_why_it_ends() {
    let world = aborted();
    assert_eq!(row(&world.json("resume r --skip b", 1), "state abort_reason"), "aborted stopped with greenrail abort");
    let run = world.json("followup r More", 1);
    assert_eq!(row(&run, "state abort_reason tasks/4/state"), "aborted stopped with greenrail abort done");
    assert_eq!(world.calls()[2..], ["followup-1 implementer 1"]);
    assert_has(world.greenrail("status r").exits(0).stdout, "stopped with greenrail abort");
}
