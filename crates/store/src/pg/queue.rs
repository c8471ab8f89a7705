//! The [`Queue`] in PostgreSQL. Each method runs its SQL, from the modules under `queue/`, with retries, and logs
//! changes of leases.

mod jobs;
mod leases;
mod logs;
mod workers;

use super::{
    database::{Database, random},
    notifications::{self, ChannelListener, WORK_TOPIC, WORKERS_CHANNEL},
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
use tracing::{debug, warn};

pub(super) struct PgQueue {
    database: Arc<Database>,
    listener: Arc<ChannelListener>,
    /// Counts claims, so that each of a worker's needs takes its turn at being tried first.
    claims: AtomicUsize,
}

impl PgQueue {
    pub(super) fn new(database: Arc<Database>) -> Self {
        Self {
            listener: ChannelListener::new(database.clone(), WORKERS_CHANNEL),
            database,
            claims: AtomicUsize::new(0),
        }
    }
}

impl Queue for PgQueue {
    fn put_rules(&self, run: &RunId, rules: &str) -> Result<RulesId> {
        self.database.write(|connection| jobs::put_rules(connection, run, rules))
    }

    fn rules(&self, id: RulesId) -> Result<Option<String>> {
        self.database.run(|connection| jobs::rules(connection, id))
    }

    fn enqueue(&self, run: &RunId, jobs: &[NewJob]) -> Result<()> {
        self.database.run(|connection| jobs::enqueue(connection, run, jobs))
    }

    fn cancel(&self, run: &RunId, job: JobId) -> Result<bool> {
        self.database.run(|connection| jobs::cancel(connection, run, job))
    }

    fn signal(&self, run: &RunId, job: JobId, signal: Signal) -> Result<()> {
        self.database.run(|connection| jobs::signal(connection, run, job, signal))
    }

    fn changed_attempts(&self, run: &RunId) -> Result<Vec<JobAttempt>> {
        self.database.run(|connection| jobs::changed_attempts(connection, run))
    }

    fn acknowledge(&self, run: &RunId, attempts: &[JobAttempt]) -> Result<()> {
        if attempts.is_empty() {
            Ok(())
        } else {
            self.database.run(|connection| jobs::acknowledge(connection, run, attempts))
        }
    }

    fn attempts(&self, run: &RunId, job: JobId) -> Result<Vec<JobAttempt>> {
        self.database.run(|connection| jobs::attempts(connection, run, job))
    }

    fn open_jobs(&self, run: Option<&RunId>) -> Result<Vec<OpenJobRow>> {
        self.database.run(|connection| jobs::open(connection, run))
    }

    fn listen_for_work(&self) -> Result<StoreGuard> {
        Ok(self.listener.subscribe(WORK_TOPIC.to_owned())?.into_guard((), Duration::ZERO))
    }

    fn listen_for_signals(&self, worker: &str) -> Result<StoreGuard> {
        Ok(self.listener.subscribe(notifications::signals_topic(worker))?.into_guard((), Duration::ZERO))
    }

    fn claim(&self, worker: &str, needs: &[String], lease: Millis) -> Result<Option<JobClaim>> {
        let mut needs: Vec<_> = needs.iter().map(String::as_str).collect();
        let first = self.claims.fetch_add(1, Ordering::Relaxed).checked_rem(needs.len()).unwrap_or(0);
        needs.rotate_left(first);
        // The claim is stored with a random ticket. If the answer is lost, the retry finds the claim by it, instead of
        // leasing a second job.
        let ticket = random();
        let mut was_sent = false;
        let claim = self.database.run(|connection| {
            if was_sent && let Some(claim) = leases::by_ticket(connection, worker, ticket)? {
                return Ok(Some(claim));
            }
            was_sent = true;
            leases::claim(connection, worker, &needs, lease, ticket)
        })?;
        if let Some(claim) = &claim {
            debug!(worker, lease = ?claim.lease, need = claim.need, "leased a job");
        }
        Ok(claim)
    }

    fn held_by(&self, worker: &str) -> Result<Vec<(Lease, JobSignals)>> {
        self.database.run(|connection| leases::held_by(connection, worker))
    }

    fn claimed(&self, lease: &Lease) -> Result<Option<JobClaim>> {
        self.database.run(|connection| leases::claimed(connection, lease))
    }

    fn heartbeat(&self, worker: &WorkerInfo, held: &[Lease], lease: Millis) -> Result<Vec<Lease>> {
        let lost = self.database.run(|connection| {
            let lost = leases::renew(connection, held, lease)?;
            workers::announce(connection, worker, lease)?;
            leases::revoke(connection, "has_expired(renewed, lease)", &[])?;
            workers::expire_preferences(connection)?;
            Ok(lost)
        })?;
        if !held.is_empty() {
            debug!(worker = worker.name, renewed = held.len() - lost.len(), "renewed leases");
        }
        for lease in &lost {
            warn!(worker = worker.name, ?lease, "the worker has lost a lease");
        }
        // Look for work again. A claim skips a job that another transaction has locked, and no notification is sent if
        // that transaction then fails.
        self.listener.wake_locally(WORK_TOPIC);
        Ok(lost)
    }

    fn report(&self, lease: &Lease, reading: &str) -> Result<LeaseStatus> {
        self.database.run(|connection| leases::report(connection, lease, Some(reading), None))
    }

    fn finish(&self, lease: &Lease, outcome: &str) -> Result<LeaseStatus> {
        let status = self.database.run(|connection| leases::report(connection, lease, None, Some(outcome)))?;
        debug!(?lease, ?status, "stored a job's outcome");
        Ok(status)
    }

    fn release(&self, lease: &Lease) -> Result<()> {
        debug!(?lease, "releasing a lease");
        self.database.run(|connection| leases::release(connection, lease))
    }

    fn unregister_worker(&self, worker: &str) -> Result<()> {
        self.database.run(|connection| workers::unregister_worker(connection, worker))
    }

    fn workers(&self) -> Result<Vec<WorkerRow>> {
        self.database.run(workers::list)
    }

    fn counts(&self) -> Result<Counts> {
        self.database.run(jobs::counts)
    }

    fn write_log(&self, lease: &Lease, file: &str, offset: u64, bytes: &[u8]) -> Result<()> {
        self.database.run(|connection| logs::write(connection, lease, file, offset, bytes))
    }

    fn log_files(&self, run: &RunId, job: Option<JobId>) -> Result<Vec<LogFile>> {
        self.database.run(|connection| logs::files(connection, run, job))
    }

    fn read_log(&self, lease: &Lease, file: &str, offset: u64) -> Result<Vec<u8>> {
        self.database.run(|connection| logs::read(connection, lease, file, offset))
    }
}
