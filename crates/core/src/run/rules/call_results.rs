//! What an ended call means for its task.

use super::{
    budget, cars, cooldowns, new_tasks, planning, questions,
    routing::{self, NextBase},
    step::Step,
    work,
};
use crate::{
    brief::{Feedback, PASS},
    cause::{Crash, Failure, LimitReached, Warning},
    job::{Call, CallEnd, CallOutcome, Outcome},
    result::{Reported, ResultStatus},
    run::{
        event::Event,
        state::{Run, Task},
        task_kind::InternalTaskKind,
    },
};
use greenrail_types::{
    ids::{JobId, TaskId},
    money::{Money, Price},
};

fn fail(step: &mut Step, id: &TaskId, failure: Failure) {
    routing::fail_attempt(step, id, failure, NextBase::Same);
}

pub(super) fn end_call(step: &mut Step, id: JobId, call: &Call, outcome: &CallOutcome) {
    let charged = budget::charge(step.run(), id, call, outcome);
    let outcome = CallOutcome { usage: budget::final_usage(step.run(), id, outcome), ..outcome.clone() };
    step.emit(Event::JobEnded { id, outcome: Outcome::Call(Box::new(outcome.clone())), charged, inconclusive: false });
    let task = &call.task;
    work::warn_of_left_out(step, task, outcome.snapshot.as_ref());
    if outcome.usage.assumed > Money::ZERO {
        warn_of_assumed_price(step, call);
    }
    match &outcome.end {
        CallEnd::Finished => take_answer(step, task, &outcome),
        CallEnd::Crashed { crash } => fail(step, task, Failure::Crashed { crash: crash.clone() }),
        CallEnd::Exhausted { progress: true, limit } => check_unfinished_work(step, task, limit),
        CallEnd::Exhausted { progress: false, limit } => {
            fail(step, task, Failure::LimitReached { limit: limit.clone(), was_making_progress: false });
        }
        CallEnd::Refused(refusal) => {
            cooldowns::start(step, id, call, refusal);
            fail(step, task, Failure::ProviderRefused { kind: refusal.kind, why: refusal.cause.clone() });
        }
        CallEnd::OverGrant => fail(step, task, Failure::StoppedAtCap),
        CallEnd::Broken { problem } => routing::block_for(step, task, problem.clone()),
        CallEnd::SessionLost if call.session.is_none() => {
            fail(step, task, Failure::Crashed { crash: Crash::NoSession })
        }
        // The task is pending again, and its next call costs no attempt.
        CallEnd::Stopped | CallEnd::Lost { .. } | CallEnd::SessionLost => {}
    }
    tell_next_call_of_interruption(step, task, &outcome);
}

/// Nothing tells at a run's start whether a `command` agent will report tokens with no cost.
fn warn_of_assumed_price(step: &mut Step, call: &Call) {
    if let Some(model) = step.run().config().models.get(&call.model).filter(|model| model.price.is_none())
        && let Some(Price { input, output, .. }) = model.assumed_price
    {
        step.warn(Warning::AssumedPrice { agent: model.agent.clone(), input, output });
    }
}

/// An agent that finds half-done work in its workspace should know that this is no failed attempt.
fn tell_next_call_of_interruption(step: &mut Step, id: &TaskId, outcome: &CallOutcome) {
    let was_cut_short = !outcome.end.used_prompt() && outcome.end != CallEnd::SessionLost;
    let had_begun = outcome.usage.reports > 0 || outcome.snapshot.as_ref().is_some_and(|work| !work.changes.is_empty());
    let Some(task) = step.run().tasks().get(id) else { return };
    if was_cut_short && had_begun && !task.feedback.undelivered().contains(&Feedback::Interrupted) {
        step.emit(Event::FeedbackQueued { task: id.clone(), feedback: Feedback::Interrupted });
    }
}

/// What an agent left when it reached a limit may be all that was needed. So the checks are run on it before another
/// call is paid for.
fn check_unfinished_work(step: &mut Step, id: &TaskId, limit: &LimitReached) {
    let run = step.run();
    let Some(task) = run.tasks().get(id) else { return };
    let has_checks = task.spec.is_changeset() && !cars::checks_for(run, std::slice::from_ref(id), &[]).is_empty();
    if has_checks && task.feedback.undelivered().is_empty() && flaw_in_work(run, task).is_none() {
        step.warn(Warning::CheckedUnfinished { task: id.clone(), limit: limit.clone() });
        work::submit(step, id);
    } else {
        fail(step, id, Failure::LimitReached { limit: limit.clone(), was_making_progress: true });
    }
}

fn flaw_in_work(run: &Run, task: &Task) -> Option<Failure> {
    if task.spec.is_changeset()
        && let Some(flaw) = work::flaw_in_files(run, task)
    {
        return Some(flaw);
    }
    work::unmet_criteria(run, task)
}

fn take_answer(step: &mut Step, id: &TaskId, outcome: &CallOutcome) {
    let run = step.run();
    let Some(task) = run.tasks().get(id) else { return };
    let result = task.attempt.result.as_ref();
    let summary = result.map(|result| result.summary.trim()).unwrap_or_default();
    let answer = if outcome.answer.trim().is_empty() { summary } else { &outcome.answer }.to_owned();
    let said_nothing = answer.is_empty() && !task.spec.is_changeset() && !(task.is_review && result.is_some());
    if task.is_internal() && !said_nothing {
        return take_internal_answer(step, id, &outcome.answer, &answer);
    }
    let failure = match &outcome.result {
        Reported::Malformed(detail) => Some(Failure::MalformedResult { detail: detail.clone() }),
        Reported::Result(result) if !task.is_internal() && result.status == ResultStatus::Blocked => {
            if !result.decisions.is_empty() {
                return questions::ask(step, id, &result.decisions);
            }
            Some(Failure::BlockedWithoutQuestions)
        }
        Reported::Result(result) if !task.is_internal() && result.status == ResultStatus::Failed => {
            Some(Failure::GaveUp { summary: result.summary.clone() })
        }
        Reported::Nothing | Reported::Result(_) if said_nothing => Some(Failure::NoAnswer),
        Reported::Nothing if !task.spec.acceptance.is_empty() => Some(Failure::NoResultForCriteria),
        Reported::Nothing if task.is_review && answer.trim() != PASS => Some(Failure::ReviewWithoutResult),
        // A follow-up came during the call. The work is not final until the next call has done that too.
        Reported::Nothing | Reported::Result(_) if !task.feedback.undelivered().is_empty() => return,
        Reported::Nothing | Reported::Result(_) => flaw_in_work(run, task),
    };
    match failure {
        Some(failure) => fail(step, id, failure),
        None if task.spec.is_changeset() => work::submit(step, id),
        None if task.is_review => new_tasks::take_review(step, id, answer),
        None => new_tasks::finish_text_task(step, id, answer),
    }
}

/// `said` is what the planner or judge said outside any result. `answer` is that, or else the result's summary.
fn take_internal_answer(step: &mut Step, id: &TaskId, said: &str, answer: &str) {
    let is_planner = step.run().tasks().get(id).is_some_and(|task| task.internal == Some(InternalTaskKind::Plan));
    if !is_planner {
        return step.emit(Event::TaskAnswered { task: id.clone(), output: answer.trim().to_owned() });
    }
    match planning::read_plan(step.run(), said) {
        Ok(_) => step.emit(Event::TaskAnswered { task: id.clone(), output: said.to_owned() }),
        Err(problems) => fail(step, id, Failure::InvalidPlan { problems }),
    }
}
