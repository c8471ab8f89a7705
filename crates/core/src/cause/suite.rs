//! A test that failed, and greenrail's own questions about a suite.

use greenrail_types::test_results::TestName;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedTest {
    pub name: TestName,
    /// What its runner said, with secrets masked.
    pub message: String,
}

/// Each is answered with yes or no.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum SuiteQuestion {
    /// Whether the goal includes fixing these tests, which failed before any change.
    OldFailures { tests: Vec<TestName> },
    /// Whether the run may go on though its checks, which have these names, find no test.
    NoTests { checks: Vec<String> },
}
