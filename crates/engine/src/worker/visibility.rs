//! Gives each program of a job the secrets that it may have, and hides the others from it.

use super::{RunConfig, WorkerInner, error::Result, runner::WorkspaceRunner};
use crate::{
    environment::{self, Environment},
    files::{path_text, write_atomically},
    withheld::{
        agents::{self, SignIn},
        dotenv_files, files, registries,
    },
};
use greenrail_agents::adapter::{self, CallRequest};
use greenrail_exec::sandbox::Policy;
use greenrail_types::config::Agent;
use std::{ffi::OsStr, path::PathBuf};

impl WorkerInner {
    /// greenrail's configuration and tokens.
    pub(super) fn own_files(&self) -> Vec<PathBuf> {
        [self.home.private_files(), files::of_greenrail(&self.user)].concat()
    }

    /// The credentials that no call may read without a reason.
    fn credentials(&self, run_config: &RunConfig) -> Vec<PathBuf> {
        let search = || {
            [dotenv_files::around(self.repo.root(), &self.user), files::shell_files_with_secrets(&self.user)].concat()
        };
        let mut paths = self.files_with_variables.get_or_init(search).clone();
        paths.extend(self.own_files());
        paths.extend(files::credentials(&self.user));
        paths.extend(agents::files_of_all(&self.user));
        // An agent's `env` may move its files.
        for agent in run_config.config.agents.values().filter(|agent| !agent.env.is_empty()) {
            let variables = environment::as_seen_by(agent, &self.user);
            paths.extend(files::credentials(&variables));
            paths.extend(agents::files_of_all(&variables));
        }
        paths
    }

    /// Adds `hidden` to the policy, but for the paths in `kept` and in `sandbox.readable`. `users` must hold no variable
    /// that a repository can set.
    fn hide(
        &self,
        run_config: &RunConfig,
        users: &Environment,
        policy: &mut Policy,
        mut hidden: Vec<PathBuf>,
        mut kept: Vec<PathBuf>,
    ) {
        let checkout = self.repo.root();
        let readable = users.configured_paths(checkout, &run_config.config.sandbox.readable);
        kept.extend_from_slice(&readable);
        hidden.sort();
        hidden.dedup();
        hidden
            .retain(|path| !kept.iter().any(|it| path.starts_with(it)) && files::can_hide(path, checkout, &self.user));
        // What may be written inside a hidden folder may also be read.
        let inside = policy.writable.iter().chain(&kept).filter(|path| hidden.iter().any(|dir| path.starts_with(dir)));
        let inside: Vec<_> = inside.cloned().collect();
        policy.readable.extend(readable.into_iter().chain(inside));
        policy.hidden.extend(hidden);
    }

    /// Hides the checkout's `.env` files from a program that may read the rest of it, unless they are in `policy.readable`.
    pub(super) fn hide_dotenv_files(&self, policy: &mut Policy) {
        let mut files = dotenv_files::inside(self.repo.root());
        files.retain(|file| !policy.readable.iter().any(|readable| file.starts_with(readable)));
        policy.hidden.extend(files);
    }

    /// Hides the credentials that set-up, checks and hooks may not have.
    pub(super) fn hide_from_command(&self, run_config: &RunConfig, users: &Environment, policy: &mut Policy) {
        let allowed = files::allowed(&run_config.config.workspace.allowed, &self.user);
        self.hide(run_config, users, policy, self.credentials(run_config), allowed);
    }
}

impl WorkspaceRunner<'_> {
    /// The environment of set-up, checks and hooks.
    pub(super) fn command_environment(&self) -> Result<Environment> {
        let mut environment = self.user_environment(&[])?.for_commands();
        environment.extend(&self.job.run_config.config.workspace.env, None);
        Ok(environment)
    }

    pub(super) fn hide_from_command(&self, policy: &mut Policy) -> Result<()> {
        self.job.shared.hide_from_command(self.job.run_config, &self.user_environment(&[])?, policy);
        Ok(())
    }

    /// `keys` are the variables that may hold the key of the agent's provider.
    pub(super) fn hide_from_agent(
        &self,
        policy: &mut Policy,
        environment: &mut Environment,
        request: &CallRequest,
        agent: &Agent,
        keys: &[String],
    ) -> Result<()> {
        let shared = self.job.shared;
        // Not the call's variables: a repository can set those, and could point one at any file.
        let mut own = self.user_environment(keys)?;
        own.extend(&agent.env, Some(&shared.user));
        let has_copy = adapter::for_kind(agent.kind).sign_in(request, &own.variables).is_some();
        let mut kept = agents::files_of(agent, if has_copy { SignIn::Copied } else { SignIn::Real }, &own.variables);
        kept.extend(agents::cloud_files(keys, &own.variables));
        // A wrapper's name does not tell which program it starts. The user lists that program's folder as writable.
        if !has_copy {
            let writable = own.configured_paths(shared.repo.root(), &self.job.run_config.config.sandbox.writable);
            let is_listed = |file: &PathBuf| writable.iter().any(|dir| dir == file || file.parent() == Some(dir));
            kept.extend(agents::files_of_all(&own.variables).into_iter().filter(is_listed));
        }
        let registries = registries::for_agent(&shared.user);
        let hidden = [shared.credentials(self.job.run_config), registries.hidden].concat();
        shared.hide(self.job.run_config, &self.user_environment(&[])?, policy, hidden, kept);
        for copy in registries.copies.iter().filter(|copy| policy.hidden.contains(&copy.original)) {
            let (variable, option) = copy.redirect;
            let path = self
                .job
                .folder
                .temp_dir()?
                .join(format!("{variable}.{}", path_text(copy.original.file_name().unwrap_or_default())));
            write_atomically(&path, copy.text.as_bytes())?;
            let others = environment.variables.get(OsStr::new(variable)).map(path_text);
            let value = match others {
                Some(others) if !option.is_empty() => format!("{others} {option}{}", path_text(&path)),
                _ => format!("{option}{}", path_text(&path)),
            };
            environment.variables.retain(|name, _| !name.eq_ignore_ascii_case(variable));
            environment.set(variable, value);
        }
        Ok(())
    }
}
