//! The proof of a run or of a changeset, as front ends show it.

use greenrail_core::proof::{Function, Proof, ProofLevel};
use greenrail_types::test_results::TestName;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What shows that the goal was met.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Proof")]
pub struct ProofView {
    pub level: ProofLevel,
    /// The tests that fail without the work and pass with it.
    pub tests: Vec<TestName>,
    /// The checks whose tests cannot be read, and that were red before the work.
    pub checks: Vec<String>,
    /// The changed functions that none of the work's tests notices. Read these first.
    pub unnoticed: Vec<Function>,
}

impl From<Proof> for ProofView {
    fn from(Proof { level, tests, checks, unnoticed }: Proof) -> Self {
        Self { level, tests, checks, unnoticed }
    }
}
