//! Hosted services: GitHub, GitLab and Asana. Their addresses, tokens and APIs, and what greenrail writes there.
//!
//! - [`forge`] is for pull requests and issues on GitHub and GitLab.
//! - [`board`] shows runs as cards on an Asana project.
//! - [`ticket`] turns an issue or a card into the goal of a run.
//! - [`http`] sets up the HTTP client, which webhooks use too.

pub mod board;
pub mod forge;
pub mod http;
pub mod ticket;

mod address;
mod api;
mod environment;
mod error;
mod prose;
mod report;
mod template;

pub use address::NetworkAddress;
pub use api::at_most_once;
pub use environment::env_variable;
pub use error::{Error, ErrorResponse, Result};
pub use report::Mask;
