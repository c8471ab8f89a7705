//! Black-box tests of the built binary, with real git and SQLite.
//!
//! Unless a test starts a pinned agent program, its agents are shell scripts. No test calls a real model.

mod cli;
mod conformance;
mod notify;
mod recovery;
mod release;
mod report;
mod spine;
mod terminal;
mod world;
