//! Agent adapters, roles and prompts for greenrail.

pub mod adapter;
pub mod contract;
pub mod prompt;
pub mod roles;
