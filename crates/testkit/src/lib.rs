//! A scripted loopback model and pinned agent programs for greenrail's tests.
//!
//! The model is a script, not a model: it shows how the real agent programs behave, and nothing about quality.

pub mod model;
pub mod pinned;
pub mod tools;

pub use model::{ModelRequest, ProviderError, ScriptedModel, Step, StepUsage};
pub use pinned::{Pinned, Program};
