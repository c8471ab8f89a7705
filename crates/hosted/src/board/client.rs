//! What greenrail asks of a project board. An implementation only speaks its API, and decides nothing.

use super::cards::{BoardSection, Card, CardDetails};
use crate::error::Result;

/// One project on a board. The `add_` methods are not retried after a lost answer, so call them within
/// [`at_most_once`](crate::at_most_once).
pub trait ProjectBoard {
    fn sections(&self) -> Result<Vec<BoardSection>>;
    /// The project's cards, in the board's order.
    fn cards(&self) -> Result<Vec<Card>>;
    /// A card with its subtasks and comments. The card need not be in the project.
    fn card_details(&self, card: &str) -> Result<CardDetails>;

    fn add_section(&self, name: &str) -> Result<BoardSection>;
    fn add_card(&self, title: &str, notes: &str) -> Result<Card>;
    fn add_subtask(&self, card: &str, title: &str, notes: &str, is_done: bool) -> Result<()>;
    fn add_comment(&self, card: &str, text: &str) -> Result<()>;
    fn move_card(&self, card: &str, section: &BoardSection) -> Result<()>;
    fn set_done(&self, card: &str, is_done: bool) -> Result<()>;
}
