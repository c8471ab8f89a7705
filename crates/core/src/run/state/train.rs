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
    }

    pub(super) fn squash(&mut self, commit: &Oid) {
        self.head = commit.clone();
        self.positions.insert(commit.clone(), self.merged_tasks.len());
    }

    /// Records that `commit`, of the user's branch, holds the same tasks as `known`.
    pub(super) fn place_like(&mut self, commit: &Oid, known: &Oid) {
        self.positions.insert(commit.clone(), self.position(known).unwrap_or_default());
    }
}
