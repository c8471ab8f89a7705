//! Starts programs for a test, waits for them, and captures their output.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use std::{
    fs,
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};
use tempfile::NamedTempFile;

/// How long any wait may take. It exists only so that a test that would hang fails.
const TIMEOUT: Duration = Duration::from_secs(300);

/// Waits until `done` returns true. `what` names the condition if the wait times out.
#[track_caller]
pub(crate) fn until(what: &str, done: impl FnMut() -> bool) {
    assert!(eventually(done), "gave up waiting for {what}");
}

pub(super) fn eventually(mut done: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !done() {
        if started.elapsed() > TIMEOUT {
            return false;
        }
        thread::sleep((started.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(200)));
    }
    true
}

/// A program that has been started. Dropping this kills it. Its output goes to files and not to pipes, so that a child
/// process that it leaves behind cannot block the test.
pub(crate) struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// The exit code and the output of a program that has ended.
pub(crate) struct Ran {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let stdout = NamedTempFile::new().unwrap();
        let stderr = NamedTempFile::new().unwrap();
        let child = command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        Self { child, stdout, stderr }
    }

    /// Waits for a whole line of stdout, counted from 0.
    #[track_caller]
    pub(crate) fn line(&mut self, number: usize) -> String {
        let line = |file| Some(read(file).split_inclusive('\n').nth(number)?.strip_suffix('\n')?.to_owned());
        eventually(|| self.child.try_wait().unwrap().is_some() || line(&self.stdout).is_some());
        line(&self.stdout).unwrap_or_else(|| panic!("no line {number} came:\n{}", read(&self.stderr)))
    }

    /// Writes a line to a program that was started with a piped stdin.
    pub(crate) fn send(&mut self, line: &str) {
        std::io::Write::write_all(self.child.stdin.as_mut().unwrap(), format!("{line}\n").as_bytes()).unwrap();
    }

    /// Closes a piped stdin, and waits for the end.
    #[track_caller]
    pub(crate) fn close_stdin(mut self) -> Ran {
        drop(self.child.stdin.take());
        self.finish()
    }

    /// Waits until the program has printed something on stdout.
    #[track_caller]
    pub(crate) fn wait_for_stdout(&self, part: &str) {
        until(part, || read(&self.stdout).contains(part));
    }

    /// Waits until the program has printed something on stderr.
    #[track_caller]
    pub(crate) fn wait_for_stderr(&self, part: &str) {
        until(part, || read(&self.stderr).contains(part));
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    #[track_caller]
    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Sends a signal, and waits for the end.
    #[track_caller]
    pub(crate) fn stop(self, signal: Signal) -> Ran {
        self.signal(signal);
        self.finish()
    }

    #[track_caller]
    pub(crate) fn finish(mut self) -> Ran {
        let ended = eventually(|| self.has_ended());
        assert!(ended, "gave up waiting for a program that printed:\n{}\n{}", read(&self.stdout), read(&self.stderr));
        Ran { code: self.child.wait().unwrap().code(), stdout: read(&self.stdout), stderr: read(&self.stderr) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ran {
    /// Asserts the exit code.
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stderr, self.stdout);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|why| panic!("{why}:\n{}\n{}", self.stdout, self.stderr))
    }
}
