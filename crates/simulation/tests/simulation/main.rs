//! Tests of the rules, through the public interface of [`Run`](greenrail_core::run::Run).
//!
//! - `model` stands in for the coordinator, the worker, git and the agents, which are scripted.
//! - `oracle` watches the model, and reports the first promise that the run breaks.
//! - `random` drives both from a seed, and `scenarios` drives them step by step.

mod format_1;
mod model;
mod oracle;
mod random;
mod scenarios;
