//! Lets a person drive a task's agent: in its session, its workspace and its sandbox. Then saves what they leave.
//!
//! The workspace stays marked until that is recorded. So if this process is killed, the next takeover finds the files
//! as they were, and no call resets them meanwhile.

use super::{
    RunConfig, Worker,
    agent_launch::AgentLaunch,
    call::starting_files,
    control::JobControl,
    error::Result,
    folder::{AGENT, JobFolder},
    logs,
    runner::{HomeChanges, JobContext, WorkspaceRunner},
    teardown,
    workspace_leases::TAKEOVER,
};
use crate::{
    files::{path_text, remove, write_atomically},
    log::OrLog,
    self_command,
    terminal::Terminal,
};
use greenrail_core::job::{Call, Inspection};
use greenrail_exec::CallState;
use greenrail_git::ShowChangesAs;
use greenrail_types::{ids::TaskId, snapshot::Snapshot};

pub(crate) struct Takeover<'a> {
    pub call: Call,
    pub save_as: &'a str,
    pub inspection: &'a Inspection,
}

impl Worker {
    /// Returns once the person has left the agent's program.
    pub(crate) fn take_over(
        &self,
        takeover: Takeover<'_>,
        run_config: &RunConfig,
    ) -> std::result::Result<Snapshot, String> {
        let shared = &*self.0;
        let task = takeover.call.task.clone();
        let folder = JobFolder::at(shared.home.takeovers(&shared.run).join(task.as_str()));
        let job = JobContext { shared, run_config, control: &JobControl::default(), folder: &folder };
        let slot = shared.leases.for_task(&task, TAKEOVER, |other| shared.has_unsaved_work(other));
        let work = slot.and_then(|slot| {
            let work = with_person(WorkspaceRunner::new(job, slot.clone()), takeover);
            if let (Ok(_), Some(command)) = (&work, &run_config.config.workspace.teardown) {
                teardown::run(job, TAKEOVER, slot, command);
            }
            work
        });
        // Until an agent has started, the workspace holds nothing of the person's.
        if work.is_err() && !logs::parts(folder.dir()).iter().any(|part| part.kind == logs::PartKind::Agent) {
            self.end_takeover(&task);
        }
        work.map_err(|error| shared.mask_error(error, run_config).to_string())
    }

    /// Frees the workspace for agents. Call it when the person's files are in the journal.
    pub(crate) fn end_takeover(&self, task: &TaskId) {
        let shared = &*self.0;
        let dir = shared.home.takeovers(&shared.run).join(task.as_str());
        JobFolder::at(dir.clone()).remove_temp_dir().and_then(|()| remove(&dir)).or_log("remove a takeover's files");
        shared.leases.finish_takeover(task);
    }
}

fn with_person(mut runner: WorkspaceRunner<'_>, takeover: Takeover<'_>) -> Result<Snapshot> {
    let Takeover { call, save_as, inspection } = takeover;
    let folder = runner.job.folder;
    let call = folder.once("call", || Ok(call))?;
    let earlier = logs::parts(folder.dir());
    for part in &earlier {
        part.end()?;
    }
    let files = runner.with_untracked(starting_files(&runner, &call, &call.base)?.0, &inspection.attachments)?;
    // A set-up that fails may be just what the person has come to fix.
    runner.prepare(0, &call.base, &files, ShowChangesAs::Unstaged)?;

    let part = format!("{AGENT}-{}", earlier.len() + 1);
    let launch = AgentLaunch::new(&runner, &call)?.launch_for_person(&inspection.attachments, &part)?;
    let (mut spec, environment, sign_in_copy) = launch;
    let command = folder.path("command.json");
    write_atomically(&command, &serde_json::to_vec(&spec.argv)?)?;
    let terminal = Terminal::open()?;
    spec.argv =
        self_command::on_terminal()?.iter().map(|word| runner.users_own(word)).chain([path_text(command)]).collect();
    spec.stdin = Some(terminal.path().to_owned());
    spec.has_terminal = true;
    let agent = folder.call(&part);
    runner.distrust_caches()?;
    runner.launch(&agent, spec, environment, HomeChanges::ThrownAway)?;
    terminal.relay(|| !matches!(agent.state(), Ok(CallState::Running))).or_log("pass keys on to the agent");
    // This hangs up on a program whose person has gone.
    drop(terminal);
    runner.follow(&agent, drop)?;
    drop(sign_in_copy);

    let workspace = runner.workspace()?;
    let mut files = workspace.snapshot(&call.base)?;
    workspace.unstash(&call.base, &mut files.tree)?;
    runner.save_work(files, &call.base, inspection, save_as)
}
