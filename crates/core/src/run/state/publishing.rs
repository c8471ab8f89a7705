//! What a run remembers of its branch on a remote, and of its pull request.

use crate::cause::PublishFailure;
use greenrail_types::{
    ids::{Oid, TaskId},
    publication::{Publication, PullRequest, Remark},
};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Publishing {
    /// What was last approved, whatever came of it.
    approved: Option<Publication>,
    progress: Progress,
    /// The last commit that a push was started for. The remote may have it.
    offered: Option<Oid>,
    /// The last commit that is known to have reached the remote.
    pushed: Option<Oid>,
    /// The last commit of the run branch that merged in the commits of others.
    remote_merge: Option<Oid>,
    /// The commit of the last publication that was completed.
    published: Option<Oid>,
    pull_request: Option<PullRequest>,
    /// The keys of the reviewers' remarks that a task has been given.
    taken_remarks: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Progress {
    /// No publication is under way, and the last did not fail.
    #[default]
    Closed,
    Open(OpenPublication),
    Failed(PublishFailure),
}

/// An approved publication that has yet to succeed or fail.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenPublication {
    /// The task that has to merge in the commits of others first.
    pub after: Option<TaskId>,
    /// There has been work since the approval.
    pub is_stale: bool,
    pub is_pushed: bool,
}

impl Publishing {
    pub fn approved(&self) -> Option<&Publication> {
        self.approved.as_ref()
    }

    pub fn open(&self) -> Option<&OpenPublication> {
        match &self.progress {
            Progress::Open(open) => Some(open),
            Progress::Closed | Progress::Failed(_) => None,
        }
    }

    pub fn failure(&self) -> Option<&PublishFailure> {
        match &self.progress {
            Progress::Failed(failure) => Some(failure),
            Progress::Closed | Progress::Open(_) => None,
        }
    }

    /// Whether the run branch is known to have reached a remote.
    pub fn has_pushed(&self) -> bool {
        self.pushed.is_some()
    }

    pub fn pull_request(&self) -> Option<&PullRequest> {
        self.pull_request.as_ref()
    }

    pub fn has_taken(&self, remark: &Remark) -> bool {
        self.taken_remarks.contains(&remark.key)
    }

    pub(super) fn published_commit(&self) -> Option<&Oid> {
        self.published.as_ref()
    }

    /// The commits of the run branch that others may have, or that hold theirs.
    pub(super) fn shared_commits(&self) -> impl Iterator<Item = &Oid> {
        self.offered.iter().chain(&self.remote_merge)
    }

    pub(super) fn approve(&mut self, publication: &Publication, after: Option<TaskId>) {
        self.approved = Some(publication.clone());
        self.progress = Progress::Open(OpenPublication { after, is_stale: false, is_pushed: false });
    }

    /// An agent is changing files, so the approval no longer covers the work.
    pub(super) fn mark_stale(&mut self) {
        if let Progress::Open(open) = &mut self.progress {
            open.is_stale = true;
        }
    }

    /// There is new work, so an earlier failure is no longer worth showing.
    pub(super) fn reopen_work(&mut self) {
        self.mark_stale();
        if self.failure().is_some() {
            self.progress = Progress::Closed;
        }
    }

    pub(super) fn start_push(&mut self, commit: &Oid) {
        self.offered = Some(commit.clone());
    }

    pub(super) fn complete_push(&mut self, commit: &Oid) {
        self.pushed = Some(commit.clone());
        if let Progress::Open(open) = &mut self.progress {
            open.is_pushed = true;
        }
    }

    pub(super) fn set_pull_request(&mut self, pull_request: &PullRequest) {
        self.pull_request = Some(pull_request.clone());
    }

    pub(super) fn set_remote_merge(&mut self, commit: Option<Oid>) {
        self.remote_merge = commit;
    }

    pub(super) fn take_remarks(&mut self, remarks: &[Remark]) {
        self.taken_remarks.extend(remarks.iter().map(|remark| remark.key.clone()));
    }

    pub(super) fn fail(&mut self, failure: &PublishFailure) {
        self.progress = Progress::Failed(failure.clone());
    }

    pub(super) fn complete(&mut self) {
        self.progress = Progress::Closed;
        self.published.clone_from(&self.pushed);
    }
}
