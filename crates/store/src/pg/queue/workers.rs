//! The SQL for the list of workers, which their heartbeats keep up to date.

use super::leases::read_lease;
use crate::{
    pg::{
        connection::{Connection, number},
        notifications::{WORK_TOPIC, WORKERS_CHANNEL},
        query_error::QueryResult,
    },
    queue::{WorkerInfo, WorkerRow},
    rows::to_signed,
};
use greenrail_types::time::Millis;

/// Adds or updates the worker's row, and removes the workers that have been silent for a day.
pub(super) fn announce(connection: &mut Connection, worker: &WorkerInfo, lease: Millis) -> QueryResult<()> {
    let upsert = "WITH forgotten AS (DELETE FROM workers WHERE seen < now() - interval '1 day' AND name <> $1)
        INSERT INTO workers VALUES ($1, $2, $3, $4, $5, now(), now() + millis($6))
        ON CONFLICT (name) DO UPDATE
        SET version = $2, slots = $3, offers = $4, draining = $5, seen = now(), alive_until = excluded.alive_until";
    let WorkerInfo { name, version, slots, offers, draining } = worker;
    connection.execute(upsert, &[name, version, &i64::from(*slots), offers, draining, &to_signed(lease.0)]).map(drop)
}

/// Lets any worker claim the jobs that have waited long enough for their preferred worker, or whose preferred worker is
/// gone.
pub(super) fn expire_preferences(connection: &mut Connection) -> QueryResult<()> {
    let update = "UPDATE jobs SET preferred = NULL
                  WHERE state = 'waiting' AND preferred IS NOT NULL
                        AND (preferred_until <= now() OR preferred NOT IN (TABLE willing_workers))
                  RETURNING pg_notify($1, $2)";
    connection.execute(update, &[&WORKERS_CHANNEL, &WORK_TOPIC]).map(drop)
}

pub(super) fn unregister_worker(connection: &mut Connection, worker: &str) -> QueryResult<()> {
    connection.execute("DELETE FROM workers WHERE name = $1", &[&worker])?;
    expire_preferences(connection)
}

pub(super) fn list(connection: &mut Connection) -> QueryResult<Vec<WorkerRow>> {
    let query = "SELECT run, job, fence, worker FROM jobs WHERE state = 'leased' ORDER BY worker, since";
    let leases = connection.rows(query, &[], |row| Ok((read_lease(row)?, row.try_get::<_, String>(3)?)))?;
    let query = "SELECT name, version, slots, offers, draining, millis_since(seen), alive_until > now() FROM workers
                 WHERE seen > now() - interval '1 day' ORDER BY name";
    connection.rows(query, &[], |row| {
        let info = WorkerInfo {
            name: row.try_get(0)?,
            version: row.try_get(1)?,
            slots: number(row, 2)?,
            offers: row.try_get(3)?,
            draining: row.try_get(4)?,
        };
        let jobs = leases.iter().filter(|(_, worker)| *worker == info.name).map(|(lease, _)| lease.clone()).collect();
        Ok(WorkerRow { info, silent_for: Millis(number(row, 5)?), alive: row.try_get(6)?, jobs })
    })
}
