//! Many runs at once. One whose journal cannot be read is shown as such, and keeps no other from being shown.

use crate::{
    error::{Error, Result},
    journal::{self, Summary},
    log::OrLog,
    service::Service,
};
use greenrail_core::{
    run::{FORMAT, Run},
    view::{RunState, RunView},
};
use greenrail_store::{RunRow, Store};
use greenrail_types::ids::RunId;
use serde::Serialize;

/// A listing reads the newest runs' journals up to this many records, and takes the others' stored summaries on trust.
/// Reading them all would make it several times slower.
const RECORDS_READ: u64 = 1000;

/// A run that a command had to leave out.
#[derive(Clone, Debug, Serialize)]
pub struct Unreadable {
    pub id: String,
    /// The cause and the next step.
    pub reason: String,
}

impl Unreadable {
    pub(crate) fn of(view: &RunView) -> Option<Self> {
        (view.state == RunState::Unreadable).then(|| Self { id: view.id.clone(), reason: view.warnings.concat() })
    }
}

/// The stored summary of a run that stays as it is until a person acts.
pub(crate) fn resting(row: &RunRow) -> Option<Summary> {
    let summary = serde_json::from_str::<Option<Summary>>(&row.summary).or_log("read a stored summary")??;
    // What to do about a wait that ends by itself depends on whether a holder sleeps through it.
    let needs_a_person = summary.view.waiting.iter().all(|wait| wait.until.is_none());
    (needs_a_person && summary.format <= FORMAT).then_some(summary)
}

/// One for each row. The rows are newest first.
pub(crate) fn summaries(store: &dyn Store, rows: &[RunRow]) -> Result<Vec<Summary>> {
    let mut records = 0;
    let summary = |row: &RunRow| {
        records += row.next_seq;
        if records > RECORDS_READ
            && let Some(summary) = resting(row)
        {
            return Ok(summary);
        }
        let held = store.is_held(&row.id)?;
        Ok(match load_if_readable(store, &row.id)? {
            Ok(run) => Summary::of(&run, held),
            Err(unreadable) => Summary::of_unreadable(row, unreadable.reason),
        })
    };
    rows.iter().map(summary).collect()
}

/// The outer error is the store's, and the inner one this run's alone.
pub(crate) fn load_if_readable(store: &dyn Store, id: &RunId) -> Result<Result<Run, Unreadable>> {
    match journal::load(store, id) {
        Ok((run, _)) => Ok(Ok(run)),
        Err(Error::Newer(reason) | Error::Damaged(reason)) => Ok(Err(Unreadable { id: id.to_string(), reason })),
        Err(error) => Err(error),
    }
}

/// A repository's newest run that was more than a plan, whether or not it can be read.
pub(crate) fn latest(store: &dyn Store, repo: &str) -> Result<Option<RunRow>> {
    let is_plan = |row: &RunRow| resting(row).is_some_and(|summary| summary.view.was_only_a_plan());
    // The list may hold thousands, so it is read only if the newest will not do.
    match store.latest(repo)? {
        Some(newest) if is_plan(&newest) => Ok(store.list(Some(repo))?.into_iter().find(|row| !is_plan(row))),
        newest => Ok(newest),
    }
}

impl Service {
    /// This repository's runs or, with `all` or outside a repository, everyone's.
    pub(crate) fn rows(&self, store: &dyn Store, all: bool) -> Result<Vec<RunRow>> {
        let repo = if all { None } else { self.repo().ok() };
        let key = repo.map(|repo| self.key_in_store(&repo)).transpose()?;
        Ok(store.list(key.as_deref())?)
    }
}
