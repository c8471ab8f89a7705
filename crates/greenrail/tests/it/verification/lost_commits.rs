//! The run branch is deleted and git collects its garbage: no commit is lost, and the branch comes back.

use super::*;
use crate::world::assert_has;

const PRUNE: &str = "git branch -qD greenrail/r; git reflog expire --expire=now --all; git gc -q --prune=now";

/// Also makes sure that every commit and tree in the journal is still there.
#[track_caller]
fn prune(world: &World) {
    let journal = world.greenrail("trace r").exits(0).stdout;
    world.sh(PRUNE);
    let is_id = |word: &&str| word.len() == 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let ids: Vec<&str> = journal.split('"').filter(is_id).collect();
    assert!(!ids.is_empty());
    let missing = format!("printf '%s\\n' {} | git cat-file --batch-check | grep missing || true", ids.join(" "));
    assert_eq!(world.sh(&missing), "");
}

#[track_caller]
fn assert_branch_is_back(world: &World, run: &Value) {
    assert_eq!(world.sh("git rev-parse greenrail/r"), run["head"]);
}

#[test]
fn a_verified_run_can_be_read_landed_and_undone() {
    let world = checked(WRITES);
    run(&world, json!([{"id": "x"}, {"id": "y", "depends_on": ["x"]}]), 0);
    prune(&world);
    assert_has(world.greenrail("diff r").exits(0).stdout, "+y");
    world.json("report r", 0);

    world.commit("touch moved");
    assert_branch_is_back(&world, &world.json("land r --squash", 0));
    world.commit("touch later");
    prune(&world);
    assert_branch_is_back(&world, &world.json("undo r", 0));
    assert_eq!(world.sh("ls"), "a.txt\nlater\nmoved");

    world.json("delete r --force", 0);
    assert_eq!(world.sh("git for-each-ref --format='%(refname)'"), "refs/heads/main");
}

#[test]
fn a_running_run_goes_on() {
    let world = World::new(&format!("[ $task = x ] || hold y; {WRITES}"));
    world.check("ok", "true");
    let last = world.script("last", "[ ! -e y.txt ] || hold gate");
    let tasks = json!([{"id": "x"}, {"id": "y", "depends_on": ["x"]}]);
    let running = world.spawn(&format!("--json {}", world.graph(json!({"tasks": tasks, "final_checks": [last]}))));
    for step in ["y", "gate"] {
        world.wait_for_hold(step);
        prune(&world);
        world.release(step);
    }
    assert_branch_is_back(&world, &running.finish().exits(0).json());
    assert_eq!(files(&world), "a.txt x.txt y.txt");
}

#[test]
fn a_failed_run_on_a_dirty_base_can_be_retried() {
    let world = checked(&format!("[ $task$attempt != y1 ]; {WRITES}"));
    world.configure("run.attempts = 1");
    world.sh("echo dirty >a.txt");
    world.json(&format!("{} --include-dirty", world.graph(json!({"tasks": [{"id": "x"}, {"id": "y"}]}))), 1);
    prune(&world);
    assert_branch_is_back(&world, &world.json("resume r --retry y", 0));
    assert_eq!(world.sh("git show greenrail/r:a.txt greenrail/r:x.txt greenrail/r:y.txt"), "dirty\nx\ny");
}

#[test]
fn the_tip_that_a_landing_conflicts_with_is_kept() {
    let world = checked("echo x >a.txt");
    run(&world, json!([{"id": "x"}]), 0);
    world.commit("echo mine >a.txt");
    world.json("land r", 3);
    world.sh("git reset -q --hard HEAD~");
    prune(&world);
    assert_branch_is_back(&world, &world.json("land r", 0));
}

#[test]
fn a_run_from_before_the_pins_gains_them_when_it_is_next_held() {
    let world = checked(WRITES);
    run(&world, json!([{"id": "x"}]), 0);
    world.sh(
        "git for-each-ref --format='delete %(refname)' refs/greenrail/r/_pins | grep -v /base | git update-ref --stdin",
    );
    world.json("resume r", 0);
    world.sh(PRUNE);
    assert_has(world.greenrail("diff r").exits(0).stdout, "+x");
}
