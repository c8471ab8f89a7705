//! What a car of the merge train has to pass, and taking tasks and cars out of the train.

use super::{
    left_out,
    routing::{self, NextBase},
    step::Step,
};
use crate::{
    cause::Failure,
    job::Job,
    run::{
        event::Event,
        state::{Car, Phase, Run, Task},
    },
};
use greenrail_types::{
    check::{Check, PathSet},
    ids::TaskId,
};
use std::collections::HashSet;

/// The own checks of these tasks, and of the tasks that their agents have not seen: those that reached the run branch
/// after one of them started, and those in the cars `ahead`.
pub(super) fn task_checks<'a>(run: &'a Run, tasks: &'a [TaskId], ahead: &'a [Car]) -> impl Iterator<Item = &'a Check> {
    let members = run.tasks().with_ids(tasks);
    let bases = members.clone().filter_map(|task| task.attempt.work.as_ref()).map(|work| &work.base);
    let oldest_base = bases.min_by_key(|base| run.train().position(base));
    let merged_since = oldest_base.map(|base| run.train().tasks_after(base)).unwrap_or_default();
    let unseen = merged_since.iter().chain(ahead.iter().flat_map(|car| &car.tasks));
    let rechecks = unseen.filter_map(|id| run.tasks().get(id)).flat_map(|task| &task.spec.checks);
    members.flat_map(|task| &task.spec.checks).chain(rechecks.filter(|check| check.recheck))
}

/// What a car of these tasks runs, behind the cars `ahead`.
pub(super) fn checks_for(run: &Run, tasks: &[TaskId], ahead: &[Car]) -> Vec<Check> {
    let is_concerned = |check: &&Check| {
        if check.paths.is_empty() {
            return true;
        }
        let paths = PathSet::validated(&check.paths);
        let mut members = run.tasks().with_ids(tasks);
        members.any(|task| task.merges().is_some() || task.changed_paths().any(|path| paths.contains(path)))
    };
    let all = left_out::remaining(run).chain(task_checks(run, tasks, ahead));
    Check::distinct(all.filter(|check| !check.final_only).filter(is_concerned))
}

pub(super) fn checks_of_car(run: &Run, position: usize) -> Vec<Check> {
    let cars = run.train().cars();
    checks_for(run, &cars[position].tasks, &cars[..position])
}

pub(super) fn is_advancing(run: &Run) -> bool {
    run.jobs().any_wanted(|job| matches!(job, Job::Advance(_)))
}

/// Whether the task's work is on the run branch, or can no longer be kept from getting there.
pub(super) fn is_past_recall(run: &Run, task: &Task) -> bool {
    let is_in_first_car = run.train().cars().first().is_some_and(|car| car.tasks.contains(task.id()));
    task.phase == Phase::Done || (is_in_first_car && is_advancing(run))
}

/// Takes a task out of the train, and has its agent correct the failure on the run branch's tip.
pub(super) fn send_back(step: &mut Step, id: &TaskId, failure: Failure) {
    withdraw(step, id);
    routing::fail_attempt(step, id, failure, NextBase::RunBranchTip);
}

/// Stops whatever is being done with a task's work. The other tasks in its car, and those behind it, wait for a new car.
pub(super) fn withdraw(step: &mut Step, id: &TaskId) {
    step.stop_jobs(|job| job.rewrites() == Some(id));
    if let Some(position) = step.run().train().cars().iter().position(|car| car.tasks.contains(id)) {
        keep_first(step, position);
    }
}

/// Drops all but the first `keep` cars, and stops what is being done for them.
pub(super) fn keep_first(step: &mut Step, keep: usize) {
    let dropped = step.run().train().cars().get(keep..).unwrap_or_default();
    if dropped.is_empty() {
        return;
    }
    let members: HashSet<_> = dropped.iter().flat_map(|car| car.tasks.clone()).collect();
    step.stop_jobs(|job| match job {
        Job::Check(job) => job.tasks.iter().any(|task| members.contains(task)),
        Job::Prove(job) => members.contains(&job.task),
        job => matches!(job, Job::Merge(_)),
    });
    step.emit(Event::CarDropped { keep });
}
