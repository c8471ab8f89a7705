//! Black-box tests of the built binary, with real git and SQLite.
//!
//! Unless a test starts a pinned agent program, its agents are shell scripts. No test calls a real model.

mod budget;
mod cli;
mod conformance;
mod decisions;
mod followup;
mod judging;
mod notify;
mod planning;
mod recovery;
mod release;
mod report;
mod routing;
mod spine;
mod terminal;
mod world;
