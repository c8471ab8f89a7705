//! x

pub(crate) mod checks;
pub(crate) mod command;
pub(crate) mod paths;
pub(crate) mod scalar;
