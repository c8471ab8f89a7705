//! The job of running one check on one commit, and its outcome.

use crate::{
    cause::{CheckEnd, CheckReport, Output},
    test_list::ListedTests,
};
use greenrail_types::{
    check::Check,
    ids::{Oid, TaskId},
    test_results::TestName,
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
    /// The known failures. The check passes if no other test fails.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excused: Vec<TestName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
    /// Whether a pass that the worker remembers from an earlier run will do.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_remember: bool,
}

impl CheckJob {
    /// One run of the whole check on the commit.
    pub fn new(check: Check, commit: Oid, tree: Oid) -> Self {
        Self {
            check,
            commit,
            tree,
            restore: None,
            tasks: Vec::new(),
            behind: Vec::new(),
            excused: Vec::new(),
            repeat: None,
            may_remember: false,
        }
    }

    /// Whether this is one run of the whole check, on the tree as it is.
    pub fn is_plain(&self) -> bool {
        self.restore.is_none() && self.repeat.is_none()
    }
}

/// Runs a check several times, up to its first failure, to see whether it is flaky.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Repeat {
    pub times: u32,
    /// The only tests that matter. With none, the whole check does.
    pub tests: Vec<TestName>,
    /// Whether the other tests run too.
    pub in_whole_suite: bool,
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
    /// `None` if the check's tests cannot be read. Unless the job is plain, this has only the tests that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<ListedTests>,
    /// The check did not run. All else is from an earlier pass, on the same files and with the same environment.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_remembered: bool,
}

impl CheckOutcome {
    /// The outcome of a check whose tests cannot be read.
    pub fn new(end: CheckEnd, output: Output, took: Millis) -> Self {
        Self { end, output, took, tests: None, is_remembered: false }
    }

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
