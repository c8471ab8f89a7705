//! Reads and validates the text that people and models give to greenrail. Nothing here does I/O: callers pass in the
//! bytes of each file as a [`SourceFile`].
//!
//! - [`config`] merges the configuration files and flags into one `Config`.
//! - [`graph`] reads and writes task graphs, and validates the tasks that models generate.
//! - [`import`] converts the settings of other orchestrators into greenrail's.
//! - [`markdown_list`] reads a list of things to do, and [`summary`] makes a commit's text from prose.
//! - [`front_matter`] splits a role file, and [`embedded_json`] finds the JSON in a model's answer.
//!
//! A reader does not stop at the first mistake. It returns all of them as [`Problems`], each with its file and line.

pub mod config;
pub mod embedded_json;
pub mod front_matter;
pub mod graph;
pub mod import;
pub mod markdown_list;
pub mod summary;

mod problem;
mod reader;
mod suggest;
#[cfg(test)]
mod tests;
mod values;

// Files, and the problems found in them.
pub use problem::{Problem, ProblemKind, Problems, printable};
pub use reader::parse::{Format, MAX_BYTES, SourceFile, read_text};
pub use suggest::suggestion;

// The JSON Schemas of the two file formats.
pub use config::config_schema;
pub use graph::graph_schema;

// Single values, which flags and other crates read and write in the same way as files do.
pub use graph::write::{check_options, duration as write_duration};
pub use values::{
    paths::{paths_overlap, unsafe_path},
    scalar::parse_duration,
};
