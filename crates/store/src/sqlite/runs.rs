//! The SQLite queries for runs, the records of their journals, and their inboxes.

use super::database::{QueryResult, execute, rows, unsigned};
use crate::{Append, EntryId, Error, InboxEntry, NewRecord, NewRun, RunLookup, RunRow, StoredRecord, rows::to_signed};
use greenrail_types::{
    ids::{RunId, is_valid_id},
    time::Timestamp,
};
use rusqlite::{Connection, Params, Row, params, types::FromSql};
use tracing::warn;

const NEWEST_FIRST: &str = "ORDER BY created DESC, number DESC";

pub(super) fn create(sql: &Connection, run: &NewRun) -> QueryResult<u64> {
    if !is_valid_id(run.id.as_str()) {
        return Err(Error::InvalidId(run.id.clone()).into());
    }
    let insert =
        "INSERT INTO runs (id, repo, created, next_seq, summary) VALUES (?, ?, ?, 0, ?) ON CONFLICT DO NOTHING";
    match execute(sql, insert, params![run.id.as_str(), run.repo, to_signed(run.created.0), run.summary])? {
        0 => Err(Error::IdInUse(run.id.clone()).into()),
        _ => add_records(sql, &run.id, 0, &run.records),
    }
}

pub(super) fn append(sql: &Connection, id: &RunId, expected: u64, append: &Append) -> QueryResult<u64> {
    let actual = next_seq(sql, id)?;
    if actual != expected {
        return Err(Error::Stale { id: id.clone(), expected, actual }.into());
    }
    if let Some(summary) = &append.summary {
        execute(sql, "UPDATE runs SET summary = ? WHERE id = ?", [summary, id.as_str()])?;
    }
    let next_seq = add_records(sql, id, actual, &append.records)?;
    if let Some((entry, reply)) = &append.handled {
        let update = "UPDATE inbox SET reply = ? WHERE id = ? AND run = ? AND reply IS NULL";
        if execute(sql, update, params![reply, entry.0, id.as_str()])? == 0 {
            return Err(Error::EntryGone(*entry).into());
        }
    }
    Ok(next_seq)
}

fn add_records(sql: &Connection, id: &RunId, mut seq: u64, records: &[NewRecord]) -> QueryResult<u64> {
    for record in records {
        let values = params![id.as_str(), to_signed(seq), record.version, record.json];
        execute(sql, "INSERT INTO records (run, seq, version, json) VALUES (?, ?, ?, ?)", values)?;
        seq += 1;
    }
    execute(sql, "UPDATE runs SET next_seq = ? WHERE id = ?", params![to_signed(seq), id.as_str()])?;
    Ok(seq)
}

/// The seq of the run's next record. Fails if the run does not exist, so callers also use it to check that.
fn next_seq(sql: &Connection, id: &RunId) -> QueryResult<u64> {
    let mut found = rows(sql, "SELECT next_seq FROM runs WHERE id = ?", [id.as_str()], |row| unsigned(row, 0))?;
    Ok(found.pop().ok_or_else(|| Error::NoSuchRun(id.clone()))?)
}

pub(super) fn records(sql: &Connection, id: &RunId, from: u64) -> QueryResult<Vec<StoredRecord>> {
    next_seq(sql, id)?;
    let query = "SELECT seq, version, json FROM records WHERE run = ? AND seq >= ? ORDER BY seq";
    rows(sql, query, params![id.as_str(), to_signed(from)], |row| {
        Ok(StoredRecord { seq: unsigned(row, 0)?, version: value_or_default(row, 1), json: value_or_default(row, 2) })
    })
}

/// Reads a column, or returns the default if it is damaged. The caller then finds that this one run cannot be read,
/// instead of the whole query failing for every run.
fn value_or_default<T: FromSql + Default>(row: &Row, column: usize) -> T {
    row.get(column).unwrap_or_else(|error| {
        warn!(column, %error, "a value in the store is damaged");
        T::default()
    })
}

fn runs(sql: &Connection, clauses: &str, params: impl Params) -> QueryResult<Vec<RunRow>> {
    rows(sql, &format!("SELECT id, repo, created, next_seq, summary FROM runs {clauses}"), params, |row| {
        Ok(RunRow {
            id: RunId::new(row.get::<_, String>(0)?),
            repo: row.get(1)?,
            created: Timestamp(unsigned(row, 2)?),
            next_seq: unsigned(row, 3)?,
            summary: value_or_default(row, 4),
        })
    })
}

pub(super) fn run(sql: &Connection, id: &RunId) -> QueryResult<Option<RunRow>> {
    Ok(runs(sql, "WHERE id = ?", [id.as_str()])?.pop())
}

pub(super) fn latest(sql: &Connection, repo: &str) -> QueryResult<Option<RunRow>> {
    Ok(runs(sql, &format!("WHERE repo = ? {NEWEST_FIRST} LIMIT 1"), [repo])?.pop())
}

pub(super) fn list(sql: &Connection, repo: Option<&str>) -> QueryResult<Vec<RunRow>> {
    match repo {
        Some(repo) => runs(sql, &format!("WHERE repo = ? {NEWEST_FIRST}"), [repo]),
        None => runs(sql, NEWEST_FIRST, []),
    }
}

pub(super) fn resolve(sql: &Connection, name: &str) -> QueryResult<RunLookup> {
    // A range uses the index, and `~` sorts after all that an id may hold.
    let query = "SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 8";
    RunLookup::by_prefix(name, || rows(sql, query, [name], |row| row.get::<_, String>(0).map(RunId::new)))
}

pub(super) fn delete(sql: &Connection, id: &RunId) -> QueryResult<bool> {
    Ok(execute(sql, "DELETE FROM runs WHERE id = ?", [id.as_str()])? > 0)
}

pub(super) fn send(sql: &Connection, id: &RunId, command: &str) -> QueryResult<EntryId> {
    next_seq(sql, id)?;
    execute(sql, "INSERT INTO inbox (run, command) VALUES (?, ?)", [id.as_str(), command])?;
    Ok(EntryId(sql.last_insert_rowid()))
}

pub(super) fn pending(sql: &Connection, id: &RunId) -> QueryResult<Vec<InboxEntry>> {
    let query = "SELECT id, command FROM inbox WHERE run = ? AND reply IS NULL ORDER BY id";
    rows(sql, query, [id.as_str()], |row| Ok(InboxEntry { id: EntryId(row.get(0)?), command: row.get(1)? }))
}

pub(super) fn reply(sql: &Connection, entry: EntryId) -> QueryResult<Option<String>> {
    Ok(rows(sql, "SELECT reply FROM inbox WHERE id = ? AND reply IS NOT NULL", [entry.0], |row| row.get(0))?.pop())
}

pub(super) fn withdraw(sql: &Connection, entry: EntryId) -> QueryResult<bool> {
    Ok(execute(sql, "DELETE FROM inbox WHERE id = ? AND reply IS NULL", [entry.0])? > 0)
}
