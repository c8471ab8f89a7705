//! The rules of greenrail, free of I/O, clocks and randomness.
//!
//! Everything here that derives `Serialize` is part of the journal, a stored format: add fields with defaults, and
//! never rename one.

pub mod agent;
pub mod board;
pub mod brief;
pub mod check;
pub mod config;
pub mod decisions;
pub mod evidence;
pub mod failure;
pub mod forge;
pub mod graph;
pub mod ids;
pub mod infer;
pub mod input;
pub mod job;
pub mod meter;
pub mod money;
pub mod planner;
pub mod result;
pub mod role;
pub mod run;
pub mod snapshot;
pub mod tamper;
pub mod text;
pub mod ticket;
pub mod time;
pub mod turns;
pub mod view;
pub mod words;
