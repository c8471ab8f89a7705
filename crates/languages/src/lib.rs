//! What greenrail knows about programming languages and build tools. Nothing here does I/O.
//!
//! - [`infer`] works out how to set up and test a repository that has no configuration.
//! - [`source`] finds the tests and the changed functions in source code.
//! - [`tamper`] looks for changes that make checks pass by weakening the tests.
//! - [`proof`] takes a change apart into its tests and the code that they should notice.
//! - [`products`] and [`containers`] know what set-up leaves, and whether a project needs a container engine.
//! - [`litter`], [`migrations`] and [`dependencies`] say what the files of a change are.
//! - [`symptoms`] recognises the faults of a machine in the output of tools.
//! - [`variable_use`] finds the environment variables that tests need.

pub mod containers;
pub mod dependencies;
mod files;
pub mod infer;
pub mod litter;
mod makefile;
pub mod migrations;
pub mod products;
pub mod proof;
mod shell;
pub mod source;
pub mod symptoms;
pub mod tamper;
pub mod variable_use;

pub use shell::resolve;
