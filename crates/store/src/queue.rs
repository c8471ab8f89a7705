//! The queue of jobs that coordinators hand to workers on other machines.
//!
//! A job waits, is leased by a worker, and ends. It gets one attempt. If the worker loses the lease, the job ends with
//! no outcome, and the run decides whether to order another within its cap. From then on the attempt is *late*: what it
//! reports is kept, so that its cost can be charged, but never becomes the job's outcome.
//!
//! Four things are JSON text that the queue never parses: a job's *order* (what to do), its run's *rules* (the
//! configuration), a *reading* (progress and cost so far), and the *outcome*.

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
    /// Stores the configuration that a run's jobs use. The same text gets the same id.
    fn put_rules(&self, run: &RunId, rules: &str) -> Result<RulesId>;
    /// The rules with this id, or `None` once the run is deleted. Rules never change, so a worker may cache them.
    fn rules(&self, id: RulesId) -> Result<Option<String>>;

    /// Adds the jobs, and wakes the workers. A job that the queue already has, in any state, is left as it is.
    fn enqueue(&self, run: &RunId, jobs: &[NewJob]) -> Result<()>;
    /// Ends a job with no outcome, if it still waits or its lease has run out. Returns whether the job is now ended in
    /// that way.
    fn cancel(&self, run: &RunId, job: JobId) -> Result<bool>;
    /// Changes a job's [`JobSignals`], and wakes its worker. A job that waits keeps them for whoever claims it.
    fn signal(&self, run: &RunId, job: JobId, signal: Signal) -> Result<()>;
    /// The attempts that have changed since they were last acknowledged, sorted by job.
    ///
    /// After this call, the next reading, outcome or lost lease wakes the run's holder; a claim does not. Call this
    /// after every wake-up, or later reports may bring no wake-up.
    fn changed_attempts(&self, run: &RunId) -> Result<Vec<JobAttempt>>;
    /// Marks these changes as seen. Call it once they are in the journal. An attempt that has changed again stays in
    /// [`Self::changed_attempts`].
    fn acknowledge(&self, run: &RunId, attempts: &[JobAttempt]) -> Result<()>;
    /// The job's attempt, if it has one.
    fn attempts(&self, run: &RunId, job: JobId) -> Result<Vec<JobAttempt>>;
    /// The jobs that wait or are leased, of one run or of all.
    fn open_jobs(&self, run: Option<&RunId>) -> Result<Vec<OpenJobRow>>;

    /// Wakes when there may be a job to claim, and after a lost connection. Start listening before you claim, so that
    /// no job is missed.
    fn listen_for_work(&self) -> Result<StoreGuard>;
    /// Wakes when another process has changed what [`Self::held_by`] returns, and after a lost connection.
    fn listen_for_signals(&self, worker: &str) -> Result<StoreGuard>;
    /// Leases one job that has one of `needs`, if any waits. Runs take turns, and so do the needs.
    fn claim(&self, worker: &str, needs: &[String], lease: Millis) -> Result<Option<JobClaim>>;
    /// The leases that are this worker's, each with its signals.
    fn held_by(&self, worker: &str) -> Result<Vec<(Lease, JobSignals)>>;
    /// Reads a claimed job again, for a worker that has restarted and finds its lease in [`Self::held_by`].
    fn claimed(&self, lease: &Lease) -> Result<Option<JobClaim>>;
    /// Registers the worker and renews its leases. Returns those of `leases` that it has lost.
    ///
    /// This also ends the expired leases and preferences of all workers, so call it about three times within each
    /// `lease`. An expired lease still holds until a heartbeat ends it. After the database restarts, each lease gets
    /// its full time once more.
    fn heartbeat(&self, worker: &WorkerInfo, leases: &[Lease], lease: Millis) -> Result<Vec<Lease>>;
    /// Replaces the attempt's reading.
    fn report(&self, lease: &Lease, reading: &str) -> Result<LeaseStatus>;
    /// Saves the attempt's outcome, which ends the job unless the attempt is late.
    fn finish(&self, lease: &Lease, outcome: &str) -> Result<LeaseStatus>;
    /// Puts a job back into the queue, if nothing was started for it. If it has a reading, this acts as if its lease
    /// had expired.
    fn release(&self, lease: &Lease) -> Result<()>;
    /// Takes the worker off the list. Its leases run on, and no job prefers it any more.
    fn unregister_worker(&self, worker: &str) -> Result<()>;
    /// The workers, sorted by name. One that has sent no heartbeat for a day is forgotten.
    fn workers(&self) -> Result<Vec<WorkerRow>>;
    fn counts(&self) -> Result<Counts>;

    /// Replaces what a file of the attempt holds from `offset` on, which must be 0 or where an earlier write ended.
    /// Bytes past [`LOG_LIMIT`] are dropped. A late attempt may write too.
    fn write_log(&self, lease: &Lease, file: &str, offset: u64, bytes: &[u8]) -> Result<()>;
    /// The log files of a run or of one job, sorted by job, fence and name.
    fn log_files(&self, run: &RunId, job: Option<JobId>) -> Result<Vec<LogFile>>;
    /// The content of a log file, from `offset` to its end.
    fn read_log(&self, lease: &Lease, file: &str, offset: u64) -> Result<Vec<u8>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RulesId(pub i64);

/// A fencing token: the number of a job's claim, from 1. It keeps a worker with an old claim from being taken for the
/// current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fence(pub u32);

/// Identifies one worker's attempt at one job.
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

/// Reserves a job for one worker, until a heartbeat finds that `wait` is over, or that the worker is gone or draining.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerPreference {
    pub worker: String,
    pub wait: Millis,
}

/// A job that a worker has leased.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobClaim {
    pub lease: Lease,
    pub need: String,
    pub order: String,
    pub rules: RulesId,
    pub signals: JobSignals,
}

/// A message from the coordinator to the worker of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Stop,
    /// Sets how much the job may spend.
    Grant(Amount),
    /// Says that the job will get no more to spend.
    RefuseGrant,
}

/// The sum of all the signals that a job has been sent.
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

/// What is known about one attempt. A late one counts as changed when it loses its lease, and again whenever it
/// reports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobAttempt {
    pub job: JobId,
    pub fence: Fence,
    pub worker: String,
    pub standing: LeaseStatus,
    /// The latest reading.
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
    /// The worker whose lease on the job has not run out, if any.
    pub worker: Option<String>,
    /// 1 if it is leased, else 0.
    pub attempts: u32,
    /// The time since the job was claimed, or began to wait.
    pub age: Millis,
}

/// What a worker says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerInfo {
    /// The worker's name. Machines whose home folders were copied from the same one have the same name.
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
    /// The time since its last heartbeat.
    pub silent_for: Millis,
    /// Whether that time is shorter than a lease.
    pub alive: bool,
    pub jobs: Vec<Lease>,
}

/// Numbers of jobs, over all the runs that the store still has.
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
