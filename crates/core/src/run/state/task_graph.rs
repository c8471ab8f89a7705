//! All tasks of a run, with the indexes that let a rule find some of them without reading the whole graph.

use super::{
    durations::Durations,
    layout::Layout,
    task::{Phase, Task},
    task_index::{Priority, TaskIndex},
};
use crate::{
    brief::Feedback,
    job::Call,
    run::task_kind::{InternalTaskKind, Origin},
};
use greenrail_types::{
    check::Check,
    config::Config,
    graph::TaskSpec,
    ids::{RoleName, TaskId, Tier},
    snapshot::Snapshot,
    time::Millis,
};
use indexmap::IndexMap;
use std::collections::HashSet;

/// `layout` and `index` always agree with `tasks`, since a task is changed only through [`TaskGraph::edit`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskGraph {
    is_planned: bool,
    tasks: IndexMap<TaskId, Task>,
    layout: Layout,
    index: TaskIndex,
    durations: Durations,
}

impl TaskGraph {
    /// False while a planner has yet to make the tasks.
    pub fn is_planned(&self) -> bool {
        self.is_planned
    }

    pub fn get(&self, id: &TaskId) -> Option<&Task> {
        self.tasks.get(id)
    }

    pub fn phase(&self, id: &TaskId) -> Option<Phase> {
        self.get(id).map(|task| task.phase)
    }

    /// Internal tasks too, in the order in which they were added.
    pub fn all(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values()
    }

    /// The tasks that users see.
    pub fn visible(&self) -> impl Iterator<Item = &Task> {
        self.all().filter(|task| !task.is_internal())
    }

    pub fn changesets(&self) -> impl Iterator<Item = &Task> {
        self.all().filter(|task| task.spec.is_changeset())
    }

    pub fn with_ids<'a>(&'a self, ids: &'a [TaskId]) -> impl DoubleEndedIterator<Item = &'a Task> + Clone {
        ids.iter().filter_map(|id| self.get(id))
    }

    /// Whether a task may still be called.
    pub fn is_unsettled(&self, id: &TaskId) -> bool {
        self.phase(id).is_some_and(|phase| !phase.is_settled())
    }

    /// Each task's latest snapshot.
    pub fn saved_work(&self) -> impl Iterator<Item = (&TaskId, &Snapshot)> {
        self.all().filter_map(|task| Some((task.id(), task.attempt.work.as_ref()?)))
    }

    /// `stem-1`, or the next such id that is free.
    pub fn fresh_id(&self, stem: &str) -> TaskId {
        let mut number = 1;
        loop {
            let id = TaskId::new(format!("{stem}-{number}"));
            if !self.tasks.contains_key(&id) {
                return id;
            }
            number += 1;
        }
    }

    /// The distinct checks of all tasks.
    pub fn own_checks(&self) -> &[Check] {
        &self.layout.checks
    }

    /// What these checks are expected to take, one after another. `None` until any check has been timed.
    pub(crate) fn expected_time_of<'a>(&self, checks: impl IntoIterator<Item = &'a Check>) -> Option<Millis> {
        self.durations.of_checks(checks)
    }

    /// Whether the indexes are what they would be if they were made afresh. The simulation asks this.
    pub fn indexes_are_consistent(&self) -> bool {
        self.layout == Layout::of(&self.tasks)
            && self.index == TaskIndex::of(&self.tasks, &self.layout, self.index.has_skipped)
    }
}

/// Edges.
impl TaskGraph {
    pub fn inputs_are_done(&self, task: &Task) -> bool {
        task.spec.inputs().all(|input| self.phase(input) == Some(Phase::Done))
    }

    /// Whether the task waits for one that has failed, or is blocked or cancelled.
    pub fn has_stuck_input(&self, task: &Task) -> bool {
        let mut phases = task.spec.inputs().filter_map(|input| self.phase(input));
        phases.any(|phase| matches!(phase, Phase::Failed | Phase::Blocked | Phase::Cancelled))
    }

    /// The failed and cancelled tasks that a retry would start.
    pub fn retriable(&self) -> impl Iterator<Item = &Task> {
        let stuck = self.visible().filter(|task| matches!(task.phase, Phase::Failed | Phase::Cancelled));
        stuck.filter(|task| !self.has_stuck_input(task))
    }

    /// Whether the run cannot be verified without this task. A fix of the final gate is not required, but a task that
    /// waits for it may be.
    pub fn is_needed(&self, task: &Task) -> bool {
        let is_missing = |task: &Task| task.is_required() && !task.phase.is_done_or_skipped();
        is_missing(task) || self.descendants(task.id()).any(is_missing)
    }

