//! Runs `teardown` after the last program of a job, to stop what the job has started outside its workspace.

use super::{
    JobUpdate,
    control::JobControl,
    error::Result,
    folder::TEARDOWN,
    logs,
    runner::{JobContext, WorkspaceRunner},
};
use crate::pool::Slot;
use greenrail_core::{
    cause::{ProgramEnd, StartFailure, Warning},
    job::Outcome,
};
use greenrail_messages::Describe;
use greenrail_types::{check::WorkspaceCommand, ids::JobId, time::Millis};
use std::collections::BTreeMap;
use tracing::warn;

const TIMEOUT: Millis = Millis::minutes(5);

/// Does a job's `work` in a workspace, and then the teardown, however the work ended.
pub(super) fn after(
    job: JobContext<'_>,
    id: JobId,
    slot: Slot,
    work: impl FnOnce(WorkspaceRunner<'_>) -> Result<Outcome>,
) -> Result<Outcome> {
    let Some(teardown) = &job.run_config.config.workspace.teardown else {
        return work(WorkspaceRunner::new(job, slot));
    };
    // The outcome is recorded first, so that a job that is ordered again does not save what the teardown wrote.
    let outcome = job.folder.once("before-teardown", || work(WorkspaceRunner::new(job, slot.clone())));
    // A job with unsaved work will be ordered again, and tears down then.
    let goes_on = outcome.is_err() && job.shared.has_unsaved_work(id);
    if !goes_on && !logs::parts(&job.shared.home.job(&job.shared.run, id)).is_empty() {
        run(job, id, slot, teardown);
    }
    outcome
}

pub(super) fn run(job: JobContext<'_>, id: JobId, slot: Slot, teardown: &WorkspaceCommand) {
    // A stop of the job must not stop its teardown, which therefore has a control of its own.
    let control = JobControl::default();
    let mut runner = WorkspaceRunner::new(JobContext { control: &control, ..job }, slot);
    runner.reload_copied_secrets(0);
    let end = match runner.run_in(teardown.cwd.as_deref(), TEARDOWN, &teardown.command, TIMEOUT, &BTreeMap::new()) {
        Ok(result) if result.passed() => return,
        Ok(result) => result.end,
        Err(error) => {
            let detail = job.shared.mask_error(error, job.run_config).to_string();
            ProgramEnd::NotStarted { failure: StartFailure::Other { detail } }
        }
    };
    warn!(end = %end.in_english(), "the teardown failed");
    (job.shared.report)(JobUpdate::Warned(id, Warning::TeardownFailed { end }));
}
