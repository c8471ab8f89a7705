//! Reads many runs at once. A run whose journal cannot be read is shown as unreadable, and the others are still shown.

use crate::{
    error::{Error, Result},
    journal::{self, Summary},
    log::OrLog,
    options::RunScope,
    service::Service,
};
use greenrail_core::run::{FORMAT, Run};
use greenrail_store::{RunRow, Store};
use greenrail_types::ids::RunId;
use greenrail_view::{RunState, RunView};
use serde::Serialize;

/// A listing reads the journals of the newest runs, up to this many records in all. For older runs it uses the stored
/// summaries, because reading every journal is several times slower.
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

/// The run's stored summary, if the run cannot change until a person acts.
pub(crate) fn idle_summary(row: &RunRow) -> Option<Summary> {
    let summary = serde_json::from_str::<Option<Summary>>(&row.summary).or_log("read a stored summary")??;
    // A wait with a deadline is left out: the advice for it depends on whether a process still holds the run.
    let needs_a_person = summary.view.waiting.iter().all(|wait| wait.until.is_none());
    (needs_a_person && summary.format <= FORMAT).then_some(summary)
}

/// A summary for each row. The rows must be newest first.
pub(crate) fn summaries(store: &dyn Store, rows: &[RunRow]) -> Result<Vec<Summary>> {
    let mut records = 0;
    let summary = |row: &RunRow| {
        records += row.next_seq;
        if records > RECORDS_READ
            && let Some(summary) = idle_summary(row)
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

/// The outer error means that the store failed. The inner error means that only this run's journal cannot be read.
pub(crate) fn load_if_readable(store: &dyn Store, id: &RunId) -> Result<Result<Run, Unreadable>> {
    match journal::load(store, id) {
        Ok((run, _)) => Ok(Ok(run)),
        Err(error @ (Error::Newer { .. } | Error::Damaged { .. })) => {
            Ok(Err(Unreadable { id: id.to_string(), reason: error.to_string() }))
        }
        Err(error) => Err(error),
    }
}

/// A repository's newest run that was more than a plan, whether or not it can be read.
pub(crate) fn latest(store: &dyn Store, repo: &str) -> Result<Option<RunRow>> {
    let is_plan = |row: &RunRow| idle_summary(row).is_some_and(|summary| summary.view.was_only_a_plan());
    // There may be thousands of runs, so they are listed only if the newest was just a plan.
    match store.latest(repo)? {
        Some(newest) if is_plan(&newest) => Ok(store.list(Some(repo))?.into_iter().find(|row| !is_plan(row))),
        newest => Ok(newest),
    }
}

impl Service {
    /// The rows of the runs in `scope`, newest first.
    pub(crate) fn rows(&self, store: &dyn Store, scope: RunScope) -> Result<Vec<RunRow>> {
        let repo = match scope {
            RunScope::ThisRepository => self.repo().ok(),
            RunScope::AllRepositories => None,
        };
        let key = repo.map(|repo| self.key_in_store(&repo)).transpose()?;
        Ok(store.list(key.as_deref())?)
    }
}
