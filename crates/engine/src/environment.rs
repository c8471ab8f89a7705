//! Works out the environment variables for agents, checks and set-up commands.

use crate::{
    log,
    withheld::{needs::Candidates, registries},
};
use greenrail_agents::adapter;
use greenrail_exec::{
    Masker,
    env::{self, RemovalReason, Removed, Variables},
};
use greenrail_git::Repo;
use greenrail_store::Store;
use greenrail_types::{
    config::{Agent, Config, StoreSettings},
    withheld::Withheld,
};
use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

const STORE_PASSWORD: &str = "PGPASSWORD";

#[derive(Clone)]
pub(crate) struct Environment {
    pub variables: Variables,
    /// The user's variables that are not passed on, and why.
    pub removed: Vec<Removed>,
    pub secrets: Vec<String>,
    /// The removed variables that set-up, checks and hooks get all the same.
    for_commands: Variables,
}

/// The kind of store that holds a run. It decides whether programs may see `PGPASSWORD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StoreKind {
    /// SQLite. `PGPASSWORD` can only be meant for the project's own database, so programs get it.
    Local,
    /// PostgreSQL. `PGPASSWORD` may be the store's password, so programs do not get it.
    Shared,
}

impl StoreKind {
    pub(crate) fn of(store: &dyn Store) -> Self {
        if store.queue().is_some() { Self::Shared } else { Self::Local }
    }

    pub(crate) fn named_in(settings: &StoreSettings) -> Self {
        if settings.url.is_some() { Self::Shared } else { Self::Local }
    }
}

/// Removes from the user's variables what a program in a workspace must not see.
///
/// Making a filter reads the settings files of every configured agent, so a job makes one and uses it many times.
pub(crate) struct EnvironmentFilter {
    user: Variables,
    rules: env::FilterRules,
    /// The secrets in the configuration and in the agents' own files.
    configured_secrets: Vec<String>,
    registry_credentials: Vec<String>,
    /// What a person has let through.
    allowed: Vec<Withheld>,
}

impl EnvironmentFilter {
    pub(crate) fn new(user: Variables, checkout: &Path, config: &Config, store: StoreKind) -> Self {
        let mut checkouts = vec![checkout.to_owned()];
        // The shell may have reached the checkout through a symbolic link. The entries of `PATH` then use that path.
        if let Some(pwd) = user.get(OsStr::new("PWD")) {
            let is_checkout = |dir: &&Path| dir.canonicalize().is_ok_and(|real| real == checkout);
            checkouts.extend(Path::new(pwd).ancestors().find(is_checkout).map(Path::to_owned));
        }
        let mut withhold = Vec::new();
        if store == StoreKind::Shared {
            withhold.push(STORE_PASSWORD.to_owned());
        }
        // The secrets of every agent are masked, whichever program prints them.
        let mut configured_secrets = configured_secrets(config, &user);
        for agent in config.agents.values() {
            let keys = adapter::for_kind(agent.kind).keys(&expanded(agent, &user), &user);
            withhold.extend(keys.variables);
            configured_secrets.extend(keys.stored);
        }
        let pass_env = config.workspace.pass_env.clone();
        let rules = env::FilterRules { checkouts, pass_env, provider_keys: Vec::new(), withhold };
        let removed = env::filter(user.clone(), &rules).removed.into_iter();
        let secret_looking = removed.filter(|it| it.reason == RemovalReason::LooksSecret).map(|it| it.name).collect();
        let registry_credentials = registries::variables_among(secret_looking, checkout, &user);
        let mut allowed = config.workspace.allowed.clone();
        if store == StoreKind::Shared {
            allowed.retain(|secret| *secret != Withheld::Variable(STORE_PASSWORD.to_owned()));
        }
        Self { user, rules, configured_secrets, registry_credentials, allowed }
    }

    /// The environment of one program. Of the variables that hold a provider's key, it gets only `provider_keys`.
    pub(crate) fn apply(&self, provider_keys: &[String]) -> Environment {
        let rules = env::FilterRules { provider_keys: provider_keys.to_vec(), ..self.rules.clone() };
        let env::Filtered { kept, removed, mut secrets } = env::filter(self.user.clone(), &rules);
        secrets.extend(self.configured_secrets.iter().cloned());
        log::add_secrets(&secrets);
        let mut environment = Environment { variables: kept, removed, secrets, for_commands: Variables::new() };
        for Removed { name, reason } in &mut environment.removed {
            let Some(value) = self.user.get(OsStr::new(name)) else { continue };
            if self.registry_credentials.contains(name) {
                *reason = RemovalReason::RegistryCredential;
                environment
                    .variables
                    .insert(name.as_str().into(), registries::stand_in(&value.to_string_lossy()).into());
            } else if !self.allowed.contains(&Withheld::Variable(name.clone())) {
                continue;
            }
            environment.for_commands.insert(name.as_str().into(), value.clone());
        }
        environment
    }
}

