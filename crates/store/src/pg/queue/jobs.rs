//! The SQL for the coordinator's side of the queue: add, signal and cancel jobs, and read what workers have reported.

use super::leases;
use crate::{
    Error,
    pg::{
        connection::{Connection, Params, number},
        notifications::{self, WORK_TOPIC, WORKERS_CHANNEL},
        query_error::QueryResult,
        runs,
    },
    queue::{Counts, Fence, JobAttempt, LeaseStatus, NewJob, OpenJobRow, RulesId, Signal},
    rows::to_signed,
};
use greenrail_types::{
    ids::{JobId, RunId},
    time::Millis,
};

pub(super) fn put_rules(connection: &mut Connection, run: &RunId, rules: &str) -> QueryResult<RulesId> {
    runs::require(connection, run)?;
    let upsert = "INSERT INTO rules (run, digest, json) VALUES ($1, sha256(convert_to($2, 'UTF8')), $2)
                  ON CONFLICT (run, digest) DO UPDATE SET digest = rules.digest RETURNING id";
    Ok(RulesId(connection.row(upsert, &[&run.as_str(), &rules])?.try_get(0)?))
}

pub(super) fn rules(connection: &mut Connection, id: RulesId) -> QueryResult<Option<String>> {
    Ok(connection.rows("SELECT json FROM rules WHERE id = $1", &[&id.0], |row| Ok(row.try_get(0)?))?.pop())
}

/// Adds jobs so that runs take turns. Each job gets a round number (the column `turn`), and workers claim the lowest
/// round first.
///
/// A run's new jobs go one into each round after the run's last waiting job. They never go before the current round,
/// and go after it if the run has already had a job in it. So a run with one job does not wait behind another run's
/// hundred. Runs that add one job at a time cannot keep a round going for ever. And a claim only has to read the start
/// of an index.
pub(super) fn enqueue(connection: &mut Connection, run: &RunId, jobs: &[NewJob]) -> QueryResult<()> {
    const INSERT: &str = "WITH owner AS (SELECT id FROM runs WHERE id = $1 FOR KEY SHARE),
        first AS MATERIALIZED (
            SELECT need, greatest(0,
                under_way + ((SELECT turn FROM jobs WHERE run = $1 AND need = needs.need ORDER BY job DESC LIMIT 1)
                             >= under_way IS TRUE)::integer,
                (SELECT max(turn) + 1 FROM jobs WHERE state = 'waiting' AND need = needs.need AND run = $1)) AS turn
            FROM (SELECT DISTINCT unnest($3::text[]) AS need) needs, LATERAL (
                SELECT min(turn) FROM jobs WHERE state = 'waiting' AND need = needs.need AND preferred IS NULL
            ) AS round (under_way)),
        added AS (
            INSERT INTO jobs (run, job, need, json, rules, turn, preferred, preferred_until)
            SELECT owner.id, job, need, json, rules, turn + row_number() OVER (PARTITION BY need ORDER BY job) - 1,
                   name, now() + millis(wait)
            FROM owner, unnest($2::bigint[], $3, $4::text[], $5::bigint[], $6::text[], $7::bigint[])
                        AS new (job, need, json, rules, worker, wait)
                 JOIN first USING (need) LEFT JOIN willing_workers ON name = worker
            ON CONFLICT DO NOTHING)
        SELECT FROM owner";
    fn column<'a, T>(jobs: &'a [NewJob], read: impl Fn(&'a NewJob) -> T) -> Vec<T> {
        jobs.iter().map(read).collect()
    }
    let params: Params = &[
        &run.as_str(),
        &column(jobs, |job| i64::from(job.id.0)),
        &column(jobs, |job| &job.need),
        &column(jobs, |job| &job.order),
        &column(jobs, |job| job.rules.0),
        &column(jobs, |job| job.preferred.as_ref().map(|preferred| &preferred.worker)),
        &column(jobs, |job| job.preferred.as_ref().map(|preferred| to_signed(preferred.wait.0))),
    ];
    match connection.execute(INSERT, params)? {
        0 => Err(Error::NoSuchRun(run.clone()).into()),
        // Notify in a separate statement, because transactions that notify wait for the disk one at a time.
        _ => notifications::notify(connection, WORKERS_CHANNEL, WORK_TOPIC),
    }
}

pub(super) fn cancel(connection: &mut Connection, run: &RunId, job: JobId) -> QueryResult<bool> {
    let key: Params = &[&run.as_str(), &i64::from(job.0)];
    leases::revoke(connection, "run = $1 AND job = $2 AND has_expired(renewed, lease)", key)?;
    let end = "UPDATE jobs SET state = 'ended' WHERE run = $1 AND job = $2 AND (worker IS NULL OR late)";
    Ok(connection.execute(end, key)? > 0)
}

