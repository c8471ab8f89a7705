//! Where a run's work is, for showing it and for warning before it is deleted.

use greenrail_core::{
    brief::CommitRange,
    cause::Refused,
    run::{Run, rules, state::Phase},
};
use greenrail_types::{ids::TaskId, text};

/// The commit that holds a task's latest files, and the commit that those were made on.
pub fn work_of(run: &Run, id: &TaskId) -> Result<CommitRange, Refused> {
    rules::visible_task(run, id)?.attempt.change().ok_or_else(|| Refused::NoSavedFiles { task: id.clone() })
}

/// What deleting the run would lose, a line each.
pub fn unlanded_work(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    let unlanded = run.tasks().with_ids(run.train().tasks_after(run.delivery().unlanded_from()));
    let committed: Vec<_> = unlanded.filter(|task| task.commit.is_some()).map(|task| task.id()).collect();
    if !committed.is_empty() {
        lines.push(format!("the commits of {} on {}", text::list(committed), run.id().branch()));
    }
    for task in run.tasks().visible().filter(|task| task.phase != Phase::Done) {
        if let Some(work) = task.attempt.work.as_ref().filter(|work| !work.changes.is_empty()) {
            lines.push(format!("the files of {} under {}", task.id(), work.saved));
        }
    }
    for (.., call) in run.jobs().calls().filter(|(.., call)| call.save_as.is_some()) {
        lines.push(format!("what the agent of {} has written, not saved yet", call.task));
    }
    lines
}
