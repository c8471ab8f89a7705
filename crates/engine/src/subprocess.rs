//! Runs a short-lived program with a time limit, such as `tmux` or an agent's `--version`.

use crate::{log::OrLog, threads};
use greenrail_core::cause::ToolFailure;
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
pub(crate) fn output_of(command: &mut Command) -> Result<String, ToolFailure> {
    let spool = || NamedTempFile::new().and_then(|file| Ok((file.reopen()?, file))).map_err(other_failure);
    let (to_stdout, stdout) = spool()?;
    let (to_stderr, stderr) = spool()?;
    let ended = run_with_timeout(command.stdin(Stdio::null()).stdout(to_stdout).stderr(to_stderr), TIMEOUT);
    let read = |file| {
        String::from_utf8_lossy(&fs::read(file).or_log("read what a program printed").unwrap_or_default()).into_owned()
    };
    ended.map(|()| read(stdout.path())).map_err(|mut failure| {
        if let ToolFailure::Failed { message, .. } = &mut failure {
            *message = text::headline(&read(stderr.path()), 200);
        }
        failure
    })
}

/// Runs a program to its end, or kills it.
pub(crate) fn run_with_timeout(command: &mut Command, timeout: Millis) -> Result<(), ToolFailure> {
    let program = command.get_program().to_string_lossy().into_owned();
    let mut child = command
        .process_group(0)
        .spawn()
        .map_err(|cause| ToolFailure::NotStarted { program: program.clone(), error: cause.to_string() })?;
    let pid = Pid::from_child(&child);
    let (ended, has_ended) = mpsc::channel();
    // Wait without reaping the child, so that its id cannot be reused before we may have to kill it.
    let until_exit = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    debug!(program, pid = child.id(), "started a process");
    threads::spawn_or_panic("wait-program", move || {
        ended.send(rustix::process::waitid(WaitId::Pid(pid), until_exit).is_ok())
    });
    if has_ended.recv_timeout(timeout.into()).is_err() {
        warn!(program, %timeout, "killing a process that takes too long");
        rustix::process::kill_process_group(pid, Signal::KILL).or_log("kill a process");
        return Err(ToolFailure::TimedOut { program, timeout });
    }
    let status = child.wait().map_err(other_failure)?;
    debug!(program, %status, "a process ended");
    if status.success() {
        Ok(())
    } else {
        Err(ToolFailure::Failed { program, status: status.to_string(), message: String::new() })
    }
}

pub(crate) fn other_failure(cause: std::io::Error) -> ToolFailure {
    ToolFailure::Other { detail: cause.to_string() }
}
