//! Promise 5, outside the machine: nothing is published but the very commit that the user approved, checked again.

use super::{Oracle, Promise};
use crate::model::repo::Repo;
use greenrail_core::{
    job::{AdvanceJob, Job, Order, Outcome, PushJob, PushOutcome},
    run::{Command, Event, Record},
};
use greenrail_types::ids::Oid;
use greenrail_view::{RunState, RunView};

#[derive(Default)]
pub(super) struct Publications {
    /// The commit whose approval has not been used up, and whether it may get a draft.
    approved: Option<(Oid, bool)>,
    /// How many checks had been run when it was approved.
    checks_before: usize,
    /// The last commit that the remote may have, and the last that it is known to have.
    offered: Option<Oid>,
    pushed: Option<Oid>,
}

impl Publications {
    pub(super) fn on_job_end(&mut self, order: &Order, outcome: &Outcome) {
        match (&order.job, outcome) {
            (Job::Push(PushJob { commit, .. }), Outcome::Push(PushOutcome::Pushed)) => {
                self.pushed = Some(commit.clone());
                self.approved.take_if(|(_, with_draft)| !*with_draft);
            }
            (_, Outcome::Propose(_) | Outcome::Push(PushOutcome::Failed { .. })) => self.approved = None,
            _ => {}
        }
    }
}

impl Oracle {
    pub(super) fn on_publish_command(&mut self, command: &Command, records: &[Record]) {
        let is_new = records.iter().any(|record| matches!(record.event, Event::PublicationApproved { .. }));
        if let (Command::Publish { publication, head, .. }, true) = (command, is_new) {
            self.publications.approved = Some((head.clone(), publication.draft.is_some()));
            self.publications.checks_before = self.proofs.count();
        }
    }

    pub(super) fn check_publishing(&mut self, order: &Order, repo: &Repo) {
        let Publications { approved, checks_before, offered, pushed } = &self.publications;
        let (commit, is_a_draft) = match &order.job {
            Job::Push(PushJob { commit, .. }) => (commit, false),
            Job::Propose(propose) => (&propose.commit, true),
            Job::Advance(AdvanceJob { parent, .. }) => {
                let is_kept = offered.iter().all(|offered| repo.is_ancestor(offered, parent));
                return self.require(Promise::NothingLost, is_kept, || "a pushed commit is rewritten".into());
            }
            _ => return,
        };
        let is_approved =
            approved.as_ref().is_some_and(|(it, with_draft)| it == commit && (*with_draft || !is_a_draft));
        self.require(Promise::Consent, is_approved, || format!("{commit} is published without its own approval"));
        let is_there = !is_a_draft || pushed.as_ref() == Some(commit);
        self.require(Promise::Verified, is_there, || format!("a draft reports on {commit}, which was not pushed"));
        if !is_a_draft {
            let files = repo.files(commit);
            let tasks = repo.tasks_in(commit);
            self.require_gate(&files, &tasks, true);
            self.require_reviews(&tasks, repo);
            let is_fresh = self.config.checks.is_empty() || self.proofs.count() > *checks_before;
            self.require(Promise::Verified, is_fresh, || format!("{commit} is pushed without being checked again"));
            self.publications.offered = Some(commit.clone());
        }
    }

    pub(super) fn inspect_publication(&self, view: &RunView) {
        let is_there = self.publications.pushed.as_ref().is_some_and(|pushed| pushed.as_str() == view.head);
        let is_honest = view.state != RunState::Published || is_there;
        self.require(Promise::Verified, is_honest, || "the run shows as published, and its tip was not pushed".into());
    }
}
