//! What greenrail knows about programming languages and build tools. Nothing here does I/O.
//!
//! - [`infer`] works out how to set up and test a repository that has no configuration.
//! - [`tamper`] looks for changes that make checks pass by weakening the tests.

mod files;
pub mod infer;
mod makefile;
mod shell;
pub mod tamper;

pub use shell::resolve;
