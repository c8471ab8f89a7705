//! What a project board holds (sections, cards, subtasks and comments), and the changes that greenrail makes to it.
//!
//! Every text that greenrail puts on a board ends with a marker. So greenrail finds what is still to do by reading the
//! board, and keeps no record of its own.

use crate::ticket::TrackerItem;
use serde::Serialize;

/// The start of every marker. A whole one reads `[greenrail:RUN/DIGEST/WHAT]`.
pub(super) const MARKER: &str = "[greenrail:";

/// A column of the board.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BoardSection {
    pub id: String,
    pub name: String,
}

/// A task on the board, or a subtask of one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Card {
    pub id: String,
    pub url: String,
    pub title: String,
    pub notes: String,
    pub is_done: bool,
    /// `None` if it is not in the project.
    pub section: Option<BoardSection>,
}

/// A card with its subtasks and comments.
#[derive(Clone, Debug, Default)]
pub struct CardDetails {
    pub card: Card,
    pub subtasks: Vec<Card>,
    pub comments: Vec<String>,
}

/// One thing to do to a run's card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum BoardChange {
    AddTask {
        title: String,
        notes: String,
    },
    /// Moves the card. The section is created if the project lacks it.
    Move {
        section: String,
    },
    AddSubtask {
        title: String,
        notes: String,
        is_done: bool,
    },
    SetDone {
        subtask: String,
        title: String,
        is_done: bool,
    },
    Comment {
        text: String,
    },
}

impl BoardSection {
    pub fn is_called(&self, name: &str) -> bool {
        self.name.trim().to_lowercase() == name.trim().to_lowercase()
    }
}

impl CardDetails {
    /// Whether some run, on any machine, has been synced to this card.
    pub fn is_taken(&self) -> bool {
        let notes = self.subtasks.iter().chain([&self.card]).map(|card| &card.notes);
        notes.chain(&self.comments).any(|text| text.contains(MARKER))
    }

    /// The card as a ticket. Its open subtasks are listed, except those that greenrail added.
    pub fn item(&self) -> TrackerItem {
        let open = self.subtasks.iter().filter(|subtask| !subtask.is_done && !subtask.notes.contains(MARKER));
        let Card { url, title, notes, is_done, .. } = self.card.clone();
        TrackerItem {
            url,
            title,
            body: notes,
            subtasks: open.map(|subtask| subtask.title.clone()).collect(),
            is_closed: is_done,
        }
    }
}
