//! Promises 1 and 3: the run branch goes back only for a task that the user took out, and only to where it has been.

use super::{
    Oracle,
    Promise::{Consent, Verified},
};
use crate::model::repo::{Repo, commit_id};
use greenrail_core::{
    job::{AdvanceJob, Job, Order},
    run::Command,
};
use greenrail_types::ids::{Oid, TaskId};
use greenrail_view::{RunState, RunView};

#[derive(Default)]
pub(super) struct Rewinds {
    /// The tasks that the user skipped while they were on the run branch, until the branch has gone back.
    asked: Vec<TaskId>,
    /// Where the run branch has been.
    tips: Vec<Oid>,
}

impl Rewinds {
    pub(super) fn observe(&mut self, command: &Command, repo: &Repo) {
        if let Command::Skip { task } = command
            && repo.tasks_in(&repo.run_branch).contains(task)
        {
            self.asked.push(task.clone());
        }
    }

    pub(super) fn is_due(&self, repo: &Repo) -> bool {
        repo.tasks_in(&repo.run_branch).iter().any(|task| self.asked.contains(task))
    }

    pub(super) fn on_job_end(&mut self, repo: &Repo) {
        self.asked.retain(|task| repo.tasks_in(&repo.run_branch).contains(task));
    }
}

impl Oracle {
    pub(super) fn check_rewind(&mut self, order: &Order, repo: &Repo) {
        let Job::Advance(AdvanceJob { from, parent, commits }) = &order.job else { return };
        self.rewinds.tips.push(from.clone());
        if commits.is_empty() {
            self.require(Consent, self.rewinds.is_due(repo), || "the run branch goes back unasked".into());
            let has_been_there = *parent == commit_id(0) || self.rewinds.tips.contains(parent);
            self.require(Verified, has_been_there, || {
                format!("the run branch goes back to {parent}, which is unchecked")
            });
        }
    }

    pub(super) fn inspect_skipped(&self, view: &RunView, repo: &Repo) {
        // These have stopped on the way, and say so.
        if matches!(view.state, RunState::Waiting | RunState::Interrupted | RunState::Aborted) {
            return;
        }
        let on_branch = repo.tasks_in(&repo.run_branch);
        let left = view.tasks.iter().find(|task| task.skipped && on_branch.contains(&TaskId::new(&task.id)));
        self.require(Consent, left.is_none(), || {
            format!("{:?} is skipped, and on the run branch", left.map(|it| &it.id))
        });
    }
}
