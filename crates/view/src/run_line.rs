//! One run in a table of several: what a person reads in the morning.

use crate::{run::RunView, run_state::RunState};
use greenrail_core::proof::ProofLevel;
use greenrail_types::{change_size::Size, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunLine {
    pub id: String,
    /// Its first line.
    pub goal: String,
    pub state: RunState,
    pub proof: ProofLevel,
    pub size: Option<Size>,
    pub cost_usd: f64,
    /// The part of `cost_usd` that no agent reported.
    pub assumed_usd: f64,
    /// How many its report has.
    pub warnings: usize,
    /// What a person is needed for.
    pub needs: Vec<String>,
}

impl RunLine {
    pub fn of(run: &RunView) -> Self {
        Self {
            id: run.id.clone(),
            goal: text::headline(&run.goal, 200),
            state: run.state,
            proof: run.proof.level,
            size: run.size,
            cost_usd: run.cost_usd,
            assumed_usd: run.assumed_usd,
            warnings: run.warnings.len(),
            needs: run.needs(),
        }
    }
}
