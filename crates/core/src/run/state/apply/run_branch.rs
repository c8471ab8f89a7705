//! Records what reaches the run branch: the cars of the merge train, a squash, a task taken out, and the user's
//! own commits.

use crate::proof::Proof;
use crate::run::{
    command::OwnCommits,
    state::{
        Run,
        suites::AcceptedBy,
        task::{Phase, Task},
    },
    task_kind::Origin,
};
use greenrail_types::ids::{Oid, TaskId};
use std::collections::HashSet;

impl Run {
    /// Empties the train, and marks the first car's tasks as two halves, which will be checked apart.
    pub(super) fn split_car(&mut self, first: usize) {
        let Some(car) = self.train.clear() else { return };
        self.suite_questions.drop_open();
        // No other split has the same count of events, so no other half has one of these two numbers.
        let first_half = self.clock.events * 2;
        for (position, id) in car.tasks.iter().enumerate() {
            self.tasks.edit(id, |task| {
                if let Phase::Candidate { half, .. } = &mut task.phase {
                    *half = Some(first_half + u64::from(position >= first));
                }
            });
        }
    }

    pub(super) fn arrive(&mut self, commits: &[Option<Oid>]) {
        let Some(car) = self.train.take_first_car() else { return };
        self.suite_questions.drop_open();
        for ((id, merged), commit) in car.tasks.iter().zip(&car.merged).zip(commits) {
            self.tasks.edit(id, |task| {
                task.mark_done();
                task.commit.clone_from(commit);
            });
            self.take_upstream_of(id);
            if self.tasks.get(id).is_some_and(|task| matches!(task.origin, Origin::MergeRemote { .. })) {
                self.publishing.set_remote_merge(commit.clone());
            }
            self.train.add_task(id, commit.as_ref(), &merged.tree);
            if commit.is_some() {
                self.delivery.forget_last_delivery();
            }
        }
        self.train.add_stop();
        self.suites.accept(self.train.head_tree(), self.train.merged_tasks().len(), AcceptedBy::Car);
        self.version += 1;
    }

    pub(super) fn squash(&mut self, commit: &Oid) {
        for id in self.train.tasks_after(self.rewritable_from()).to_vec() {
            self.tasks.edit(&id, |task| {
                if task.commit.is_some() {
                    task.commit = Some(commit.clone());
                }
            });
        }
        self.train.squash(commit, self.fixed_tasks());
        self.approvals.set_squash_message(None);
        self.version += 1;
    }

    pub(super) fn rewind(&mut self, keep: usize) {
        for id in self.train.rewind(keep, &self.spec.base, &self.spec.base_tree) {
            self.tasks.edit(&id, |task| {
                task.phase = Phase::Pending;
                task.commit = None;
                task.proof = Proof::default();
                task.conflicted_at = None;
                // The tasks that it proposed joined the graph when it first arrived.
                task.attempt.result.iter_mut().for_each(|result| result.new_tasks.clear());
            });
        }
        self.suites.forget_acceptance_after(keep);
        self.version += 1;
    }

    pub(super) fn adopt(&mut self, id: &TaskId, commits: &OwnCommits) {
        // A reset to an earlier tip leaves tasks without a commit. After an amend or a rebase, the new tip holds them.
        let new_tip = self.train.position(&commits.tip).is_none().then(|| commits.tip.clone());
        let dropped: HashSet<_> = commits.dropped.iter().collect();
        for earlier in self.train.merged_tasks() {
            self.tasks.edit(earlier, |task| {
                if task.commit.as_ref().is_some_and(|commit| dropped.contains(commit)) {
                    task.commit.clone_from(&new_tip);
                }
            });
        }
        self.tasks.edit(id, |task| {
            task.phase = Phase::Done;
            task.commit = new_tip;
            task.counts.saves = 1;
            task.attempt.by_hand = true;
            task.attempt.work.clone_from(&commits.work);
        });
        self.take_upstream_of(id);
        self.train.adopt(id, &commits.tip, &commits.tree);
        self.version += 1;
    }

    /// Once the run branch holds more of the user's branch, only what it has beyond that is left to land.
    fn take_upstream_of(&mut self, id: &TaskId) {
        if let Some(upstream) = self.tasks.get(id).and_then(Task::upstream) {
            self.train.place_like(upstream, self.delivery.unlanded_from());
            self.delivery.take_upstream(upstream);
        }
    }
}
