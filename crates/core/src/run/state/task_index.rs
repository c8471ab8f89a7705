//! Lists of tasks by what is to be done with them, so that no rule has to read the whole graph at each step.
//!
//! The index holds no fact of its own. It is always equal to what [`TaskIndex::of`] would make afresh.

use super::{
    layout::Layout,
    task::{Phase, Task},
};
use greenrail_types::{
    ids::{TaskId, Tier},
    time::Millis,
};
use indexmap::IndexMap;
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
};

/// A task is named by its index in the run. Its "place" is where it stands in [`Layout::sequence`].
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct TaskIndex {
    /// One for each task.
    inputs: Vec<InputCounts>,
    /// Pending changesets that have had no call yet, with every input done or skipped.
    new_changesets: BTreeSet<Priority>,
    /// All other pending tasks with every input done or skipped.
    other_ready: BTreeSet<Priority>,
    /// Pending tasks that may wait for a task that will never be done, by place.
    pub maybe_blocked: BTreeMap<usize, usize>,
    /// Visible tasks, by place.
    pub unsettled: BTreeMap<usize, usize>,
    pub unsettled_internal: BTreeSet<usize>,
    pub unsettled_changesets: usize,
    /// How many required tasks are neither done nor skipped.
    pub required_unfinished: usize,
    pub required_unfinished_changesets: usize,
    pub asking: BTreeSet<usize>,
    pub in_hooks: BTreeSet<usize>,
    /// By when they became candidates.
    pub candidates: BTreeMap<u64, usize>,
    /// How many candidates come from a red car.
    pub suspects: usize,
    /// Unsettled tasks whose work has conflicted with the run branch, by when it first did.
    pub in_conflict: BTreeMap<u64, usize>,
    /// How many pending reviews each tier has.
    pub pending_reviews: BTreeMap<Tier, usize>,
    /// The prompts of all tasks.
    pub prompts: usize,
    /// Until a task has been skipped, all that comes before a done task is done too, and need not be looked at.
    pub has_skipped: bool,
}

/// How many of a task's edges lead to tasks in each condition.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct InputCounts {
    /// Neither done nor skipped.
    unfinished: usize,
    settled_undone: usize,
}

/// The order in which ready tasks get slots and money, lowest first: internal tasks, then reviews, then tasks that have
/// begun, then the longest remaining path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Priority {
    is_visible: bool,
    is_no_review: bool,
    is_first_call: bool,
    remaining_path: Reverse<Millis>,
    pub(super) index: usize,
}

/// Adding a task to its lists and removing it from them go through the same code, so that the two cannot differ.
#[derive(Clone, Copy)]
enum Update {
    Add,
    Remove,
}

impl Update {
    fn count(self, total: &mut usize, amount: impl Into<usize>) {
        match self {
            Self::Add => *total += amount.into(),
            Self::Remove => *total -= amount.into(),
        }
    }

    fn set<T: Ord>(self, set: &mut BTreeSet<T>, item: T) {
        match self {
            Self::Add => set.insert(item),
            Self::Remove => set.remove(&item),
        };
    }

    fn map<K: Ord>(self, map: &mut BTreeMap<K, usize>, key: K, index: usize) {
        match self {
            Self::Add => map.insert(key, index),
            Self::Remove => map.remove(&key),
        };
    }
}

impl InputCounts {
    fn update(&mut self, update: Update, input: Phase) {
        update.count(&mut self.unfinished, !input.is_done_or_skipped());
        update.count(&mut self.settled_undone, input.is_settled_undone());
    }
}

impl TaskIndex {
    pub(super) fn of(tasks: &IndexMap<TaskId, Task>, layout: &Layout, has_skipped: bool) -> Self {
        let mut index = Self { has_skipped, ..Self::default() };
        for _ in 0..tasks.len() {
            index.add_next(tasks, layout);
        }
        index
    }

    /// Adds the first of `tasks` that the index does not have yet.
    pub(super) fn add_next(&mut self, tasks: &IndexMap<TaskId, Task>, layout: &Layout) {
        let index = self.inputs.len();
        let mut inputs = InputCounts::default();
        for input in tasks[index].spec.inputs().filter_map(|id| tasks.get(id)) {
            inputs.update(Update::Add, input.phase);
        }
        self.inputs.push(inputs);
        self.insert(index, &tasks[index], layout);
    }

