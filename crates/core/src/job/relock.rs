//! The job of resolving a conflict in lockfiles with their package managers, and its outcome.

use crate::brief::CommitRange;
use greenrail_types::{
    ids::{Oid, TaskId},
    snapshot::Snapshot,
};
use serde::{Deserialize, Serialize};

/// Merges `work` onto `onto`, has each lockfile that conflicts made anew, and saves the files under the ref `save_as`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RelockJob {
    pub task: TaskId,
    pub work: CommitRange,
    pub onto: Oid,
    pub save_as: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "end", rename_all = "snake_case")]
pub enum RelockOutcome {
    Resolved {
        snapshot: Box<Snapshot>,
    },
    /// A package manager failed, or other files conflict too.
    Conflict {
        paths: Vec<String>,
    },
}
