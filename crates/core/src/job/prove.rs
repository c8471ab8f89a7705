//! The job of looking for tests that prove one task's work, and its outcome.

use crate::{
    brief::CommitRange,
    proof::{Function, NoProof},
};
use greenrail_types::{
    check::Check,
    ids::{Oid, TaskId},
    test_results::TestName,
    time::Millis,
};
use serde::{Deserialize, Serialize};

/// Runs the tests that the work concerns: without its other files, with them, and with each changed function knocked out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProveJob {
    pub task: TaskId,
    pub work: CommitRange,
    /// The tree that `work` ends at.
    pub tree: Oid,
    pub suites: Vec<Suite>,
    /// Whether no other job runs these suites meanwhile.
    pub is_alone: bool,
}

/// A check whose tests can be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suite {
    pub check: Check,
    /// The tests that were red before the work. It may have fixed them without touching their files.
    pub red_before: Vec<TestName>,
    /// Whether the suite did not load before the work, so that any of its tests may be such a one.
    pub was_broken: bool,
    /// How long the whole suite has taken.
    pub took: Millis,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProveOutcome {
    /// The tests that prove the work.
    pub tests: Vec<TestName>,
    /// Why there are none, if there are none.
    pub why_not: NoProof,
    pub unnoticed: Vec<Function>,
    /// For each of the job's suites, the tests that both passed and failed on the work.
    pub wavered: Vec<Vec<TestName>>,
    pub took: Millis,
}
