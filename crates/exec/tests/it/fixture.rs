//! Runs a shell script as a call under the real supervisor and a scripted monitor, and cleans up after it.

use std::{
    fs,
    path::PathBuf,
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use greenrail_exec::{FinalCallState, ProcessOutcome, Spec, StartResult, SupervisedCall};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const LAUNCHER: &[&str] = &[env!("CARGO_BIN_EXE_scripted-supervisor")];
pub(crate) const SECRET: &str = "sk-dummy-0123456789";
/// Only keeps a broken test from hanging.
const PATIENCE: Duration = Duration::from_secs(120);

/// A shell script as a call, under the scripted monitor.
pub(crate) struct Fixture {
    pub(crate) dir: TempDir,
    pub(crate) call: SupervisedCall,
    pub(crate) spec: Spec,
}

impl Fixture {
    pub(crate) fn new(script: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        // Longer than a socket's path may be.
        let call = SupervisedCall::at(dir.path().join("calls").join("a long name ".repeat(12)));
        let mut spec = Spec::new(["sh", "-c", script].map(String::from).to_vec(), dir.path(), PATIENCE);
        spec.monitor = json!({});
        spec.linger_grace = Duration::from_millis(50);
        spec.term_grace = Duration::from_millis(50);
        Self { dir, call, spec }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub(crate) fn start(&self) -> StartResult {
        let env = [("PATH", "/usr/bin:/bin"), ("KEY", SECRET), ("PLAIN", "only-in-the-environment")];
        self.call.start(LAUNCHER, &self.spec, env, &[SECRET.to_owned()]).unwrap()
    }

    pub(crate) fn finish(&self) -> (ProcessOutcome, Vec<Value>) {
        let mut values = Vec::new();
        match self.call.follow(|value| values.push(value)).unwrap() {
            FinalCallState::Ended(outcome) => (*outcome, values),
            FinalCallState::Lost => panic!("the call was lost"),
        }
    }

    pub(crate) fn run(&self) -> (ProcessOutcome, Vec<Value>) {
        assert_eq!(self.start(), StartResult::Started);
        self.finish()
    }

    /// Starts the call, and follows it on another thread.
    pub(crate) fn spawn(&self) -> Follower {
        self.start();
        let (values, received) = mpsc::channel();
        let call = self.call.clone();
        thread::spawn(move || call.follow(|value| drop(values.send(value))));
        Follower(received)
    }

    /// The ids that the script wrote to the file `pids`.
    pub(crate) fn pids(&self) -> Vec<i32> {
        fs::read_to_string(self.path("pids")).unwrap().split_whitespace().map(|pid| pid.parse().unwrap()).collect()
    }

    pub(crate) fn supervisor(&self) -> i32 {
        let marker: Value = serde_json::from_slice(&fs::read(self.call.dir().join("marker")).unwrap()).unwrap();
        marker["pid"].as_i64().unwrap().try_into().unwrap()
    }

    pub(crate) fn signal_supervisor(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.supervisor()).unwrap(), signal).unwrap();
    }
}

impl Drop for Fixture {
    /// A failed test leaves no process behind.
    fn drop(&mut self) {
        let _ = self.call.stop(Value::Null);
        let _ = self.call.follow(drop);
        let _ = self.call.reap();
    }
}

pub(crate) struct Follower(Receiver<Value>);

impl Follower {
    pub(crate) fn wait_for(&self, wanted: Value) {
        while self.0.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("{wanted} never came")) != wanted {}
    }
}

#[cfg(target_os = "linux")]
pub(crate) fn status_field(pid: i32, name: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    Some(status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().nth(1)?.to_owned())
}

pub(crate) fn alive(pid: i32) -> bool {
    greenrail_os::process(pid).is_some_and(|process| !process.dead)
}

pub(crate) fn eventually(what: &str, holds: impl Fn() -> bool) {
    let step = Duration::from_millis(10);
    let held = (0..PATIENCE.as_millis() / step.as_millis()).any(|_| holds() || (thread::sleep(step), false).1);
    assert!(held, "never: {what}");
}
