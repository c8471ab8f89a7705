//! The queue's statements, each behind the retries that it needs.

mod jobs;
mod leases;
mod logs;
mod workers;

use super::{
    bells::{self, Hub, WORK, WORKERS},
    database::{Database, random},
};
use crate::{
    Result, StoreGuard,
    queue::{
        Counts, JobAttempt, JobClaim, JobSignals, Lease, LeaseStatus, LogFile, NewJob, OpenJobRow, Queue, RulesId,
        Signal, WorkerInfo, WorkerRow,
    },
};
use greenrail_types::{
    ids::{JobId, RunId},
    time::Millis,
};
use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

pub(super) struct PgQueue {
    database: Arc<Database>,
    hub: Arc<Hub>,
    /// Counts claims, so that each need is first in turn.
    claims: AtomicUsize,
}

impl PgQueue {
    pub(super) fn new(database: Arc<Database>) -> Self {
        Self { hub: Hub::new(database.clone(), WORKERS), database, claims: AtomicUsize::new(0) }
    }
}

impl Queue for PgQueue {
    fn put_rules(&self, run: &RunId, rules: &str) -> Result<RulesId> {
        self.database.write(|link| jobs::put_rules(link, run, rules))
    }

    fn rules(&self, id: RulesId) -> Result<Option<String>> {
        self.database.run(|link| jobs::rules(link, id))
    }

    fn enqueue(&self, run: &RunId, jobs: &[NewJob]) -> Result<()> {
        self.database.run(|link| jobs::enqueue(link, run, jobs))
    }

    fn cancel(&self, run: &RunId, job: JobId) -> Result<bool> {
        self.database.run(|link| jobs::cancel(link, run, job))
    }

    fn signal(&self, run: &RunId, job: JobId, signal: Signal) -> Result<()> {
        self.database.run(|link| jobs::signal(link, run, job, signal))
    }

    fn changed_attempts(&self, run: &RunId) -> Result<Vec<JobAttempt>> {
        self.database.run(|link| jobs::changed_attempts(link, run))
    }

    fn acknowledge(&self, run: &RunId, attempts: &[JobAttempt]) -> Result<()> {
        if attempts.is_empty() { Ok(()) } else { self.database.run(|link| jobs::acknowledge(link, run, attempts)) }
    }

    fn attempts(&self, run: &RunId, job: JobId) -> Result<Vec<JobAttempt>> {
        self.database.run(|link| jobs::attempts(link, run, job))
    }

    fn open_jobs(&self, run: Option<&RunId>) -> Result<Vec<OpenJobRow>> {
        self.database.run(|link| jobs::open(link, run))
    }

    fn listen_for_work(&self) -> Result<StoreGuard> {
        Ok(self.hub.subscribe(WORK.to_owned())?.into_guard((), Duration::ZERO))
    }

    fn listen_for_signals(&self, worker: &str) -> Result<StoreGuard> {
        Ok(self.hub.subscribe(bells::signals(worker))?.into_guard((), Duration::ZERO))
    }

    fn claim(&self, worker: &str, needs: &[String], lease: Millis) -> Result<Option<JobClaim>> {
        let mut needs: Vec<_> = needs.iter().map(String::as_str).collect();
        let first = self.claims.fetch_add(1, Ordering::Relaxed).checked_rem(needs.len()).unwrap_or(0);
        needs.rotate_left(first);
        // The ticket finds a claim whose answer was lost.
        let ticket = random();
        let mut was_sent = false;
        self.database.run(|link| {
            if std::mem::replace(&mut was_sent, true)
                && let Some(claim) = leases::by_ticket(link, worker, ticket)?
            {
                return Ok(Some(claim));
            }
            leases::claim(link, worker, &needs, lease, ticket)
        })
    }

    fn held_by(&self, worker: &str) -> Result<Vec<(Lease, JobSignals)>> {
        self.database.run(|link| leases::held_by(link, worker))
    }

    fn claimed(&self, lease: &Lease) -> Result<Option<JobClaim>> {
        self.database.run(|link| leases::claimed(link, lease))
    }

    fn heartbeat(&self, worker: &WorkerInfo, held: &[Lease], lease: Millis) -> Result<Vec<Lease>> {
        let lost = self.database.run(|link| {
            let lost = leases::renew(link, held, lease)?;
            workers::announce(link, worker, lease)?;
            leases::take_away(link, "has_expired(renewed, lease)", &[])?;
            workers::lift_preferences(link)?;
            Ok(lost)
        })?;
        // A claim skips a job that another transaction has locked, and nobody is told if that one then fails.
        self.hub.ring(WORK);
        Ok(lost)
    }

    fn report(&self, lease: &Lease, reading: &str) -> Result<LeaseStatus> {
        self.database.run(|link| leases::report(link, lease, Some(reading), None))
    }

    fn finish(&self, lease: &Lease, outcome: &str) -> Result<LeaseStatus> {
        self.database.run(|link| leases::report(link, lease, None, Some(outcome)))
    }

    fn release(&self, lease: &Lease) -> Result<()> {
        self.database.run(|link| leases::release(link, lease))
    }

    fn unregister_worker(&self, worker: &str) -> Result<()> {
        self.database.run(|link| workers::unregister_worker(link, worker))
    }

    fn workers(&self) -> Result<Vec<WorkerRow>> {
        self.database.run(workers::list)
    }

    fn counts(&self) -> Result<Counts> {
        self.database.run(jobs::counts)
    }

    fn write_log(&self, lease: &Lease, file: &str, offset: u64, bytes: &[u8]) -> Result<()> {
        self.database.run(|link| logs::write(link, lease, file, offset, bytes))
    }

    fn log_files(&self, run: &RunId, job: Option<JobId>) -> Result<Vec<LogFile>> {
        self.database.run(|link| logs::files(link, run, job))
    }

    fn read_log(&self, lease: &Lease, file: &str, offset: u64) -> Result<Vec<u8>> {
        self.database.run(|link| logs::read(link, lease, file, offset))
    }
}
