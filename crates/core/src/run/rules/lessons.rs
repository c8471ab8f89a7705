//! What a run shows of its models, for the routing of later runs.

use crate::{
    cause::{FailureClass, Fault},
    experience::{Experience, Stage, Tally},
    proof::ProofLevel,
    run::{
        state::{CallRecord, DeliveryEnd, Phase, Run, Task},
        task_kind::Origin,
    },
};
use greenrail_types::ids::TaskId;
use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
};

/// The calls that one model made on a task until its work got a verdict, or until another took over.
pub(super) struct Attempt<'a> {
    /// The latest of them.
    pub call: &'a CallRecord,
    pub usd: f64,
    minutes: f64,
}

impl Attempt<'_> {
    pub(super) fn has_failed(&self) -> bool {
        self.call.failure.is_some_and(is_verdict)
    }

    /// A program that ends with an error before any sign of work is broken, whichever model it was given.
    fn never_began(&self) -> bool {
        let CallRecord { usage, turns, tool_calls, failure, .. } = self.call;
        *failure == Some(FailureClass::Crashed) && [usage.reports, *turns, *tool_calls] == [0; 3]
    }
}

/// Whether a failure speaks against a model. A conflict is bad luck, and a request for a test is no verdict yet.
pub(super) fn is_verdict(class: FailureClass) -> bool {
    matches!(class.fault(), Fault::Work | Fault::Protocol)
        && !matches!(class, FailureClass::Conflict | FailureClass::Unproven)
}

/// `calls` are those of one task, oldest first.
pub(super) fn attempts<'a>(calls: impl IntoIterator<Item = &'a CallRecord>) -> Vec<Attempt<'a>> {
    let mut attempts: Vec<Attempt> = Vec::new();
    for call in calls {
        let Some(ended) = call.ended else { continue };
        let usd = call.charged.cost.usd();
        let minutes = ended.since(call.started).0 as f64 / 60_000.0;
        match attempts.last_mut() {
            Some(open) if !open.has_failed() && open.call.model == call.model => {
                *open = Attempt { call, usd: open.usd + usd, minutes: open.minutes + minutes };
            }
            _ => attempts.push(Attempt { call, usd, minutes }),
        }
    }
    attempts
}

/// Each task that has been called, with its attempts.
pub(super) fn attempts_of_all(run: &Run) -> impl Iterator<Item = (&Task, Vec<Attempt<'_>>)> {
    let mut calls: HashMap<&TaskId, Vec<_>> = HashMap::new();
    for call in run.ledger().records() {
        calls.entry(&call.task).or_default().push(call);
    }
    run.tasks().all().filter_map(move |task| Some((task, attempts(calls.remove(task.id())?))))
}

/// The stage of an attempt by `model`, after these models have failed in turn.
pub(super) fn stage_after<M: Eq + Hash>(failed: &[&M], model: &M) -> Stage {
    match failed.last() {
        None => Stage::First,
        Some(last) if *last == model => Stage::Correction,
        Some(_) => Stage::Later(failed.iter().collect::<HashSet<_>>().len()),
    }
}

/// A review alone proves nothing, but the checks of the user's own graph are what they asked for.
fn is_credited(run: &Run, task: &Task) -> bool {
    task.proof.level >= ProofLevel::Check
        || (task.origin == Origin::Graph && super::checks::is_checked(run, &task.spec))
}

pub fn lessons(run: &Run) -> Experience {
    let is_undone = run.delivery().last_delivery() == Some(DeliveryEnd::Undone);
    let undone: HashSet<_> = if is_undone { run.unlanded_tasks(run.head()).iter().collect() } else { HashSet::new() };
    let mut lessons = Experience::default();
    for (task, attempts) in attempts_of_all(run) {
        let mut failed = Vec::new();
        for (index, attempt) in attempts.iter().enumerate() {
            let (Some(rung), false) = (&attempt.call.rung, attempt.never_began()) else { continue };
            let has_finished = index + 1 == attempts.len() && task.phase == Phase::Done && !task.attempt.by_hand;
            let has_failed = attempt.has_failed() || (has_finished && undone.contains(task.id()));
            let tally = Tally::of_one(!has_failed, attempt.usd, attempt.minutes);
            let sum = match task.spec.is_changeset() {
                false if has_finished => &mut lessons.entry(rung).answers,
                true if has_failed || (has_finished && is_credited(run, task)) => {
                    lessons.entry(rung).at(stage_after(&failed, rung))
                }
                _ => continue,
            };
            *sum = sum.plus(tally, 1.0);
            failed.push(rung);
        }
    }
    lessons
}
