//! How a call ends, and that nothing outlives it.

use std::{fs, time::Duration};

use greenrail_exec::{CallState, EndReason, StartResult, StoppedBy};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::fixture::{Fixture, alive, eventually};

/// Children that are hard to end: in a session of their own, deaf to TERM, without our variables, holding stdout.
const STUBBORN: &str = if greenrail_os::ADOPTS_ORPHANS {
    "trap '' TERM; (setsid env -i sleep 300 & echo $! >> pids); sleep 300 & echo $! $$ >> pids"
} else {
    // Here an orphan can only be found while it keeps its session or its variables.
    "trap '' TERM; (env -i sleep 300 & echo $! >> pids); sleep 300 & echo $! $$ >> pids"
};

fn stopped(by: StoppedBy, reason: Value) -> EndReason {
    EndReason::Stopped { by, reason }
}

fn assert_all_gone(fixture: &Fixture) {
    assert_eq!(fixture.pids().into_iter().map(alive).collect::<Vec<_>>(), [false; 3]);
}

#[test]
fn reports_exit_code_output_and_summary() {
    let fixture = Fixture::new("printf 'one\\r\\n\\377two'; echo oops >&2; exit 3");
    assert_eq!(fixture.call.state().unwrap(), CallState::NotStarted);
    let (outcome, values) = fixture.run();
    assert_eq!(outcome.end, EndReason::Exited { code: 3 });
    assert_eq!(values.iter().filter_map(Value::as_str).collect::<Vec<_>>(), ["one", "\u{fffd}two"]);
    assert!(values.contains(&json!({ "stderr": "oops" })));
    assert_eq!((outcome.stderr_tail.as_str(), &outcome.summary["lines"]), ("oops\n", &json!(2)));
    assert!(outcome.tail.contains("one") && outcome.tail.contains("oops"));
    assert_eq!(fixture.call.state().unwrap(), CallState::Ended(outcome.into()));
    assert_eq!(fixture.call.spec().unwrap().as_ref(), Some(&fixture.spec));
}

#[test]
fn a_signal_to_the_programs_group_spares_the_supervisor() {
    assert_eq!(Fixture::new("kill -9 0").run().0.end, EndReason::Signaled { signal: 9 });
}

#[test]
fn says_why_it_could_not_start() {
    let cause = |change: fn(&mut Fixture)| {
        let mut fixture = Fixture::new("true");
        change(&mut fixture);
        let EndReason::CouldNotStart { cause, .. } = fixture.run().0.end else { panic!("it started") };
        cause
    };
    assert!(cause(|f| f.spec.argv = vec!["no-such-program".into()]).contains("`no-such-program` was not found"));
    assert!(cause(|f| f.spec.argv = vec!["/etc".into()]).contains("Permission denied"));
    assert!(cause(|f| f.spec.argv.clear()).contains("empty"));
    assert!(cause(|f| f.spec.cwd = f.path("gone")).contains("gone, does not exist"));
    assert!(cause(|f| f.spec.stdin = Some(f.path("prompt"))).contains("prompt"));
    assert!(cause(|f| f.spec.monitor = json!("odd")).contains("no such monitor"));
}

#[test]
fn stdin_is_a_file_that_need_not_be_read() {
    for (script, tail) in [("wc -c", "300000\n"), ("echo unread", "unread\n")] {
        let mut fixture = Fixture::new(script);
        fs::write(fixture.path("prompt"), "x".repeat(300_000)).unwrap();
        fixture.spec.stdin = Some(fixture.path("prompt"));
        assert_eq!(fixture.run().0.tail, tail);
    }
}

#[test]
fn the_deadline_holds_under_a_flood_of_output() {
    let mut fixture = Fixture::new("yes");
    fixture.spec.deadline = Duration::from_millis(100);
    fixture.spec.monitor = Value::Null;
    assert_eq!(fixture.run().0.end, EndReason::Deadline);
}

#[test]
fn only_silence_is_idle() {
    let mut fixture = Fixture::new("for i in $(seq 25); do echo $i; sleep 0.1; done; sleep 300");
    fixture.spec.idle = Some(Duration::from_secs(2));
    let (outcome, values) = fixture.run();
    assert_eq!((outcome.end, values.len()), (EndReason::Idle, 25));
}

#[test]
fn children_do_not_outlive_a_program_that_exits() {
    for redirect in ["", "exec >/dev/null 2>&1;"] {
        let fixture = Fixture::new(&format!("{redirect} {STUBBORN}"));
        let (outcome, _) = fixture.run();
        assert_eq!((outcome.end, outcome.survivors), (EndReason::Exited { code: 0 }, vec![]));
        assert_all_gone(&fixture);
    }
}

#[test]
fn a_tree_that_keeps_forking_is_ended() {
    let fixture = Fixture::new("trap '' TERM; echo stop; while :; do sleep 300 & echo $! >> pids; sleep 0.002; done");
    assert_eq!(fixture.run().0.end, stopped(StoppedBy::Monitor, json!("told to")));
    assert!(!fixture.path("pids").exists() || !fixture.pids().into_iter().any(alive));
}

