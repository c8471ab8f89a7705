//! Which tasks share the next car of the merge train, and when it leaves.
//!
//! If the train is empty, a car leaves at once. A car behind others is a bet that those will pass, and each car costs a
//! run of the suite. So cars are spaced: the next leaves half a suite's time after the last, or as soon as no agent is
//! left that could join it.

use super::{cars, checks, conflicts, left_out, lockfiles, step::Step, tamper_guard};
use crate::{
    cause::{Failure, Wait, WaitKind},
    job::{Job, MergeJob, MergeOutcome, Merged},
    run::{
        event::Event,
        state::{Car, CheckCacheKey, Phase, Run, Task},
    },
};
use greenrail_types::{check::Check, graph::Order, time::Millis};
use std::collections::HashSet;

/// The candidates that wait for a car, in order. `held` is what keeps other tasks from being called.
fn queue<'a>(run: &'a Run, held: &[Wait]) -> Vec<&'a Task> {
    let in_cars: HashSet<_> = run.train().cars().iter().flat_map(|car| &car.tasks).collect();
    if run.tasks().candidate_count() == in_cars.len() {
        return Vec::new();
    }
    let mut queue = match run.spec().graph.order {
        Order::Ready => conflicts::unclaimed_candidates(run, held),
        Order::Declared => candidates_as_declared(run, held),
    };
    queue.retain(|task| !in_cars.contains(task.id()));
    queue
}

/// The candidates that come before the first changeset that is still on its way. A changeset that has failed, or that
/// waits for a person, a provider or money, is passed over.
fn candidates_as_declared<'a>(run: &'a Run, held: &[Wait]) -> Vec<&'a Task> {
    // While agents are at work, a task that waits for money may get some soon.
    let agents_are_at_work = run.jobs().calls().next().is_some();
    let held = held.iter().filter(|wait| wait.kind() == WaitKind::Quota || !agents_are_at_work);
    let mut waiting: HashSet<_> = held.flat_map(|wait| &wait.tasks).collect();
    let mut queue = Vec::new();
    for task in run.tasks().unsettled() {
        if task.phase.is_candidate() {
            queue.push(task);
        } else if task.phase == Phase::Asking || task.spec.inputs().any(|input| waiting.contains(input)) {
            waiting.insert(task.id());
        } else if task.spec.is_changeset() && !waiting.contains(task.id()) {
            break;
        }
    }
    queue
}

/// Whether it is worth running checks on top of the car at this position.
pub(super) fn can_be_followed(run: &Run, position: usize) -> bool {
    let Some(tip) = run.train().cars().get(position).and_then(Car::tip) else { return false };
    let is_red = |check: &Check| {
        run.checks().history(&CheckCacheKey::new(&tip.tree, check)).is_some_and(|history| !history.last.passed())
    };
    // A check that is red on the base starts to gate cars when it first passes. That pass must not come from a car
    // behind, or it would gate the cars ahead, which lack the fix.
    left_out::remaining(run).all(|check| check.final_only || run.checks().has_ever_passed(check))
        && cars::checks_of_car(run, position).iter().all(|check| !check.exclusive && !is_red(check))
}

/// The working time from which a car may leave behind those in the train. `None` if time alone will not bring that.
pub(super) fn next_departure(run: &Run, held: &[Wait]) -> Option<Millis> {
    let last = run.train().cars().last()?;
    let count = run.train().cars().len();
    let has_room = !last.is_closed && count < run.config().run.check_parallel && checks::has_free_slot(run);
    // The two halves of a red car are known to be red together, so betting on them cannot win.
    if !has_room || run.tasks().is_bisecting() || queue(run, held).is_empty() {
        return None;
    }
    if !(0..count).all(|position| can_be_followed(run, position)) {
        return None;
    }
    let more_may_join =
        run.tasks().in_hooks().next().is_some() || run.jobs().calls().any(|(.., call)| call.save_as.is_some());
    if !more_may_join {
        return Some(last.merged_at);
    }
    let suite = run.tasks().expected_time_of(&cars::checks_of_car(run, count - 1))?;
    Some(last.merged_at + Millis(suite.0 / 2))
}

/// While a red car is searched for its culprit, each half gets a car of its own.
pub(super) fn form_car(step: &mut Step) {
    let run = step.run();
    let is_due = if run.train().cars().is_empty() {
        checks::has_free_slot(run)
    } else {
        next_departure(run, &step.held).is_some_and(|departure| departure <= step.world.worked)
    };
    if !is_due {
        return;
    }
    let queue = queue(run, &step.held);
    let Some(first) = queue.first() else { return };
    let members = queue.iter().take_while(|task| task.phase.half() == first.phase.half());
    step.emit(Event::CarFormed { tasks: members.map(|task| task.id().clone()).collect() });
}

/// Merges the last car onto the one ahead of it, or else onto the run branch, unless that has been done.
pub(super) fn merge_last_car(step: &mut Step) {
    let run = step.run();
    let Some((car, ahead)) = run.train().cars().split_last() else { return };
    if !car.merged.is_empty() || run.jobs().any_wanted(|job| matches!(job, Job::Merge(_))) {
        return;
    }
    let onto = ahead.last().and_then(Car::tip).map_or(run.head(), |tip| &tip.commit);
    let members: Vec<_> = run.tasks().with_ids(&car.tasks).collect();
    // Work that was done on the tip needs no merge. But if a judge is likely, the id that a merge gives the patch is
    // worth having: unlike the tree, it keeps the verdict when the tip moves. Work that has been checked before may be
    // back for just that.
    if let [task] = members[..]
        && let Some(work) = &task.attempt.work
        && work.base == *onto
        && !tamper_guard::may_be_judged(run, task)
        && !run.suites().has_any_of(&work.tree)
    {
        let merged = Merged { commit: work.commit.clone(), tree: work.tree.clone(), patch_id: work.tree.to_string() };
        return step.emit(Event::CarMerged { merged: vec![merged] });
    }
    let changes = members.iter().filter_map(|task| task.attempt.change()).collect();
    step.start_job(Job::Merge(MergeJob { onto: onto.clone(), changes }));
}

/// Only a task that conflicts with the run branch itself is sent back. One that conflicts behind other tasks waits for a
/// later car, since what it conflicts with may never arrive.
pub(super) fn end_merge(step: &mut Step, outcome: &MergeOutcome) {
    let culprit = match step.run().train().cars() {
        [] => return,
        [only] if outcome.merged.is_empty() => only.tasks.first().cloned(),
        _ => None,
    };
    match culprit {
        Some(task) if !outcome.clashes.is_empty() => {
            cars::send_back(step, &task, Failure::MigrationNumberTaken { clashes: outcome.clashes.clone() });
        }
        Some(task) => lockfiles::resolve_conflict(step, &task, outcome.conflict.clone().unwrap_or_default()),
        None => step.emit(Event::CarMerged { merged: outcome.merged.clone() }),
    }
}
