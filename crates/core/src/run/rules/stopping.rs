//! A person steps in on one task while the others go on: stops it, interrupts it with new words, or takes it over.

use super::{calls, cars, followups, guards, repair, routing, step::Step};
use crate::{
    approval::Approval,
    cause::{ModelChoice, Note, Refused},
    job::{Call, Job},
    run::{
        event::{AfterCall, Event},
        state::{Phase, Run, Task},
    },
};
use greenrail_types::{ids::TaskId, money::Amount};

fn stop_call(step: &mut Step, id: &TaskId) {
    step.stop_jobs(|job| matches!(job, Job::Call(call) if call.task == *id));
}

/// Does `then` to the task: at once, or as soon as its call has ended and its files are saved.
fn step_in(step: &mut Step, id: &TaskId, then: AfterCall) {
    let open_call = step.run().jobs().calls().find(|(.., call)| call.task == *id).map(|(job, ..)| job);
    match open_call {
        Some(job) => {
            step.emit(Event::CallBrokenOff { id: job, then });
            stop_call(step, id);
        }
        None => after_call(step, id, then),
    }
    // The other tasks of an interrupted run stay as they are until the user resumes it.
    if open_call.is_some() || !step.run().lifecycle().is_interrupted() {
        guards::continue_run(step);
    }
}

pub(super) fn after_call(step: &mut Step, id: &TaskId, then: AfterCall) {
    let Some(phase) = step.run().tasks().phase(id).filter(|phase| *phase != Phase::Done) else { return };
    cars::withdraw(step, id);
    let task = id.clone();
    match then {
        AfterCall::Cancel if phase.is_settled() => {}
        AfterCall::Cancel => step.emit(Event::TaskCancelled { task }),
        AfterCall::HandOver if step.run().lifecycle().stopping().is_some() && step.run().lifecycle().is_aborted() => {}
        AfterCall::HandOver if phase.is_settled() => repair::bring_back(step, id, Event::TaskTakenOver { task }),
        AfterCall::HandOver => step.emit(Event::TaskTakenOver { task }),
    }
}

fn unfinished_task<'a>(run: &'a Run, id: &TaskId) -> Result<&'a Task, Refused> {
    let task = guards::visible_task(run, id)?;
    if cars::is_past_recall(run, task) { Err(Refused::TaskIsDone { task: id.clone() }) } else { Ok(task) }
}

/// Stopping a task that has stopped does nothing.
pub(super) fn stop(step: &mut Step, id: &TaskId) -> Result<(), Refused> {
    let run = step.run();
    if !unfinished_task(run, id)?.phase.is_settled() {
        if run.approvals().is_missing(Approval::Plan) {
            return Err(Refused::TaskCannotStartYet { task: id.clone() });
        }
        step_in(step, id, AfterCall::Cancel);
    }
    Ok(())
}

/// The one task among these. `None` if there is none.
fn only<'a>(tasks: impl Iterator<Item = &'a Task>) -> Result<Option<TaskId>, Refused> {
    let mut tasks: Vec<_> = tasks.map(|task| task.id().clone()).collect();
    if tasks.len() > 1 { Err(Refused::WhichTask { tasks }) } else { Ok(tasks.pop()) }
}

/// With no task, the words are for the one whose agent is working. If none is, this is an ordinary follow-up.
pub(super) fn follow_up_now(step: &mut Step, task: Option<TaskId>, text: String) -> Result<(), Refused> {
    let task = match task {
        Some(task) => Some(task),
        None => only(step.run().tasks().visible().filter(|task| task.phase == Phase::Calling))?,
    };
    followups::follow_up(step, task.clone(), text)?;
    if let Some(task) = task {
        stop_call(step, &task);
    }
    Ok(())
}

/// The task that `takeover` means: the named one, or the one unfinished changeset that an agent has worked on, or else
/// the last on the run branch.
pub fn task_to_take_over(run: &Run, named: Option<&TaskId>) -> Result<TaskId, Refused> {
    let unfinished = || run.tasks().changesets().filter(|task| !task.phase.is_done_or_skipped());
    let id = match named {
        Some(id) => Some(id.clone()),
        None => only(unfinished().filter(|task| task.attempt.model.is_some() || task.is_taken_over))?,
    };
    let last_of_an_agent = run.tasks().with_ids(run.train().merged_tasks()).rfind(|task| task.attempt.model.is_some());
    let id = match id.or_else(|| last_of_an_agent.map(|task| task.id().clone())) {
        Some(id) => id,
        None => only(unfinished())?.or(only(run.tasks().visible())?).ok_or(Refused::NoPlanYet)?,
    };
    let task = guards::visible_task(run, &id)?;
    if !task.spec.is_changeset() {
        return Err(Refused::TextTaskHasNoFiles { task: id });
    }
    if task.merges().is_some() {
        return Err(Refused::MergeTaskTakesNoFiles { task: id });
    }
    if task.phase != Phase::Done && (!run.tasks().inputs_are_done(task) || run.approvals().is_missing(Approval::Plan)) {
        return Err(Refused::TaskCannotStartYet { task: id });
    }
    Ok(id)
}

/// A finished task stays finished. What the person changes then becomes a fix of their own.
pub(super) fn take_over(step: &mut Step, id: &TaskId) -> Result<(), Refused> {
    let run = step.run();
    guards::require_no_moving_branch(run)?;
    task_to_take_over(run, Some(id))?;
    let note = Note::TakenOver { task: id.clone() };
    let is_noted = run.notes().contains(&note);
    if !cars::is_past_recall(run, guards::visible_task(run, id)?) {
        step_in(step, id, AfterCall::HandOver);
    }
    if !is_noted {
        step.note(note);
    }
    Ok(())
}

/// The call that a person makes in place of greenrail: in the task's session, on its files. No cap binds it.
pub fn call_for_person(run: &Run, id: &TaskId) -> Option<Call> {
    let task = run.tasks().get(id)?;
    let route = task.route();
    let model = task.attempt.session.as_ref().map(|(model, _)| model).or(task.attempt.model.as_ref());
    let model = model.or_else(|| routing::callable_models(run, &route, &route.tier).first().copied())?.clone();
    let reason = ModelChoice::Routed { tier: route.tier, reason: route.reason, passed_over: Vec::new() };
    let mut call = calls::new_call(run, task, model, reason, Amount::ZERO, Amount::UNLIMITED);
    call.session = task.attempt.session.as_ref().map(|(_, session)| session.clone());
    if task.phase == Phase::Done {
        call.base = run.head().clone();
        call.carry = None;
    }
    Some(call)
}