impl Environment {
    /// Those of this process's variables that every call gets.
    pub(crate) fn of_process(checkout: &Path, config: &Config, store: StoreKind) -> Self {
        EnvironmentFilter::new(user_variables(), checkout, config, store).apply(&[])
    }

    /// For finding programs and secrets, where the kind of store makes no difference.
    pub(crate) fn for_lookups(checkout: &Path, config: &Config) -> Self {
        Self::of_process(checkout, config, StoreKind::Shared)
    }

    /// The variables that may hold this agent's key.
    pub(crate) fn provider_keys(agent: &Agent, user: &Variables) -> Vec<String> {
        adapter::for_kind(agent.kind).keys(&expanded(agent, user), user).variables
    }

    /// Adds what only set-up, checks and hooks get: the registries' credentials, and what a person has let through.
    pub(crate) fn for_commands(mut self) -> Self {
        self.removed.retain(|removed| !self.for_commands.contains_key(OsStr::new(&removed.name)));
        self.variables.append(&mut self.for_commands);
        self
    }

    /// What a person could let through to this environment, which is that of set-up and checks.
    pub(crate) fn candidates(&self, repo: &Repo, config: &Config) -> Candidates {
        Candidates::new(repo, config, &self.variables, &self.removed)
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    /// Adds configured variables. In their values, `${NAME}` is looked up in this environment first, and then in
    /// `more`.
    pub(crate) fn extend(&mut self, table: &BTreeMap<String, String>, more: Option<&Variables>) {
        let mut known = more.cloned().unwrap_or_default();
        known.extend(self.variables.clone());
        for (name, value) in table {
            let value = expand(value, &known);
            self.secrets.extend(env::secrets_of(name, &value));
            self.set(name, value);
        }
        log::add_secrets(&self.secrets);
    }

    pub(crate) fn masker(&self) -> Masker {
        Masker::new(&self.secrets)
    }

    /// Finds a program on this environment's `PATH`. A relative path starts at `dir`.
    pub(crate) fn find_program(&self, program: &str, dir: &Path) -> Option<PathBuf> {
        env::find_program(&self.variables, program, dir)
    }

    /// The paths of `writable` or `readable`. A relative one starts at the checkout.
    pub(crate) fn configured_paths(&self, checkout: &Path, paths: &[String]) -> Vec<PathBuf> {
        let from_home =
            |path: &String| path.strip_prefix("~/").map_or(path.clone(), |rest| format!("${{HOME}}/{rest}"));
        let is_set = |name: &str| self.variables.get(OsStr::new(name)).is_some_and(|value| !value.is_empty());
        // An unset variable must not turn `${CACHE}/` into the whole disk, or into the checkout.
        let known = paths.iter().map(from_home).filter(|path| references(path).all(is_set));
        known.map(|path| checkout.join(expand(&path, &self.variables))).collect()
    }
}

/// The secrets in the `env` tables of a configuration.
pub(crate) fn configured_secrets(config: &Config, user: &Variables) -> Vec<String> {
    let variables = config.agents.values().flat_map(|agent| &agent.env).chain(&config.workspace.env);
    variables.flat_map(|(name, value)| env::secrets_of(name, &expand(value, user))).collect()
}

/// An agent with `${NAME}` replaced in its `env`, as adapters need it.
pub(crate) fn expanded(agent: &Agent, user: &Variables) -> Agent {
    Agent { env: agent.env.iter().map(|(name, value)| (name.clone(), expand(value, user))).collect(), ..agent.clone() }
}

/// All of the user's variables, with an agent's `env` on top.
pub(crate) fn as_seen_by(agent: &Agent, user: &Variables) -> Variables {
    let own = expanded(agent, user).env.into_iter().map(|(name, value)| (name.into(), value.into()));
    user.clone().into_iter().chain(own).collect()
}

/// This process's variables.
pub(crate) fn user_variables() -> Variables {
    std::env::vars_os().collect()
}

fn references(text: &str) -> impl Iterator<Item = &str> {
    text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

/// Replaces each `${NAME}`; one that is not set becomes nothing, as in a shell.
pub(crate) fn expand(text: &str, variables: &Variables) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, (name, after))) =
        rest.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        expanded.push_str(before);
        expanded.extend(variables.get(OsStr::new(name)).map(|value| value.to_string_lossy()));
        rest = after;
    }
    expanded + rest
}
