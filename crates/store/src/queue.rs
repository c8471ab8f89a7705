//! The jobs that coordinators hand to workers on other machines. Orders, rules, readings and outcomes are JSON text
//! that the queue never reads.
//!
//! A job waits, is leased, and ends. It has one attempt: if that loses its lease, the job ends with no outcome, and it
//! is for the run to order another within its cap. The attempt is *late* from then on: what it reports is kept, and is
//! never the job's outcome.

use crate::{Result, StoreGuard};
use greenrail_types::{
    ids::{JobId, RunId},
    money::Amount,
    time::Millis,
};

/// The most bytes that are kept of one log file.
pub const LOG_LIMIT: u64 = 16 << 20;

/// Every call is safe to repeat. All times are the database's. A run's jobs, rules and logs are deleted with it.
pub trait Queue: Send + Sync {
    /// Stores what a run's jobs live by. The same text gives the same id.
    fn put_rules(&self, run: &RunId, rules: &str) -> Result<RulesId>;
    /// They never change, so a worker may keep them. `None` once the run is deleted.
    fn rules(&self, id: RulesId) -> Result<Option<String>>;

    /// Adds the jobs that the run does not have yet, in whatever state, and wakes the workers.
    fn enqueue(&self, run: &RunId, jobs: &[NewJob]) -> Result<()>;
    /// Ends a job that waits or whose lease has run out, with no outcome, and says whether it is now so ended.
    fn cancel(&self, run: &RunId, job: JobId) -> Result<bool>;
    /// Changes a job's [`JobSignals`], and wakes its worker. A job that waits keeps them for whoever claims it.
    fn signal(&self, run: &RunId, job: JobId, signal: Signal) -> Result<()>;
    /// The attempts that have changed since they were acknowledged, by job. The next reading, outcome or lost lease
    /// wakes the run's holder, and a claim does not. Call this after every wake-up, or no further report may bring one.
    fn changed_attempts(&self, run: &RunId) -> Result<Vec<JobAttempt>>;
    /// Call it once they are in the journal. An attempt that has changed again stays news.
    fn acknowledge(&self, run: &RunId, attempts: &[JobAttempt]) -> Result<()>;
    /// The job's attempt, if it has one.
    fn attempts(&self, run: &RunId, job: JobId) -> Result<Vec<JobAttempt>>;
    /// The jobs that wait or are leased, of one run or of all.
    fn open_jobs(&self, run: Option<&RunId>) -> Result<Vec<OpenJobRow>>;

    /// Rings when there may be a job to claim, and after a lost connection. Listen first, then claim.
    fn listen_for_work(&self) -> Result<StoreGuard>;
    /// Rings when [`Self::held_by`] has changed by another's doing, and after a lost connection.
    fn listen_for_signals(&self, worker: &str) -> Result<StoreGuard>;
    /// Leases one job that has one of `needs`, if any waits. Runs take turns, and so do the needs.
    fn claim(&self, worker: &str, needs: &[String], lease: Millis) -> Result<Option<JobClaim>>;
    /// The leases that are this worker's, each with its signals.
    fn held_by(&self, worker: &str) -> Result<Vec<(Lease, JobSignals)>>;
    /// The job again, for a worker that has restarted and finds the lease in [`Self::held_by`].
    fn claimed(&self, lease: &Lease) -> Result<Option<JobClaim>>;
    /// Registers the worker, renews its leases, and gives those among them that it has lost.
    ///
    /// It also ends every worker's expired leases and lapsed preferences, so call it about three times in a `lease`.
    /// A lease holds until it is ended, and after the database's start each runs once more.
    fn heartbeat(&self, worker: &WorkerInfo, leases: &[Lease], lease: Millis) -> Result<Vec<Lease>>;
    /// Replaces the attempt's reading.
    fn report(&self, lease: &Lease, reading: &str) -> Result<LeaseStatus>;
    /// Saves the attempt's outcome, which ends the job unless the attempt is late.
    fn finish(&self, lease: &Lease, outcome: &str) -> Result<LeaseStatus>;
    /// Lets a job on which nothing was started wait again. With a reading, it is as if the lease had expired.
    fn release(&self, lease: &Lease) -> Result<()>;
    /// Takes the worker off the list. Its leases run on, and no job prefers it any more.
    fn unregister_worker(&self, worker: &str) -> Result<()>;
    /// By name. One that has not been heard from for a day is forgotten.
    fn workers(&self) -> Result<Vec<WorkerRow>>;
    fn counts(&self) -> Result<Counts>;

    /// Replaces what a file of the attempt holds from `offset` on, which must be 0 or where an earlier write ended.
    /// Bytes past [`LOG_LIMIT`] are dropped. A late attempt may write too.
    fn write_log(&self, lease: &Lease, file: &str, offset: u64, bytes: &[u8]) -> Result<()>;
    /// By job, fence and name.
    fn log_files(&self, run: &RunId, job: Option<JobId>) -> Result<Vec<LogFile>>;
    /// From `offset` to the end.
    fn read_log(&self, lease: &Lease, file: &str, offset: u64) -> Result<Vec<u8>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RulesId(pub i64);

/// Counts a job's claims, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fence(pub u32);

/// Names one attempt.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lease {
    pub run: RunId,
    pub job: JobId,
    pub fence: Fence,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewJob {
    pub id: JobId,
    /// What a worker must offer to get it, such as an agent. The queue only compares it.
    pub need: String,
    pub order: String,
    pub rules: RulesId,
    pub preferred: Option<WorkerPreference>,
}

/// Only this worker may claim the job, until a heartbeat finds that `wait` is over, or the worker gone or draining.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerPreference {
    pub worker: String,
    pub wait: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobClaim {
    pub lease: Lease,
    pub need: String,
    pub order: String,
    pub rules: RulesId,
    pub signals: JobSignals,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Stop,
    Grant(Amount),
    RefuseGrant,
}

/// All that the coordinator has said about a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JobSignals {
    pub stop: bool,
    pub grant: Option<Amount>,
    pub grant_refused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeaseStatus {
    Current,
    /// The attempt has lost its lease, or its run was deleted.
    Late,
}

/// What is known of one attempt. A late one is news when it loses its lease, and again whenever it reports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobAttempt {
    pub job: JobId,
    pub fence: Fence,
    pub worker: String,
    pub standing: LeaseStatus,
    /// The latest.
    pub reading: Option<String>,
    pub outcome: Option<String>,
    /// Goes up with every change.
    pub revision: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenJobRow {
    pub run: RunId,
    pub job: JobId,
    pub need: String,
    /// Who has a lease on it that has not run out.
    pub worker: Option<String>,
    /// 1 if it is leased, else 0.
    pub attempts: u32,
    /// Since it was claimed, or began to wait.
    pub age: Millis,
}

/// What a worker says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerInfo {
    /// Machines whose homes are copies of one share it.
    pub name: String,
    pub version: String,
    pub slots: u32,
    /// The needs that it can meet.
    pub offers: Vec<String>,
    pub draining: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerRow {
    pub info: WorkerInfo,
    /// Since its last heartbeat.
    pub silent_for: Millis,
    /// Whether that was within its lease.
    pub alive: bool,
    pub jobs: Vec<Lease>,
}

/// Over the runs that the store still has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub waiting: u64,
    pub leased: u64,
    pub ended: u64,
    pub late_attempts: u64,
    pub longest_wait: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogFile {
    pub lease: Lease,
    pub name: String,
    pub len: u64,
}
