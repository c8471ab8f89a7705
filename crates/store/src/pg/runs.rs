//! The PostgreSQL queries for runs, the records of their journals, and their inboxes.

use super::{
    connection::{Connection, Params, number},
    notifications::{self, RUNS_CHANNEL},
    query_error::QueryResult,
};
use crate::{Append, EntryId, Error, InboxEntry, NewRecord, NewRun, RunLookup, RunRow, StoredRecord, rows::to_signed};
use greenrail_types::{
    ids::{RunId, is_valid_id},
    time::Timestamp,
};

pub(super) fn create(connection: &mut Connection, run: &NewRun) -> QueryResult<u64> {
    if !is_valid_id(run.id.as_str()) {
        return Err(Error::InvalidId(run.id.clone()).into());
    }
    let insert = "INSERT INTO runs (id, repo, created, next_seq, summary) VALUES ($1, $2, $3, 0, $4)
                  ON CONFLICT DO NOTHING";
    match connection.execute(insert, &[&run.id.as_str(), &run.repo, &to_signed(run.created.0), &run.summary])? {
        0 => Err(Error::IdInUse(run.id.clone()).into()),
        _ => add_records(connection, &run.id, 0, &run.records, None),
    }
}

/// Deletes the receipts (see `database.rs`) that no write has used for a week.
pub(super) fn drop_old_receipts(connection: &mut Connection) -> QueryResult<()> {
    let delete = "DELETE FROM receipts WHERE writer IN
                  (SELECT writer FROM receipts WHERE at < now() - interval '7 days' FOR UPDATE SKIP LOCKED)";
    connection.execute(delete, &[]).map(drop)
}

pub(super) fn append(connection: &mut Connection, id: &RunId, expected: u64, append: &Append) -> QueryResult<u64> {
    let actual = next_seq(connection, id, "FOR NO KEY UPDATE")?;
    if actual != expected {
        return Err(Error::Stale { id: id.clone(), expected, actual }.into());
    }
    if let Some((entry, reply)) = &append.handled {
        let update = "UPDATE inbox SET reply = $1 WHERE id = $2 AND run = $3 AND reply IS NULL";
        if connection.execute(update, &[reply, &entry.0, &id.as_str()])? == 0 {
            return Err(Error::EntryGone(*entry).into());
        }
        notifications::notify(connection, RUNS_CHANNEL, &notifications::change_topic(id))?;
    }
    add_records(connection, id, actual, &append.records, append.summary.as_deref())
}

fn add_records(
    connection: &mut Connection,
    id: &RunId,
    seq: u64,
    records: &[NewRecord],
    summary: Option<&str>,
) -> QueryResult<u64> {
    let insert = "WITH added AS (
            INSERT INTO records (run, seq, version, json) SELECT $1, $2::bigint + place - 1, version, json
            FROM unnest($3::bigint[], $4::text[]) WITH ORDINALITY AS new (version, json, place))
        UPDATE runs SET next_seq = $2 + cardinality($3), summary = coalesce($5, summary) WHERE id = $1::text";
    let (versions, json): (Vec<i64>, Vec<&str>) =
        records.iter().map(|record| (i64::from(record.version), record.json.as_str())).unzip();
    connection.execute(insert, &[&id.as_str(), &to_signed(seq), &versions, &json, &summary])?;
    Ok(seq + records.len() as u64)
}

/// Fails if the run does not exist, and keeps it from being deleted until the transaction ends.
pub(super) fn require(connection: &mut Connection, id: &RunId) -> QueryResult<()> {
    next_seq(connection, id, "FOR KEY SHARE").map(drop)
}

fn next_seq(connection: &mut Connection, id: &RunId, locking: &str) -> QueryResult<u64> {
    let query = format!("SELECT next_seq FROM runs WHERE id = $1 {locking}");
    let mut found = connection.rows(&query, &[&id.as_str()], |row| number(row, 0))?;
    Ok(found.pop().ok_or_else(|| Error::NoSuchRun(id.clone()))?)
}

pub(super) fn records(connection: &mut Connection, id: &RunId, from: u64) -> QueryResult<Vec<StoredRecord>> {
    let query = "SELECT seq, version, json FROM records WHERE run = $1 AND seq >= $2 ORDER BY seq";
    let records = connection.rows(query, &[&id.as_str(), &to_signed(from)], |row| {
        Ok(StoredRecord { seq: number(row, 0)?, version: number(row, 1)?, json: row.try_get(2)? })
    })?;
    // With no records, check that the run exists.
    if records.is_empty() {
        next_seq(connection, id, "")?;
    }
    Ok(records)
}

