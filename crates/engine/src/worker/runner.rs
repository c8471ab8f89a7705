//! Runs a job's programs in its workspace, each under a supervisor, with the right environment and sandbox.

use super::{
    RunConfig, WorkerInner,
    control::JobControl,
    error::{JobError, Result},
    folder::JobFolder,
    snapshot::SnapshotSaver,
};
use crate::{
    dotenv,
    environment::{Environment, EnvironmentFilter},
    log::OrLog,
    pool::Slot,
    self_command,
};
use greenrail_core::{
    cause::{MachineFault, Problem, ProgramEnd, StartFailure},
    job::Inspection,
};
use greenrail_exec::{self as exec, CallState, EndReason, Spec, env::Variables};
use greenrail_git::{Workspace, WorkspaceOptions};
use greenrail_types::{
    check::{Argv, Check, WorkspaceCommand},
    ids::Oid,
    text,
    time::Millis,
};
use serde_json::Value;
use std::{cell::RefCell, collections::BTreeMap, path::PathBuf};
use tracing::debug;

/// What every job needs while it runs.
#[derive(Clone, Copy)]
pub(super) struct JobContext<'a> {
    pub(super) shared: &'a WorkerInner,
    pub(super) run_config: &'a RunConfig,
    pub(super) control: &'a JobControl,
    pub(super) folder: &'a JobFolder,
}

pub(super) struct WorkspaceRunner<'a> {
    pub(super) job: JobContext<'a>,
    pub(super) slot: Slot,
    /// The secrets in the `copy` files.
    copied_secrets: Vec<String>,
    /// The folders of the user's repository that the job's programs must be able to read.
    pub(super) borrowed: RefCell<Vec<PathBuf>>,
    /// The agent's commit that the job's trees are variants of, if greenrail has made them for trials. A set-up that
    /// serves this commit serves them too.
    pub(super) varies: Option<Oid>,
    /// Whether this job runs tests round after round, and takes no snapshot. What set-up generates then serves all
    /// rounds on one tree, even if git does not ignore it.
    pub(super) has_many_rounds: bool,
    /// Made when it is first needed, and again after each program. See [`Self::follow`].
    filter: RefCell<Option<EnvironmentFilter>>,
    /// A supervisor that was started ahead, and the directory of the call that it is for.
    standby: RefCell<Option<(PathBuf, exec::WaitingSupervisor)>>,
}

/// What becomes of a program's changes to the home folder and `/tmp`, in a view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HomeChanges {
    ThrownAway,
    /// They are set-up's, and the workspace's later programs see them.
    Kept,
}

/// How to run a check, a hook or a set-up command.
pub(super) struct Invocation<'a> {
    pub(super) cwd: Option<&'a str>,
    pub(super) command: &'a Argv,
    pub(super) timeout: Millis,
    pub(super) env: &'a BTreeMap<String, String>,
    pub(super) changes: HomeChanges,
    /// Has the last word on the variables, just before the program starts.
    pub(super) prepare: &'a dyn Fn(&mut Variables) -> Result<()>,
}

/// How a check, a hook or a set-up command went.
pub(super) struct CommandResult {
    pub(super) end: ProgramEnd,
    pub(super) took: Millis,
    /// The end of its output.
    pub(super) tail: String,
    pub(super) fault: Option<Box<MachineFault>>,
}

impl CommandResult {
    pub(super) fn passed(&self) -> bool {
        self.end == ProgramEnd::Exited { code: 0 }
    }
}

impl<'a> WorkspaceRunner<'a> {
    pub(super) fn new(job: JobContext<'a>, slot: Slot) -> Self {
        Self {
            job,
            slot,
            copied_secrets: Vec::new(),
            borrowed: RefCell::default(),
            varies: None,
            has_many_rounds: false,
            filter: RefCell::default(),
            standby: RefCell::default(),
        }
    }

    /// The workspace. A reset keeps the files that match `also_keep`, as well as those that are configured to be kept.
    pub(super) fn workspace_keeping(&self, also_keep: &[String]) -> Result<Workspace> {
        let mut options = self.job.shared.workspace_options(self.job.run_config, also_keep)?;
        options.layered = self.layered_paths();
        Ok(Workspace::new(&self.job.shared.repo, &self.slot.files(), &self.slot.state(), options)?)
    }

    pub(super) fn load_copied_secrets(&mut self, dotenv_files: &[String]) {
        self.copied_secrets = dotenv::secrets_in(&self.job.shared.repo, dotenv_files);
    }

