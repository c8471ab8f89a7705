//! The runs that a worker has files of. It follows their journals, to learn what it may let go.

use super::messages::{JobEnd, JobEvent};
use crate::{
    cluster::{Cache, Cluster, attempts},
    environment::StoreKind,
    error::{Error, Result},
    files::{entries, read_json, remove, write_whole},
    home::Home,
    journal,
    log::{OrLog, RunLog},
    pool,
    threads::lock,
    worker::{self, JobUpdate, Worker},
};
use greenrail_core::run::{Run, Status};
use greenrail_store::queue::{Fence, JobClaim, JobSignals, Lease, RulesId};
use greenrail_types::{
    ids::{JobId, RunId, TaskId},
    time::Timestamp,
};
use serde::{Deserialize, Serialize};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, mpsc::Sender},
};
use tracing::debug;

pub(super) struct TrackedRuns {
    cluster: Cluster,
    pub(super) home: Home,
    secrets: Vec<String>,
    pool_bytes: u64,
    known: HashMap<RunId, TrackedRun>,
}

pub(super) struct TrackedRun {
    /// Tells it from a later run with its id.
    pub(super) created: Timestamp,
    pub(super) cache: Cache,
    pub(super) worker: Worker,
    pub(super) log: RunLog,
    routes: Arc<Mutex<Routes>>,
    run: Run,
    next_seq: u64,
    /// Jobs whose late result may have yet to reach the ledger.
    late: Vec<JobId>,
}

/// Where the worker's reports go, by job.
type Routes = HashMap<JobId, Sender<JobEvent>>;

/// A claim on disk. After its lease has run out, the queue no longer gives the job.
#[derive(Serialize, Deserialize)]
struct SavedClaim {
    job: JobId,
    /// Of a call.
    task: Option<TaskId>,
    fence: u32,
    need: String,
    order: String,
    rules: i64,
}

impl TrackedRun {
    pub(super) fn route(&self, job: JobId, events: Sender<JobEvent>) {
        lock(&self.routes).insert(job, events);
    }
}

impl TrackedRuns {
    pub(super) fn new(cluster: Cluster, home: Home, secrets: Vec<String>, pool_bytes: u64) -> Self {
        Self { cluster, home, secrets, pool_bytes, known: HashMap::new() }
    }

    /// What this worker had claimed, and not handed in, when it last ran.
    pub(super) fn recall_claims(&mut self, say: &mut dyn FnMut(&str)) -> Vec<JobClaim> {
        let ids =
            entries(&self.home.root().join("runs")).filter_map(|dir| Some(RunId::new(dir.file_name()?.to_str()?)));
        let mut claims = Vec::new();
        for run in ids.collect::<Vec<_>>() {
            if let Err(error) = self.follow(&run) {
                say(&error.to_string());
                continue;
            }
            let kept = entries(&self.claims(&run)).filter_map(|file| read_json(&file));
            claims.extend(kept.map(|SavedClaim { job, fence, need, order, rules, .. }| JobClaim {
                lease: Lease { run: run.clone(), job, fence: Fence(fence) },
                rules: RulesId(rules),
                signals: JobSignals::default(),
                need,
                order,
            }));
        }
        claims.sort_by_key(|claim| claim.lease.job);
        claims
    }

    /// Writes a claim down. Gives the files of this worker's earlier claims for the task, which have lost their leases
    /// and are gone once their work is saved.
    pub(super) fn keep(&self, claim: JobClaim, task: Option<TaskId>) -> Result<Vec<PathBuf>> {
        let job = claim.lease.job;
        let JobClaim { lease, need, order, rules, .. } = claim;
        let is_under_way = |job| self.known.get(&lease.run).is_some_and(|run| lock(&run.routes).contains_key(&job));
        let is_earlier =
            |other: SavedClaim| other.job < job && task.is_some() && other.task == task && is_under_way(other.job);
        let earlier =
            entries(&self.claims(&lease.run)).filter(|file| read_json(file).is_some_and(is_earlier)).collect();
        let kept = SavedClaim { job, task, fence: lease.fence.0, need, order, rules: rules.0 };
        write(&self.claims(&lease.run).join(job.to_string()), &kept).map(|()| earlier)
    }

