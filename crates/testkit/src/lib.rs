//! A scripted loopback model, stand-ins for hosted services, and pinned agent programs for greenrail's tests.
//!
//! The model is a script, not a model: it shows how the real agent programs behave, and nothing about quality.

pub mod debian;
#[cfg(feature = "model")]
pub mod hosted;
#[cfg(feature = "model")]
pub mod http;
#[cfg(feature = "model")]
pub mod model;
#[cfg(feature = "model")]
pub mod pinned;
#[cfg(feature = "model")]
pub mod postgres;
pub mod proxy;
pub mod recorded;
mod release;
#[cfg(feature = "model")]
pub mod tokens;
pub mod tools;
pub mod unprivileged;

#[cfg(feature = "model")]
pub use model::{ModelRequest, ProviderError, ScriptedModel, Step, StepUsage};
#[cfg(feature = "model")]
pub use pinned::{Pinned, Program};
pub use release::{Registry, Release};
