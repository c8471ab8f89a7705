//! Commands for a run whose process is suspended, as after Ctrl-Z, or does not answer.

use super::{storage::store, *};
use crate::world::{Running, assert_has, assert_has_all, row};
use std::os::unix::process::CommandExt;

const WORKS: &str = r#"note_process agent-$task; echo half >"$task.txt"; hold $task"#;

/// In a group of its own, as a shell would start it. The system drops SIGTSTP for a group that no shell could continue.
fn start(world: &World, args: &str) -> Running {
    let mut command = world.command(env!("CARGO_BIN_EXE_greenrail"));
    Running::start(command.args(shlex::split(args).unwrap()).process_group(0))
}

/// Returns with the store locked, as it is when the run's process is suspended in the middle of a write. The test takes
/// the lock itself, so that this does not depend on chance.
fn suspend(world: &World, running: &Running, signal: Signal) -> rusqlite::Connection {
    let sql = store(world);
    sql.execute_batch("BEGIN IMMEDIATE").unwrap();
    running.signal(signal);
    world.status_until("r", |run| run["warnings"].to_string().contains("is suspended"));
    sql
}

fn is_at_work(world: &World, task: &str) -> bool {
    !world.noted_processes(&format!("agent-{task}")).is_empty()
}

#[test]
fn abort_stops_the_agents_and_the_holder_obeys_it_once_it_goes_on() {
    for (signal, is_store_locked) in [(Signal::TSTP, false), (Signal::STOP, true)] {
        let world = green(WORKS);
        let running = start(&world, &format!("--json {} --parallel 2", run_of(&world, &["a", "b", "c"])));
        for task in ["a", "b"] {
            world.wait_for_hold(task);
        }
        let lock = is_store_locked.then_some(suspend(&world, &running, signal));

        let said = world.greenrail("abort r").exits(0).stdout;
        let continues = format!("kill -CONT {}", running.id());
        assert_has_all(said, &["is suspended", "its agents and checks are stopped", &continues]);
        assert!(!is_at_work(&world, "a") && !is_at_work(&world, "b"));

        drop(lock);
        let run = running.stop(Signal::CONT).json();
        assert_eq!(row(&run, "state tasks/0/invocations tasks/1/invocations tasks/2/invocations"), "aborted 1 1 0");
        assert_eq!(saved(&world, &run, "a", "a.txt"), "half");
        assert_eq!(world.calls().len(), 2);
        assert_nothing_astray(&world);
    }
}

#[test]
fn the_abort_outlives_a_holder_that_is_killed_instead() {
    let world = World::new(WRITES);
    world.check("slow", "note_process agent-check; hold check");
    let running = start(&world, &run_of(&world, &["x"]));
    world.wait_for_hold("check");
    suspend(&world, &running, Signal::STOP);
    assert_has(row(&world.json("abort r", 0), "warnings"), "are stopped");
    assert!(!is_at_work(&world, "check"));
    running.stop(Signal::KILL);
    assert_eq!(world.greenrail("--json resume r").json()["state"], "aborted");
}

#[test]
fn every_other_command_is_refused_and_never_takes_effect() {
    let asks = json!({"status": "blocked", "decisions": [{"key": "db", "question": "Which?", "options": []}]});
    let world = green(&format!("[ $task != asks ] || {{ result '{asks}'; exit; }}; {WORKS}"));
    let running = start(&world, &format!("--json {}", run_of(&world, &["asks", "x"])));
    world.wait_for_hold("x");
    world.status_until("r", |run| run["waiting"][0]["kind"] == "decision");
    suspend(&world, &running, Signal::STOP);

    for command in ["answer r d1 Redis", "approve r", "followup r More", "land r", "resume r", "delete r --force"] {
        assert_has_all(world.greenrail(command).exits(2).stderr, &["is suspended, so nothing was done", "kill -CONT"]);
    }
    assert!(is_at_work(&world, "x"));

    world.release("x");
    let run = running.stop(Signal::CONT).exits(3).json();
    assert_eq!(row(&run, "waiting/0/kind tasks/1/state tasks/2"), "decision done -");
}

/// Nothing marks this process as suspended, just as nothing marks one that is stuck. Only the fact that it does not
/// answer shows it.
#[test]
fn a_holder_that_does_not_answer_is_given_up_on() {
    let world = green(WORKS);
    let running = start(&world, &format!("--json {}", run_of(&world, &["x"])));
    world.wait_for_hold("x");
    suspend(&world, &running, Signal::STOP);
    fs::write(world.state.join("store/locks/r.lock"), "").unwrap();

    let followup = world.spawn("followup r More");
    assert_has_all(world.greenrail("abort r").exits(0).stdout, &["does not answer", "are stopped"]);
    assert_has_all(followup.finish().exits(2).stderr, &["does not answer", "nothing was done"]);
    assert!(!is_at_work(&world, "x"));
    assert_eq!(row(&running.stop(Signal::CONT).json(), "state tasks/0/invocations tasks/1"), "aborted 1 -");
}

#[test]
fn a_command_that_is_withdrawn_while_the_holder_reads_it_does_not_end_the_run() {
    let world = green(&format!("hold x; {WRITES}"));
    // The holder looks at the run branch between reading a command and recording it.
    let git = world.path("bin/git");
    let real = fs::read_link(&git).unwrap();
    fs::remove_file(&git).unwrap();
    let slow = r#"case "$*" in *show-ref*greenrail/r) [ ! -e "$SHARED/slow" ] || hold git;; esac"#;
    let prelude = world.path("prelude.sh");
    fs::write(&git, format!("#!/bin/sh\n. {prelude:?}\n{slow}\nexec {real:?} \"$@\"\n")).unwrap();
    world.sh("chmod +x ../bin/git");
    let running = world.spawn(&format!("--json {}", run_of(&world, &["x"])));
    world.wait_for_hold("x");
    world.sh(r#"touch "$SHARED/slow""#);
    assert_has(world.greenrail("followup r More").exits(2).stderr, "does not answer");
    world.wait_for_hold("git");
    world.release("git");
    world.release("x");
    assert_eq!(running.finish().exits(0).json()["tasks"].as_array().unwrap().len(), 1);
}

#[test]
fn a_run_that_is_suspended_while_it_lands_blocks_the_next_landing_and_is_named() {
    let world = World::tiered("did");
    world.check("slow", "[ ! -e mine.txt ] || hold gate");
    world.json(&world.one_task("r"), 0);
    world.json(&world.graph(json!({"id": "s", "tasks": [{"id": "y"}]})), 0);
    world.commit("touch mine.txt");
    let landing = start(&world, "land r");
    world.wait_for_hold("gate");
    suspend(&world, &landing, Signal::STOP);

    assert_has(world.json("land s", 3)["waiting"].to_string(), &format!("kill -CONT {}", landing.id()));
    world.release("gate");
    landing.stop(Signal::CONT).exits(0);
    assert_eq!(world.json("resume s", 0)["state"], "landed");
    assert_eq!(world.sh("ls"), "a.txt\nmine.txt\nx.txt\ny.txt");
}
