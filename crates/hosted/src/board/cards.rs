//! Runs as cards on a team's project board. The board is its own record: all that greenrail puts there carries a mark,
//! so what is still to do is found by looking, and nothing has to be remembered.

use crate::{forge::address::NetworkAddress, ticket::TrackerItem};
use greenrail_types::{config::AsanaSettings, money::Money};
use serde::Serialize;

/// Every mark starts so.
pub(super) const MARK: &str = "[greenrail:";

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

/// A card, and all that hangs from it.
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
    /// The section is made if the project lacks it.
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
    /// Whether some run, on whatever machine, has been synced to it.
    pub fn is_taken(&self) -> bool {
        let notes = self.subtasks.iter().chain([&self.card]).map(|card| &card.notes);
        notes.chain(&self.comments).any(|text| text.contains(MARK))
    }

    pub fn item(&self) -> TrackerItem {
        let open = self.subtasks.iter().filter(|subtask| !subtask.is_done && !subtask.notes.contains(MARK));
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

/// The id of the task at a web address, in either of Asana's forms.
pub fn asana_task_id(settings: &AsanaSettings, url: &str) -> Option<String> {
    let page = NetworkAddress::parse(url)?;
    let api = NetworkAddress::parse(&settings.api_url)?;
    let parts: Vec<_> = page.path.split('/').collect();
    let id = match parts[..] {
        ["0", "home" | "search" | "inbox", _, id, ..] | ["0", _, id, ..] => id,
        ["1", ..] => parts.windows(2).find(|pair| matches!(pair[0], "task" | "item"))?[1],
        _ => return None,
    };
    let is_asanas = page.host == "app.asana.com" || page.origin == api.origin;
    (is_asanas && !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_digit())).then(|| id.to_owned())
}

/// What one intake may still start and spend. Its runs go one at a time, so what one leaves is the next one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntakeBudget {
    pub runs: usize,
    pub money: Money,
}

impl IntakeBudget {
    /// The cap of a run that has spent `spent` under a cap of `own`, if it may go on and is projected to fit.
    pub fn cap(self, own: Money, spent: Money, projected: Money) -> Option<Money> {
        (self.runs > 0 && self.money > Money::ZERO && projected <= self.money).then(|| own.min(spent + self.money))
    }

    pub fn spend(&mut self, cost: Money) {
        self.runs = self.runs.saturating_sub(1);
        self.money = Money(self.money.0.saturating_sub(cost.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_found_in_each_form_of_address() {
        let task = |path: &str| asana_task_id(&AsanaSettings::default(), &format!("https://app.asana.com/{path}"));
        for path in ["0/11/22", "0/0/22/f", "0/home/9/22", "1/5/project/11/task/22?focus=true", "1/5/task/22/comment/3"]
        {
            assert_eq!(task(path).as_deref(), Some("22"), "{path}");
        }
        assert_eq!(["0/11/list", "1/5/project/11/list/7", "0/11/..%2F"].map(task), [None, None, None]);
        assert_eq!(asana_task_id(&AsanaSettings::default(), "https://asana.example/0/11/22"), None);
    }
}
