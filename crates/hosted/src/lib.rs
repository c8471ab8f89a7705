//! Hosted services: GitHub, GitLab and Asana. Their addresses, tokens and APIs, and what greenrail writes there.

pub mod api;
pub mod board;
pub mod forge;
pub mod http;
pub mod ticket;

pub use api::{Fault as Error, Result, at_most_once};
pub use forge::{address::NetworkAddress, variable as env_variable};
