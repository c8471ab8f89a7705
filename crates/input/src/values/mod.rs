//! Values that both configuration files and graphs hold: checks, commands, paths, durations and the like.

pub(crate) mod checks;
pub(crate) mod command;
pub(crate) mod paths;
pub(crate) mod scalar;
pub(crate) mod workspace_command;
