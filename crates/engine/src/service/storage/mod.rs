//! Opens the store, and copies or removes what is in it.

pub(crate) mod clean;
pub(crate) mod copy;
pub(crate) mod memory;
mod run_refs;
pub(crate) mod stores;
