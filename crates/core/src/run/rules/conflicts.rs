//! Conflicts on one path are resolved in turn, so that no agent is paid to resolve the same one twice.
//!
//! A task whose work has conflicted claims the paths that it changes, until it has arrived. Other work on those paths
//! waits: a candidate for its car, and another task in conflict for its call. With `order = "declared"` the order
//! already has that effect, and a claim could hold up the very task that the claimant has to follow.

use crate::run::{
    Wait,
    state::Run,
    task::{Phase, Task},
};
use greenrail_types::graph::Order;
use std::collections::HashSet;

impl Run {
    /// The tasks in conflict that can get on. One that waits for a person or another task claims nothing meanwhile.
    fn claimants(&self) -> impl Iterator<Item = &Task> {
        self.listed(self.roster.resolving.values()).filter(|task| match task.phase {
            Phase::Asking => false,
            Phase::Pending => self.inputs_are_done(task),
            _ => true,
        })
    }

    /// Whether work on this task's paths will reach the run branch before a call that starts now could.
    pub(super) fn waits_to_resolve(&self, task: &Task) -> bool {
        if task.conflicted_at.is_none() || self.spec.graph.order == Order::Declared {
            return false;
        }
        let paths: HashSet<_> = task.changed_paths().collect();
        let is_ahead = |other: &&Task| other.phase != Phase::Pending || other.conflicted_at < task.conflicted_at;
        let riders = self.cars.iter().flat_map(|car| self.members(&car.tasks));
        let mut ahead = self.claimants().filter(is_ahead).chain(riders);
        ahead.any(|other| other.changed_paths().any(|path| paths.contains(path)))
    }

    /// The candidates that may board, in order. `held` names the tasks that wait for money or a provider.
    pub(super) fn candidates_clear_of_conflicts(&self, held: &[Wait]) -> Vec<&Task> {
        let is_held = |task: &Task| held.iter().any(|wait| wait.tasks.contains(task.id()));
        let claimed: HashSet<_> =
            self.claimants().filter(|task| !is_held(task)).flat_map(Task::changed_paths).collect();
        let is_clear = |task: &&Task| {
            claimed.is_empty()
                || task.conflicted_at.is_some()
                || !task.changed_paths().any(|path| claimed.contains(path))
        };
        self.listed(self.roster.candidates.values()).filter(is_clear).collect()
    }
}
