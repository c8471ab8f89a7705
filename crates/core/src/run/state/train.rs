//! The run branch, and the merge train that leads to it. A car is a batch of tasks that are checked together.

use crate::job::Merged;
use greenrail_types::{
    ids::{Oid, TaskId},
    time::Millis,
};
use std::collections::HashMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Train {
    head: Oid,
    head_tree: Oid,
    /// The tasks on the run branch, in order.
    merged_tasks: Vec<TaskId>,
    /// For each of `merged_tasks`, the commit and the tree that the run branch had once it held that task.
    tips: Vec<(Oid, Oid)>,
    /// For each commit that has been on the run branch, how many of `merged_tasks` it holds.
    positions: HashMap<Oid, usize>,
    /// How many of `merged_tasks` the run branch held each time that it had moved. Only those trees were checked.
    stops: Vec<usize>,
    /// Where git still has the run branch, after it has gone back.
    stale_tip: Option<Oid>,
    /// The finished tasks that left the run branch when it went back, in their order.
    returning: Vec<TaskId>,
    was_rewound: bool,
    /// The first is merged onto `head`, and each other onto the one ahead of it. Only the last can be unmerged.
    cars: Vec<Car>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Car {
    pub tasks: Vec<TaskId>,
    /// Empty until the car is merged, and then one entry for each task.
    pub merged: Vec<Merged>,
    /// In the run's working time.
    pub merged_at: Millis,
    /// The next candidate conflicts with this car, so no car follows it.
    pub is_closed: bool,
}

impl Car {
    /// The commit that holds the work of all its tasks. `None` until the car is merged.
    pub fn tip(&self) -> Option<&Merged> {
        self.merged.last()
    }
}

impl Train {
    pub(super) fn new(base: &Oid, base_tree: &Oid) -> Self {
        Self {
            head: base.clone(),
            head_tree: base_tree.clone(),
            merged_tasks: Vec::new(),
            tips: Vec::new(),
            positions: [(base.clone(), 0)].into(),
            stops: Vec::new(),
            stale_tip: None,
            returning: Vec::new(),
            was_rewound: false,
            cars: Vec::new(),
        }
    }

    pub fn head(&self) -> &Oid {
        &self.head
    }

    pub fn head_tree(&self) -> &Oid {
        &self.head_tree
    }

    pub fn merged_tasks(&self) -> &[TaskId] {
        &self.merged_tasks
    }

    /// The commit and the tree that hold the first `tasks` of the merged tasks. `None` for the base.
    pub fn tip_with(&self, tasks: usize) -> Option<&(Oid, Oid)> {
        self.tips.get(tasks.checked_sub(1)?)
    }

    /// The number of tasks with which the run branch last stood, before it had more than `tasks`.
    pub(crate) fn last_stop_within(&self, tasks: usize) -> Option<usize> {
        self.stops.iter().copied().rfind(|stop| *stop <= tasks && self.tip_with(*stop).is_some())
    }

    pub fn stale_tip(&self) -> Option<&Oid> {
        self.stale_tip.as_ref()
    }

    pub(crate) fn returning(&self) -> &[TaskId] {
        &self.returning
    }

    pub(crate) fn was_rewound(&self) -> bool {
        self.was_rewound
    }

    pub fn cars(&self) -> &[Car] {
        &self.cars
    }

    /// How many of the merged tasks a commit holds. `None` if it has never been on the run branch.
    pub fn position(&self, commit: &Oid) -> Option<usize> {
        self.positions.get(commit).copied()
    }

    /// The tasks that the commit `upto` holds and the commit `from` does not.
    pub fn tasks_between(&self, from: &Oid, upto: &Oid) -> &[TaskId] {
        let first = self.position(from).unwrap_or_default();
        let end = self.position(upto).unwrap_or_default();
        self.merged_tasks.get(first..end).unwrap_or_default()
    }

    /// The tasks that reached the run branch after this commit.
    pub fn tasks_after(&self, commit: &Oid) -> &[TaskId] {
        self.merged_tasks.get(self.position(commit).unwrap_or_default()..).unwrap_or_default()
    }

    pub(super) fn commits(&self) -> impl Iterator<Item = &Oid> {
        let of_cars = self.cars.iter().flat_map(|car| &car.merged).map(|merged| &merged.commit);
        self.positions.keys().chain([&self.head]).chain(of_cars)
    }

    pub(super) fn form_car(&mut self, tasks: &[TaskId]) {
        self.cars.push(Car { tasks: tasks.to_vec(), ..Car::default() });
    }

    /// The last car keeps only the tasks that were merged. With none, it is gone.
    pub(super) fn merge_last_car(&mut self, merged: &[Merged], worked: Millis) {
        let Some(mut car) = self.cars.pop() else { return };
        let met_conflict = merged.len() < car.tasks.len();
        car.tasks.truncate(merged.len());
        car.merged = merged.to_vec();
        car.merged_at = worked;
        if !car.tasks.is_empty() {
            self.cars.push(car);
        }
        if let Some(last) = self.cars.last_mut() {
            last.is_closed = met_conflict;
        }
    }

    pub(super) fn keep_cars(&mut self, count: usize) {
        self.cars.truncate(count);
    }

    /// Empties the train, and gives the car that was first.
    pub(super) fn clear(&mut self) -> Option<Car> {
        self.cars.drain(..).next()
    }

    pub(super) fn take_first_car(&mut self) -> Option<Car> {
        if self.cars.is_empty() { None } else { Some(self.cars.remove(0)) }
    }

    /// Puts a task on the run branch. One that changed nothing has no commit.
    pub(super) fn add_task(&mut self, task: &TaskId, commit: Option<&Oid>, tree: &Oid) {
        self.merged_tasks.push(task.clone());
        if let Some(commit) = commit {
            self.head = commit.clone();
            self.head_tree = tree.clone();
            self.positions.insert(commit.clone(), self.merged_tasks.len());
        }
        self.tips.push((self.head.clone(), self.head_tree.clone()));
    }

    /// Puts the user's own commits on the run branch. A tip that the branch has had before keeps its position.
    pub(super) fn adopt(&mut self, task: &TaskId, tip: &Oid, tree: &Oid) {
        self.merged_tasks.push(task.clone());
        self.head = tip.clone();
        self.head_tree = tree.clone();
        self.positions.entry(tip.clone()).or_insert(self.merged_tasks.len());
        self.tips.push((tip.clone(), tree.clone()));
        self.stale_tip = None;
        self.add_stop();
    }

    pub(super) fn add_stop(&mut self) {
        self.stops.push(self.merged_tasks.len());
    }

    /// All but the first `fixed` tasks are now one commit.
    pub(super) fn squash(&mut self, commit: &Oid, fixed: usize) {
        self.head = commit.clone();
        self.positions.insert(commit.clone(), self.merged_tasks.len());
        self.stops.retain(|tasks| *tasks <= fixed);
        self.add_stop();
        if let Some((tip, _)) = self.tips.last_mut() {
            *tip = commit.clone();
        }
    }

    /// Goes back to the first `keep` tasks, and gives the others.
    pub(super) fn rewind(&mut self, keep: usize, base: &Oid, base_tree: &Oid) -> Vec<TaskId> {
        let (head, tree) = self.tip_with(keep).cloned().unwrap_or_else(|| (base.clone(), base_tree.clone()));
        if head != self.head {
            self.stale_tip.get_or_insert(std::mem::replace(&mut self.head, head));
        }
        self.head_tree = tree;
        self.tips.truncate(keep);
        self.stops.retain(|tasks| *tasks <= keep);
        self.positions.retain(|_, tasks| *tasks <= keep);
        self.was_rewound = true;
        let left = self.merged_tasks.split_off(keep.min(self.merged_tasks.len()));
        self.returning.splice(..0, left.clone());
        left
    }

    pub(super) fn note_branch_moved(&mut self) {
        self.stale_tip = None;
    }

    pub(super) fn forget_returning(&mut self, task: &TaskId) {
        self.returning.retain(|other| other != task);
    }

    /// Records that `commit`, of the user's branch, holds the same tasks as `known`.
    pub(super) fn place_like(&mut self, commit: &Oid, known: &Oid) {
        self.positions.insert(commit.clone(), self.position(known).unwrap_or_default());
    }
}
