//! Black-box tests of the built binary, with real git and SQLite.
//!
//! Unless a test starts a pinned agent program, its agents are shell scripts. No test calls a real model.

mod notify;
mod spine;
mod world;
