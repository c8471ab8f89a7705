//! A disk that really fills up: a small tmpfs, in a user and mount namespace of the test's own.

use super::*;
use crate::world::{Running, assert_has};
use std::{env, process::Command};

const INSIDE: &str = "GREENRAIL_TEST_IN_NAMESPACE";

/// Runs the calling test again where it may mount, which needs no root.
fn in_a_namespace(test: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        return test();
    }
    let allowed = Command::new("unshare").args(["-Urm", "true"]).status().is_ok_and(|status| status.success());
    assert!(allowed, "this test needs `unshare -Urm`: install util-linux, and allow unprivileged user namespaces");
    let name = std::thread::current().name().unwrap().to_owned();
    let temp = tempfile::tempdir().unwrap();
    let mut again = Command::new("unshare");
    again.arg("-Urm").arg(env::current_exe().unwrap()).args(["--exact", &name]);
    let ran = Running::start(again.env(INSIDE, "1").env("TMPDIR", temp.path())).finish();
    assert_has(ran.exits(0).stdout, "1 passed");
}

/// Moves a folder, as the shell names it, to a disk of its own.
fn on_small_disk(world: &World, dir: &str) {
    world.add_tool("mount");
    world.sh(&format!(
        r#"d={dir}; mkdir -p "$d"; cp -a "$d" ../copy; mount -t tmpfs -o size=8m small "$d"; cp -a ../copy/. "$d""#
    ));
}

fn fill(world: &World, dir: &str) {
    assert_has(world.sh(&format!("cat /dev/zero 2>&1 >{dir}/filler || true")), "No space left");
}

fn free(world: &World, dir: &str) {
    world.sh(&format!("rm {dir}/filler"));
}

#[track_caller]
fn assert_names_the_cause(said: &str) {
    assert!(
        ["is full", "No space left"].iter().any(|cause| said.contains(cause)),
        "no word of a full disk in:\n{said}"
    );
}

const STATE: &str = r#""$GREENRAIL_HOME""#;

#[test]
fn a_full_disk_under_the_state_stops_the_run_at_any_stage_and_it_resumes() {
    in_a_namespace(|| {
        for stage in ["start", "agent", "check"] {
            eprintln!("full at: {stage}");
            let world = World::new(&format!("{WRITES}; hold agent; spend 0.25"));
            world.configure("[run]\nattempts = 1");
            on_small_disk(&world, STATE);
            let check = world.script("check", "hold check; echo checked; test -f x.txt");
            let start = format!("{} --land", world.graph(json!({"tasks": [{"id": "x", "checks": [check]}]})));
            for other in ["agent", "check"].iter().filter(|other| **other != stage) {
                world.release(other);
            }
            let running = if stage == "start" {
                fill(&world, STATE);
                world.spawn(&start)
            } else {
                let running = world.spawn(&start);
                world.wait_for_hold(stage);
                fill(&world, STATE);
                world.release(stage);
                running
            };
            let stopped = running.finish();
            assert!(matches!(stopped.code, Some(1 | 3)), "{:?}: {}", stopped.code, stopped.stderr);
            assert_names_the_cause(&(stopped.stderr + &stopped.stdout));
            until("the supervisors' end", || processes(&world).is_empty());
            let way_on = if stage == "start" { &start } else { "resume r" };
            let too_early = world.greenrail(way_on);
            assert_names_the_cause(&(too_early.stderr + &too_early.stdout));

            free(&world, STATE);
            assert_eq!(world.json(way_on, 0)["state"], "landed");
            assert_eq!(world.sh("git status --porcelain; cat x.txt"), "x");
            assert_nothing_astray(&world);
        }
    });
}

#[test]
fn a_full_disk_under_the_repository_makes_saving_and_landing_wait() {
    in_a_namespace(|| {
        let world = green(&format!("{WRITES}; seq 9999 >a.txt; hold agent"));
        on_small_disk(&world, "$PWD");
        let running = world.spawn(&format!("--json {}", run_of(&world, &["x"])));
        world.wait_for_hold("agent");
        fill(&world, ".git");
        world.release("agent");
        let run = running.finish().exits(3).json();
        assert_names_the_cause(&waits_for(&run, "environment"));
        assert_has(world.greenrail("delete r").exits(0).stdout, "not saved yet");
        free(&world, ".git");
        let run = take_advice(&world, &run, "resume", 0);
        assert_eq!(world.calls(), ["x implementer 1"]);

        // With a little room git gets as far as the checkout, and fails half way through it.
        fill(&world, ".git");
        world.sh("mv .git/filler .git/big; head -c $(($(wc -c <.git/big) - 16384)) .git/big >../less; rm .git/big; cp ../less .git/filler");
        let run = take_advice(&world, &run, "land", 3);
        assert_names_the_cause(&waits_for(&run, "landing"));
        assert_has(waits_for(&run, "landing"), "has changed \"a.txt\"");
        free(&world, ".git");
        assert_eq!(take_advice(&world, &run, "resume", 0)["state"], "landed");
        assert_eq!(world.sh("git status --porcelain; git fsck --no-dangling; cat x.txt; tail -n1 a.txt"), "x\n9999");
        assert_nothing_astray(&world);
    });
}

#[test]
fn a_log_that_cannot_be_written_costs_the_agent_no_attempt() {
    let world = World::new(&format!("{WRITES}; echo Done"));
    world.configure("[run]\nattempts = 1");
    // Every write to this device fails as on a full disk.
    let log = format!("{STATE}/runs/r/jobs/1/agent/output.log");
    world.sh(&format!(r#"mkdir -p "$(dirname {log})"; ln -s /dev/full {log}"#));
    let run = world.json(&world.graph(json!({"tasks": [{"id": "x", "checks": ["true"]}]})), 3);
    assert_names_the_cause(&waits_for(&run, "environment"));
    assert_eq!(saved(&world, &run, "x", "x.txt"), "x");
    assert_eq!(task(&take_advice(&world, &run, "resume", 0), "x")["attempts"], 0);
}
