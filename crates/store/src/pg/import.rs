//! Imports runs, model health and remembered answers from another store into PostgreSQL, without overwriting anything
//! newer.

use super::{PgStore, connection::Connection, query_error::QueryResult, runs, shared};
use crate::{Append, HealthMark, NewRun, Result, StoreGuard, StoredAnswer};

/// What importing one run did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImportResult {
    /// The run was added, or the records that this store lacked were.
    Added,
    /// This store already has all those records, and perhaps later ones.
    Present,
    /// This store's run with that id has different records, or lacks some but is held by a process. It is left as it
    /// is.
    Conflict,
}

impl PgStore {
    /// Imports one run. `pending` are the commands in its inbox.
    pub fn import_run(&self, run: &NewRun, pending: &[String]) -> Result<ImportResult> {
        let guard = self.run_locks.hold(&run.id)?;
        self.run_locks.write(&run.id, |connection| import(connection, run, pending, guard.as_ref()))
    }

    /// Imports health marks and remembered answers. Returns how many of the answers were new, or newer than those here.
    pub fn import_shared(&self, health: &[HealthMark], memories: &[StoredAnswer]) -> Result<usize> {
        self.database.write(|connection| {
            for mark in health {
                shared::mark(connection, mark)?;
            }
            memories.iter().map(|memory| shared::remember_if_newer(connection, memory).map(usize::from)).sum()
        })
    }
}

/// `guard` is the run's lock. Without it, another process holds the run, and nothing is written.
fn import(
    connection: &mut Connection,
    run: &NewRun,
    pending: &[String],
    guard: Option<&StoreGuard>,
) -> QueryResult<ImportResult> {
    let exists = runs::run(connection, &run.id)?.is_some();
    let stored = if exists { runs::records(connection, &run.id, 0)? } else { Vec::new() };
    let differs = stored.iter().zip(&run.records).any(|(ours, theirs)| ours.json != theirs.json);
    let missing = run.records.get(stored.len()..).unwrap_or_default();
    if differs {
        return Ok(ImportResult::Conflict);
    }
    if exists && missing.is_empty() {
        return Ok(ImportResult::Present);
    }
    if guard.is_none() {
        return Ok(ImportResult::Conflict);
    }
    if exists {
        let rest = Append { records: missing.to_vec(), summary: Some(run.summary.clone()), ..Append::default() };
        runs::append(connection, &run.id, stored.len() as u64, &rest)?;
        // Drop the commands of an earlier import, because the records that were just added may have handled them.
        connection.execute("DELETE FROM inbox WHERE run = $1 AND reply IS NULL", &[&run.id.as_str()])?;
    } else {
        runs::create(connection, run)?;
    }
    for command in pending {
        runs::send(connection, &run.id, command)?;
    }
    Ok(ImportResult::Added)
}
