//! Everything about one call of a coding agent, except running its process.
//!
//! - [`roles`] loads the roles, and [`prompt`] writes what the agent is told.
//! - [`adapter`] says how to launch each kind of agent, and turns its output into the events of [`event`].
//! - [`meter`] follows those events, to count the cost and to decide when the call must end.
//! - [`agent_result`] reads the JSON result at the end of the agent's answer.

pub mod adapter;
pub mod agent_result;
pub mod event;
pub mod meter;
pub mod prompt;
pub mod roles;
