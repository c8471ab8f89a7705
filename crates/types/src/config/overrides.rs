//! Settings from flags and environment variables, which override the configuration files.

use super::{Planner, ProofMode};
use crate::{check::Check, money::Money, time::Millis};

/// Flags and variables, which win over every file.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Overrides {
    /// `--check`: added to the repository's checks.
    pub checks: Vec<String>,
    /// The subfolder of the repository in which the run was started. `--check` runs there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The checks that the repository was registered with, for a run that a server starts.
    pub registered_checks: Vec<Check>,
    /// `--skip-check`. If no check is declared, these apply to the inferred checks.
    pub skip_checks: Vec<String>,
    pub parallel: Option<usize>,
    pub max_cost: Option<Money>,
    pub max_tokens: Option<u64>,
    /// `--timeout`, or else the graph's.
    pub timeout: Option<Millis>,
    pub planner: Option<Planner>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<ProofMode>,
    /// `--agent`: the only agent of the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// `--model`: the only model of the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Whether the run is one of many that nobody watches. It then prefers cost, unless a file says otherwise.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_unattended: bool,
    /// `$GREENRAIL_STORE`. It may hold a password, so it is never stored.
    #[serde(skip)]
    pub store_url: Option<String>,
}
