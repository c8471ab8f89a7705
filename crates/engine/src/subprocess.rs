//! Puts a short question to another program.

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

const PATIENCE: Millis = Millis::seconds(15);

/// Gives what the program printed. That goes to files, since a server that it starts would keep a pipe open.
pub(crate) fn ask(command: &mut Command) -> Result<String, String> {
    let spool = || NamedTempFile::new().and_then(|file| Ok((file.reopen()?, file))).map_err(|cause| cause.to_string());
    let (to_stdout, stdout) = spool()?;
    let (to_stderr, stderr) = spool()?;
    let ended = finish_within(command.stdin(Stdio::null()).stdout(to_stdout).stderr(to_stderr), PATIENCE);
    let read = |file| {
        String::from_utf8_lossy(&fs::read(file).or_log("read what a program printed").unwrap_or_default()).into_owned()
    };
    ended.map(|()| read(stdout.path())).map_err(|cause| match text::headline(&read(stderr.path()), 200) {
        said if said.is_empty() => cause,
        said => format!("{cause}: {said}"),
    })
}

/// Runs a program to its end, or kills it. The error says which program failed, and how.
pub(crate) fn finish_within(command: &mut Command, timeout: Millis) -> Result<(), String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let mut child = command.process_group(0).spawn().map_err(|cause| format!("{program:?} did not start: {cause}"))?;
    let pid = Pid::from_child(&child);
    let (ended, has_ended) = mpsc::channel();
    // Without reaping it, so that its id is still its own if it has to be killed.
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
