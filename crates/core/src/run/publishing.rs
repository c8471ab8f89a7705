//! What a run remembers of its life on a forge, and the fold of the events that concern it.

use super::{Approval, state::Run};
use greenrail_types::{
    ids::{Oid, TaskId},
    publication::{Publication, PullRequest},
};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Publishing {
    /// What was last approved.
    pub approved: Option<Publication>,
    /// Whether that has yet to succeed or fail.
    pub is_open: bool,
    /// Whether there has been work since it was approved.
    pub is_stale: bool,
    pub after: Option<TaskId>,
    pub is_pushed: bool,
    pub failure: Option<String>,
    /// The last commit that a push was started for, and the last that it is known to have reached the remote with.
    pub offered: Option<Oid>,
    pub pushed: Option<Oid>,
    /// The last commit of the run branch that took in the commits of others.
    pub joined: Option<Oid>,
    /// The commit of the last publication that was completed.
    pub published: Option<Oid>,
    pub pull_request: Option<PullRequest>,
    /// The keys of the remarks that a task has been given.
    pub heard: BTreeSet<String>,
}

impl Run {
    pub(super) fn approve_publication(&mut self, publication: &Publication, after: Option<TaskId>) {
        let state = &mut self.publishing;
        state.approved = Some(publication.clone());
        state.after = after;
        state.failure = None;
        state.is_open = true;
        state.is_stale = false;
        state.is_pushed = false;
        // Taking in the commits of others has just reopened the run, and is no new delivery.
        self.approved.push(Approval::Delivery);
        // The checks run again. A judge's verdict on the same tree stands.
        self.trials.retain(|trial, _| trial.tree != self.head_tree);
        self.aborted = None;
        self.version += 1;
    }

    pub(super) fn complete_publication(&mut self) {
        self.publishing.is_open = false;
        self.publishing.published = self.publishing.pushed.clone();
        self.approved.push(Approval::Publication);
        self.milestone = None;
    }

    pub(crate) fn is_published(&self) -> bool {
        self.verified && self.publishing.published.as_ref() == Some(&self.head)
    }

    /// The commit after which the run branch can still be made one commit. What others may have stays as it is.
    pub(crate) fn rewritable_from(&self) -> &Oid {
        let shared = self.publishing.offered.iter().chain(&self.publishing.joined);
        shared.chain([&self.unlanded_from]).max_by_key(|commit| self.tips.get(*commit)).unwrap_or(&self.unlanded_from)
    }
}
