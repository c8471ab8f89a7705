//! Tasks that are stuck, and the user's repairs: resuming, one more attempt, their own fix, skipping the task, the gate again.

use super::{cooldowns, gate, guards, landing, own_work, questions, reviews, rewind, routing, step::Step, work};
use crate::{
    approval::Approval,
    brief::Feedback,
    cause::Refused,
    run::{
        event::{Event, Status},
        state::{Phase, Run, Task},
    },
};
use greenrail_types::{ids::TaskId, snapshot::Snapshot};

/// A task whose input was skipped is skipped too. One whose input will never be done for another reason is blocked.
pub(super) fn settle_tasks_with_stuck_inputs(step: &mut Step) {
    let mut next_place = 0;
    while let Some((place, task)) = step.run().tasks().next_maybe_blocked(next_place) {
        next_place = place + 1;
        let inputs = reviews::awaited_phases(step.run(), task);
        let id = task.id().clone();
        // A review goes ahead without a skipped input, since the rest of the work still needs it.
        if inputs.iter().any(|phase| phase.is_skipped()) && !reviews::is_required_review(step.run(), task) {
            step.emit_change_of_work(Event::TaskSkipped { task: id, with_input: true });
        } else if inputs.iter().any(|phase| phase.is_settled_undone() && !phase.is_skipped()) {
            step.emit(Event::TaskBlocked { task: id });
        }
    }
}

fn has_ended(run: &Run) -> bool {
    !matches!(run.status(), Status::Running | Status::Waiting)
}

/// Continues a run that has not ended. A landing that was obstructed is tried again.
pub(super) fn resume(step: &mut Step) {
    if has_ended(step.run()) {
        return;
    }
    guards::continue_run(step);
    if step.run().delivery().landing().is_some_and(|landing| landing.obstacle().is_some()) {
        step.emit(Event::VerdictsForgotten { tree: None });
        landing::restart(step);
    } else {
        landing::leave_companions(step);
    }
}

/// The same, and from now on the run sleeps until a provider's limit resets.
pub(super) fn resume_and_wait(step: &mut Step) {
    let run = step.run();
    if !has_ended(run) && (guards::needs_resuming(run) || !run.spec().options.wait) {
        step.emit(Event::RunResumed { wait: true });
    }
    resume(step);
}

pub(super) fn retry(step: &mut Step, id: &TaskId, requirements: Option<String>) -> Result<(), Refused> {
    let run = step.run();
    guards::require_no_moving_branch(run)?;
    // A planner or a judge waits for its provider like any task, and can be retried at once, but takes no requirements.
    let waiting_internal = run.tasks().all().find(|task| {
        task.is_internal() && task.phase == Phase::Pending && (task.id() == id || task.subject().name() == *id)
    });
    let task = match waiting_internal {
        Some(task) if requirements.is_none() => task,
        _ => guards::visible_task(run, id)?,
    };
    guards::require_no_skipped_target_merge(task)?;
    let route = task.route();
    let models = routing::callable_models(run, &route, &route.tier);
    let keys = models.into_iter().map(|model| cooldowns::key_of(run.config(), model)).collect();
    match task.phase {
        Phase::Failed | Phase::Cancelled | Phase::Skipped { .. } => reopen_task(step, id),
        Phase::Pending => {}
        Phase::Asking if task.is_taken_over => step.emit(Event::TaskRecalled { task: id.clone() }),
        Phase::Blocked => return Err(Refused::TaskIsBlocked { task: id.clone() }),
        Phase::Done => return Err(Refused::TaskIsDone { task: id.clone() }),
        Phase::Calling | Phase::Asking | Phase::InHooks | Phase::Candidate { .. } => {
            return Err(Refused::TaskHasNotFailed { task: id.clone() });
        }
    }
    // The user may know better than the provider's last refusal, having bought credit or signed in again.
    step.emit(Event::CooldownsLifted { keys });
    if let Some(text) = requirements {
        step.emit(Event::FeedbackQueued { task: id.clone(), feedback: Feedback::Followup { text } });
    }
    guards::continue_run(step);
    Ok(())
}

/// Gives a settled task one more attempt.
pub(super) fn reopen_task(step: &mut Step, id: &TaskId) {
    bring_back(step, id, Event::TaskReopened { task: id.clone() });
}

/// Records `event`, which makes the task pending again, and brings back all that had stopped because of that task.
pub(super) fn bring_back(step: &mut Step, id: &TaskId, event: Event) {
    reviews::recall_for_skipped(step, id);
    for dependent in skipped_with(step.run(), id) {
        reviews::recall_for_skipped(step, &dependent);
    }
    for task in skipped_with(step.run(), id) {
        step.emit(Event::TaskRecalled { task });
    }
    step.emit_change_of_work(event);
    recall_dependents(step, id);
    step.emit(Event::VerdictsForgotten { tree: None });
    landing::withdraw(step);
}

