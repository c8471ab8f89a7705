//! Brings the project board up to date with runs. It only reads the runs.

use crate::{
    error::{Error, Result},
    files::lock_file,
    options::{Effect, RunScope},
    service::{
        Service,
        reports::listing::{Unreadable, load_if_readable},
    },
    user_text,
};
use greenrail_hosted::board::{self, BoardChange, BoardSection, Card, DesiredCard, ProjectBoard};
use greenrail_types::{
    config::{AsanaSettings, Overrides},
    ids::RunId,
};
use serde::Serialize;
use std::{collections::HashSet, fs::File};

/// What was changed for one run or, in a preview, would be.
#[derive(Clone, Debug, Serialize)]
pub struct Synced {
    pub run: String,
    /// `None` until it has a task.
    pub url: Option<String>,
    pub changes: Vec<BoardChange>,
    /// Why it was left out.
    pub problem: Option<String>,
}

struct Entry {
    wanted: DesiredCard,
    /// The task that the run came from.
    ticket: Option<String>,
    synced: Synced,
}

impl Service {
    /// Updates the board for one run, or for all runs of this repository. If several runs came from one task, the
    /// latest is shown.
    pub fn sync(&self, only: Option<&RunId>, effect: Effect) -> Result<Vec<Synced>> {
        let repo = self.repo()?;
        let settings = self.settings(Some(&repo), Overrides::default())?.host.asana;
        let board = board::connect_to_project(&settings).map_err(Error::before_any_change)?;
        // Lock out other syncs. Two at once would both see that a comment is missing, and both add it.
        let _lock = match effect {
            Effect::Apply => Some(lock_file(&self.home.root().join("sync.lock"), File::lock).map_err(Error::Files)?),
            Effect::Preview => None,
        };
        let views = match only {
            Some(id) => vec![self.report(id)?.run],
            None => self.list(RunScope::ThisRepository)?,
        };
        let mut entries = Vec::new();
        let mut tickets = HashSet::new();
        let mut left_out = Vec::new();
        for view in views {
            let ticket = view.ticket.as_deref().and_then(|url| board::asana_task_id(&settings, url));
            if ticket.clone().is_none_or(|ticket| tickets.insert(ticket)) {
                let run = match load_if_readable(&*self.store()?, &RunId::new(&view.id))? {
                    Ok(run) => run,
                    Err(Unreadable { id, reason }) => {
                        left_out.push(Synced { run: id, url: None, changes: Vec::new(), problem: Some(reason) });
                        continue;
                    }
                };
                let masker = user_text::masker(&repo, run.config());
                let wanted = DesiredCard::of(&run, &view, &|text| masker.mask(text));
                entries.push(Entry {
                    wanted,
                    ticket,
                    synced: Synced { run: view.id, url: None, changes: Vec::new(), problem: None },
                });
            }
        }
        entries.reverse();
        greenrail_hosted::at_most_once(|| {
            let mut sections = board.sections()?;
            let cards = board.cards()?;
            for entry in &mut entries {
                let sections = if effect == Effect::Apply { Some(&mut sections) } else { None };
                match entry.sync(&*board, &settings, &cards, sections) {
                    Err(fault) if fault.is_missing() => entry.synced.problem = Some(fault.to_string()),
                    done => done?,
                }
            }
            Ok(())
        })?;
        Ok(entries.into_iter().map(|entry| entry.synced).chain(left_out).collect())
    }
}

impl Entry {
    /// Updates this run's card. If `sections` is `None`, it only works out the changes.
    fn sync(
        &mut self,
        board: &dyn ProjectBoard,
        settings: &AsanaSettings,
        cards: &[Card],
        mut sections: Option<&mut Vec<BoardSection>>,
    ) -> greenrail_hosted::Result<()> {
        let id = self.ticket.as_ref().or_else(|| Some(&cards.iter().find(|card| self.wanted.owns(card))?.id));
        let seen = id.map(|id| board.card_details(id)).transpose()?;
        let changes = self.wanted.changes(seen.as_ref(), &settings.sections);
        let mut card = seen.map(|seen| seen.card).unwrap_or_default();
        for change in changes {
            if !self.synced.changes.contains(&change) {
                self.synced.changes.push(change.clone());
            }
            let Some(sections) = &mut sections else { continue };
            match &change {
                BoardChange::AddTask { title, notes } => card = board.add_card(title, notes)?,
                BoardChange::Move { section: name } => {
                    let known = sections.iter().find(|section| section.is_called(name)).cloned();
                    let section = match known {
                        Some(section) => section,
                        None => board.add_section(name).inspect(|new| sections.push(new.clone()))?,
                    };
                    board.move_card(&card.id, &section)?;
                }
                BoardChange::AddSubtask { title, notes, is_done } => {
                    board.add_subtask(&card.id, title, notes, *is_done)?
                }
                BoardChange::SetDone { subtask, is_done, .. } => board.set_done(subtask, *is_done)?,
                BoardChange::Comment { text } => board.add_comment(&card.id, text)?,
            }
        }
        self.synced.url = Some(card.url).filter(|url| !url.is_empty());
        Ok(())
    }
}
