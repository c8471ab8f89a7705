//! The job of running one check on one commit, and its outcome.

use crate::cause::{CheckEnd, CheckReport, Output};
use greenrail_types::{
    check::Check,
    ids::{Oid, TaskId},
    time::Millis,
};
use serde::{Deserialize, Serialize};

/// Runs set-up as needed and then one check, in a workspace that no agent wrote to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckJob {
    pub check: Check,
    pub commit: Oid,
    pub tree: Oid,
    /// For the tamper guard: tests to put back before the check runs.
    pub restore: Option<Restore>,
    /// The tasks whose work is being checked.
    pub tasks: Vec<TaskId>,
    /// The tasks of the cars ahead, whose work is in the tree and was not yet on the run branch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub behind: Vec<TaskId>,
}

/// Paths to put back as they were in a commit.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Restore {
    pub from: Oid,
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckOutcome {
    pub end: CheckEnd,
    pub output: Output,
    pub took: Millis,
}

impl CheckOutcome {
    pub fn passed(&self) -> bool {
        self.end == CheckEnd::Passed
    }

    pub fn report(&self, check: &Check) -> CheckReport {
        CheckReport {
            name: check.name.clone(),
            command: check.command.clone(),
            cwd: check.cwd.as_deref().map(Into::into),
            timeout: check.timeout,
            end: self.end,
            output: self.output.clone(),
        }
    }
}
