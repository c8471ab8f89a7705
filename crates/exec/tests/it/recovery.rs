//! Starting twice, adopting a call, and losing a supervisor.

use std::{fs, process::Command, thread};

use greenrail_exec::{CallState, EndReason, Error, FinalCallState, StartResult, SupervisedCall};
use rustix::process::Signal;
use serde_json::json;

use crate::fixture::{Fixture, LAUNCHER, alive, eventually};

#[test]
fn of_many_starts_one_runs_and_none_looks_lost() {
    let fixture = Fixture::new("echo ran >> count");
    let starts = thread::scope(|scope| {
        let starters: Vec<_> = (0..8).map(|_| scope.spawn(|| fixture.start())).collect();
        while !starters.iter().all(|starter| starter.is_finished()) {
            assert_ne!(fixture.call.state().unwrap(), CallState::Lost);
        }
        starters.into_iter().map(|starter| starter.join().unwrap()).collect::<Vec<_>>()
    });
    assert_eq!(starts.iter().filter(|&&start| start == StartResult::Started).count(), 1);
    fixture.finish();
    assert_eq!(fixture.start(), StartResult::AlreadyStarted);
    assert_eq!(fs::read_to_string(fixture.path("count")).unwrap(), "ran\n");
    eventually("no zombie is left", || greenrail_os::process(fixture.supervisor()).is_none());
}

#[test]
fn a_call_outlives_the_process_that_started_it() {
    const HANDED_OVER: &str = "GREENRAIL_TEST_CALL";
    let fixture = Fixture::new("echo one; until [ -e go ]; do sleep 0.02; done; echo two");
    if let Some(dir) = std::env::var_os(HANDED_OVER) {
        let mut spec = fixture.spec.clone();
        spec.cwd = dir.into();
        let call = SupervisedCall::at(spec.cwd.join("adopted"));
        call.start(LAUNCHER, &spec, [("PATH", "/usr/bin:/bin")], &[]).unwrap();
        drop(fixture);
        call.follow(|_| rustix::process::kill_process(rustix::process::getpid(), Signal::KILL).unwrap()).unwrap();
        unreachable!("this coordinator kills itself at the first value");
    }
    // `output` returns only if the supervisor let go of these pipes, the extra descriptor too.
    let coordinator = Command::new("sh")
        .args(["-c", "exec \"$0\" a_call_outlives_the_process_that_started_it 7>&1"])
        .arg(std::env::current_exe().unwrap())
        .env(HANDED_OVER, fixture.dir.path())
        .output();
    assert_eq!(coordinator.unwrap().status.code(), None);

    let call = SupervisedCall::at(fixture.path("adopted"));
    assert_eq!(call.state().unwrap(), CallState::Running);
    let mut values = Vec::new();
    let ending = call.follow(|value| {
        values.push(value);
        fs::write(fixture.path("go"), "").unwrap();
    });
    assert!(matches!(ending.unwrap(), FinalCallState::Ended(outcome) if outcome.end == EndReason::Exited { code: 0 }));
    assert_eq!(values, ["one", "two"]);
}

#[test]
fn a_stuck_follower_holds_nothing_up() {
    let fixture = Fixture::new("echo first; until [ -e go ]; do sleep 0.02; done; seq 50000");
    fixture.start();
    let mut count = 0;
    let ending = fixture.call.follow(|_| {
        if count == 0 {
            fs::write(fixture.path("go"), "").unwrap();
            eventually("the call ends", || matches!(fixture.call.state().unwrap(), CallState::Ended(_)));
        }
        count += 1;
    });
    assert!(matches!(ending.unwrap(), FinalCallState::Ended(_)));
    assert_eq!(count, 50_001);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only on Linux does a program die with its supervisor")]
fn reap_ends_what_a_killed_supervisor_left_and_nothing_else() {
    let script = "setsid sleep 300 & echo $! >> pids; env -i sleep 300 & echo $! >> pids; \
        sleep 300 & echo $! $$ >> pids; echo ready; wait";
    let fixture = Fixture::new(script);
    let neighbour = Fixture::new(script);
    fixture.spawn().wait_for(json!("ready"));
    neighbour.spawn().wait_for(json!("ready"));
    assert!(matches!(fixture.call.reap(), Err(Error::Running(_))));

    assert_eq!(fixture.call.follow(|_| fixture.signal_supervisor(Signal::KILL)).unwrap(), FinalCallState::Lost);
    eventually("the program dies with its supervisor", || !alive(fixture.pids()[3]));
    assert_eq!((fixture.call.state().unwrap(), fixture.start()), (CallState::Lost, StartResult::AlreadyStarted));
    assert_eq!(fixture.call.reap().unwrap(), 3);
    assert!(!fixture.pids().into_iter().any(alive));

    // As if the dead supervisor's id had gone to another session.
    let marker = json!({ "pid": neighbour.supervisor(), "token": "long gone" });
    fs::write(fixture.call.dir().join("marker"), marker.to_string()).unwrap();
    assert_eq!(fixture.call.reap().unwrap(), 0);
    assert!(neighbour.pids().into_iter().all(alive));
}

#[test]
fn a_launcher_that_fails_is_an_error_and_the_call_can_still_start() {
    let fixture = Fixture::new("true");
    let error = |launcher: &[&str]| fixture.call.start(launcher, &fixture.spec, [("A", "b")], &[]).unwrap_err();
    assert!(error(&["/no/such/launcher"]).to_string().contains("/no/such/launcher"));
    assert!(error(&["/bin/sh", "-c", "echo unknown subcommand >&2"]).to_string().contains("unknown subcommand"));
    assert!(matches!(fixture.call.follow(drop), Err(Error::NotStarted(_))));
    assert_eq!(fixture.run().0.end, EndReason::Exited { code: 0 });
}