    /// The visible tasks that wait for this one, directly or not.
    pub fn descendants(&self, id: &TaskId) -> impl Iterator<Item = &Task> {
        let reached = self.tasks.get_index_of(id).map(|index| self.layout.downstream_of(index)).unwrap_or_default();
        self.all().zip(reached).filter(|(task, reached)| *reached && !task.is_internal()).map(|(task, _)| task)
    }

    /// Every task that one of these waits for, directly or not.
    pub fn ancestors<'a>(&'a self, tasks: impl IntoIterator<Item = &'a Task>) -> HashSet<&'a TaskId> {
        let mut found = HashSet::new();
        let mut next: Vec<_> = tasks.into_iter().flat_map(|task| task.spec.inputs()).collect();
        while let Some(id) = next.pop() {
            if found.insert(id) {
                next.extend(self.get(id).into_iter().flat_map(|task| task.spec.inputs()));
            }
        }
        found
    }
}

/// Lists and counts from the index. None of them reads the whole graph.
impl TaskGraph {
    fn at<'a>(&'a self, indexes: impl Iterator<Item = &'a usize>) -> impl Iterator<Item = &'a Task> {
        indexes.map(|&index| &self.tasks[index])
    }

    /// The visible tasks that have not settled, each after its inputs.
    pub(crate) fn unsettled(&self) -> impl Iterator<Item = &Task> {
        self.at(self.index.unsettled.values())
    }

    pub(crate) fn unsettled_internal(&self) -> impl Iterator<Item = &Task> {
        self.at(self.index.unsettled_internal.iter())
    }

    pub(crate) fn asking(&self) -> impl Iterator<Item = &Task> {
        self.at(self.index.asking.iter())
    }

    pub(crate) fn in_hooks(&self) -> impl Iterator<Item = &Task> {
        self.at(self.index.in_hooks.iter())
    }

    /// The tasks that wait for a car or are in one, in the order in which they became ready.
    pub fn candidates(&self) -> impl Iterator<Item = &Task> {
        self.at(self.index.candidates.values())
    }

    /// The unsettled tasks whose work has conflicted with the run branch, in the order in which it first did.
    pub(crate) fn in_conflict(&self) -> impl Iterator<Item = &Task> {
        self.at(self.index.in_conflict.values())
    }

    /// The first pending task, from `place` on, that may wait for a task that will never be done, and its own place.
    pub(crate) fn next_maybe_blocked(&self, place: usize) -> Option<(usize, &Task)> {
        self.index.maybe_blocked.range(place..).next().map(|(&place, &index)| (place, &self.tasks[index]))
    }

    /// The pending task with all its inputs over that comes next after `last`.
    pub(crate) fn next_ready(&self, last: Option<Priority>) -> Option<(Priority, &Task)> {
        self.with_priority(self.index.next_ready(last))
    }

    /// The same, without the changesets that have had no call yet.
    pub(crate) fn next_ready_except_new_changesets(&self, last: Option<Priority>) -> Option<(Priority, &Task)> {
        self.with_priority(self.index.next_ready_except_new_changesets(last))
    }

    fn with_priority(&self, priority: Option<Priority>) -> Option<(Priority, &Task)> {
        priority.map(|priority| (priority, &self.tasks[priority.index]))
    }

    pub(crate) fn tiers_of_pending_reviews(&self) -> impl Iterator<Item = &Tier> {
        self.index.pending_reviews.keys()
    }

    pub(crate) fn candidate_count(&self) -> usize {
        self.index.candidates.len()
    }

    /// Internal tasks too.
    pub(crate) fn unsettled_count(&self) -> usize {
        self.index.unsettled.len() + self.index.unsettled_internal.len()
    }

    pub(crate) fn has_unsettled_changesets(&self) -> bool {
        self.index.unsettled_changesets > 0
    }

    pub(crate) fn required_unfinished_changesets(&self) -> usize {
        self.index.required_unfinished_changesets
    }

    /// Whether a red car is being searched for its culprit.
    pub(crate) fn is_bisecting(&self) -> bool {
        self.index.suspects > 0
    }

    pub(crate) fn has_ever_skipped(&self) -> bool {
        self.index.has_skipped
    }

    pub fn total_prompts(&self) -> usize {
        self.index.prompts
    }

    /// Whether every visible task has settled, one way or another.
    pub fn all_settled(&self) -> bool {
        self.is_planned && self.index.unsettled.is_empty()
    }

    /// Whether, beyond that, every task that the run needs is done or was skipped by the user.
    pub fn all_required_done(&self) -> bool {
        self.all_settled() && self.index.required_unfinished == 0
    }
}

