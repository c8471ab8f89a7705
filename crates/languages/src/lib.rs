//! What greenrail knows about programming languages and build tools. Nothing here does I/O.
//!
//! - [`infer`] works out how to set up and test a repository that has no configuration.
//! - [`tamper`] looks for changes that make checks pass by weakening the tests.
//! - [`products`] and [`containers`] know what set-up leaves, and whether a project needs a container engine.

pub mod containers;
mod files;
pub mod infer;
mod makefile;
pub mod products;
mod shell;
pub mod tamper;

pub use shell::resolve;
