//! Why a run's work did not reach the user's branch or a remote, and why a run was aborted.

use super::{checkout::CheckoutObstacle, failure::Failure, problem::Problem};
use greenrail_types::{config::ForgeKind, ids::Oid};
use serde::{Deserialize, Serialize};

/// Why the user's branch has not moved. The run waits until a person has dealt with it.
///
/// `needs_uncommitted_files` marks a likely cause: the run began with uncommitted changes, which never land.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum LandingObstacle {
    /// The tree that `branch` would move to does not pass.
    Red {
        branch: String,
        failure: Box<Failure>,
        needs_uncommitted_files: bool,
    },
    /// With `rebase_from`, the user can resolve it by rebasing the run's commits after that one.
    Conflict {
        branch: String,
        paths: Vec<String>,
        rebase_from: Option<Oid>,
        needs_uncommitted_files: bool,
    },
    BranchGone {
        branch: String,
    },
    /// Another run is landing on `branch`, and its process is suspended.
    OtherRunSuspended {
        branch: String,
        pid: i32,
    },
    Checkout {
        obstacle: CheckoutObstacle,
    },
    #[serde(untagged)]
    Recorded(String),
}

/// Why an approved publication was not completed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum PublishFailure {
    Aborted,
    /// There has been work since the approval.
    NewWork,
    /// The checks fail once the commits that others pushed are merged in.
    RedWithRemoteCommits,
    GateRed,
    /// The checks run again before a push, and this is how they failed.
    Red {
        failure: Box<Failure>,
    },
    RemoteGone {
        remote: String,
    },
    /// Somebody pushed to `branch` after greenrail had looked at it.
    PushedMeanwhile {
        branch: String,
    },
    /// `detail` is what the remote said.
    PushRefused {
        branch: String,
        remote: String,
        detail: String,
    },
    PushFailed {
        problem: Problem,
    },
    /// The branch is pushed, and its pull request could not be opened or updated.
    NoPullRequest {
        failure: ForgeFailure,
    },
    #[serde(untagged)]
    Recorded(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ForgeFailure {
    NoToken {
        kind: ForgeKind,
        host: String,
    },
    /// `detail` is the error of the connection.
    Unreachable {
        service: String,
        api_url: String,
        detail: String,
    },
    AlreadyMerged {
        url: String,
    },
    Closed {
        url: String,
    },
    DraftsNotSupported {
        repo: String,
    },
    /// `detail` is the diagnostic of `greenrail-hosted`, which quotes the service's answer.
    Other {
        detail: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AbortReason {
    /// `plan` ends the run in which a model planned.
    OnlyAPlan,
    PlanNotApproved,
    OpenNetworkRefused,
    /// Nothing was left to do but the tasks that a person stopped.
    TasksStopped,
    /// With the `abort` command.
    ByCommand,
    /// Over MCP, with no reason given.
    ByAssistant,
    /// On the dashboard or in `watch`, with no reason given.
    ByPerson,
    /// In a person's own words.
    #[serde(untagged)]
    Given(String),
}
