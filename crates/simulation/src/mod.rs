//! Tests of the rules, through [`Run`](super::Run)'s public interface.
//!
//! [`model`] stands in for the coordinator, the worker, git and the agents, which are scripted. [`oracle`] watches it,
//! and holds the run to its promises. [`simulation`] drives both at random, and [`scenarios`] by hand.

mod model;
mod oracle;
mod scenarios;
mod simulation;
