//! The worker's side of the queue. A claim and a finish are each one round trip, and write one row.

use crate::{
    pg::{
        bells::{RUNS, WORK, WORKERS},
        fault::Done,
        link::{Link, Params, number},
    },
    queue::{Fence, JobClaim, JobSignals, Lease, LeaseStatus, RulesId},
    rows::signed,
};
use greenrail_types::{
    ids::{JobId, RunId},
    money::{Amount, Money},
    time::Millis,
};
use postgres::Row;

const LEASE_AND_SIGNALS: &str = "run, job, fence, stop, grant_cost, grant_tokens, grant_refused";

/// The values of `$1`, `$2` and `$3`.
pub(super) fn key(lease: &Lease) -> (&str, i64, i64) {
    (lease.run.as_str(), lease.job.0.into(), lease.fence.0.into())
}

/// From the first three columns.
pub(super) fn read_lease(row: &Row) -> Done<Lease> {
    let run = RunId::new(row.try_get::<_, &str>(0)?);
    Ok(Lease { run, job: JobId(number(row, 1)?), fence: Fence(number(row, 2)?) })
}

fn read_signals(row: &Row) -> Done<JobSignals> {
    let grant = Option::<i64>::zip(row.try_get(4)?, row.try_get::<_, Option<i64>>(5)?);
    let grant =
        grant.map(|(cost, tokens)| Amount { cost: Money(cost.cast_unsigned()), tokens: tokens.cast_unsigned() });
    Ok(JobSignals { stop: row.try_get(3)?, grant, grant_refused: row.try_get(6)? })
}

/// The claim's columns go between `before` and `after`.
fn one_claim(link: &mut Link, before: &str, after: &str, params: Params) -> Done<Option<JobClaim>> {
    let read = |row: &Row| {
        let lease = read_lease(row)?;
        let signals = read_signals(row)?;
        Ok(JobClaim { lease, signals, need: row.try_get(7)?, order: row.try_get(8)?, rules: RulesId(row.try_get(9)?) })
    };
    Ok(link.rows(&format!("{before} {LEASE_AND_SIGNALS}, need, json, rules {after}"), params, read)?.pop())
}

pub(super) fn claim(
    link: &mut Link,
    worker: &str,
    needs: &[&str],
    lease: Millis,
    ticket: i64,
) -> Done<Option<JobClaim>> {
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
    one_claim(link, update, "", &[&worker, &needs, &signed(lease.0), &ticket])
}

pub(super) fn by_ticket(link: &mut Link, worker: &str, ticket: i64) -> Done<Option<JobClaim>> {
    one_claim(link, "SELECT", "FROM jobs WHERE state = 'leased' AND worker = $1 AND ticket = $2", &[&worker, &ticket])
}

pub(super) fn claimed(link: &mut Link, lease: &Lease) -> Done<Option<JobClaim>> {
    let (run, job, fence) = key(lease);
    let filter = "FROM jobs WHERE run = $1 AND job = $2 AND fence = $3 AND state = 'leased'";
    one_claim(link, "SELECT", filter, &[&run, &job, &fence])
}

pub(super) fn held_by(link: &mut Link, worker: &str) -> Done<Vec<(Lease, JobSignals)>> {
    let query = format!("SELECT {LEASE_AND_SIGNALS} FROM jobs WHERE state = 'leased' AND worker = $1 ORDER BY since");
    link.rows(&query, &[&worker], |row| Ok((read_lease(row)?, read_signals(row)?)))
}

/// Gives those that are lost. One that has just been finished is not.
pub(super) fn renew(link: &mut Link, leases: &[Lease], lease: Millis) -> Done<Vec<Lease>> {
    let update = "UPDATE jobs SET lease = millis($4), renewed = now()
                  FROM unnest($1::text[], $2::bigint[], $3::bigint[]) AS held (run, job, fence)
                  WHERE (jobs.run, jobs.job, jobs.fence) = (held.run, held.job, held.fence)
                        AND worker IS NOT NULL AND NOT late
                  RETURNING jobs.run, jobs.job, jobs.fence";
    let (runs, jobs, fences): (Vec<_>, Vec<_>, Vec<_>) = leases.iter().map(key).collect();
    let kept = link.rows(update, &[&runs, &jobs, &fences, &signed(lease.0)], read_lease)?;
    Ok(leases.iter().filter(|lease| !kept.contains(lease)).cloned().collect())
}

/// Ends the leased jobs that `filter` picks, and makes their attempts late.
pub(super) fn take_away(link: &mut Link, filter: &str, params: Params) -> Done<()> {
    let update = format!(
        "UPDATE jobs SET state = 'ended', late = true, unread = true, revision = revision + 1
         WHERE state = 'leased' AND {filter}
         RETURNING pg_notify('{RUNS}', 'wake ' || run), pg_notify('{WORKERS}', 'signals ' || worker)"
    );
    link.execute(&update, params).map(drop)
}

pub(super) fn release(link: &mut Link, lease: &Lease) -> Done<()> {
    const ATTEMPT: &str = "run = $1 AND job = $2 AND fence = $3";
    let (run, job, fence) = key(lease);
    let update = format!(
        "UPDATE jobs SET state = 'waiting', since = now(), worker = NULL, ticket = NULL, lease = NULL, renewed = NULL
         WHERE {ATTEMPT} AND state = 'leased' AND reading IS NULL RETURNING pg_notify('{WORKERS}', '{WORK}')"
    );
    link.execute(&update, &[&run, &job, &fence])?;
    // One that has a reading has started something, which the ledger must hear of.
    take_away(link, ATTEMPT, &[&run, &job, &fence])
}

pub(super) fn report(
    link: &mut Link,
    lease: &Lease,
    reading: Option<&str>,
    outcome: Option<&str>,
) -> Done<LeaseStatus> {
    let (run, job, fence) = key(lease);
    let row = link.row("CALL report($1, $2, $3, $4, $5, NULL)", &[&run, &job, &fence, &reading, &outcome])?;
    Ok(if row.try_get(0)? { LeaseStatus::Current } else { LeaseStatus::Late })
}
