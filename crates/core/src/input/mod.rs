//! What people and models write: configuration, graphs and made tasks, read with every problem reported at once.

mod checks;
mod command;
pub mod config;
mod de;
mod edges;
pub mod front_matter;
pub mod graph;
pub mod import;
mod layout;
pub mod lookalike;
pub(crate) mod made;
mod paths;
mod problem;
mod scalar;
mod schema;
mod tasks;
#[cfg(test)]
mod tests;
mod tree;
mod write;

pub(crate) use paths::{paths_overlap, unsafe_path};
pub use problem::{Problem, Problems, printable, suggestion};
pub(crate) use scalar::dollars;
pub use scalar::{parse_duration, parse_money};
pub use schema::{config_schema, graph_schema};
pub use tree::{Format, MAX_BYTES, Source};
pub(crate) use write::check_options;
pub use write::duration as write_duration;
