//! The values that all parts of greenrail share: ids, time, money, the graph and the resolved configuration.
//!
//! A type here that derives `Serialize` may be stored in a journal, so its serialised names must not change.

pub mod attachment;
pub mod change_size;
pub mod check;
pub mod checkout;
pub mod config;
pub mod defuse;
pub mod dollars;
pub mod graph;
pub mod ids;
pub mod io_advice;
pub mod keywords;
pub mod lockfile;
pub mod lookalike;
pub mod money;
pub mod not_run;
mod oid;
pub mod publication;
pub mod role;
pub mod snapshot;
pub mod test_results;
pub mod text;
pub mod time;
pub mod withheld;
