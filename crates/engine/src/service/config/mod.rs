//! Reads the configuration and roles, and works out the settings that a run uses on this machine.

pub(crate) mod agent_settings;
pub(crate) mod resolve;
pub(crate) mod secrets;
pub(crate) mod settings;
pub(crate) mod survey;