    /// A saver that stores this workspace's files as a change from `base`.
    pub(super) fn saver<'s>(&'s self, base: &'s Oid, inspection: &'s Inspection) -> Result<SnapshotSaver<'s>> {
        let JobContext { shared, run_config, .. } = self.job;
        Ok(SnapshotSaver { repo: &shared.repo, run_config, secrets: self.environment(&[])?.secrets, base, inspection })
    }

    /// The environment that every program in this workspace gets.
    pub(super) fn environment(&self, provider_keys: &[String]) -> Result<Environment> {
        let mut environment = self.user_environment(provider_keys)?;
        environment.extend(&self.job.run_config.config.workspace.env, None);
        Ok(environment)
    }

    /// The environment without any of the variables that a repository or a graph can set.
    pub(super) fn user_environment(&self, provider_keys: &[String]) -> Result<Environment> {
        let JobContext { shared, run_config, folder, .. } = self.job;
        let mut filter = self.filter.borrow_mut();
        let filter = filter.get_or_insert_with(|| shared.environment_filter(run_config));
        let mut environment = shared.environment_from(filter, provider_keys);
        environment.secrets.extend(self.copied_secrets.iter().cloned());
        environment.set("GREENRAIL_SLOT", self.slot.number().to_string());
        environment.set("GREENRAIL_PORT", self.slot.port(&shared.home).to_string());
        let temp_dir = folder.temp_dir()?;
        // zsh ignores `TMPDIR`, and would put its here-documents in `/tmp`.
        environment.set("TMPPREFIX", temp_dir.join("zsh"));
        environment.set("TMPDIR", temp_dir);
        Ok(environment)
    }

    /// Describes how to run a program in the workspace, inside the sandbox if there is one.
    pub(super) fn spec(&self, argv: Vec<String>, timeout: Millis) -> Result<Spec> {
        let mut spec = Spec::new(argv, self.slot.files(), timeout.into());
        spec.sandbox = self.base_policy()?;
        Ok(spec)
    }

    /// Starts the supervisor of a program early, so that it is ready when the workspace is.
    pub(super) fn launch_supervisor(&self, call: &exec::SupervisedCall) -> Result<()> {
        self.standby.replace(Some((call.dir().to_owned(), call.launch_supervisor(&self_command::supervisor()?)?)));
        Ok(())
    }

    pub(super) fn launch(
        &self,
        call: &exec::SupervisedCall,
        mut spec: Spec,
        mut environment: Environment,
        changes: HomeChanges,
    ) -> Result<()> {
        self.job.control.fail_if_stopped()?;
        self.put_in_sandbox(&mut spec, &mut environment, changes)?;
        self.limit_network(&mut spec, &mut environment)?;
        let spec = &spec;
        let Environment { variables, secrets, .. } = environment;
        debug!(program = spec.argv.first(), dir = ?spec.cwd, sandboxed = spec.sandbox.is_some(), "starting a program");
        let supervisor = match self.standby.borrow_mut().take_if(|(dir, _)| dir == call.dir()) {
            Some((_, standby)) => standby,
            None => call.launch_supervisor(&self_command::supervisor()?)?,
        };
        // It may have been killed, by Ctrl-C as it started or during a long set-up. Then a new one is started.
        if supervisor.start(spec, &variables, &secrets).or_log("use the first supervisor").is_none() {
            self.job.control.fail_if_stopped()?;
            call.start(&self_command::supervisor()?, spec, variables, &secrets)?;
        }
        Ok(())
    }

    /// Waits for a started program to end. Returns `None` if its supervisor was lost.
    pub(super) fn follow(
        &self,
        call: &exec::SupervisedCall,
        on_value: impl FnMut(Value),
    ) -> Result<Option<exec::ProcessOutcome>> {
        let outcome = self.job.control.follow(call, on_value);
        if let Ok(Some(outcome)) = &outcome {
            debug!(dir = ?call.dir(), end = %outcome.end, took = ?outcome.duration, "a program ended");
        }
        // An agent's sign-in may have been renewed meanwhile, and the new token must be masked too.
        self.filter.take();
        outcome
    }

    /// Runs a command in the job's subfolder `part`. If it was started before, this waits for that run instead.
    pub(super) fn run(
        &self,
        part: &str,
        command: &Argv,
        timeout: Millis,
        env: &BTreeMap<String, String>,
    ) -> Result<CommandResult> {
        self.run_in(None, part, command, timeout, env)
    }

    /// Whether `cwd` is a folder of the workspace. A link that leads out of it would have other code checked.
    fn has_folder(&self, cwd: &str) -> bool {
        let Ok(root) = self.slot.files().canonicalize() else { return false };
        root.join(cwd).canonicalize().is_ok_and(|dir| dir.is_dir() && dir.starts_with(&root))
    }

    /// Like [`Self::run`], with the tree's folder `cwd` as the working folder.
    pub(super) fn run_in(
        &self,
        cwd: Option<&str>,
        part: &str,
        command: &Argv,
        timeout: Millis,
        env: &BTreeMap<String, String>,
    ) -> Result<CommandResult> {
        self.run_command(
            part,
            Invocation { cwd, command, timeout, env, changes: HomeChanges::ThrownAway, prepare: &|_| Ok(()) },
        )
    }

    pub(super) fn run_setup(
        &self,
        part: &str,
        WorkspaceCommand { command, cwd }: &WorkspaceCommand,
    ) -> Result<CommandResult> {
        let timeout = Check::DEFAULT_TIMEOUT;
        let env = &BTreeMap::new();
        self.run_command(
            part,
            Invocation { cwd: cwd.as_deref(), command, timeout, env, changes: HomeChanges::Kept, prepare: &|_| Ok(()) },
        )
    }

    pub(super) fn run_command(&self, part: &str, invocation: Invocation<'_>) -> Result<CommandResult> {
        let Invocation { cwd, command, timeout, env, changes, prepare } = invocation;
        let call = self.job.folder.call(part);
        if call.state()? == CallState::NotStarted {
            if let Some(cwd) = cwd.filter(|cwd| !self.has_folder(cwd)) {
                let end = ProgramEnd::NotStarted { failure: StartFailure::NoFolder { cwd: cwd.to_owned() } };
                return Ok(CommandResult { end, took: Millis::default(), tail: String::new(), fault: None });
            }
            let mut environment = self.command_environment()?;
            environment.extend(env, None);
            prepare(&mut environment.variables)?;
            let mut spec =
                self.spec(command.0.iter().map(|word| self.placed_word(word)).collect::<Result<_>>()?, timeout)?;
            spec.cwd.extend(cwd);
            if let Some(policy) = &mut spec.sandbox {
                self.hide_from_command(policy)?;
            }
            self.launch(&call, spec, environment, changes)?;
        }
        let outcome = self.follow(&call, drop)?.ok_or(JobError::Stopped)?;
        let end = match outcome.end {
            EndReason::Exited { code } => ProgramEnd::Exited { code },
            EndReason::Signaled { signal } => ProgramEnd::Signaled { signal },
            EndReason::CouldNotStart { cause, missing } => {
                ProgramEnd::NotStarted { failure: start_failure(cause, missing) }
            }
            EndReason::Deadline | EndReason::Idle | EndReason::Lingered => ProgramEnd::TimedOut { timeout },
            EndReason::Stopped { .. } => return Err(JobError::Stopped),
            EndReason::Broken { cause } => return Err(Problem::Supervisor { detail: cause }.into()),
        };
        let tail = text::tail(outcome.tail.trim_end(), self.job.run_config.config.limits.output_chars).to_owned();
        let fault = match refused_host(&end, &outcome.tail, &outcome.refused_hosts) {
            Some(refusal) => Some(Box::new(refusal)),
            None => self.diagnose(&end, &outcome.tail)?,
        };
        Ok(CommandResult { end, took: outcome.duration.into(), tail, fault })
    }
}

