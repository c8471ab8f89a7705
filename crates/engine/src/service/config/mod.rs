//! Reads the configuration and roles, and works out the settings that a run uses on this machine.

pub(crate) mod agent_settings;
pub(crate) mod resolve;
pub(crate) mod secrets;
pub(crate) mod settings;
pub(crate) mod survey;

use greenrail_input::Problem;

/// A problem that has no line number. `place` names a file, a table or a flag.
pub(crate) fn problem(place: &str, message: impl Into<String>) -> Problem {
    Problem { file: place.to_owned(), line: None, message: message.into() }
}
