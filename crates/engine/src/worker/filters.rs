//! Puts greenrail's own git commands in a sandbox if the repository has content filters, because a filter may run a file
//! that an agent wrote.

use super::{RunConfig, WorkerInner, error::Result, network::hide_resolvers};
use crate::{confinement::Confinement, environment::Environment, log::OrLog, pool};
use greenrail_exec::{
    env::RemovalReason,
    sandbox::{self, ContainerEngines, Policy, View},
};
use greenrail_git::Confine;
use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

impl WorkerInner {
    pub(super) fn confine_filters(&self, run_config: &RunConfig) -> Result<Option<Confine>> {
        if !self.repo.has_filters() {
            return Ok(None);
        }
        let confinement = self.confinement(run_config)?;
        if !matches!(confinement, Confinement::View | Confinement::Limits { .. }) {
            return Ok(None);
        }
        let settings = &run_config.config.sandbox;
        let users = self.environment(run_config, &[]);
        let mut policy = Policy { writable: sandbox::always_writable(), ..Policy::default() };
        policy.writable.extend(users.configured_paths(self.repo.root(), &settings.writable));

        // Git LFS runs no file of the workspace, and needs the user's login to fetch an object that is missing.
        let may_run_agents_code = self.repo.has_filters_besides_lfs();
        let mut withheld = Vec::new();
        if may_run_agents_code {
            self.hide_from_filters(run_config, &users, confinement == Confinement::View, &mut policy);
            withheld = secret_variables(users);
        }

        // This holds for Git LFS too, because an agent can name any server in `.lfsconfig`. If the network must be
        // limited and cannot be, no agent runs.
        let is_offline = matches!(self.limits_network(run_config), Ok(true));
        let has_limits = matches!(Confinement::without_view(settings.mode), Ok(Confinement::Limits { .. }));
        if confinement == Confinement::View && (may_run_agents_code || is_offline || !has_limits) {
            let own_network = is_offline.then(Vec::new);
            policy.view = Some(View { scratch: self.home.pools().join("view"), own_network, ..View::default() });
            // In a view git keeps our terminal, where a prompt would wait for ever.
            policy.writable.retain(|path| path != Path::new("/dev/tty"));
        }
        if is_offline {
            hide_resolvers(&mut policy);
        }

        Ok(Some(Arc::new(move |command: &mut Command, writable: &[PathBuf]| {
            let mut policy = policy.clone();
            policy.writable.extend_from_slice(writable);
            for name in &withheld {
                command.env_remove(name);
            }
            if sandbox::confine(command, &policy).or_log("put git in the sandbox").is_none() {
                // Better that git fails than that it runs unconfined.
                *command = Command::new("false");
            }
        })))
    }

    /// Hides what a check cannot see either. The checkout stays in sight but for its `.env` files, since a filter's
    /// program or key may be there.
    fn hide_from_filters(&self, run_config: &RunConfig, users: &Environment, has_view: bool, policy: &mut Policy) {
        self.hide_from_command(run_config, users, policy);
        policy.hidden.push(self.home.root().to_owned());
        policy.hidden.extend(pool::plain_folders(self.users_home()));
        self.hide_dotenv_files(policy);
        if has_view {
            sandbox::sort_sockets(policy, &self.user, ContainerEngines::Refused);
        }
        // A worker's repository lies in the state folder.
        policy.readable.push(self.repo.common_dir().to_owned());
    }
}

/// The names of the user's variables that hold a secret which checks do not get.
fn secret_variables(users: Environment) -> Vec<String> {
    let is_secret = |reason: &RemovalReason| match reason {
        RemovalReason::Credential
        | RemovalReason::SshAgent
        | RemovalReason::ProviderKey
        | RemovalReason::LooksSecret
        | RemovalReason::RegistryCredential => true,
        RemovalReason::Git
        | RemovalReason::InCheckout
        | RemovalReason::EntriesInCheckout
        | RemovalReason::SharedBuildFolder => false,
    };
    users.for_commands().removed.into_iter().filter(|it| is_secret(&it.reason)).map(|it| it.name).collect()
}