/// The refused host that a program has failed for. A suite may be red for another reason while one of its tools calls
/// home, so the output must show the refusal too.
fn refused_host(end: &ProgramEnd, output: &str, refused: &[String]) -> Option<MachineFault> {
    if *end == (ProgramEnd::Exited { code: 0 }) {
        return None;
    }
    let named =
        refused.iter().find(|host| output.contains(host.rsplit_once(':').map_or(host.as_str(), |(name, _)| name)));
    let shows_status = ["by greenrail", "response 403", "error: 403"].iter().any(|words| output.contains(words));
    let host = if shows_status { named.or(refused.first()) } else { named };
    Some(MachineFault::HostRefused { host: host?.clone() })
}

/// The cause for the fields of [`EndReason::CouldNotStart`].
pub(super) fn start_failure(cause: String, missing: Option<String>) -> StartFailure {
    match missing {
        Some(program) => StartFailure::NotFound { program },
        None => StartFailure::Other { detail: cause },
    }
}

impl WorkerInner {
    pub(super) fn environment(&self, run_config: &RunConfig, provider_keys: &[String]) -> Environment {
        self.environment_from(&self.environment_filter(run_config), provider_keys)
    }

    fn environment_filter(&self, run_config: &RunConfig) -> EnvironmentFilter {
        EnvironmentFilter::new(self.user.clone(), self.repo.root(), &run_config.config, self.store)
    }

    fn environment_from(&self, filter: &EnvironmentFilter, provider_keys: &[String]) -> Environment {
        let mut environment = filter.apply(provider_keys);
        environment.secrets.extend(self.secrets.get().into_iter().flatten().cloned());
        environment
    }

    pub(super) fn workspace_options(&self, run_config: &RunConfig, also_keep: &[String]) -> Result<WorkspaceOptions> {
        let settings = &run_config.config.workspace;
        Ok(WorkspaceOptions {
            copy: settings.copy.clone(),
            keep: settings.keep.clone(),
            setup_products: also_keep.to_vec(),
            layered: Vec::new(),
            confine: self.confine_filters(run_config)?,
        })
    }
}
