//! Agent adapters, roles and prompts for greenrail.

pub mod adapter;
pub mod agent_result;
pub mod event;
pub mod meter;
pub mod prompt;
pub mod roles;
