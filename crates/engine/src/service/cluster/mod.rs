//! The part of the service that needs a shared store and workers on other machines.

pub(crate) mod metrics;
pub(crate) mod workers;