/// Changes. Those that take `config` rank the tasks anew, which needs the repository's checks.
impl TaskGraph {
    /// The one way to change a task, so that the index follows.
    pub(super) fn edit(&mut self, id: &TaskId, change: impl FnOnce(&mut Task)) {
        let Some((index, _, task)) = self.tasks.get_full_mut(id) else { return };
        let before = task.phase;
        self.index.remove(index, task, &self.layout);
        change(task);
        if task.phase != before {
            task.is_taken_over = false;
            task.needs_relock = false;
        }
        self.index.insert(index, task, &self.layout);
        self.index.update_dependents(index, before, &self.tasks, &self.layout);
    }

    pub(super) fn set_phase(&mut self, id: &TaskId, phase: Phase) {
        self.edit(id, |task| task.phase = phase);
    }

    pub(super) fn mark_planned(&mut self) {
        self.is_planned = true;
    }

    pub(super) fn skip(&mut self, id: &TaskId, with_input: bool) {
        if !self.index.has_skipped {
            self.index = TaskIndex::of(&self.tasks, &self.layout, true);
        }
        self.set_phase(id, Phase::Skipped { with_input });
    }

    pub(super) fn add(&mut self, specs: &[TaskSpec], origin: &Origin, config: &Config) {
        for spec in specs {
            let mut task = Task::new(spec.clone(), origin.clone(), None);
            if let Origin::Followup { after: Some(earlier) } = origin {
                task.attempt.session = self.get(earlier).and_then(|earlier| earlier.attempt.session.clone());
                task.feedback.push(Feedback::Followup { text: spec.requirements.clone() });
            }
            self.tasks.insert(spec.id.clone(), task);
        }
        self.rebuild_layout(config);
    }

    /// Replaces the visible tasks. A graph has no place for follow-ups, so an edit of it cannot have meant to remove
    /// them, and a task keeps those of the one with its id.
    pub(super) fn replace(&mut self, specs: &[TaskSpec], config: &Config) {
        let replaced: Vec<_> = self.tasks.extract_if(.., |_, task| !task.is_internal()).collect();
        self.add(specs, &Origin::Graph, config);
        for (id, old) in replaced {
            self.edit(&id, |task| {
                for feedback in old.feedback.all() {
                    task.feedback.push(feedback.clone());
                }
            });
        }
    }

    /// Every task may have a judge, so this must not read the whole graph.
    pub(super) fn add_internal(&mut self, spec: &TaskSpec, kind: &InternalTaskKind) {
        if !self.tasks.contains_key(&spec.id) {
            self.tasks.insert(spec.id.clone(), Task::new(spec.clone(), Origin::Internal, Some(kind.clone())));
            self.layout.add_internal(spec.inputs().filter_map(|input| self.tasks.get_index_of(input)));
            self.index.add_next(&self.tasks, &self.layout);
        }
    }

    pub(super) fn add_edge(&mut self, id: &TaskId, depends_on: &TaskId, config: &Config) {
        self.edit(id, |task| task.spec.depends_on.push(depends_on.clone()));
        self.rebuild_layout(config);
    }

    pub(super) fn time_call(&mut self, call: &Call, took: Millis, config: &Config) {
        if self.durations.time_call(call, took) {
            self.rank(config);
        }
    }

    pub(super) fn time_check(&mut self, check: &Check, took: Millis, config: &Config) {
        if self.durations.time_check(check.key(), took) && config.checks.contains(check) {
            self.rank(config);
        }
    }

    /// Works out what follows from the edges alone: the order of the tasks, and which of them are reviews.
    fn rebuild_layout(&mut self, config: &Config) {
        self.layout = Layout::of(&self.tasks);
        let mut follows_change = vec![false; self.tasks.len()];
        for &index in &self.layout.sequence {
            let task = &mut self.tasks[index];
            task.is_review =
                follows_change[index] && !task.spec.is_changeset() && task.spec.role == RoleName::reviewer();
            for &dependent in &self.layout.dependents[index] {
                follows_change[dependent] |= follows_change[index] || task.spec.is_changeset();
            }
        }
        self.rank(config);
    }

    /// Works out each task's longest remaining path, from the durations that are known now.
    fn rank(&mut self, config: &Config) {
        let suite = self.durations.of_checks(config.non_final_checks()).unwrap_or_default();
        for &index in self.layout.sequence.iter().rev() {
            let after = self.layout.dependents[index].iter().map(|&dependent| self.tasks[dependent].remaining_path);
            let after = after.max().unwrap_or_default();
            let task = &mut self.tasks[index];
            let car = if task.spec.is_changeset() { suite } else { Millis(0) };
            task.remaining_path = self.durations.of_task(&task.spec) + car + after;
        }
        self.index = TaskIndex::of(&self.tasks, &self.layout, self.index.has_skipped);
    }
}
