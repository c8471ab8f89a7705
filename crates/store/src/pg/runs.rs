//! Runs, their records and their inboxes.

use super::{
    bells::{self, RUNS},
    fault::Done,
    link::{Link, Params, number},
};
use crate::{Append, EntryId, Error, InboxEntry, NewRecord, NewRun, RunLookup, RunRow, StoredRecord, rows::signed};
use greenrail_types::{
    ids::{RunId, is_valid_id},
    time::Timestamp,
};

pub(super) fn create(link: &mut Link, run: &NewRun) -> Done<u64> {
    if !is_valid_id(run.id.as_str()) {
        return Err(Error::InvalidId(run.id.clone()).into());
    }
    let insert = "INSERT INTO runs (id, repo, created, next_seq, summary) VALUES ($1, $2, $3, 0, $4)
                  ON CONFLICT DO NOTHING";
    match link.execute(insert, &[&run.id.as_str(), &run.repo, &signed(run.created.0), &run.summary])? {
        0 => Err(Error::IdInUse(run.id.clone()).into()),
        _ => add_records(link, &run.id, 0, &run.records, None),
    }
}

pub(super) fn drop_old_receipts(link: &mut Link) -> Done<()> {
    let delete = "DELETE FROM receipts WHERE writer IN
                  (SELECT writer FROM receipts WHERE at < now() - interval '7 days' FOR UPDATE SKIP LOCKED)";
    link.execute(delete, &[]).map(drop)
}

pub(super) fn append(link: &mut Link, id: &RunId, expected: u64, append: &Append) -> Done<u64> {
    let actual = next_seq(link, id, "FOR NO KEY UPDATE")?;
    if actual != expected {
        return Err(Error::Stale { id: id.clone(), expected, actual }.into());
    }
    if let Some((entry, reply)) = &append.handled {
        let update = "UPDATE inbox SET reply = $1 WHERE id = $2 AND run = $3 AND reply IS NULL";
        if link.execute(update, &[reply, &entry.0, &id.as_str()])? == 0 {
            return Err(Error::EntryGone(*entry).into());
        }
        bells::notify(link, RUNS, &bells::change(id))?;
    }
    add_records(link, id, actual, &append.records, append.summary.as_deref())
}

fn add_records(link: &mut Link, id: &RunId, seq: u64, records: &[NewRecord], summary: Option<&str>) -> Done<u64> {
    let insert = "WITH added AS (
            INSERT INTO records (run, seq, version, json) SELECT $1, $2::bigint + place - 1, version, json
            FROM unnest($3::bigint[], $4::text[]) WITH ORDINALITY AS new (version, json, place))
        UPDATE runs SET next_seq = $2 + cardinality($3), summary = coalesce($5, summary) WHERE id = $1::text";
    let (versions, json): (Vec<i64>, Vec<&str>) =
        records.iter().map(|record| (i64::from(record.version), record.json.as_str())).unzip();
    link.execute(insert, &[&id.as_str(), &signed(seq), &versions, &json, &summary])?;
    Ok(seq + records.len() as u64)
}

/// Keeps the run from being deleted until the transaction ends.
pub(super) fn require(link: &mut Link, id: &RunId) -> Done<()> {
    next_seq(link, id, "FOR KEY SHARE").map(drop)
}

fn next_seq(link: &mut Link, id: &RunId, locking: &str) -> Done<u64> {
    let query = format!("SELECT next_seq FROM runs WHERE id = $1 {locking}");
    let mut found = link.rows(&query, &[&id.as_str()], |row| number(row, 0))?;
    Ok(found.pop().ok_or_else(|| Error::NoSuchRun(id.clone()))?)
}

pub(super) fn records(link: &mut Link, id: &RunId, from: u64) -> Done<Vec<StoredRecord>> {
    let query = "SELECT seq, version, json FROM records WHERE run = $1 AND seq >= $2 ORDER BY seq";
    let records = link.rows(query, &[&id.as_str(), &signed(from)], |row| {
        Ok(StoredRecord { seq: number(row, 0)?, version: number(row, 1)?, json: row.try_get(2)? })
    })?;
    if records.is_empty() {
        next_seq(link, id, "")?;
    }
    Ok(records)
}

