//! The extra work of a job on another machine: unpacking the user's hooks, and saving checkpoints while an agent works.

use super::{
    CHECKPOINT_PIN, RunConfig, Worker,
    folder::{AGENT, UNPACKED_HOOKS},
    logs,
    runner::{JobContext, WorkspaceRunner},
};
use crate::{
    log::OrLog,
    pool::{Holder, Kind},
};
use greenrail_core::job::{Job, Order};
use greenrail_exec::CallState;
use greenrail_types::{
    ids::{JobId, Oid},
    snapshot::Snapshot,
};

impl Worker {
    /// Whether the job has started any program here.
    pub(crate) fn has_started_program(&self, job: JobId) -> bool {
        !logs::parts(&self.0.home.job(&self.0.run, job)).is_empty()
    }

    /// Unpacks the user's commit hooks for a job, which then runs them instead of the repository's own.
    pub(crate) fn unpack_job_hooks(&self, job: JobId, packed: &Oid) -> greenrail_git::Result<()> {
        self.0.repo.unpack_hooks(packed, &self.0.folder(job).path(UNPACKED_HOOKS))
    }

    /// Saves the files of a call whose agent is still running. Returns `None` if they are the same as the tree `last`.
    /// It also returns `None` if saving fails, as when a file disappears while it is read; the next checkpoint may
    /// succeed.
    pub(crate) fn checkpoint(&self, order: &Order, run_config: &RunConfig, last: Option<&Oid>) -> Option<Snapshot> {
        let Job::Call(call) = &order.job else { return None };
        let shared = &*self.0;
        let save_as = call.save_as.as_ref()?;
        let folder = shared.folder(order.id);
        let open = shared.open_job(order.id)?;
        let is_running_now = || matches!(folder.call(AGENT).state(), Ok(CallState::Running));
        let holder = Holder { run: shared.run.clone(), name: call.task.to_string() };
        let slot = shared.pool.find(Kind::Agents, &holder)?;
        if !is_running_now() {
            return None;
        }
        let mut runner =
            WorkspaceRunner::new(JobContext { shared, run_config, control: &open.control, folder: &folder }, slot);
        runner.reload_copied_secrets(0);
        let base = &call.base;
        let files = runner
            .workspace()
            .or_log("open the workspace for a checkpoint")?
            .snapshot(base)
            .or_log("take a checkpoint")?;
        // Once the agent has ended, the workspace may be another task's.
        if !is_running_now() || last == Some(&files.tree) {
            return None;
        }
        let inspection = order.inspection.clone().unwrap_or_default();
        let pin = shared.run.pin(format_args!("{CHECKPOINT_PIN}{}", order.id));
        let checkpoint = runner.save_work(files, base, &inspection, &pin).or_log("save a checkpoint")?;
        (last != Some(&checkpoint.tree)).then(|| Snapshot { saved: save_as.clone(), ..checkpoint })
    }
}
