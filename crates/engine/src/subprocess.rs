//! Runs a short-lived program with a time limit, such as `tmux` or an agent's `--version`.
//! Also words the advice about a process that is suspended.

use crate::{log::OrLog, threads};
use greenrail_types::{text, time::Millis};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};
use std::{
    fs,
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    sync::mpsc,
};
use tempfile::NamedTempFile;
use tracing::{debug, warn};

const TIMEOUT: Millis = Millis::seconds(15);

/// Runs a program and returns its stdout. The output goes through files, because a server that the program starts would
/// keep a pipe open.
pub(crate) fn output_of(command: &mut Command) -> Result<String, String> {
    let spool = || NamedTempFile::new().and_then(|file| Ok((file.reopen()?, file))).map_err(|cause| cause.to_string());
    let (to_stdout, stdout) = spool()?;
    let (to_stderr, stderr) = spool()?;
    let ended = run_with_timeout(command.stdin(Stdio::null()).stdout(to_stdout).stderr(to_stderr), TIMEOUT);
    let read = |file| {
        String::from_utf8_lossy(&fs::read(file).or_log("read what a program printed").unwrap_or_default()).into_owned()
    };
    ended.map(|()| read(stdout.path())).map_err(|cause| match text::headline(&read(stderr.path()), 200) {
        message if message.is_empty() => cause,
        message => format!("{cause}: {message}"),
    })
}

/// Runs a program to its end, or kills it. The error says which program failed, and how.
pub(crate) fn run_with_timeout(command: &mut Command, timeout: Millis) -> Result<(), String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let mut child = command.process_group(0).spawn().map_err(|cause| format!("{program:?} did not start: {cause}"))?;
    let pid = Pid::from_child(&child);
    let (ended, has_ended) = mpsc::channel();
    // Wait without reaping the child, so that its id cannot be reused before we may have to kill it.
    let until_exit = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    debug!(program, pid = child.id(), "started a process");
    threads::spawn("wait-program", move || ended.send(rustix::process::waitid(WaitId::Pid(pid), until_exit).is_ok()));
    if has_ended.recv_timeout(timeout.into()).is_err() {
        warn!(program, %timeout, "killing a process that takes too long");
        rustix::process::kill_process_group(pid, Signal::KILL).or_log("kill a process");
        return Err(format!("{program:?} was stopped after {timeout}"));
    }
    let status = child.wait().map_err(|cause| cause.to_string())?;
    debug!(program, %status, "a process ended");
    if status.success() { Ok(()) } else { Err(format!("{program:?} ended with {status}")) }
}

/// What the user can do about a suspended greenrail process that holds a lock.
pub(crate) fn advice_for_suspended(pid: i32) -> String {
    format!("continue it with `fg` or `kill -CONT {pid}`, or end it with `kill -KILL {pid}`")
}
