//! Which secrets are kept from which call, and which of them a suite seems to need. The sandbox enforces this.

pub(crate) mod agents;
pub(crate) mod dotenv_files;
pub(crate) mod files;
pub(crate) mod needs;
mod places;
pub(crate) mod registries;
