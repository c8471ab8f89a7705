//! Runs one check on one commit.

use super::{
    error::Result,
    folder::CHECK,
    runner::{HomeChanges, JobContext, WorkspaceRunner},
};
use crate::files::cannot;
use greenrail_core::{
    cause::{CheckEnd, Output, ProgramEnd, StartFailure},
    job::{CheckJob, CheckOutcome},
};
use greenrail_exec::{self as exec, CallState};
use greenrail_git::ShowChangesAs;
use greenrail_types::time::Millis;
use std::{
    ffi::OsString,
    fs::{self, File},
    os::unix::ffi::OsStringExt,
};

pub(super) fn run(mut runner: WorkspaceRunner<'_>, job: &CheckJob) -> Result<CheckOutcome> {
    let call = runner.job.folder.call(CHECK);
    if call.state()? == CallState::NotStarted {
        runner.launch_supervisor(&call)?;
    }
    let mut commit = job.commit.clone();
    if let Some(restore) = &job.restore {
        commit = runner.job.shared.repo.restore_paths(&commit, &restore.from, &restore.paths)?;
    }
    if let Some(output) = runner.prepare(0, &commit, &commit, ShowChangesAs::Unstaged)? {
        return Ok(CheckOutcome { end: CheckEnd::SetupFailed, output, took: Millis::default() });
    }
    let check = &job.check;
    let must_queue = check.exclusive && call.state()? == CallState::NotStarted;
    let _lock = if must_queue { Some(lock_exclusive_check(runner.job, &call)?) } else { None };
    let result = runner.run_in(check.cwd.as_deref(), CHECK, &check.command, check.timeout, &check.env)?;
    if matches!(result.end, ProgramEnd::Exited { .. }) {
        runner.keep_downloads(HomeChanges::ThrownAway)?;
        runner.keep_builds()?;
    }
    let end = match result.end {
        ProgramEnd::Exited { code: 0 } => CheckEnd::Passed,
        ProgramEnd::TimedOut { .. } => CheckEnd::TimedOut,
        // A change can remove the folder or bring it back, so this is a verdict on the tree.
        ProgramEnd::NotStarted { failure: StartFailure::NoFolder { .. } } => CheckEnd::Failed,
        ProgramEnd::NotStarted { .. } => CheckEnd::CannotStart,
        ProgramEnd::Exited { .. } | ProgramEnd::Signaled { .. } => CheckEnd::Failed,
    };
    let output = if end == CheckEnd::Passed {
        Output::Empty
    } else {
        Output::Check { tail: result.tail, end: result.end, fault: result.fault }
    };
    Ok(CheckOutcome { end, output, took: result.took })
}

/// Waits until no other exclusive check of this repository is running, and returns the lock. If a coordinator is
/// killed, its lock is freed but its check keeps running. So the lock file also names the last check that had the lock.
fn lock_exclusive_check(job: JobContext<'_>, call: &exec::SupervisedCall) -> Result<File> {
    let path = job.shared.pool.locks()?.join("exclusive-check");
    let lock = job.control.lock_file(&path)?;
    let last = fs::read(&path).map_err(cannot("read", &path))?;
    let last = (!last.is_empty()).then(|| exec::SupervisedCall::at(OsString::from_vec(last)));
    if let Some(last) = last.filter(|last| matches!(last.state(), Ok(CallState::Running | CallState::Lost))) {
        job.control.wait_for(move || last.follow(drop).and_then(|_| last.reap()))??;
    }
    fs::write(&path, call.dir().as_os_str().as_encoded_bytes()).map_err(cannot("write", &path))?;
    Ok(lock)
}
