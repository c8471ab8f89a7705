//! What a person can ask of a run.

use super::{Approval, FrontEnd};
use crate::{
    config::Config,
    forge::{Publication, Theirs, review::Remark},
    graph::Graph,
    ids::{Oid, TaskId, WaitId},
    money::Money,
    role::Roles,
    snapshot::Snapshot,
    tamper::Inspected,
    time::Millis,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    /// Carries on, if there is anything to carry on with.
    Resume {
        wait: bool,
    },
    SetCaps {
        max_cost: Option<Money>,
        max_tokens: Option<u64>,
        timeout: Option<Millis>,
    },
    Reload {
        config: Box<Config>,
        roles: Roles,
    },
    /// What the tamper guard sees in the tasks' saved work after a [`Self::Reload`].
    Reinspect {
        found: Vec<(TaskId, Inspected)>,
    },
    Retry {
        task: TaskId,
        requirements: Option<String>,
    },
    /// Checks the task's saved work, or else `snapshot`.
    Verify {
        task: TaskId,
        snapshot: Option<Box<Snapshot>>,
    },
    Skip {
        task: TaskId,
    },
    Finalize,
    Followup {
        task: Option<TaskId>,
        text: String,
    },
    Answer {
        decision: WaitId,
        text: String,
        via: FrontEnd,
    },
    /// Gives the approval that the run waits for. `version` and `approval`, where given, must be the run's.
    Approve {
        approval: Option<Approval>,
        version: Option<u64>,
        message: Option<String>,
        via: FrontEnd,
    },
    ReplacePlan {
        graph: Box<Graph>,
        version: u64,
    },
    /// Ends a run that waits for the approval to publish.
    Finish {
        version: Option<u64>,
    },
    Land {
        onto: Option<String>,
        squash: bool,
        partial: bool,
    },
    Undo,
    /// The approval to publish `head`. With `version`, the run must be waiting for it at that version.
    Publish {
        publication: Box<Publication>,
        head: Oid,
        version: Option<u64>,
        theirs: Option<Box<Theirs>>,
        /// The user's unpushed commits that go with it.
        carried: Vec<String>,
        via: FrontEnd,
    },
    /// Follows up on what has happened to the pull request.
    TakeRemarks {
        remarks: Vec<Remark>,
        theirs: Option<Box<Theirs>>,
    },
    Abort {
        reason: String,
        version: Option<u64>,
    },
    /// SIGINT or SIGTERM.
    Interrupt,
}

/// Why a command changed nothing, and what to do instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);
