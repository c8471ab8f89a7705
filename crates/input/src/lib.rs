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
pub mod made;
mod paths;
mod problem;
mod scalar;
mod schema;
mod tasks;
#[cfg(test)]
mod tests;
mod tree;
mod write;

pub use paths::{paths_overlap, unsafe_path};
pub use problem::{Problem, Problems, printable, suggestion};
pub use scalar::parse_duration;
pub use schema::{config_schema, graph_schema};
pub use tree::{Format, MAX_BYTES, Source};
pub use write::check_options;
pub use write::duration as write_duration;
