//! Running one check on one commit.

use super::{
    error::Result,
    folder::CHECK,
    runner::{JobContext, WorkspaceRunner},
    setup::SetupFailure,
};
use crate::files::cannot;
use greenrail_core::job::{CheckEnd, CheckJob, CheckOutcome, Outcome};
use greenrail_exec::{self as exec, CallState, EndReason};
use greenrail_git::ShowChangesAs;
use greenrail_types::time::Millis;
use std::{
    ffi::OsString,
    fs::{self, File},
    os::unix::ffi::OsStringExt,
};

pub(super) fn run(mut runner: WorkspaceRunner<'_>, job: &CheckJob) -> Result<Outcome> {
    let call = runner.job.folder.call(CHECK);
    if call.state()? == CallState::NotStarted {
        runner.launch_supervisor(&call)?;
    }
    let mut commit = job.commit.clone();
    if let Some(restore) = &job.restore {
        commit = runner.job.shared.repo.restore_paths(&commit, &restore.from, &restore.paths)?;
    }
    if let Some(SetupFailure(output)) = runner.prepare(0, &commit, &commit, ShowChangesAs::Unstaged)? {
        return Ok(Outcome::Checked(CheckOutcome { end: CheckEnd::SetupFailed, output, took: Millis::default() }));
    }
    let check = &job.check;
    let must_queue = check.exclusive && call.state()? == CallState::NotStarted;
    let _turn = must_queue.then(|| exclusive_turn(runner.job, &call)).transpose()?;
    let ran = runner.run(CHECK, &check.command, check.timeout, &check.env)?;
    let end = match ran.end {
        _ if ran.passed() => CheckEnd::Passed,
        EndReason::Deadline => CheckEnd::TimedOut,
        EndReason::CouldNotStart { .. } => CheckEnd::CannotStart,
        _ => CheckEnd::Failed,
    };
    let output = if end == CheckEnd::Passed { String::new() } else { ran.output };
    Ok(Outcome::Checked(CheckOutcome { end, output, took: ran.took }))
}

/// Waits until no exclusive check of this repository runs. A check outlives a coordinator that is killed, and the lock
/// does not, so the lock's file also names the last check that had it.
fn exclusive_turn(job: JobContext<'_>, call: &exec::SupervisedCall) -> Result<File> {
    let path = job.shared.pool.locks()?.join("exclusive-check");
    let turn = job.control.lock_file(&path)?;
    let last = fs::read(&path).map_err(cannot("read", &path))?;
    let last = (!last.is_empty()).then(|| exec::SupervisedCall::at(OsString::from_vec(last)));
    if let Some(last) = last.filter(|last| matches!(last.state(), Ok(CallState::Running | CallState::Lost))) {
        job.control.wait_for(move || last.follow(drop).and_then(|_| last.reap()))??;
    }
    fs::write(&path, call.dir().as_os_str().as_encoded_bytes()).map_err(cannot("write", &path))?;
    Ok(turn)
}