pub(super) fn signal(connection: &mut Connection, run: &RunId, job: JobId, signal: Signal) -> QueryResult<()> {
    // For a job that still waits, this notifies all workers, because a claim may have skipped the job while this
    // statement had it locked.
    let update = "UPDATE jobs SET stop = stop OR $3, grant_refused = grant_refused OR $4,
                      grant_cost = coalesce($5, grant_cost), grant_tokens = coalesce($6, grant_tokens)
                  WHERE run = $1 AND job = $2 AND state <> 'ended'
                  RETURNING pg_notify($7, coalesce('signals ' || worker, $8))";
    let grant = if let Signal::Grant(grant) = signal { Some(grant) } else { None };
    // Cast bit for bit instead of saturating, so that "no limit" is read back unchanged.
    let (cost, tokens) = grant.map(|grant| (grant.cost.0.cast_signed(), grant.tokens.cast_signed())).unzip();
    let stop = signal == Signal::Stop;
    let refuse = signal == Signal::RefuseGrant;
    connection
        .execute(
            update,
            &[&run.as_str(), &i64::from(job.0), &stop, &refuse, &cost, &tokens, &WORKERS_CHANNEL, &WORK_TOPIC],
        )
        .map(drop)
}

fn select_attempts(connection: &mut Connection, filter: &str, params: Params) -> QueryResult<Vec<JobAttempt>> {
    let query =
        format!("SELECT job, fence, worker, late, reading, outcome, revision FROM jobs WHERE run = $1 AND {filter}");
    let mut attempts = connection.rows(&query, params, |row| {
        Ok(JobAttempt {
            job: JobId(number(row, 0)?),
            fence: Fence(number(row, 1)?),
            worker: row.try_get(2)?,
            standing: if row.try_get(3)? { LeaseStatus::Late } else { LeaseStatus::Current },
            reading: row.try_get(4)?,
            outcome: row.try_get(5)?,
            revision: number(row, 6)?,
        })
    })?;
    // Sort here instead of in SQL. To sort, the server might read all of the run's jobs.
    attempts.sort_by_key(|attempt| attempt.job);
    Ok(attempts)
}

pub(super) fn changed_attempts(connection: &mut Connection, run: &RunId) -> QueryResult<Vec<JobAttempt>> {
    // Allow the next wake-up before reading, so that a report which this read misses wakes the holder again.
    runs::allow_next_wakeup(connection, run)?;
    select_attempts(connection, "unread", &[&run.as_str()])
}

pub(super) fn attempts(connection: &mut Connection, run: &RunId, job: JobId) -> QueryResult<Vec<JobAttempt>> {
    select_attempts(connection, "job = $2 AND worker IS NOT NULL", &[&run.as_str(), &i64::from(job.0)])
}

pub(super) fn acknowledge(connection: &mut Connection, run: &RunId, attempts: &[JobAttempt]) -> QueryResult<()> {
    // This need not wait for the disk. If the write is lost, the changes are reported again, as after a crash of the
    // holder.
    let update = "UPDATE jobs SET unread = false FROM set_config('synchronous_commit', 'off', true)
                  WHERE run = $1 AND job = ANY ($2) AND revision = ($3::bigint[])[array_position($2, job)]";
    let (jobs, revisions): (Vec<i64>, Vec<i64>) =
        attempts.iter().map(|attempt| (i64::from(attempt.job.0), i64::from(attempt.revision))).unzip();
    connection.execute(update, &[&run.as_str(), &jobs, &revisions]).map(drop)
}

pub(super) fn open(connection: &mut Connection, run: Option<&RunId>) -> QueryResult<Vec<OpenJobRow>> {
    let query = "SELECT run, job, need, CASE WHEN NOT has_expired(renewed, lease) THEN worker END,
                        (worker IS NOT NULL)::integer::bigint, millis_since(since)
                 FROM (SELECT * FROM jobs WHERE state = 'waiting' UNION ALL SELECT * FROM jobs WHERE state = 'leased') open
                 WHERE $1::text IS NULL OR run = $1";
    let mut open = connection.rows(query, &[&run.map(RunId::as_str)], |row| {
        Ok(OpenJobRow {
            run: RunId::new(row.try_get::<_, &str>(0)?),
            job: JobId(number(row, 1)?),
            need: row.try_get(2)?,
            worker: row.try_get(3)?,
            attempts: number(row, 4)?,
            age: Millis(number(row, 5)?),
        })
    })?;
    open.sort_by(|a, b| (&a.run, a.job).cmp(&(&b.run, b.job)));
    Ok(open)
}

pub(super) fn counts(connection: &mut Connection) -> QueryResult<Counts> {
    let query = "SELECT count(*) FILTER (WHERE state = 'waiting'), count(*) FILTER (WHERE state = 'leased'),
                        count(*) FILTER (WHERE state = 'ended'), count(*) FILTER (WHERE late),
                        millis_since(min(since) FILTER (WHERE state = 'waiting'))
                 FROM jobs";
    let row = connection.row(query, &[])?;
    Ok(Counts {
        waiting: number(&row, 0)?,
        leased: number(&row, 1)?,
        ended: number(&row, 2)?,
        late_attempts: number(&row, 3)?,
        longest_wait: Millis(number(&row, 4)?),
    })
}
