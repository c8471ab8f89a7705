//! Many calls at once under a low limit on open files.

use super::*;
use crate::world::{Ran, Running, assert_has, row};

fn under(world: &World, limit: &str, args: &str) -> Running {
    let script = format!("ulimit {limit}; exec '{}' --json {args}", env!("CARGO_BIN_EXE_greenrail"));
    Running::start(world.command("sh").args(["-ec", &script]))
}

fn forty_tasks() -> (World, Vec<String>, String) {
    let world = World::new(r#"hold $task; ulimit -n >"$task.txt""#);
    world.check("ok", r#"ulimit -n >"$SHARED/check""#);
    let tasks: Vec<_> = (10..50).map(|number| format!("t{number}")).collect();
    let run = run_of(&world, &tasks.iter().map(String::as_str).collect::<Vec<_>>());
    (world, tasks, format!("{run} --parallel 32"))
}

#[test]
fn a_soft_limit_is_raised_for_greenrail_alone() {
    let (world, tasks, run) = forty_tasks();
    under(&world, "-S -n 256", &format!("{run} --detach")).finish().exits(0);
    for task in tasks[..32].iter() {
        world.wait_for_hold(task);
    }
    for task in &tasks {
        world.release(task);
    }
    let run = world.status_until("r", |run| run["state"] != "running");
    assert_eq!(row(&run, "state warnings"), "verified []");
    assert_eq!(world.sh(r#"git grep -h . greenrail/r -- 't*.txt' | sort -u; cat "$SHARED/check""#), "256\n256");
}

#[test]
fn under_a_hard_limit_fewer_run_at_once_and_that_is_said() {
    let (world, tasks, run) = forty_tasks();
    for task in &tasks {
        world.release(task);
    }
    let run = under(&world, "-n 256", &run).finish().exits(0).json();
    assert_has(row(&run, "warnings"), "only 256 files may be open");
    assert_eq!(world.calls().len(), 40);
}

#[test]
fn a_run_that_is_resumed_under_a_lower_limit_is_fitted_to_it() {
    let (world, tasks, run) = forty_tasks();
    world.json(&format!("{run} --max-tokens 1"), 3);
    for task in &tasks {
        world.release(task);
    }
    let resumed = under(&world, "-n 256", "resume r --max-tokens 99000000").finish().exits(0);
    assert_has(resumed.stderr, "only 256 files may be open");
}

#[test]
fn a_limit_that_nothing_fits_is_named_as_the_cause() {
    let world = green(WRITES);
    let mut failures = 0;
    for limit in 8..32 {
        let Ran { code, stdout, stderr } =
            under(&world, &format!("-n {limit}"), &world.one_task(&format!("r{limit}"))).finish();
        let said = stdout + &stderr;
        let blames_the_disk = said.contains("free space") || said.contains("disk space");
        let advises = said.contains("ulimit -n") && said.contains("Too many open files");
        assert!(!blames_the_disk && (code == Some(0) || advises), "{limit}: {said}");
        failures += usize::from(code != Some(0));
    }
    assert!(failures > 2);
}
