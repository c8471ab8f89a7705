//! The jobs that push the run branch and open its pull request, and their outcomes.

use crate::cause::PublishFailure;
use greenrail_types::{
    ids::Oid,
    publication::{Draft, PullRequest},
};
use serde::{Deserialize, Serialize};

/// Moves the run branch on a remote to `commit`, never by force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PushJob {
    pub remote: String,
    pub commit: Oid,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "end", rename_all = "snake_case")]
pub enum PushOutcome {
    Pushed,
    Failed {
        #[serde(alias = "reason")]
        failure: PublishFailure,
    },
}

/// Opens the run branch's draft pull request, or updates the one that is there. Its body is the run's report, which
/// the coordinator writes when it gives the job to the worker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProposeJob {
    pub draft: Draft,
    pub commit: Oid,
    /// The pull request that the run opened before.
    pub known: Option<PullRequest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "end", rename_all = "snake_case")]
pub enum ProposeOutcome {
    Proposed {
        pull_request: PullRequest,
    },
    Failed {
        #[serde(alias = "reason")]
        failure: PublishFailure,
    },
}
