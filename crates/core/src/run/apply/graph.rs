//! Folds in tasks and edges.

use crate::{
    brief::Feedback,
    graph::TaskSpec,
    ids::RoleName,
    run::{
        Origin,
        state::Run,
        task::{Phase, Task},
    },
};
use std::{cmp::Reverse, collections::BinaryHeap};

impl Run {
    /// Gives blocked and cancelled tasks another chance. The rules block again those that are still stranded.
    pub(super) fn revive(&mut self) {
        for task in self.tasks.values_mut().filter(|task| task.duty.is_none()) {
            if matches!(task.phase, Phase::Blocked | Phase::Cancelled) {
                task.phase = Phase::Pending;
            }
        }
        self.reopen();
    }

    pub(super) fn add_tasks(&mut self, specs: Vec<TaskSpec>, origin: &Origin) {
        for spec in specs {
            let mut task = Task::new(spec, origin.clone(), None);
            if let Origin::Followup { after: Some(earlier) } = origin {
                task.session = self.tasks.get(earlier).and_then(|earlier| earlier.session.clone());
                task.told.push(Feedback::Followup { text: task.spec.requirements.clone() });
            }
            self.tasks.insert(task.spec.id.clone(), task);
        }
        self.survey_graph();
        self.version += 1;
    }

    /// Works out what follows from the edges alone.
    pub(super) fn survey_graph(&mut self) {
        let mut dependents = vec![Vec::new(); self.tasks.len()];
        let mut unmet = vec![0_usize; self.tasks.len()];
        for (index, task) in self.tasks.values().enumerate() {
            for input in task.spec.inputs().filter_map(|input| self.tasks.get_index_of(input)) {
                dependents[input].push(index);
                unmet[index] += 1;
            }
        }
        let is_root = |index: &usize| unmet[*index] == 0 && self.tasks[*index].duty.is_none();
        let mut ready: BinaryHeap<_> = (0..self.tasks.len()).filter(is_root).map(Reverse).collect();
        let mut follows_change = vec![false; self.tasks.len()];
        self.sequence.clear();
        while let Some(Reverse(index)) = ready.pop() {
            self.sequence.push(index);
            let task = &mut self.tasks[index];
            task.is_review =
                follows_change[index] && !task.spec.is_changeset() && task.spec.role == RoleName::reviewer();
            for &dependent in &dependents[index] {
                follows_change[dependent] |= follows_change[index] || task.spec.is_changeset();
                unmet[dependent] -= 1;
                if unmet[dependent] == 0 {
                    ready.push(Reverse(dependent));
                }
            }
        }
        for &index in self.sequence.iter().rev() {
            let longest = dependents[index].iter().map(|&dependent| self.tasks[dependent].remaining_path).max();
            self.tasks[index].remaining_path = longest.unwrap_or_default() + 1;
        }
    }
}
