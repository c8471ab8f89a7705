//! The shape of the graph: who waits for whom, and an order in which the tasks could run.
//!
//! Tasks are named by their index in the run.

use super::task::Task;
use greenrail_types::{check::Check, ids::TaskId};
use indexmap::IndexMap;
use std::{cmp::Reverse, collections::BinaryHeap};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Layout {
    /// For each task, those that wait for it: once for each edge.
    pub dependents: Vec<Vec<usize>>,
    /// The tasks as declared, but each after its inputs. Internal tasks are left out.
    pub sequence: Vec<usize>,
    /// For each task, where it is in `sequence`.
    pub places: Vec<Option<usize>>,
    /// The distinct checks of all tasks.
    pub checks: Vec<Check>,
}

impl Layout {
    pub(super) fn of(tasks: &IndexMap<TaskId, Task>) -> Self {
        let mut dependents = vec![Vec::new(); tasks.len()];
        let mut unmet = vec![0_usize; tasks.len()];
        for (index, task) in tasks.values().enumerate() {
            for input in task.spec.inputs().filter_map(|input| tasks.get_index_of(input)) {
                dependents[input].push(index);
                unmet[index] += 1;
            }
        }
        let mut ready: BinaryHeap<_> = (0..tasks.len()).filter(|index| unmet[*index] == 0).map(Reverse).collect();
        let mut sequence = Vec::new();
        let mut places = vec![None; tasks.len()];
        while let Some(Reverse(index)) = ready.pop() {
            if !tasks[index].is_internal() {
                places[index] = Some(sequence.len());
                sequence.push(index);
            }
            for &dependent in &dependents[index] {
                unmet[dependent] -= 1;
                if unmet[dependent] == 0 {
                    ready.push(Reverse(dependent));
                }
            }
        }
        let checks = Check::distinct(tasks.values().flat_map(|task| &task.spec.checks));
        Self { dependents, sequence, places, checks }
    }

    /// Adds the run's newest task, an internal one with these inputs.
    pub(super) fn add_internal(&mut self, inputs: impl Iterator<Item = usize>) {
        let internal = self.places.len();
        self.dependents.push(Vec::new());
        self.places.push(None);
        for input in inputs {
            self.dependents[input].push(internal);
        }
    }

    /// For each task, whether it waits for this one, however indirectly.
    pub(super) fn downstream_of(&self, task: usize) -> Vec<bool> {
        let mut reached = vec![false; self.places.len()];
        let mut frontier = vec![task];
        while let Some(task) = frontier.pop() {
            let dependents = self.dependents[task].iter().copied();
            frontier.extend(dependents.filter(|dependent| !std::mem::replace(&mut reached[*dependent], true)));
        }
        reached
    }
}
