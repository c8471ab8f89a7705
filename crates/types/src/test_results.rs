//! The tests that a check ran, and the choice of tests to run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A test's name, in parts that are joined by `::`. The first part says where the test is: its file, or else its package
/// or class. The last is its own title, with any parameters: `tests/test_lex.py::Strings::test_escapes[tab]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct TestName(String);

impl TestName {
    pub const SEPARATOR: &str = "::";

    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for TestName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Passed,
    /// One of its assertions did not hold.
    Failed,
    /// It ended in another way: an exception, a panic, a timeout, or an error in its fixtures.
    Crashed,
    /// It did not run, or its failure was expected and so does not count.
    Skipped,
}

impl TestStatus {
    pub fn is_red(self) -> bool {
        matches!(self, Self::Failed | Self::Crashed)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    pub name: TestName,
    pub status: TestStatus,
    /// Why a red test failed.
    pub message: String,
}

/// What the test runners reported during one run of a check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRun {
    /// No two have the same name.
    pub tests: Vec<TestResult>,
    /// Whether some tests are unknown, because their file or package did not load or compile.
    pub has_load_errors: bool,
}

/// The tests that a check is to run. A runner that cannot choose them may run more, but never fewer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    #[default]
    All,
    /// The tests that are written in these files of the repository, and the named ones.
    Only { files: Vec<String>, names: Vec<TestName> },
    Except(Vec<TestName>),
}
