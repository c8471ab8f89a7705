//! The proof of a run or of a changeset, as front ends show it.

use crate::{report::Report, run_state::RunState};
use greenrail_core::proof::{Function, Proof, ProofLevel};
use greenrail_messages::proof_headline;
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

impl Report {
    /// One sentence on the run's proof. `None` until the run is verified, and if it has changed nothing.
    pub fn proof_headline(&self) -> Option<String> {
        let run = &self.run;
        let is_verified = self.is_verified || matches!(run.state, RunState::Landed | RunState::Published);
        let is_checked = run.checked && !self.verified_by.is_empty();
        (is_verified && run.head != run.base)
            .then(|| proof_headline(self.language, run.proof.level, run.proof.tests.len(), is_checked))
    }
}
