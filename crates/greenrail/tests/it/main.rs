//! Black-box tests of the built binary, with real git and SQLite.
//!
//! Unless a test starts a pinned agent program, its agents are shell scripts. No test calls a real model.

mod assistants;
mod budget;
mod by_hand;
mod cli;
mod conflicts;
mod conformance;
mod consent;
mod containment;
mod dashboard;
mod day;
mod decisions;
mod demo;
mod docs;
mod doctor;
mod error_codes;
mod exports;
mod first_hour;
mod followup;
mod import;
mod inference;
mod init;
mod judging;
mod learning;
mod log;
mod mcp;
mod notify;
mod panes;
mod planning;
mod projects;
mod proof;
mod publishing;
mod recovery;
mod release;
mod report;
mod report_in_japanese;
mod routing;
mod sandbox;
mod schemas;
mod shared_store;
mod snapshots;
mod spine;
mod stale_verdicts;
mod stats;
// Each machine of these tests is a set of Linux namespaces.
#[cfg(target_os = "linux")]
mod cluster;
mod terminal;
mod trust;
mod verification;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "some helpers serve only the tests that need Linux"))]
mod world;
