//! The runs for which a worker daemon has files. It follows their journals to learn when it may remove workspaces and
//! caches.

use super::messages::{JobEnd, JobEvent};
use crate::{
    cluster::{Cache, Cluster, attempts},
    environment::StoreKind,
    error::{Error, Result},
    files::{entries, read_json, remove, write_atomically},
    home::Home,
    journal::{self, Replay},
    log::{OrLog, RunLog},
    pool,
    threads::lock,
    worker::{self, JobUpdate, Worker},
};
use greenrail_core::run::{Status, rules};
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
    /// When the run was created. This tells it apart from a later run with the same id.
    pub(super) created: Timestamp,
    pub(super) cache: Cache,
    pub(super) worker: Worker,
    pub(super) log: RunLog,
    routes: Arc<Mutex<Routes>>,
    replay: Replay,
    /// Jobs whose late result may not have been charged to the run yet.
    late: Vec<JobId>,
}

/// Where the worker's reports go, by job.
type Routes = HashMap<JobId, Sender<JobEvent>>;

/// A claim as it is saved on disk. The queue no longer returns a job after its lease has run out, so the worker keeps
/// its own copy.
#[derive(Serialize, Deserialize)]
struct SavedClaim {
    job: JobId,
    /// The task, if the job is a call.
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

    /// What this worker had claimed, and not submitted, when it last ran.
    pub(super) fn load_claims(&mut self, print: &mut dyn FnMut(&str)) -> Vec<JobClaim> {
        let ids =
            entries(&self.home.root().join("runs")).filter_map(|dir| Some(RunId::new(dir.file_name()?.to_str()?)));
        let mut claims = Vec::new();
        for run in ids.collect::<Vec<_>>() {
            if let Err(error) = self.follow(&run) {
                print(&error.to_string());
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

    /// Saves a claim. Returns the files of this worker's earlier claims for the same task. Those claims have lost their
    /// leases, and each file is removed once its job's work is saved.
    pub(super) fn save_claim(&self, claim: JobClaim, task: Option<TaskId>) -> Result<Vec<PathBuf>> {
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

    pub(super) fn record_end(&mut self, lease: &Lease, end: &JobEnd) {
        // After a restart, the worker submits the result of each claim whose file is left. That is wanted after a
        // panic, and does no harm otherwise.
        if *end != JobEnd::Panicked {
            remove(&self.claims(&lease.run).join(lease.job.to_string())).or_log("remove the file of a claim");
        }
        if let Some(tracked) = self.known.get_mut(&lease.run) {
            lock(&tracked.routes).remove(&lease.job);
            if end.may_be_late() {
                tracked.late.push(lease.job);
            }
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
        let Some(tracked) = self.known.get_mut(id) else { return Ok(None) };
        let _in_run = tracked.log.span().entered();
        if row.next_seq > tracked.replay.next_seq {
            tracked.replay.catch_up(&*store)?;
        }
        tracked.worker.release_except(&|task| rules::needs_workspace(&tracked.replay.run, task));
        Ok(Some(tracked))
    }

    /// Updates every run, makes sure that late results are charged, and removes the files of runs that have ended.
    pub(super) fn maintain(&mut self, is_busy: impl Fn(&RunId) -> bool) -> Result<()> {
        for id in self.known.keys().cloned().collect::<Vec<_>>() {
            match self.follow(&id) {
                // Its files stay, since there is no telling whether it has ended.
                Err(error @ (Error::Newer { .. } | Error::Damaged { .. })) => {
                    debug!(run = %id, %error, "cannot follow a run");
                    continue;
                }
                tracked => drop(tracked?),
            }
            let Some(TrackedRun { replay: Replay { run, .. }, late, .. }) = self.known.get_mut(&id) else { continue };
            late.retain(|job| run.jobs().is_open(*job) || run.ledger().lost_call(*job).is_some());
            let has_ended = !matches!(run.status(), Status::Running | Status::Waiting);
            // An active run is left to its coordinator, even though that may briefly not hold the run after an outage.
            if run.lifecycle().is_at_rest() && late.iter().any(|job| run.ledger().lost_call(*job).is_some()) {
                attempts::charge_late_results(&self.cluster, &id)?;
            } else if has_ended && !is_busy(&id) {
                self.forget(&id)?;
            }
        }
        Ok(())
    }

    fn load(&self, id: &RunId, created: Timestamp) -> Result<TrackedRun> {
        let replay = Replay::load(&*self.cluster.store, id, |_, _| {})?;
        let cache = Cache::open(&self.home, &replay.run)?;
        let shared: Arc<Mutex<Routes>> = Arc::default();
        let job_routes = shared.clone();
        let report = move |report: JobUpdate| {
            let (JobUpdate::Reading(job, _)
            | JobUpdate::HeldUp(job, _)
            | JobUpdate::Warned(job, _)
            | JobUpdate::Ended(job, _)) = report;
            if let Some(events) = lock(&job_routes).get(&job) {
                events.send(JobEvent::Job(report)).or_log("pass an update to a job that has just ended");
            }
        };
        let worker =
            Worker::new(self.home.clone(), cache.repo.clone(), id.clone(), StoreKind::Shared, Arc::new(report));
        worker.add_secrets(self.secrets.clone());
        let log = RunLog::of(&self.home, id);
        Ok(TrackedRun { created, cache, worker, log, routes: shared, replay, late: Vec::new() })
    }

    fn forget(&mut self, id: &RunId) -> Result<()> {
        worker::abandon(&self.home, id).map_err(Error::Files)?;
        if let Some(tracked) = self.known.remove(id) {
            tracked.cache.forget(id)?;
            pool::trim_cheaply(&self.home, self.pool_bytes).map_err(Error::Files)?;
        }
        Ok(())
    }

    fn claims(&self, run: &RunId) -> PathBuf {
        self.home.run(run).join("claims")
    }
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, journal::json(value)?.as_bytes()).map_err(|cause| Error::file(path, cause))
}