fn runs(link: &mut Link, filter: &str, limit: &str, params: Params) -> Done<Vec<RunRow>> {
    let query = format!(
        "SELECT id, repo, created, next_seq, summary FROM runs {filter} ORDER BY created DESC, number DESC {limit}"
    );
    link.rows(&query, params, |row| {
        Ok(RunRow {
            id: RunId::new(row.try_get::<_, &str>(0)?),
            repo: row.try_get(1)?,
            created: Timestamp(number(row, 2)?),
            next_seq: number(row, 3)?,
            summary: row.try_get(4)?,
        })
    })
}

pub(super) fn run(link: &mut Link, id: &RunId) -> Done<Option<RunRow>> {
    // The server would refuse a NUL instead of finding nothing.
    if is_valid_id(id.as_str()) { Ok(runs(link, "WHERE id = $1", "", &[&id.as_str()])?.pop()) } else { Ok(None) }
}

pub(super) fn latest(link: &mut Link, repo: &str) -> Done<Option<RunRow>> {
    Ok(runs(link, "WHERE repo = $1", "LIMIT 1", &[&repo])?.pop())
}

pub(super) fn list(link: &mut Link, repo: Option<&str>) -> Done<Vec<RunRow>> {
    match repo {
        Some(repo) => runs(link, "WHERE repo = $1", "", &[&repo]),
        None => runs(link, "", "", &[]),
    }
}

pub(super) fn resolve(link: &mut Link, name: &str) -> Done<RunLookup> {
    let query = "SELECT id FROM runs WHERE id >= $1 AND id < $1 || '~' ORDER BY id LIMIT 8";
    RunLookup::by_prefix(name, || link.rows(query, &[&name], |row| Ok(RunId::new(row.try_get::<_, &str>(0)?))))
}

pub(super) fn delete(link: &mut Link, id: &RunId) -> Done<bool> {
    let tell_workers = "SELECT pg_notify($2, 'signals ' || worker) FROM jobs WHERE run = $1 AND state = 'leased'";
    link.execute(tell_workers, &[&id.as_str(), &bells::WORKERS])?;
    rearm(link, id)?;
    Ok(link.execute("DELETE FROM runs WHERE id = $1", &[&id.as_str()])? > 0)
}

/// Lets the next report of a worker wake the run's holder.
pub(super) fn rearm(link: &mut Link, id: &RunId) -> Done<()> {
    link.execute("DELETE FROM woken WHERE run = $1", &[&id.as_str()]).map(drop)
}

pub(super) fn send(link: &mut Link, id: &RunId, command: &str) -> Done<EntryId> {
    require(link, id)?;
    let row = link.row("INSERT INTO inbox (run, command) VALUES ($1, $2) RETURNING id", &[&id.as_str(), &command])?;
    bells::notify(link, RUNS, &bells::wake(id))?;
    Ok(EntryId(row.try_get(0)?))
}

pub(super) fn pending(link: &mut Link, id: &RunId) -> Done<Vec<InboxEntry>> {
    let query = "SELECT id, command FROM inbox WHERE run = $1 AND reply IS NULL ORDER BY id";
    link.rows(query, &[&id.as_str()], |row| Ok(InboxEntry { id: EntryId(row.try_get(0)?), command: row.try_get(1)? }))
}

pub(super) fn reply(link: &mut Link, entry: EntryId) -> Done<Option<String>> {
    let query = "SELECT reply FROM inbox WHERE id = $1 AND reply IS NOT NULL";
    Ok(link.rows(query, &[&entry.0], |row| Ok(row.try_get(0)?))?.pop())
}

pub(super) fn withdraw(link: &mut Link, entry: EntryId) -> Done<bool> {
    Ok(link.execute("DELETE FROM inbox WHERE id = $1 AND reply IS NULL", &[&entry.0])? > 0)
}
