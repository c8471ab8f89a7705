//! Settings of this machine. They may hold secrets, so they cannot be serialised into a run's journal.

use crate::{check::Argv, time::Millis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostSettings {
    pub store: StoreSettings,
    pub forge: ForgeSettings,
    pub asana: AsanaSettings,
    pub notify: NotifySettings,
    pub pool: PoolSettings,
    pub panes: PaneHost,
}

/// The program in which each agent gets a pane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PaneHost {
    #[default]
    None,
    Tmux,
    Herdr,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoreSettings {
    /// `None` means SQLite under `$GREENRAIL_HOME`.
    pub url: Option<String>,
    /// The git remote through which coordinator and workers pass commits.
    pub exchange: Option<String>,
    pub lease: Millis,
}

impl Default for StoreSettings {
    fn default() -> Self {
        Self { url: None, exchange: None, lease: Millis::seconds(30) }
    }
}

/// A field that is `None` is inferred from the remote's URL.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ForgeSettings {
    pub kind: Option<ForgeKind>,
    pub repo: Option<String>,
    pub api_url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    GitLab,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AsanaSettings {
    pub project: Option<String>,
    pub api_url: String,
    pub sections: Sections,
}

impl Default for AsanaSettings {
    fn default() -> Self {
        Self { project: None, api_url: "https://app.asana.com/api/1.0".into(), sections: Sections::default() }
    }
}

/// The section for each state of a run.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sections {
    /// While it works.
    pub working: String,
    /// While it needs you.
    pub waiting: String,
    /// Once it is done.
    pub done: String,
    /// Once it has failed.
    pub failed: String,
}

impl Default for Sections {
    fn default() -> Self {
        let [working, waiting, done, failed] = ["In progress", "Needs you", "Done", "Failed"].map(String::from);
        Self { working, waiting, done, failed }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotifySettings {
    pub desktop: bool,
    pub webhook: Option<String>,
    pub command: Option<Argv>,
    /// The time limit of each notification.
    pub timeout: Millis,
    /// Keeps the machine from sleeping while a run works.
    pub keep_awake: bool,
}

impl NotifySettings {
    /// These settings with all notifications turned off.
    pub fn muted(self) -> Self {
        Self { desktop: false, webhook: None, command: None, ..self }
    }
}

impl Default for NotifySettings {
    fn default() -> Self {
        Self { desktop: false, webhook: None, command: None, timeout: Millis::seconds(10), keep_awake: true }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolSettings {
    /// The most disk space that idle workspaces may use.
    pub max_bytes: u64,
}

impl Default for PoolSettings {
    fn default() -> Self {
        Self { max_bytes: 20 << 30 }
    }
}
