//! A job at work in a workspace: the programs that it runs there, each under a supervisor.

use greenrail_agents::adapter::NO_RENEWAL;
use greenrail_core::job::Inspection;
use greenrail_exec::{self as exec, End, Spec, State};
use greenrail_git::{Confine, Workspace, WorkspaceOptions};
use greenrail_types::{check::Argv, ids::Oid, text, time::Millis};
use std::{cell::RefCell, collections::BTreeMap, path::PathBuf, process::Command, sync::Arc};

use super::{
    Rules, Shared,
    control::Control,
    environment::Environment,
    error::{Halt, Result},
    folder::Folder,
    snapshot::Saving,
};
use crate::{
    internal,
    pool::{Slot, cannot},
};

/// What every job has.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) shared: &'a Shared,
    pub(super) rules: &'a Rules,
    pub(super) control: &'a Control,
    pub(super) folder: &'a Folder,
}

pub(super) struct Bench<'a> {
    pub(super) job: Context<'a>,
    pub(super) slot: Slot,
    /// Those in the `copy` files.
    copied_secrets: Vec<String>,
    /// A supervisor that was started ahead, and the directory of the call that it is for.
    standby: RefCell<Option<(PathBuf, exec::Standby)>>,
}

/// How a check, a hook or a set-up command went.
pub(super) struct Ran {
    pub(super) end: End,
    pub(super) took: Millis,
    /// The end of its output, and a line that says how it ended.
    pub(super) output: String,
}

impl Ran {
    pub(super) fn passed(&self) -> bool {
        self.end == End::Exited { code: 0 }
    }
}

impl<'a> Bench<'a> {
    pub(super) fn new(job: Context<'a>, slot: Slot) -> Self {
        Self { job, slot, copied_secrets: Vec::new(), standby: RefCell::default() }
    }

    /// `also_keep` are patterns beside the configured ones.
    pub(super) fn workspace_keeping(&self, also_keep: &[String]) -> Result<Workspace> {
        let options = self.job.shared.workspace_options(self.job.rules, also_keep)?;
        Ok(Workspace::new(&self.job.shared.repo, &self.slot.files(), &self.slot.state(), options)?)
    }

    pub(super) fn learn_secrets(&mut self, dotenv_files: &[String]) {
        self.copied_secrets = self.job.shared.secrets_in(dotenv_files);
    }

