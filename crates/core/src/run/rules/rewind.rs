//! Takes a finished task out of the run branch.
//!
//! The branch goes back to the last checked tree before that task. The tasks that came after it go through the merge
//! train again with the files that they had, and an agent is called only for one that no longer fits.

use super::{cars, reviews, step::Step};
use crate::{
    cause::Refused,
    job::{AdvanceJob, Job},
    run::{
        event::Event,
        state::{Phase, Run, Task},
        task_kind::Origin,
    },
};
use greenrail_types::ids::TaskId;

/// Makes the task pending, and with it all that has seen its work.
pub(super) fn take_out(step: &mut Step, id: &TaskId) -> Result<(), Refused> {
    let run = step.run();
    let tasks = run.tasks();
    let merged = run.train().merged_tasks();
    let place = merged.iter().position(|task| task == id).ok_or_else(|| Refused::TaskIsDone { task: id.clone() })?;
    if run.jobs().all().next().is_some() || tasks.candidate_count() > 0 || tasks.in_hooks().next().is_some() {
        return Err(Refused::NotFinished);
    }
    if place < run.fixed_tasks() {
        return Err(Refused::TaskHasLeftTheRun { task: id.clone() });
    }
    let keep = run.train().last_stop_within(place).unwrap_or_default();
    if let Some(landed) = merged[..run.fixed_tasks()].get(keep) {
        return Err(Refused::TaskWasCheckedWithLanded { task: id.clone(), landed: landed.clone() });
    }
    let is_not_replayable = |task: &&Task| task.merges().is_some() || matches!(task.origin, Origin::OwnCommits { .. });
    if let Some(later) = tasks.with_ids(&merged[keep..]).find(is_not_replayable) {
        return Err(Refused::TaskIsUnderOtherCommits { task: id.clone(), later: later.id().clone() });
    }
    let mut events = vec![Event::BranchRewound { keep }];
    for later in tasks.descendants(id) {
        if later.is_review {
            events.extend(reviews::read_changed_work(later, id));
        } else if later.phase == Phase::Asking || (later.phase == Phase::Done && !later.spec.is_changeset()) {
            events.push(Event::TaskRecalled { task: later.id().clone() });
        }
    }
    step.emit_all(events);
    Ok(())
}

/// Has git's run branch follow. Says whether that is still to happen, since nothing may build on it until then.
pub(super) fn move_branch(step: &mut Step) -> bool {
    let run = step.run();
    let Some(from) = run.train().stale_tip().cloned() else { return false };
    if !cars::is_advancing(run) {
        step.start_job(Job::Advance(AdvanceJob { from, parent: run.head().clone(), commits: Vec::new() }));
    }
    true
}

/// An answer between two changesets stays finished while the first is on its way back, so edges alone do not tell.
fn needs_work_that_is_away(run: &Run, task: &Task) -> bool {
    reviews::changesets_before(run, task).any(|earlier| !earlier.phase.is_settled())
}

/// Whether the task needs no call to return, because its agent has nothing new to hear.
fn returns_as_it_is(run: &Run, task: &Task) -> bool {
    run.train().returning().contains(task.id()) && task.feedback.undelivered().is_empty()
}

/// Whether the task must not be called now.
pub(super) fn holds_back(run: &Run, task: &Task) -> bool {
    run.train().was_rewound()
        && !task.is_internal()
        && (returns_as_it_is(run, task) || needs_work_that_is_away(run, task))
}

pub(super) fn resubmit(step: &mut Step) {
    let run = step.run();
    let is_due = |task: &&Task| {
        task.phase == Phase::Pending
            && returns_as_it_is(run, task)
            && run.tasks().inputs_are_done(task)
            && !needs_work_that_is_away(run, task)
    };
    let due = run.tasks().with_ids(run.train().returning()).filter(is_due);
    step.emit_all(due.map(|task| Event::CandidateReady { task: task.id().clone() }).collect());
}
