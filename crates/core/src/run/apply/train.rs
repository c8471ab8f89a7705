//! Folds in what reaches the run branch: the cars of the merge train, and the user's own commits.

use crate::{
    job::Merged,
    run::{
        Origin, OwnCommits,
        state::Run,
        task::{Phase, Task},
    },
};
use greenrail_types::ids::{Oid, TaskId};
use std::collections::HashSet;

impl Run {
    pub(super) fn merge_car(&mut self, merged: &[Merged]) {
        let Some(mut car) = self.cars.pop() else { return };
        let met_conflict = merged.len() < car.tasks.len();
        car.tasks.truncate(merged.len());
        car.merged = merged.to_vec();
        car.merged_at = self.worked;
        self.cars.extend(Some(car).filter(|car| !car.tasks.is_empty()));
        if let Some(last) = self.cars.last_mut() {
            last.is_closed = met_conflict;
        }
    }

    pub(super) fn split_car(&mut self, first: usize) {
        let Some(car) = self.cars.drain(..).next() else { return };
        let halves = self.events * 2;
        for (position, id) in car.tasks.iter().enumerate() {
            self.edit(id, |task| {
                if let Phase::Candidate { batch, .. } = &mut task.phase {
                    *batch = Some(halves + u64::from(position >= first));
                }
            });
        }
    }

    pub(super) fn clear_suspect(&mut self, id: &TaskId) {
        self.edit(id, |task| {
            if let Phase::Candidate { batch, was_cleared, .. } = &mut task.phase {
                *batch = None;
                *was_cleared = true;
            }
        });
    }

    pub(super) fn arrive(&mut self, commits: &[Option<Oid>]) {
        if self.cars.is_empty() {
            return;
        }
        let car = self.cars.remove(0);
        for ((id, merged), commit) in car.tasks.into_iter().zip(car.merged).zip(commits) {
            self.edit(&id, |task| {
                task.phase = Phase::Done;
                task.commit = commit.clone();
                task.failure = None;
            });
            self.take_upstream_of(&id);
            if self.tasks.get(&id).is_some_and(|task| matches!(task.origin, Origin::Join { .. })) {
                self.publishing.joined.clone_from(commit);
            }
            self.arrived.push(id);
            if let Some(commit) = commit {
                self.tips.insert(commit.clone(), self.arrived.len());
                self.head = commit.clone();
                self.head_tree = merged.tree;
                self.milestone = None;
            }
        }
        self.version += 1;
    }

    pub(super) fn adopt(&mut self, id: &TaskId, commits: &OwnCommits) {
        // A reset to an earlier tip leaves tasks out. After an amend or a rebase, the new tip holds their work.
        let new_tip = (!self.tips.contains_key(&commits.tip)).then(|| commits.tip.clone());
        let dropped: HashSet<_> = commits.dropped.iter().collect();
        for earlier in self.arrived.clone() {
            self.edit(&earlier, |task| {
                if task.commit.as_ref().is_some_and(|commit| dropped.contains(commit)) {
                    task.commit.clone_from(&new_tip);
                }
            });
        }
        self.edit(id, |task| {
            task.phase = Phase::Done;
            task.by_hand = true;
            task.saves = 1;
            task.commit.clone_from(&new_tip);
            task.work.clone_from(&commits.work);
        });
        self.take_upstream_of(id);
        self.arrived.push(id.clone());
        self.tips.entry(commits.tip.clone()).or_insert(self.arrived.len());
        self.head = commits.tip.clone();
        self.head_tree = commits.tree.clone();
        self.version += 1;
    }

    /// Once the run branch holds more of the user's branch, only what it has beyond that is left to land.
    fn take_upstream_of(&mut self, id: &TaskId) {
        if let Some(upstream) = self.tasks.get(id).and_then(Task::upstream) {
            self.tips.insert(upstream.clone(), self.tips.get(&self.unlanded_from).copied().unwrap_or_default());
            self.unlanded_from = upstream.clone();
        }
    }
}
