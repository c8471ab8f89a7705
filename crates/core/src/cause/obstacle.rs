//! Why a run's work did not reach the user's branch or a remote, and why a run was aborted.

use super::failure::Failure;
use greenrail_types::ids::Oid;
use serde::{Deserialize, Serialize};

/// Why the user's branch has not moved. The run waits until a person has dealt with it.
///
/// `needs_uncommitted_files` marks a likely cause: the run began with uncommitted changes, which never land.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum LandingObstacle {
    /// The tree that `branch` would move to does not pass.
    Red { branch: String, failure: Failure, needs_uncommitted_files: bool },
    /// With `rebase_from`, the user can resolve it by rebasing the run's commits after that one.
    Conflict { branch: String, paths: Vec<String>, rebase_from: Option<Oid>, needs_uncommitted_files: bool },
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
        failure: Failure,
    },
    #[serde(untagged)]
    Recorded(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AbortReason {
    /// `plan` ends the run in which a model planned.
    OnlyAPlan,
    PlanNotApproved,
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
