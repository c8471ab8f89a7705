//! A team's project board, on which each run appears as a card. Asana is the only service so far.
//!
//! [`connect`] gives a [`ProjectBoard`] to send requests with. [`DesiredCard`] decides what to send, and does no I/O.

mod asana;
mod budget;
mod cards;
mod client;
mod desired;
mod task_url;

pub use budget::IntakeBudget;
pub use cards::{BoardChange, BoardSection, Card, CardDetails};
pub use client::ProjectBoard;
pub use desired::DesiredCard;
pub use task_url::asana_task_id;

use crate::{
    environment::env_variable,
    error::{Error, Result},
};
use greenrail_types::config::AsanaSettings;

/// A client with the token from the environment. It can read single cards even if no project is configured.
pub fn connect(settings: &AsanaSettings) -> Result<Box<dyn ProjectBoard>> {
    let token = ["ASANA_TOKEN", "ASANA_ACCESS_TOKEN"].into_iter().find_map(env_variable).ok_or(Error::NoAsanaToken)?;
    Ok(Box::new(asana::Asana::new(settings, token)))
}

/// Like [`connect`], for callers that list or add cards, and so need a configured project.
pub fn connect_to_project(settings: &AsanaSettings) -> Result<Box<dyn ProjectBoard>> {
    if settings.project.as_ref().is_none_or(|id| !id.bytes().all(|byte| byte.is_ascii_digit())) {
        return Err(Error::NoAsanaProject);
    }
    connect(settings)
}