fn runs(connection: &mut Connection, filter: &str, limit: &str, params: Params) -> QueryResult<Vec<RunRow>> {
    let query = format!(
        "SELECT id, repo, created, next_seq, summary FROM runs {filter} ORDER BY created DESC, number DESC {limit}"
    );
    connection.rows(&query, params, |row| {
        Ok(RunRow {
            id: RunId::new(row.try_get::<_, &str>(0)?),
            repo: row.try_get(1)?,
            created: Timestamp(number(row, 2)?),
            next_seq: number(row, 3)?,
            summary: row.try_get(4)?,
        })
    })
}

pub(super) fn run(connection: &mut Connection, id: &RunId) -> QueryResult<Option<RunRow>> {
    // The server would refuse a NUL instead of finding nothing.
    if is_valid_id(id.as_str()) { Ok(runs(connection, "WHERE id = $1", "", &[&id.as_str()])?.pop()) } else { Ok(None) }
}

pub(super) fn latest(connection: &mut Connection, repo: &str) -> QueryResult<Option<RunRow>> {
    Ok(runs(connection, "WHERE repo = $1", "LIMIT 1", &[&repo])?.pop())
}

pub(super) fn list(connection: &mut Connection, repo: Option<&str>) -> QueryResult<Vec<RunRow>> {
    match repo {
        Some(repo) => runs(connection, "WHERE repo = $1", "", &[&repo]),
        None => runs(connection, "", "", &[]),
    }
}

pub(super) fn resolve(connection: &mut Connection, name: &str) -> QueryResult<RunLookup> {
    let query = "SELECT id FROM runs WHERE id >= $1 AND id < $1 || '~' ORDER BY id LIMIT 8";
    RunLookup::by_prefix(name, || connection.rows(query, &[&name], |row| Ok(RunId::new(row.try_get::<_, &str>(0)?))))
}

pub(super) fn delete(connection: &mut Connection, id: &RunId) -> QueryResult<bool> {
    let tell_workers = "SELECT pg_notify($2, 'signals ' || worker) FROM jobs WHERE run = $1 AND state = 'leased'";
    connection.execute(tell_workers, &[&id.as_str(), &notifications::WORKERS_CHANNEL])?;
    allow_next_wakeup(connection, id)?;
    Ok(connection.execute("DELETE FROM runs WHERE id = $1", &[&id.as_str()])? > 0)
}

/// Lets a worker's next report wake the run's holder. Only the first report after this sends a notification; the table
/// `woken` records that it was sent.
pub(super) fn allow_next_wakeup(connection: &mut Connection, id: &RunId) -> QueryResult<()> {
    connection.execute("DELETE FROM woken WHERE run = $1", &[&id.as_str()]).map(drop)
}

pub(super) fn send(connection: &mut Connection, id: &RunId, command: &str) -> QueryResult<EntryId> {
    require(connection, id)?;
    let row =
        connection.row("INSERT INTO inbox (run, command) VALUES ($1, $2) RETURNING id", &[&id.as_str(), &command])?;
    notifications::notify(connection, RUNS_CHANNEL, &notifications::wake_topic(id))?;
    Ok(EntryId(row.try_get(0)?))
}

pub(super) fn pending(connection: &mut Connection, id: &RunId) -> QueryResult<Vec<InboxEntry>> {
    let query = "SELECT id, command FROM inbox WHERE run = $1 AND reply IS NULL ORDER BY id";
    connection
        .rows(query, &[&id.as_str()], |row| Ok(InboxEntry { id: EntryId(row.try_get(0)?), command: row.try_get(1)? }))
}

pub(super) fn reply(connection: &mut Connection, entry: EntryId) -> QueryResult<Option<String>> {
    let query = "SELECT reply FROM inbox WHERE id = $1 AND reply IS NOT NULL";
    Ok(connection.rows(query, &[&entry.0], |row| Ok(row.try_get(0)?))?.pop())
}

pub(super) fn withdraw(connection: &mut Connection, entry: EntryId) -> QueryResult<bool> {
    Ok(connection.execute("DELETE FROM inbox WHERE id = $1 AND reply IS NULL", &[&entry.0])? > 0)
}