/// The tasks that were skipped only because they need this one.
fn skipped_with(run: &Run, id: &TaskId) -> Vec<TaskId> {
    let skipped = run.tasks().descendants(id).filter(|task| task.phase == Phase::Skipped { with_input: true });
    skipped.map(|task| task.id().clone()).collect()
}

/// Only what waits for the repaired task gets another chance. A task that also waits for another is blocked again.
fn recall_dependents(step: &mut Step, id: &TaskId) {
    let stopped =
        step.run().tasks().descendants(id).filter(|task| matches!(task.phase, Phase::Blocked | Phase::Cancelled));
    let events = stopped.map(|task| Event::TaskRecalled { task: task.id().clone() }).collect();
    step.emit_all(events);
}

/// Refuses to take up a task that would only be blocked, since another that it needs was not taken up with it.
pub(super) fn require_able_to_start(run: &Run, id: &TaskId) -> Result<(), Refused> {
    let tasks = run.tasks();
    let Some(task) = tasks.get(id).filter(|task| task.phase == Phase::Pending && tasks.has_stuck_input(task)) else {
        return Ok(());
    };
    let ancestors = tasks.ancestors([task]);
    let needed = tasks.retriable().map(Task::id).find(|other| ancestors.contains(other)).unwrap_or(id);
    Err(Refused::TaskNeedsAnother { task: id.clone(), needed: needed.clone() })
}

/// The task that a person names, unless it is done, or an agent or the train is working on it.
fn idle_task<'a>(run: &'a Run, id: &TaskId) -> Result<&'a Task, Refused> {
    guards::require_no_moving_branch(run)?;
    let task = guards::visible_task(run, id)?;
    match task.phase {
        Phase::Done => Err(Refused::TaskIsDone { task: id.clone() }),
        Phase::Calling | Phase::InHooks | Phase::Candidate { .. } => Err(Refused::TaskIsUnderWay { task: id.clone() }),
        Phase::Pending | Phase::Asking | Phase::Failed | Phase::Blocked | Phase::Cancelled | Phase::Skipped { .. } => {
            Ok(task)
        }
    }
}

/// Checks the user's files for a task, or else the task's saved work, with no call of an agent.
pub(super) fn verify(step: &mut Step, id: &TaskId, snapshot: Option<Box<Snapshot>>) -> Result<(), Refused> {
    let run = step.run();
    if let Some(work) = &snapshot
        && guards::visible_task(run, id)?.phase == Phase::Done
    {
        guards::require_no_moving_branch(run)?;
        return match own_work::task_for_own_fix(step, id, work) {
            Some(fix) => verify(step, &fix, snapshot),
            // The run branch has these files already, so there is nothing to check.
            None => Ok(()),
        };
    }
    let task = idle_task(run, id)?;
    if !task.spec.is_changeset() {
        return Err(Refused::TextTaskHasNoFiles { task: id.clone() });
    }
    // A person who has the task finishes it as an agent would, even if an input has been sent back since.
    if !(task.is_taken_over || run.tasks().inputs_are_done(task)) || run.approvals().is_missing(Approval::Plan) {
        return Err(Refused::TaskCannotStartYet { task: id.clone() });
    }
    guards::require_no_skipped_target_merge(task)?;
    // The files would be recorded as a merge whether or not they hold the other side, and so could undo its changes.
    if task.merges().is_some() && (snapshot.is_some() || task.attempt.work.is_none()) {
        return Err(Refused::MergeTaskTakesNoFiles { task: id.clone() });
    }
    if snapshot.is_none() {
        if task.attempt.work.is_none() {
            return Err(Refused::NoWorkToCheck { task: id.clone() });
        }
        questions::require_hard_gates_answered(run, id)?;
    }
    work::warn_of_left_out(step, id, snapshot.as_deref());
    bring_back(step, id, Event::WorkSubmitted { task: id.clone(), snapshot });
    guards::continue_run(step);
    work::submit(step, id);
    Ok(())
}

pub(super) fn skip(step: &mut Step, id: &TaskId) -> Result<(), Refused> {
    guards::require_no_moving_branch(step.run())?;
    if guards::visible_task(step.run(), id)?.phase == Phase::Done {
        rewind::take_out(step, id)?;
    }
    let task = idle_task(step.run(), id)?;
    if reviews::is_required_review(step.run(), task) {
        return Err(Refused::ReviewIsRequired { task: id.clone() });
    }
    step.emit_change_of_work(Event::TaskSkipped { task: id.clone(), with_input: false });
    recall_dependents(step, id);
    landing::withdraw(step);
    guards::continue_run(step);
    Ok(())
}

/// Runs the final gate again.
pub(super) fn finalize(step: &mut Step) -> Result<(), Refused> {
    guards::require_idle_run(step.run())?;
    if !step.run().tasks().all_required_done() {
        return Err(Refused::TasksNotDone);
    }
    guards::continue_run(step);
    gate::reopen(step);
    if step.run().delivery().has_whole_landing() {
        landing::restart(step);
    } else {
        landing::withdraw(step);
    }
    Ok(())
}