    /// For saving this workspace's files as a change of `base`.
    pub(super) fn saving<'s>(&'s self, base: &'s Oid, inspection: &'s Inspection) -> Result<Saving<'s>> {
        let Context { shared, rules, .. } = self.job;
        Ok(Saving { repo: &shared.repo, rules, secrets: self.environment(&[])?.secrets, base, inspection })
    }

    /// What every program here gets.
    pub(super) fn environment(&self, provider_keys: &[String]) -> Result<Environment> {
        let mut environment = self.users_environment(provider_keys)?;
        environment.extend(&self.job.rules.config.workspace.env, None);
        Ok(environment)
    }

    /// With none of the variables that a repository or a graph can set.
    pub(super) fn users_environment(&self, provider_keys: &[String]) -> Result<Environment> {
        let Context { shared, rules, folder, .. } = self.job;
        let mut environment = shared.environment(rules, provider_keys);
        environment.secrets.extend(self.copied_secrets.iter().cloned());
        environment.set("GREENRAIL_SLOT", self.slot.number().to_string());
        environment.set("GREENRAIL_PORT", self.slot.port(&shared.home).to_string());
        let temp_dir = folder.temp_dir()?;
        // zsh ignores `TMPDIR`, and would put its here-documents in `/tmp`.
        environment.set("TMPPREFIX", temp_dir.join("zsh"));
        environment.set("TMPDIR", temp_dir);
        Ok(environment)
    }

    /// A program in the workspace, in the sandbox if one applies.
    pub(super) fn spec(&self, argv: Vec<String>, timeout: Millis) -> Result<Spec> {
        let Context { shared, rules, folder, .. } = self.job;
        let mut spec = Spec::new(argv, self.slot.files(), timeout.into());
        // Variables say where the caches are, and a repository needs no trust to set one.
        spec.sandbox = self.users_environment(&[])?.sandbox(shared.repo.root(), &rules.config).map_err(Halt::Failed)?;
        if let Some(policy) = &mut spec.sandbox {
            policy.writable.extend([self.slot.files(), folder.temp_dir()?, folder.outbox()?]);
        }
        Ok(spec)
    }

    /// Lets the supervisor of a call that is soon to be launched start up meanwhile.
    pub(super) fn stand_by(&self, call: &exec::Call) -> Result<()> {
        self.standby.replace(Some((call.dir().to_owned(), call.stand_by(&internal::supervisor()?)?)));
        Ok(())
    }

    pub(super) fn launch(&self, call: &exec::Call, spec: &Spec, environment: Environment) -> Result<()> {
        self.job.control.go_on()?;
        let Environment { mut variables, secrets, .. } = environment;
        if spec.sandbox.is_some() {
            let shims = self.job.shared.home.shims();
            greenrail_os::adapt_to_sandbox(&mut variables, &shims).map_err(cannot("write a file in", &shims))?;
            // Any program here may start the user's Codex, which spends its token before it finds that it cannot save.
            variables.insert(NO_RENEWAL.0.into(), NO_RENEWAL.1.into());
        }
        let standby = self.standby.borrow_mut().take_if(|(dir, _)| dir == call.dir());
        // One that has waited through a long set-up may have been killed meanwhile.
        if standby.is_none_or(|(_, standby)| standby.start(spec, &variables, &secrets).is_err()) {
            call.start(&internal::supervisor()?, spec, variables, &secrets)?;
        }
        Ok(())
    }

    /// Runs a command as the part `part` of this job, or picks up the run of it that was begun before.
    pub(super) fn run(
        &self,
        part: &str,
        command: &Argv,
        timeout: Millis,
        env: &BTreeMap<String, String>,
    ) -> Result<Ran> {
        let call = self.job.folder.call(part);
        if call.state()? == State::NotStarted {
            let mut environment = self.environment(&[])?;
            environment.extend(env, None);
            self.launch(&call, &self.spec(command.0.clone(), timeout)?, environment)?;
        }
        let outcome = self.job.control.follow(&call, drop)?.ok_or(Halt::Stopped)?;
        let status = match &outcome.end {
            End::Exited { .. } | End::Signaled { .. } | End::CouldNotStart { .. } => outcome.end.to_string(),
            End::Deadline | End::Idle | End::Lingered => format!("timed out after {timeout}"),
            End::Stopped { .. } => return Err(Halt::Stopped),
            End::Broken { cause } => return Err(Halt::Failed(cause.clone())),
        };
        let tail = text::tail(outcome.tail.trim_end(), self.job.rules.config.limits.output_chars);
        let output = if tail.is_empty() { format!("[{status}]") } else { format!("{tail}\n[{status}]") };
        Ok(Ran { end: outcome.end, took: outcome.duration.into(), output })
    }
}

impl Shared {
    pub(super) fn environment(&self, rules: &Rules, provider_keys: &[String]) -> Environment {
        let mut environment = Environment::filtered(&self.user, self.repo.root(), &rules.config, provider_keys);
        environment.secrets.extend(self.secrets.get().into_iter().flatten().cloned());
        environment
    }

    pub(super) fn workspace_options(&self, rules: &Rules, also_keep: &[String]) -> Result<WorkspaceOptions> {
        let settings = &rules.config.workspace;
        Ok(WorkspaceOptions {
            copy: settings.copy.clone(),
            keep: settings.keep.clone(),
            setup_products: also_keep.to_vec(),
            confine: self.confine_filters(rules)?,
        })
    }

    /// A content filter may run a file that an agent wrote.
    fn confine_filters(&self, rules: &Rules) -> Result<Option<Confine>> {
        if !self.repo.has_filters() {
            return Ok(None);
        }
        let policy = self.environment(rules, &[]).sandbox(self.repo.root(), &rules.config).map_err(Halt::Failed)?;
        Ok(policy.map(|policy| -> Confine {
            Arc::new(move |command: &mut Command, writable: &[PathBuf]| {
                let mut policy = policy.clone();
                policy.writable.extend_from_slice(writable);
                if policy.apply(command).is_err() {
                    // Better that git fails than that it runs unconfined.
                    *command = Command::new("false");
                }
            })
        }))
    }
}
