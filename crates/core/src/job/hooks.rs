//! The job of running the repository's commit hooks on a task's work, and its outcome.

use crate::{brief::CommitRange, cause::Output};
use greenrail_types::{ids::TaskId, snapshot::Snapshot};
use serde::{Deserialize, Serialize};

/// Runs `pre-commit` and `commit-msg` on `work`, and saves the files that they leave under the ref `save_as`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HooksJob {
    pub task: TaskId,
    pub work: CommitRange,
    pub message: String,
    pub save_as: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "end", rename_all = "snake_case")]
pub enum HooksOutcome {
    /// Hooks may rewrite both the files and the commit message.
    Passed {
        snapshot: Box<Snapshot>,
        message: String,
    },
    Failed {
        output: Output,
    },
}
