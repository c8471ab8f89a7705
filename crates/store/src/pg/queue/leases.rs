//! The SQL for the worker's side of the queue: claim a job, renew or release its lease, and report on it. Claiming and
//! finishing each take one round trip, and write one row.

use crate::{
    pg::{
        connection::{Connection, Params, number},
        notifications::{RUNS_CHANNEL, WORK_TOPIC, WORKERS_CHANNEL},
        query_error::QueryResult,
    },
    queue::{Fence, JobClaim, JobSignals, Lease, LeaseStatus, RulesId},
    rows::to_signed,
};
use greenrail_types::{
    ids::{JobId, RunId},
    money::{Amount, Money},
    time::Millis,
};
use postgres::Row;
use tracing::debug;

const LEASE_AND_SIGNALS: &str = "run, job, fence, stop, grant_cost, grant_tokens, grant_refused";

/// The run, the job and the fence of a lease, as the parameters `$1`, `$2` and `$3`.
pub(super) fn key(lease: &Lease) -> (&str, i64, i64) {
    (lease.run.as_str(), lease.job.0.into(), lease.fence.0.into())
}

/// Reads a lease from the first three columns of a row.
pub(super) fn read_lease(row: &Row) -> QueryResult<Lease> {
    let run = RunId::new(row.try_get::<_, &str>(0)?);
    Ok(Lease { run, job: JobId(number(row, 1)?), fence: Fence(number(row, 2)?) })
}

fn read_signals(row: &Row) -> QueryResult<JobSignals> {
    let grant = Option::<i64>::zip(row.try_get(4)?, row.try_get::<_, Option<i64>>(5)?);
    let grant =
        grant.map(|(cost, tokens)| Amount { cost: Money(cost.cast_unsigned()), tokens: tokens.cast_unsigned() });
    Ok(JobSignals { stop: row.try_get(3)?, grant, grant_refused: row.try_get(6)? })
}

/// Runs a query that returns at most one claim. The SQL is `before`, then the claim's columns, then `after`.
fn one_claim(connection: &mut Connection, before: &str, after: &str, params: Params) -> QueryResult<Option<JobClaim>> {
    let read = |row: &Row| {
        let lease = read_lease(row)?;
        let signals = read_signals(row)?;
        Ok(JobClaim { lease, signals, need: row.try_get(7)?, order: row.try_get(8)?, rules: RulesId(row.try_get(9)?) })
    };
    Ok(connection.rows(&format!("{before} {LEASE_AND_SIGNALS}, need, json, rules {after}"), params, read)?.pop())
}

pub(super) fn claim(
    connection: &mut Connection,
    worker: &str,
    needs: &[&str],
    lease: Millis,
    ticket: i64,
) -> QueryResult<Option<JobClaim>> {
    // The outer limit stops at the first need that has a job, so no second row is locked.
    let update = "UPDATE jobs SET state = 'leased', since = now(), fence = fence + 1, worker = $1, ticket = $4,
                                  lease = millis($3), renewed = now(), preferred = NULL
        WHERE (run, job) = (
            SELECT head.* FROM unnest($2::text[]) AS offer, LATERAL (
                SELECT run, job FROM jobs
                WHERE state = 'waiting' AND need = offer AND (preferred IS NULL OR preferred = $1)
                ORDER BY turn, since LIMIT 1 FOR UPDATE SKIP LOCKED) head
            LIMIT 1)
        RETURNING";
    one_claim(connection, update, "", &[&worker, &needs, &to_signed(lease.0), &ticket])
}

pub(super) fn by_ticket(connection: &mut Connection, worker: &str, ticket: i64) -> QueryResult<Option<JobClaim>> {
    one_claim(
        connection,
        "SELECT",
        "FROM jobs WHERE state = 'leased' AND worker = $1 AND ticket = $2",
        &[&worker, &ticket],
    )
}

pub(super) fn claimed(connection: &mut Connection, lease: &Lease) -> QueryResult<Option<JobClaim>> {
    let (run, job, fence) = key(lease);
    let filter = "FROM jobs WHERE run = $1 AND job = $2 AND fence = $3 AND state = 'leased'";
    one_claim(connection, "SELECT", filter, &[&run, &job, &fence])
}

pub(super) fn held_by(connection: &mut Connection, worker: &str) -> QueryResult<Vec<(Lease, JobSignals)>> {
    let query = format!("SELECT {LEASE_AND_SIGNALS} FROM jobs WHERE state = 'leased' AND worker = $1 ORDER BY since");
    connection.rows(&query, &[&worker], |row| Ok((read_lease(row)?, read_signals(row)?)))
}

/// Renews the leases, and returns those that are lost. The lease of a job that has just finished does not count as
/// lost.
pub(super) fn renew(connection: &mut Connection, leases: &[Lease], lease: Millis) -> QueryResult<Vec<Lease>> {
    let update = "UPDATE jobs SET lease = millis($4), renewed = now()
                  FROM unnest($1::text[], $2::bigint[], $3::bigint[]) AS held (run, job, fence)
                  WHERE (jobs.run, jobs.job, jobs.fence) = (held.run, held.job, held.fence)
                        AND worker IS NOT NULL AND NOT late
                  RETURNING jobs.run, jobs.job, jobs.fence";
    let (runs, jobs, fences): (Vec<_>, Vec<_>, Vec<_>) = leases.iter().map(key).collect();
    let kept = connection.rows(update, &[&runs, &jobs, &fences, &to_signed(lease.0)], read_lease)?;
    Ok(leases.iter().filter(|lease| !kept.contains(lease)).cloned().collect())
}

/// Ends the leased jobs that `filter` picks, and makes their attempts late.
pub(super) fn revoke(connection: &mut Connection, filter: &str, params: Params) -> QueryResult<()> {
    let update = format!(
        "UPDATE jobs SET state = 'ended', late = true, unread = true, revision = revision + 1
         WHERE state = 'leased' AND {filter}
         RETURNING pg_notify('{RUNS_CHANNEL}', 'wake ' || run), pg_notify('{WORKERS_CHANNEL}', 'signals ' || worker)"
    );
    let ended = connection.execute(&update, params)?;
    if ended > 0 {
        debug!(ended, filter, "ended leases; their attempts are now late");
    }
    Ok(())
}

pub(super) fn release(connection: &mut Connection, lease: &Lease) -> QueryResult<()> {
    const ATTEMPT: &str = "run = $1 AND job = $2 AND fence = $3";
    let (run, job, fence) = key(lease);
    let update = format!(
        "UPDATE jobs SET state = 'waiting', since = now(), worker = NULL, ticket = NULL, lease = NULL, renewed = NULL
         WHERE {ATTEMPT} AND state = 'leased' AND reading IS NULL RETURNING pg_notify('{WORKERS_CHANNEL}', '{WORK_TOPIC}')"
    );
    connection.execute(&update, &[&run, &job, &fence])?;
    // A job with a reading has started something that may have cost money. End it instead, so that the run charges for
    // it.
    revoke(connection, ATTEMPT, &[&run, &job, &fence])
}

pub(super) fn report(
    connection: &mut Connection,
    lease: &Lease,
    reading: Option<&str>,
    outcome: Option<&str>,
) -> QueryResult<LeaseStatus> {
    let (run, job, fence) = key(lease);
    let row = connection.row("CALL report($1, $2, $3, $4, $5, NULL)", &[&run, &job, &fence, &reading, &outcome])?;
    Ok(if row.try_get(0)? { LeaseStatus::Current } else { LeaseStatus::Late })
}
