//! Conditions that several commands require of a run, and setting an idle run going for a command.

use super::step::Step;
use crate::{
    cause::Refused,
    job::Job,
    run::{
        event::{Event, Status},
        state::{Run, StopKind, Task},
    },
};
use greenrail_types::ids::TaskId;

/// The task that a person names.
pub fn visible_task<'a>(run: &'a Run, id: &TaskId) -> Result<&'a Task, Refused> {
    run.tasks().get(id).filter(|task| !task.is_internal()).ok_or_else(|| Refused::UnknownTask {
        task: id.clone(),
        known: run.tasks().visible().map(|task| task.id().clone()).collect(),
    })
}

/// `seen` is the version that the person looked at, if the command says.
pub(super) fn require_version(run: &Run, seen: Option<u64>) -> Result<(), Refused> {
    match seen {
        Some(seen) if seen != run.version() => Err(Refused::StaleVersion { version: run.version(), seen }),
        _ => Ok(()),
    }
}

pub(super) fn require_idle_run(run: &Run) -> Result<(), Refused> {
    if run.status() == Status::Running { Err(Refused::NotFinished) } else { Ok(()) }
}

/// A job that moves the user's branch, squashes the run branch or publishes cannot be called back. So nothing may change
/// the work while one is open.
pub(super) fn require_no_moving_branch(run: &Run) -> Result<(), Refused> {
    let advance_is_squash = run.train().cars().is_empty();
    let is_moving = |job: &Job| {
        matches!(job, Job::Land(_)) || job.publishes() || (advance_is_squash && matches!(job, Job::Advance(_)))
    };
    if run.jobs().any_wanted(is_moving) { Err(Refused::BranchIsMoving) } else { Ok(()) }
}

/// Since such a task was skipped, the user's branch may have had a landing or an undo, which the merge would take back.
pub(super) fn require_no_skipped_target_merge(task: &Task) -> Result<(), Refused> {
    if task.phase.is_skipped() && task.merges_target().is_some() {
        return Err(Refused::TargetMergeWasSkipped { task: task.id().clone() });
    }
    Ok(())
}

/// Whether something keeps the run from going on that only a person's command ends.
pub(super) fn needs_resuming(run: &Run) -> bool {
    let lifecycle = run.lifecycle();
    lifecycle.is_at_rest()
        || lifecycle.stopping() == Some(StopKind::Interrupt)
        || lifecycle.blocked_on_environment().is_some()
        || run.jobs().any_stalled()
}

/// Sets the run going, unless it is going already.
pub(super) fn continue_run(step: &mut Step) {
    if needs_resuming(step.run()) {
        step.emit(Event::RunResumed { wait: false });
    }
}
