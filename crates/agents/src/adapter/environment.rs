//! The environment variables that an agent will see, from which adapters find its settings and keys.

use super::error::LaunchError;
use greenrail_core::cause::AgentProblem;
use greenrail_types::config::Agent;
use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

pub type EnvVars = BTreeMap<OsString, OsString>;

/// The user's environment, overridden by the agent's configured `env`. An empty variable counts as unset.
#[derive(Clone, Copy)]
pub(super) struct AgentEnv<'a> {
    pub(super) agent: &'a Agent,
    user: &'a EnvVars,
}

impl<'a> AgentEnv<'a> {
    pub(super) fn new(agent: &'a Agent, user: &'a EnvVars) -> Self {
        Self { agent, user }
    }

    pub(super) fn get(self, name: &str) -> Option<&'a OsStr> {
        let configured = self.agent.env.get(name).map(OsStr::new);
        let value = configured.or_else(|| self.user.get(OsStr::new(name)).map(OsString::as_os_str));
        value.filter(|value| !value.is_empty())
    }

    /// The names of the user's variables.
    pub(super) fn names(self) -> impl Iterator<Item = &'a str> {
        self.user.keys().filter_map(|name| name.to_str())
    }

    pub(super) fn has(self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The folder that the variable `name` holds, with `~` expanded, or else `default` under the user's home.
    pub(super) fn dir(self, name: &str, default: &str) -> Result<PathBuf, LaunchError> {
        let under_home = |path: &Path| self.get("HOME").map(|home| Path::new(home).join(path));
        let dir = match self.get(name).map(Path::new) {
            Some(path) => path.strip_prefix("~").map_or(Some(path.to_owned()), under_home),
            None => under_home(Path::new(default)),
        };
        dir.ok_or(LaunchError::Agent(AgentProblem::NoHome))
    }
}
