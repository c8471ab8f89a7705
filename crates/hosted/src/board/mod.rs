//! The project store: a team's board of tasks, which is apart from the store of runs. It holds no rule.

mod asana;
mod cards;
mod wanted;

pub use cards::{BoardChange, BoardSection, Card, CardDetails, IntakeBudget, asana_task_id};
pub use wanted::DesiredCard;

use crate::{api, forge::variable};
use greenrail_types::config::AsanaSettings;

/// One project. What adds something is never tried again here: call it within [`api::once`].
pub trait ProjectBoard {
    fn sections(&self) -> api::Result<Vec<BoardSection>>;
    /// In the board's order.
    fn cards(&self) -> api::Result<Vec<Card>>;
    /// It need not be in the project.
    fn card_details(&self, card: &str) -> api::Result<CardDetails>;

    fn add_section(&self, name: &str) -> api::Result<BoardSection>;
    fn add_card(&self, title: &str, notes: &str) -> api::Result<Card>;
    fn add_subtask(&self, card: &str, title: &str, notes: &str, is_done: bool) -> api::Result<()>;
    fn add_comment(&self, card: &str, text: &str) -> api::Result<()>;
    fn move_card(&self, card: &str, section: &BoardSection) -> api::Result<()>;
    fn set_done(&self, card: &str, is_done: bool) -> api::Result<()>;
}

pub fn connect(settings: &AsanaSettings) -> api::Result<Box<dyn ProjectBoard>> {
    let token = ["ASANA_TOKEN", "ASANA_ACCESS_TOKEN"].into_iter().find_map(variable);
    let token = token
        .ok_or_else(|| api::Fault::new("there is no token for Asana; set ASANA_TOKEN to a personal access token"))?;
    Ok(Box::new(asana::Asana::new(settings, token)))
}

/// For what needs more than one task.
pub fn connect_to_project(settings: &AsanaSettings) -> api::Result<Box<dyn ProjectBoard>> {
    if settings.project.as_ref().is_none_or(|id| !id.bytes().all(|byte| byte.is_ascii_digit())) {
        return Err(api::Fault::new(
            "no Asana project is named; set `project` in [asana] to the number in its address, in quotes (in a \
             repository's file, that counts only after greenrail trust)",
        ));
    }
    connect(settings)
}
