//! What a worker on another machine does beside a job: bringing the user's hooks, and saving files while an agent works.

use super::{
    CHECKPOINT_PIN, RunConfig, Worker,
    error::Result,
    folder::{AGENT, BROUGHT_HOOKS},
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
    pub(crate) fn has_begun(&self, job: JobId) -> bool {
        !logs::parts(&self.0.home.job(&self.0.run, job)).is_empty()
    }

    /// A job that starts after this runs these hooks, and not the repository's.
    pub(crate) fn bring_hooks(&self, job: JobId, packed: &Oid) -> std::result::Result<(), String> {
        let dir = self.0.folder(job).path(BROUGHT_HOOKS);
        let unpack = || -> Result<()> { Ok(self.0.repo.unpack_hooks(packed, &dir)?) };
        unpack().map_err(|error| error.to_string())
    }

    /// The files of a call whose agent is at work, unless they are as in the tree `last`. A try that fails, as when a
    /// file goes while it is read, gives nothing either: the next may do better.
    pub(crate) fn checkpoint(&self, order: &Order, run_config: &RunConfig, last: Option<&Oid>) -> Option<Snapshot> {
        let (Job::Call(call), shared) = (&order.job, &*self.0) else { return None };
        let save_as = call.save_as.as_ref()?;
        let folder = shared.folder(order.id);
        let open = shared.open_job(order.id)?;
        let is_at_work = || matches!(folder.call(AGENT).state(), Ok(CallState::Running));
        let holder = Holder { run: shared.run.clone(), name: call.task.to_string() };
        let slot = shared.pool.find(Kind::Agents, &holder).filter(|_| is_at_work())?;
        let mut runner =
            WorkspaceRunner::new(JobContext { shared, run_config, control: &open.control, folder: &folder }, slot);
        runner.recall_secrets(0);
        let base = call.base.clone();
        let files = runner
            .workspace()
            .or_log("open the workspace for a checkpoint")?
            .snapshot(&base)
            .or_log("take a checkpoint")?;
        // Once the agent has ended, the workspace may be another task's.
        if !is_at_work() || last == Some(&files.tree) {
            return None;
        }
        let inspection = order.inspection.clone().unwrap_or_default();
        let pin = shared.run.pin(format_args!("{CHECKPOINT_PIN}{}", order.id));
        let checkpoint =
            runner.saving(&base, &inspection).and_then(|saver| saver.save(files, &pin)).or_log("save a checkpoint")?;
        (last != Some(&checkpoint.tree)).then(|| Snapshot { saved: save_as.clone(), ..checkpoint })
    }
}
