//! Reads what a run's agents, checks and set-up commands printed.

pub(crate) mod page;
pub(crate) mod stream;
