//! What shows that a changeset does what was asked, or why nothing does.

use greenrail_types::{test_results::TestName, text::ShortList};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProofLevel {
    /// Nothing shows that the goal was met.
    #[default]
    None,
    /// A model read the change, and passed it.
    Review,
    /// A check whose tests cannot be read was red before, and is green.
    Check,
    /// Tests fail without the change, pass with it, and notice when its code is knocked out.
    Tests,
}

impl std::fmt::Display for ProofLevel {
    /// The name that the level has in JSON.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    pub level: ProofLevel,
    pub tests: Vec<TestName>,
    /// The names of the checks that prove it.
    pub checks: Vec<String>,
    /// The changed functions that could be knocked out without any of the change's tests failing.
    pub unnoticed: Vec<Function>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Function {
    pub path: String,
    pub line: usize,
    pub name: String,
}

/// Why no test proves a change. Each variant got further than the one before it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum NoProof {
    /// The checks run no test that the change adds, edits or fixes.
    #[default]
    NoTest,
    /// The tests in the files that it changes pass without its other files too.
    PassWithoutChange,
    /// These tests fail without the change, but have no assertion.
    AssertNothing { tests: ShortList },
    /// These tests fail without the change, but still pass with each of its functions knocked out.
    NoticeNothing { tests: ShortList, functions: ShortList },
}
