//! Lists of tasks by what is to be done with them, so that no rule has to read the whole graph at each step.
//!
//! The roster holds no fact of its own. The fold keeps it equal to what [`Roster::of`] would make afresh.

use super::{
    layout::Layout,
    rules::first_tier,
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

/// Tasks are named by their index in the run.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Roster {
    inputs: Vec<Inputs>,
    /// Pending, with every input done or skipped: the changesets that have had no call yet, and all others.
    fresh_changesets: BTreeSet<Turn>,
    other_ready: BTreeSet<Turn>,
    /// Pending, and maybe waiting for a task that will never be done. By place in the sequence.
    pub endangered: BTreeMap<usize, usize>,
    /// Aides left out. By place in the sequence.
    pub unsettled: BTreeMap<usize, usize>,
    pub unsettled_aides: BTreeSet<usize>,
    pub unsettled_changesets: usize,
    /// How many required tasks are neither done nor skipped, and how many of those are changesets.
    pub owed: usize,
    pub owed_changesets: usize,
    pub asking: BTreeSet<usize>,
    pub hooking: BTreeSet<usize>,
    /// By when they became candidates.
    pub candidates: BTreeMap<u64, usize>,
    /// How many candidates came of a red car.
    pub suspects: usize,
    /// Unsettled, with work that has conflicted with the run branch. By when it first did.
    pub resolving: BTreeMap<u64, usize>,
    /// How many pending reviews each tier has.
    pub pending_reviews: BTreeMap<Tier, usize>,
    /// The prompts of all tasks.
    pub prompts: usize,
    /// Until a task has been skipped, all that lies behind a done task is done too.
    pub has_skipped: bool,
}

/// How many of a task's edges lead to tasks that are not over, and to tasks that will not be done.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Inputs {
    open: usize,
    lost: usize,
}

/// The order in which ready tasks get slots and money: aides, reviews, tasks that have begun, the longest path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn {
    pub is_graph_task: bool,
    is_no_review: bool,
    is_first_call: bool,
    remaining_path: Reverse<Millis>,
    pub index: usize,
}

/// Whether a task joins its lists or leaves them.
#[derive(Clone, Copy)]
pub(super) enum Move {
    In,
    Out,
}

impl Move {
    fn count(self, total: &mut usize, amount: impl Into<usize>) {
        match self {
            Self::In => *total += amount.into(),
            Self::Out => *total -= amount.into(),
        }
    }

    fn list<T: Ord>(self, list: &mut BTreeSet<T>, item: T) {
        match self {
            Self::In => list.insert(item),
            Self::Out => list.remove(&item),
        };
    }

    fn file<K: Ord>(self, list: &mut BTreeMap<K, usize>, key: K, index: usize) {
        match self {
            Self::In => list.insert(key, index),
            Self::Out => list.remove(&key),
        };
    }
}

impl Inputs {
    fn count(&mut self, way: Move, input: Phase) {
        way.count(&mut self.open, !input.is_over());
        way.count(&mut self.lost, input.is_lost());
    }
}

impl Roster {
    pub(super) fn of(tasks: &IndexMap<TaskId, Task>, layout: &Layout, has_skipped: bool) -> Self {
        let mut roster = Self { has_skipped, ..Self::default() };
        (0..tasks.len()).for_each(|_| roster.add_next(tasks, layout));
        roster
    }

    /// Takes in the first of `tasks` that it does not have yet.
    pub(super) fn add_next(&mut self, tasks: &IndexMap<TaskId, Task>, layout: &Layout) {
        let index = self.inputs.len();
        let mut inputs = Inputs::default();
        tasks[index].spec.inputs().filter_map(|id| tasks.get(id)).for_each(|input| inputs.count(Move::In, input.phase));
        self.inputs.push(inputs);
        self.enrol(Move::In, index, &tasks[index], layout);
    }

    /// Tells the dependents of a task that it has left this phase.
    pub(super) fn pass_on(&mut self, index: usize, before: Phase, tasks: &IndexMap<TaskId, Task>, layout: &Layout) {
        let now = tasks[index].phase;
        if (before.is_over(), before.is_lost()) == (now.is_over(), now.is_lost()) {
            return;
        }
        for &dependent in &layout.dependents[index] {
            self.enrol(Move::Out, dependent, &tasks[dependent], layout);
            self.inputs[dependent].count(Move::Out, before);
            self.inputs[dependent].count(Move::In, now);
            self.enrol(Move::In, dependent, &tasks[dependent], layout);
        }
    }

    /// A task has to leave its lists before it changes, and to join them again after.
    pub(super) fn enrol(&mut self, way: Move, index: usize, task: &Task, layout: &Layout) {
        let phase = task.phase;
        let is_changeset = task.spec.is_changeset();
        let is_owed = task.is_required() && !task.phase.is_over();
        way.count(&mut self.unsettled_changesets, is_changeset && !phase.is_settled());
        way.count(&mut self.owed, is_owed);
        way.count(&mut self.owed_changesets, is_owed && is_changeset);
        way.count(&mut self.prompts, task.prompts as usize);
        match layout.places[index] {
            _ if phase.is_settled() => {}
            Some(place) => way.file(&mut self.unsettled, place, index),
            None => way.list(&mut self.unsettled_aides, index),
        }
        if let Some(since) = task.conflicted_at
            && !phase.is_settled()
        {
            way.file(&mut self.resolving, since, index);
        }
        match phase {
            Phase::Pending => self.enrol_pending(way, index, task, layout),
            Phase::Asking => way.list(&mut self.asking, index),
            Phase::Hooking => way.list(&mut self.hooking, index),
            Phase::Candidate { since, batch, .. } => {
                way.file(&mut self.candidates, since, index);
                way.count(&mut self.suspects, batch.is_some());
            }
            _ => {}
        }
    }

    fn enrol_pending(&mut self, way: Move, index: usize, task: &Task, layout: &Layout) {
        let Inputs { open, lost } = self.inputs[index];
        if open == 0 {
            let turn = Turn {
                is_graph_task: task.duty.is_none(),
                is_no_review: !task.is_review,
                is_first_call: task.model.is_none(),
                remaining_path: Reverse(task.remaining_path),
                index,
            };
            let is_fresh = task.spec.is_changeset() && turn.is_first_call;
            way.list(if is_fresh { &mut self.fresh_changesets } else { &mut self.other_ready }, turn);
        }
        let looks_behind_inputs = task.is_review && open == 0 && self.has_skipped;
        if let Some(place) = layout.places[index].filter(|_| lost > 0 || looks_behind_inputs) {
            way.file(&mut self.endangered, place, index);
        }
        if task.is_review {
            let tier = task.route.as_ref().map_or_else(|| first_tier(&task.spec), |route| route.tier.clone());
            way.count(self.pending_reviews.entry(tier).or_default(), true);
            self.pending_reviews.retain(|_, count| *count > 0);
        }
    }

    /// The ready task whose turn comes after `last`.
    pub(super) fn next_turn(&self, last: Option<Turn>, with_fresh_changesets: bool) -> Option<Turn> {
        let later = (last.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let lists = [Some(&self.other_ready), with_fresh_changesets.then_some(&self.fresh_changesets)];
        lists.into_iter().flatten().filter_map(|list| list.range(later).next().copied()).min()
    }
}
