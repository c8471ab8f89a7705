//! Runs, their records and their inboxes.

use super::database::{Done, execute, rows, unsigned};
use crate::{Append, EntryId, Error, InboxEntry, NewRecord, NewRun, RunLookup, RunRow, StoredRecord, rows::signed};
use greenrail_types::{
    ids::{RunId, is_valid_id},
    time::Timestamp,
};
use rusqlite::{Connection, Params, Row, params};

const NEWEST_FIRST: &str = "ORDER BY created DESC, number DESC";

pub(super) fn create(sql: &Connection, run: &NewRun) -> Done<u64> {
    if !is_valid_id(run.id.as_str()) {
        return Err(Error::InvalidId(run.id.clone()).into());
    }
    let insert =
        "INSERT INTO runs (id, repo, created, next_seq, summary) VALUES (?, ?, ?, 0, ?) ON CONFLICT DO NOTHING";
    match execute(sql, insert, params![run.id.as_str(), run.repo, signed(run.created.0), run.summary])? {
        0 => Err(Error::IdInUse(run.id.clone()).into()),
        _ => add_records(sql, &run.id, 0, &run.records),
    }
}

pub(super) fn append(sql: &Connection, id: &RunId, expected: u64, append: &Append) -> Done<u64> {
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

fn add_records(sql: &Connection, id: &RunId, mut seq: u64, records: &[NewRecord]) -> Done<u64> {
    for record in records {
        let values = params![id.as_str(), signed(seq), record.version, record.json];
        execute(sql, "INSERT INTO records (run, seq, version, json) VALUES (?, ?, ?, ?)", values)?;
        seq += 1;
    }
    execute(sql, "UPDATE runs SET next_seq = ? WHERE id = ?", params![signed(seq), id.as_str()])?;
    Ok(seq)
}

/// Also the test that the run exists.
fn next_seq(sql: &Connection, id: &RunId) -> Done<u64> {
    let mut found = rows(sql, "SELECT next_seq FROM runs WHERE id = ?", [id.as_str()], |row| unsigned(row, 0))?;
    Ok(found.pop().ok_or_else(|| Error::NoSuchRun(id.clone()))?)
}

pub(super) fn records(sql: &Connection, id: &RunId, from: u64) -> Done<Vec<StoredRecord>> {
    next_seq(sql, id)?;
    let query = "SELECT seq, version, json FROM records WHERE run = ? AND seq >= ? ORDER BY seq";
    rows(sql, query, params![id.as_str(), signed(from)], |row| {
        Ok(StoredRecord { seq: unsigned(row, 0)?, version: row.get(1).unwrap_or(0), json: text_or_empty(row, 2) })
    })
}

/// Damaged JSON is for the caller to find, as a fault of that one run.
fn text_or_empty(row: &Row, column: usize) -> String {
    row.get(column).unwrap_or_default()
}

fn runs(sql: &Connection, clauses: &str, params: impl Params) -> Done<Vec<RunRow>> {
    rows(sql, &format!("SELECT id, repo, created, next_seq, summary FROM runs {clauses}"), params, |row| {
        Ok(RunRow {
            id: RunId::new(row.get::<_, String>(0)?),
            repo: row.get(1)?,
            created: Timestamp(unsigned(row, 2)?),
            next_seq: unsigned(row, 3)?,
            summary: text_or_empty(row, 4),
        })
    })
}

pub(super) fn run(sql: &Connection, id: &RunId) -> Done<Option<RunRow>> {
    Ok(runs(sql, "WHERE id = ?", [id.as_str()])?.pop())
}

pub(super) fn latest(sql: &Connection, repo: &str) -> Done<Option<RunRow>> {
    Ok(runs(sql, &format!("WHERE repo = ? {NEWEST_FIRST} LIMIT 1"), [repo])?.pop())
}

pub(super) fn list(sql: &Connection, repo: Option<&str>) -> Done<Vec<RunRow>> {
    match repo {
        Some(repo) => runs(sql, &format!("WHERE repo = ? {NEWEST_FIRST}"), [repo]),
        None => runs(sql, NEWEST_FIRST, []),
    }
}

pub(super) fn resolve(sql: &Connection, name: &str) -> Done<RunLookup> {
    // A range uses the index, and `~` sorts after all that an id may hold.
    let query = "SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 8";
    RunLookup::by_prefix(name, || rows(sql, query, [name], |row| row.get::<_, String>(0).map(RunId::new)))
}

pub(super) fn delete(sql: &Connection, id: &RunId) -> Done<bool> {
    Ok(execute(sql, "DELETE FROM runs WHERE id = ?", [id.as_str()])? > 0)
}

pub(super) fn send(sql: &Connection, id: &RunId, command: &str) -> Done<EntryId> {
    next_seq(sql, id)?;
    execute(sql, "INSERT INTO inbox (run, command) VALUES (?, ?)", [id.as_str(), command])?;
    Ok(EntryId(sql.last_insert_rowid()))
}

pub(super) fn pending(sql: &Connection, id: &RunId) -> Done<Vec<InboxEntry>> {
    let query = "SELECT id, command FROM inbox WHERE run = ? AND reply IS NULL ORDER BY id";
    rows(sql, query, [id.as_str()], |row| Ok(InboxEntry { id: EntryId(row.get(0)?), command: row.get(1)? }))
}

pub(super) fn reply(sql: &Connection, entry: EntryId) -> Done<Option<String>> {
    Ok(rows(sql, "SELECT reply FROM inbox WHERE id = ? AND reply IS NOT NULL", [entry.0], |row| row.get(0))?.pop())
}

pub(super) fn withdraw(sql: &Connection, entry: EntryId) -> Done<bool> {
    Ok(execute(sql, "DELETE FROM inbox WHERE id = ? AND reply IS NULL", [entry.0])? > 0)
}