#[test]
fn an_agent_that_lingers_after_its_result_is_stopped() {
    let fixture = Fixture::new(&format!("{STUBBORN}; echo finished; wait"));
    assert_eq!(fixture.run().0.end, EndReason::Lingered);
    assert_all_gone(&fixture);

    let mut prompt = Fixture::new("echo finished; exit 4");
    prompt.spec.linger_grace = Duration::MAX;
    assert_eq!(prompt.run().0.end, EndReason::Exited { code: 4 });
}

#[test]
fn a_stop_sends_term_first_and_keeps_the_last_output() {
    let mut fixture = Fixture::new("trap 'echo tidied; exit' TERM; echo ready; while :; do sleep 0.05; done");
    fixture.spec.term_grace = Duration::MAX;
    fixture.spawn().wait_for(json!("ready"));
    fixture.call.stop(json!("abort")).unwrap();
    let (outcome, values) = fixture.finish();
    assert_eq!(outcome.end, stopped(StoppedBy::Request, json!("abort")));
    assert!(values.contains(&json!("tidied")));
}

#[test]
fn a_stop_before_the_start_runs_nothing() {
    let fixture = Fixture::new("touch ran");
    fixture.call.stop(json!("abort")).unwrap();
    assert_eq!(fixture.run().0.end, stopped(StoppedBy::Request, json!("abort")));
    assert!(!fixture.path("ran").exists());
}

#[test]
fn signals_to_the_supervisor_stop_the_call_in_order() {
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let fixture = Fixture::new(&format!("{STUBBORN}; echo ready; wait"));
        fixture.spawn().wait_for(json!("ready"));
        fixture.signal_supervisor(signal);
        assert_eq!(fixture.finish().0.end, stopped(StoppedBy::Signal, Value::Null));
        assert_all_gone(&fixture);
    }
}

#[test]
fn a_monitors_panic_still_gives_an_outcome() {
    let fixture = Fixture::new(&format!("{STUBBORN}; echo panic; wait"));
    assert!(matches!(fixture.run().0.end, EndReason::Broken { cause } if cause.contains("scripted panic")));
    assert_all_gone(&fixture);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /dev/full")]
fn a_full_disk_ends_the_call_and_names_the_cause() {
    let fixture = Fixture::new(&format!("{STUBBORN}; echo output; wait"));
    fs::create_dir_all(fixture.call.dir()).unwrap();
    std::os::unix::fs::symlink("/dev/full", fixture.call.dir().join("output.log")).unwrap();
    assert!(matches!(fixture.run().0.end, EndReason::Broken { cause } if cause.contains("No space left")));
    assert_all_gone(&fixture);
}

#[test]
fn a_pause_freezes_the_tree_and_counts_toward_no_limit() {
    let mut fixture = Fixture::new(&format!("{STUBBORN}; echo pause; until [ -e go ]; do sleep 0.02; done"));
    fixture.spec.deadline = Duration::from_secs(2);
    fixture.spec.idle = Some(Duration::from_secs(2));
    fixture.spec.monitor = json!({ "tick_ms": 250 });
    let follower = fixture.spawn();
    follower.wait_for(json!("pause"));
    let frozen = |&pid: &i32| greenrail_exec::is_suspended(pid);
    // The shell may be waiting for a frozen `vfork` instead.
    eventually("the children stop", || fixture.pids()[..2].iter().all(frozen));
    fs::write(fixture.path("go"), "").unwrap();
    for _ in 0..10 {
        follower.wait_for(json!("tick"));
    }
    assert_eq!(fixture.call.state().unwrap(), CallState::Running);
    fixture.call.send(json!("resume")).unwrap();
    assert_eq!(fixture.finish().0.end, EndReason::Exited { code: 0 });
}

#[test]
fn a_pause_that_nobody_lifts_is_a_stop() {
    let fixture = Fixture::new(&format!("{STUBBORN}; echo pause briefly; wait"));
    assert_eq!(fixture.run().0.end, stopped(StoppedBy::Monitor, json!("no grant")));
    assert_all_gone(&fixture);
}

#[test]
fn control_messages_arrive_whole_and_in_order() {
    let fixture = Fixture::new("sleep 300");
    let messages = [json!("early"), json!("x".repeat(200_000)), json!("stop")];
    fixture.call.send(messages[0].clone()).unwrap();
    assert_eq!(fixture.start(), StartResult::Started);
    for message in &messages[1..] {
        fixture.call.send(message.clone()).unwrap();
    }
    assert_eq!(fixture.finish().1, messages.map(|message| json!({ "control": message })));
}

#[cfg(target_os = "linux")]
#[test]
fn a_quiet_call_never_wakes_its_supervisor() {
    use crate::fixture::status_field;

    let fixture = Fixture::new("echo ready; exec sleep 300");
    fixture.spawn().wait_for(json!("ready"));
    let pid = fixture.supervisor();
    eventually("the supervisor sleeps on", || {
        let before = status_field(pid, "voluntary_ctxt_switches").unwrap();
        std::thread::sleep(Duration::from_millis(300));
        status_field(pid, "State").unwrap() == "S" && status_field(pid, "voluntary_ctxt_switches").unwrap() == before
    });
}
