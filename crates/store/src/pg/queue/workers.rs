//! The list of workers.

use super::leases::read_lease;
use crate::{
    pg::{
        bells::{WORK, WORKERS},
        fault::Done,
        link::{Link, number},
    },
    queue::{WorkerInfo, WorkerRow},
    rows::signed,
};
use greenrail_types::time::Millis;

pub(super) fn announce(link: &mut Link, worker: &WorkerInfo, lease: Millis) -> Done<()> {
    let upsert = "WITH forgotten AS (DELETE FROM workers WHERE seen < now() - interval '1 day' AND name <> $1)
        INSERT INTO workers VALUES ($1, $2, $3, $4, $5, now(), now() + millis($6))
        ON CONFLICT (name) DO UPDATE
        SET version = $2, slots = $3, offers = $4, draining = $5, seen = now(), alive_until = excluded.alive_until";
    let WorkerInfo { name, version, slots, offers, draining } = worker;
    link.execute(upsert, &[name, version, &i64::from(*slots), offers, draining, &signed(lease.0)]).map(drop)
}

/// Opens to everyone the jobs that have waited long enough for their worker, or in vain.
pub(super) fn lift_preferences(link: &mut Link) -> Done<()> {
    let update = "UPDATE jobs SET preferred = NULL
                  WHERE state = 'waiting' AND preferred IS NOT NULL
                        AND (preferred_until <= now() OR preferred NOT IN (TABLE willing_workers))
                  RETURNING pg_notify($1, $2)";
    link.execute(update, &[&WORKERS, &WORK]).map(drop)
}

pub(super) fn unregister_worker(link: &mut Link, worker: &str) -> Done<()> {
    link.execute("DELETE FROM workers WHERE name = $1", &[&worker])?;
    lift_preferences(link)
}

pub(super) fn list(link: &mut Link) -> Done<Vec<WorkerRow>> {
    let query = "SELECT run, job, fence, worker FROM jobs WHERE state = 'leased' ORDER BY worker, since";
    let leases = link.rows(query, &[], |row| Ok((read_lease(row)?, row.try_get::<_, String>(3)?)))?;
    let query = "SELECT name, version, slots, offers, draining, millis_since(seen), alive_until > now() FROM workers
                 WHERE seen > now() - interval '1 day' ORDER BY name";
    link.rows(query, &[], |row| {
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