    pub(super) fn note_end(&mut self, lease: &Lease, end: &JobEnd) {
        // After a restart, the worker hands in the result of each claim whose file is left. That is wanted after a panic,
        // and does no harm otherwise.
        if *end != JobEnd::Panicked {
            remove(&self.claims(&lease.run).join(lease.job.to_string())).or_log("remove the file of a claim");
        }
        if let Some(followed) = self.known.get_mut(&lease.run) {
            lock(&followed.routes).remove(&lease.job);
            followed.late.extend(end.may_be_late().then_some(lease.job));
        }
    }

    /// Reads what is new in a run's journal, and frees the workspaces of its settled tasks. `None` if it was deleted.
    pub(super) fn follow(&mut self, id: &RunId) -> Result<Option<&TrackedRun>> {
        let store = self.cluster.store.clone();
        let stamp = self.home.run(id).join("created");
        let row = store.run(id)?;
        let created = self.known.get(id).map(|known| known.created).or_else(|| read_json(&stamp));
        if row.as_ref().map(|row| row.created) != created || row.is_none() {
            self.forget(id)?;
        }
        let Some(row) = row else { return Ok(None) };
        if !self.known.contains_key(id) {
            write(&stamp, &row.created)?;
            self.known.insert(id.clone(), self.load(id, row.created)?);
        }
        let Some(followed) = self.known.get_mut(id) else { return Ok(None) };
        let _in_run = followed.log.span().entered();
        if row.next_seq > followed.next_seq {
            let records = journal::records(&*store, id, followed.next_seq)?;
            followed.next_seq += records.len() as u64;
            records.iter().for_each(|record| followed.run.apply(record));
        }
        followed.worker.release_except(&|task| followed.run.needs_workspace(task));
        Ok(Some(followed))
    }

    /// Follows every run, sees late results to the ledger, and drops the files of runs that have ended.
    pub(super) fn tend(&mut self, is_busy: impl Fn(&RunId) -> bool) -> Result<()> {
        for id in self.known.keys().cloned().collect::<Vec<_>>() {
            match self.follow(&id) {
                // Its files stay, since there is no telling whether it has ended.
                Err(error @ (Error::Newer(_) | Error::Damaged(_))) => {
                    debug!(run = %id, %error, "cannot follow a run");
                    continue;
                }
                followed => drop(followed?),
            }
            let Some(TrackedRun { run, late, .. }) = self.known.get_mut(&id) else { continue };
            late.retain(|job| run.is_open(*job) || run.awaits_late_result(*job));
            let has_ended = !matches!(run.status(), Status::Running | Status::Waiting);
            // A run at work is left to its coordinator, which for a moment after an outage does not hold it.
            if run.is_at_rest() && late.iter().any(|job| run.awaits_late_result(*job)) {
                attempts::settle_unheld(&self.cluster, &id)?;
            } else if has_ended && !is_busy(&id) {
                self.forget(&id)?;
            }
        }
        Ok(())
    }

    fn load(&self, id: &RunId, created: Timestamp) -> Result<TrackedRun> {
        let (run, next_seq) = journal::load(&*self.cluster.store, id)?;
        let cache = Cache::open(&self.home, &run)?;
        let shared: Arc<Mutex<Routes>> = Arc::default();
        let job_routes = shared.clone();
        let report = move |report: JobUpdate| {
            let (JobUpdate::Reading(job, _) | JobUpdate::HeldUp(job, _) | JobUpdate::Ended(job, _)) = report;
            if let Some(events) = lock(&job_routes).get(&job) {
                events.send(JobEvent::Job(report)).or_log("pass an update to a job that has just ended");
            }
        };
        let worker =
            Worker::new(self.home.clone(), cache.repo.clone(), id.clone(), StoreKind::Shared, Arc::new(report));
        worker.add_secrets(self.secrets.clone());
        let log = RunLog::of(&self.home, id);
        Ok(TrackedRun { created, cache, worker, log, routes: shared, run, next_seq, late: Vec::new() })
    }

    fn forget(&mut self, id: &RunId) -> Result<()> {
        worker::abandon(&self.home, id).map_err(Error::failed)?;
        if let Some(followed) = self.known.remove(id) {
            followed.cache.forget(id)?;
            pool::trim_cheaply(&self.home, self.pool_bytes).map_err(Error::failed)?;
        }
        Ok(())
    }

    fn claims(&self, run: &RunId) -> PathBuf {
        self.home.run(run).join("claims")
    }
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    write_whole(path, journal::json(value)?.as_bytes()).map_err(Error::failed)
}