    /// A task has to be removed before it changes, and inserted again afterwards.
    pub(super) fn remove(&mut self, index: usize, task: &Task, layout: &Layout) {
        self.update(Update::Remove, index, task, layout);
    }

    pub(super) fn insert(&mut self, index: usize, task: &Task, layout: &Layout) {
        self.update(Update::Add, index, task, layout);
    }

    /// Updates the tasks that wait for the one at `index`, which was in the phase `before`.
    pub(super) fn update_dependents(
        &mut self,
        index: usize,
        before: Phase,
        tasks: &IndexMap<TaskId, Task>,
        layout: &Layout,
    ) {
        let now = tasks[index].phase;
        if before.is_done_or_skipped() == now.is_done_or_skipped()
            && before.is_settled_undone() == now.is_settled_undone()
        {
            return;
        }
        for &dependent in &layout.dependents[index] {
            self.remove(dependent, &tasks[dependent], layout);
            self.inputs[dependent].update(Update::Remove, before);
            self.inputs[dependent].update(Update::Add, now);
            self.insert(dependent, &tasks[dependent], layout);
        }
    }

    fn update(&mut self, update: Update, index: usize, task: &Task, layout: &Layout) {
        let phase = task.phase;
        let is_changeset = task.spec.is_changeset();
        let is_required_unfinished = task.is_required() && !phase.is_done_or_skipped();
        update.count(&mut self.required_unfinished, is_required_unfinished);
        update.count(&mut self.required_unfinished_changesets, is_required_unfinished && is_changeset);
        update.count(&mut self.prompts, task.counts.prompts as usize);
        if phase.is_settled() {
            return;
        }
        update.count(&mut self.unsettled_changesets, is_changeset);
        match layout.places[index] {
            Some(place) => update.map(&mut self.unsettled, place, index),
            None => update.set(&mut self.unsettled_internal, index),
        }
        if let Some(since) = task.conflicted_at {
            update.map(&mut self.in_conflict, since, index);
        }
        match phase {
            Phase::Pending => self.update_pending(update, index, task, layout),
            Phase::Asking => update.set(&mut self.asking, index),
            Phase::InHooks => update.set(&mut self.in_hooks, index),
            Phase::Candidate { since, half, .. } => {
                update.map(&mut self.candidates, since, index);
                update.count(&mut self.suspects, half.is_some());
            }
            Phase::Calling
            | Phase::Done
            | Phase::Failed
            | Phase::Blocked
            | Phase::Cancelled
            | Phase::Skipped { .. } => {}
        }
    }

    fn update_pending(&mut self, update: Update, index: usize, task: &Task, layout: &Layout) {
        let inputs = self.inputs[index];
        if inputs.unfinished == 0 {
            let priority = Priority {
                is_visible: !task.is_internal(),
                is_no_review: !task.is_review,
                is_first_call: task.attempt.model.is_none(),
                remaining_path: Reverse(task.remaining_path),
                index,
            };
            let is_new_changeset = task.spec.is_changeset() && priority.is_first_call;
            update.set(if is_new_changeset { &mut self.new_changesets } else { &mut self.other_ready }, priority);
        }
        // A review also waits for what comes before a skipped input, and that may have failed.
        let looks_past_inputs = task.is_review && inputs.unfinished == 0 && self.has_skipped;
        if let Some(place) = layout.places[index]
            && (inputs.settled_undone > 0 || looks_past_inputs)
        {
            update.map(&mut self.maybe_blocked, place, index);
        }
        if task.is_review {
            update.count(self.pending_reviews.entry(task.tier()).or_default(), true);
            self.pending_reviews.retain(|_, count| *count > 0);
        }
    }

    pub(super) fn next_ready(&self, last: Option<Priority>) -> Option<Priority> {
        let of_each = [first_after(&self.other_ready, last), first_after(&self.new_changesets, last)];
        of_each.into_iter().flatten().min()
    }

    pub(super) fn next_ready_except_new_changesets(&self, last: Option<Priority>) -> Option<Priority> {
        first_after(&self.other_ready, last)
    }
}

fn first_after(list: &BTreeSet<Priority>, last: Option<Priority>) -> Option<Priority> {
    list.range((last.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded)).next().copied()
}
