//! The job of running the repository's commit hooks on a task's work, and its outcome.

use crate::{brief::CommitRange, cause::Output};
use greenrail_types::{ids::TaskId, snapshot::Snapshot};
use serde::{Deserialize, Serialize};

/// Runs the commit hooks on `work`, and saves the files that they leave under the ref `save_as`.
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
    Passed { snapshot: Box<Snapshot>, message: String },
    Failed {
        output: Output,
        /// What the worker did to learn whether the work is the cause.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        control: Option<Box<HooksControl>>,
    },
}

/// A second run of hooks that have failed, with none of the task's changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HooksControl {
    /// `None` if they passed.
    pub failure: Option<Output>,
    /// Whether the work's patch names the program that the hooks found missing.
    pub patch_names_program: bool,
}
