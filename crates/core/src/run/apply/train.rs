//! Folds in what happens to the cars of the merge train.

use crate::{
    ids::{Oid, TaskId},
    job::Merged,
    run::{
        Origin,
        state::Run,
        task::{Phase, Task},
    },
};

impl Run {
    pub(super) fn merge_car(&mut self, merged: &[Merged]) {
        let Some(mut car) = self.cars.pop() else { return };
        let met_conflict = merged.len() < car.tasks.len();
        car.tasks.truncate(merged.len());
        (car.merged, car.merged_at) = (merged.to_vec(), self.worked);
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
                (*batch, *was_cleared) = (None, true);
            }
        });
    }

    pub(super) fn arrive(&mut self, commits: &[Option<Oid>]) {
        if self.cars.is_empty() {
            return;
        }
        let car = self.cars.remove(0);
        for ((id, merged), commit) in car.tasks.into_iter().zip(car.merged).zip(commits) {
            self.edit(&id, |task| (task.phase, task.commit, task.failure) = (Phase::Done, commit.clone(), None));
            if let Some(upstream) = self.tasks.get(&id).and_then(Task::mends) {
                self.tips.insert(upstream.clone(), self.tips.get(&self.unlanded_from).copied().unwrap_or_default());
                self.unlanded_from = upstream.clone();
            }
            if self.tasks.get(&id).is_some_and(|task| matches!(task.origin, Origin::Join { .. })) {
                self.publishing.joined.clone_from(commit);
            }
            self.arrived.push(id);
            if let Some(commit) = commit {
                self.tips.insert(commit.clone(), self.arrived.len());
                (self.head, self.head_tree, self.milestone) = (commit.clone(), merged.tree, None);
            }
        }
        self.version += 1;
    }
}
