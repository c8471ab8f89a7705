//! The values that all parts of greenrail share: ids, time, money, the graph and the resolved configuration.
//!
//! What derives `Serialize` here may be in a journal, which is a stored format.

pub mod check;
pub mod checkout;
pub mod config;
pub mod defuse;
pub mod dollars;
pub mod graph;
pub mod ids;
pub mod io_advice;
pub mod keywords;
pub mod lookalike;
pub mod money;
mod oid;
pub mod publication;
pub mod role;
pub mod snapshot;
pub mod text;
pub mod time;
