//! Reads the configuration and roles, and works out the settings that a run uses on this machine.

pub(crate) mod agent_settings;
pub(crate) mod containers;
pub(crate) mod inference;
pub(crate) mod resolve;
pub(crate) mod secrets;
pub(crate) mod settings;
pub(crate) mod survey;

use greenrail_input::{Problem, ProblemKind, graph};
use greenrail_types::{config::Config, ids::Tier};

/// A problem that has no line number. `place` names a file, a table or a flag.
pub(crate) fn problem(place: &str, message: impl Into<String>) -> Problem {
    Problem { file: place.to_owned(), line: None, message: message.into(), kind: ProblemKind::Mistake }
}

/// The problem of a configuration in which no model serves the default tier.
pub(crate) fn lack_of_model(config: &Config) -> Option<Problem> {
    let lack = graph::require_tier(&Tier::balanced(), config).err()?;
    Some(Problem { kind: lack.kind, ..problem("configuration", lack.message) })
}
