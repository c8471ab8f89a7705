//! The rules of greenrail, free of I/O, clocks and randomness.
//!
//! Everything here that derives `Serialize` is part of the journal, a stored format: add fields with defaults, and
//! never rename one.

pub mod agent;
pub mod brief;
pub mod decisions;
pub mod evidence;
pub mod failure;
pub mod job;
pub mod planner;
pub mod result;
pub mod run;
pub mod turns;
pub mod view;
