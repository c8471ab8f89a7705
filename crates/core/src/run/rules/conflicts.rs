//! Conflicts on one path are resolved one at a time, so that no agent is paid to resolve the same conflict twice.
//!
//! A task whose work has conflicted claims the paths that it changes, until it is on the run branch. Other work on those
//! paths waits: a candidate for its car, and another task in conflict for its call.
//!
//! With `order = "declared"` there are no claims. The order already has that effect, and a claim could hold up the very
//! task that the claimant has to follow.

use crate::{
    cause::Wait,
    run::state::{Phase, Run, Task},
};
use greenrail_types::graph::Order;
use std::collections::HashSet;

/// The tasks in conflict that can make progress. One that waits for a person or another task claims nothing meanwhile.
fn claimants(run: &Run) -> impl Iterator<Item = &Task> {
    run.tasks().in_conflict().filter(|task| match task.phase {
        Phase::Asking => false,
        Phase::Pending => run.tasks().inputs_are_done(task),
        _ => true,
    })
}

/// Whether other work on this task's paths will reach the run branch before a call that starts now could.
pub(super) fn must_wait_to_resolve(run: &Run, task: &Task) -> bool {
    if task.conflicted_at.is_none() || run.spec().graph.order == Order::Declared {
        return false;
    }
    let paths: HashSet<_> = task.changed_paths().collect();
    let is_ahead = |other: &&Task| other.phase != Phase::Pending || other.conflicted_at < task.conflicted_at;
    let in_cars = run.train().cars().iter().flat_map(|car| run.tasks().with_ids(&car.tasks));
    let mut ahead = claimants(run).filter(is_ahead).chain(in_cars);
    ahead.any(|other| other.changed_paths().any(|path| paths.contains(path)))
}

/// The candidates that may join a car, in order. The tasks in `held` wait for money or a provider, and claim nothing.
pub(super) fn unclaimed_candidates<'a>(run: &'a Run, held: &[Wait]) -> Vec<&'a Task> {
    let is_held = |task: &Task| held.iter().any(|wait| wait.tasks.contains(task.id()));
    let claimed: HashSet<_> = claimants(run).filter(|task| !is_held(task)).flat_map(Task::changed_paths).collect();
    let is_clear = |task: &&Task| {
        claimed.is_empty() || task.conflicted_at.is_some() || !task.changed_paths().any(|path| claimed.contains(path))
    };
    run.tasks().candidates().filter(is_clear).collect()
}
