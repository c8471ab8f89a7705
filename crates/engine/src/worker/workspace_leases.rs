//! The workspaces that one run holds. The records are on disk; only the run's own worker changes them.

use super::error::Result;
use crate::{
    files::{path_text, remove},
    log::OrLog,
    pool::{Holder, Kind, Pool, Slot},
    threads::lock,
};
use greenrail_core::cause::Problem;
use greenrail_types::ids::{JobId, Oid, RunId, TaskId};
use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Mutex, MutexGuard, OnceLock},
};
use tracing::debug;

/// Marks a workspace in which a person works, in place of a job. No job has this number.
pub(super) const TAKEOVER: JobId = JobId(0);

pub(super) struct WorkspaceLeases {
    pool: Pool,
    run: RunId,
    known: OnceLock<Mutex<Known>>,
}

/// The pool's records for this run. They are read from disk once.
struct Known {
    tasks: HashMap<TaskId, Slot>,
    checks: HashMap<JobId, Slot>,
    /// The slots in which an agent's job has begun and not finished.
    calls: HashMap<JobId, Slot>,
    /// Where each commit was last checked. That workspace is set up and built for it. This is not kept on disk.
    last_for: HashMap<Oid, Slot>,
}

impl WorkspaceLeases {
    pub(super) fn new(pool: Pool, run: RunId) -> Self {
        Self { pool, run, known: OnceLock::new() }
    }

    /// The task's workspace, for `job` to work in.
    pub(super) fn for_task(&self, task: &TaskId, job: JobId, is_unsaved: impl Fn(JobId) -> bool) -> Result<Slot> {
        let mut known = self.known();
        let slot = self.pool.take(Kind::Agents, &self.holder(task), None)?;
        debug!(%task, dir = ?slot.files(), "leased a workspace");
        known.tasks.insert(task.clone(), slot.clone());
        if slot.job() == Some(TAKEOVER) && job != TAKEOVER {
            return Err(Problem::TakeoverNotEnded { task: task.clone() }.into());
        }
        if let Some(other) = slot.job().filter(|other| *other != job && is_unsaved(*other)) {
            return Err(Problem::UnsavedWork { dir: path_text(slot.files()), job: other }.into());
        }
        slot.begin(job)?;
        known.calls.retain(|_, busy| *busy != slot);
        known.calls.insert(job, slot.clone());
        Ok(slot)
    }

    /// A workspace for a check. The lease is on disk, so it survives a killed coordinator, as the check's supervisor
    /// does.
    pub(super) fn for_check(&self, job: JobId, commit: &Oid) -> Result<Slot> {
        let mut known = self.known();
        let slot = self.pool.take(Kind::Checks, &self.holder(job), known.last_for.get(commit))?;
        known.last_for.insert(commit.clone(), slot.clone());
        debug!(dir = ?slot.files(), "leased a workspace");
        known.checks.insert(job, slot.clone());
        Ok(slot)
    }

    /// Records that a job is over, and that everything that is wanted from its workspace has been saved. Returns a folder
    /// with what it wrote outside the workspace, for the caller to remove.
    pub(super) fn finish(&self, job: JobId) -> Option<PathBuf> {
        let mut known = self.known();
        let used = known.calls.get(&job).or(known.checks.get(&job));
        let thrown_away =
            used.and_then(|slot| slot.put_in_bin(&slot.view_scratch()).or_log("set a view's files aside")?);
        if let Some(slot) = known.calls.remove(&job) {
            slot.finish().or_log("mark a workspace as saved");
        }
        if known.checks.get(&job).is_some_and(is_released) {
            known.checks.remove(&job);
        }
        thrown_away
    }

    /// The same for a takeover. A run may have several, which all have one number.
    pub(super) fn finish_takeover(&self, task: &TaskId) {
        if let Some(slot) = self.pool.find(Kind::Agents, &self.holder(task)).filter(|slot| slot.job() == Some(TAKEOVER))
        {
            remove(&slot.view_scratch()).and_then(|()| slot.finish()).or_log("mark a workspace as saved");
        }
    }

    pub(super) fn release_tasks_except(&self, keep: &dyn Fn(&TaskId) -> bool) {
        self.known().tasks.retain(|task, slot| keep(task) || !is_released(slot));
    }

    pub(super) fn release_checks_except(&self, keep: impl Fn(JobId) -> bool) {
        self.known().checks.retain(|job, slot| keep(*job) || !is_released(slot));
    }

    fn holder(&self, name: impl ToString) -> Holder {
        Holder { run: self.run.clone(), name: name.to_string() }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        lock(self.known.get_or_init(|| {
            let held = |kind| self.pool.held_by(kind, &self.run).into_iter();
            let tasks: HashMap<_, _> = held(Kind::Agents).map(|(task, slot)| (TaskId::new(task), slot)).collect();
            Mutex::new(Known {
                checks: held(Kind::Checks).filter_map(|(job, slot)| Some((JobId(job.parse().ok()?), slot))).collect(),
                calls: tasks.values().filter_map(|slot| Some((slot.job()?, slot.clone()))).collect(),
                tasks,
                last_for: HashMap::new(),
            })
        }))
    }
}

/// Tries to release a slot. If that fails, the caller keeps the slot in its list, and tries again later.
fn is_released(slot: &Slot) -> bool {
    slot.release().or_log("release a workspace").unwrap_or(false)
}
