//! A configuration file as it is written. Everything is optional, since any layer may give any part.

use crate::{
    config::{AgentKind, Effort, ForgeKind, Limits, OnConflict, PaneHost, Planner, SandboxSettings, Sections},
    decisions::DecisionSettings,
    input::{
        checks::CheckEntry,
        command::Command,
        de::At,
        scalar::{Duration, Env, RepoPath, Size, TierName, Url, Usd, Variable},
    },
    tamper::TestSettings,
    turns::TurnSettings,
};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;

pub(super) type Named<T> = IndexMap<String, At<T>>;

/// The configuration of greenrail.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Configuration")]
pub(in crate::input) struct ConfigFile {
    /// For editors.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    pub(super) run: Run,
    #[schemars(with = "BTreeMap<String, Agent>")]
    pub(super) agents: Named<Agent>,
    #[schemars(with = "BTreeMap<String, Model>")]
    pub(super) models: Named<Model>,
    /// Each tier's candidates in order. An empty tier borrows from the next one up, else down.
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    pub(super) tiers: IndexMap<TierName, Vec<At<String>>>,
    /// Prices by the provider's name for a model, for models that have no `price`.
    #[schemars(with = "BTreeMap<String, Price>")]
    pub(super) prices: Named<Price>,
    /// Run on every tree that the run branch moves to. One with the name of an earlier layer's replaces it.
    pub(super) checks: Vec<At<CheckEntry>>,
    pub(super) workspace: Workspace,
    pub(super) sandbox: SandboxSettings,
    pub(super) limits: Limits,
    pub(super) reserves: Reserves,
    pub(super) health: Health,
    pub(super) turns: TurnSettings,
    pub(super) tests: TestSettings,
    pub(super) decisions: DecisionSettings,
    pub(super) forge: Forge,
    pub(super) asana: Asana,
    pub(super) store: Store,
    pub(super) notify: Notify,
    pub(super) pool: Pool,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Run {
    /// Agent calls at once.
    pub parallel: Option<usize>,
    /// Checks at once. By default half the cores, and at least 2.
    pub check_parallel: Option<usize>,
    pub max_cost_usd: Option<Usd>,
    pub max_tokens: Option<u64>,
    /// Failed calls allowed for one task.
    pub attempts: Option<u32>,
    pub planner: Option<Planner>,
    /// Working time for the whole run.
    pub timeout: Option<Duration>,
    pub on_conflict: Option<OnConflict>,
    /// The language of reports and agents' prose. By default the goal's.
    pub language: Option<String>,
    /// Repositories with one project name share remembered answers.
    pub project: Option<String>,
    /// Where each agent gets a pane with its live transcript.
    pub host: Option<PaneHost>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Agent {
    /// May be left out if the table is named after its kind.
    pub kind: Option<AgentKind>,
    /// By default the kind's usual program.
    pub command: Option<Command>,
    pub env: Env,
    /// For one call. By default 60 minutes.
    pub timeout: Option<Duration>,
    /// Ends a call that prints nothing for this long.
    pub idle_timeout: Option<Duration>,
    /// What pays, where greenrail cannot tell.
    pub credential: Option<Credential>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Credential {
    Subscription,
    ApiKey,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Model {
    /// May be left out if there is only one agent.
    pub agent: Option<At<String>>,
    /// The provider's name for it. By default the table's own name.
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub price: Option<At<Price>>,
    /// Held before each call. By default the tier's reserve.
    pub reserve_usd: Option<Usd>,
}

/// US dollars for a million tokens.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Price {
    #[schemars(required)]
    pub input: Option<Usd>,
    /// By default as `input`.
    pub cached: Option<Usd>,
    /// By default 1.25 times `input`.
    pub cache_write: Option<Usd>,
    #[schemars(required)]
    pub output: Option<Usd>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Workspace {
    /// Commands that make a fresh workspace ready.
    pub setup: Vec<Command>,
    /// Set-up runs again only when one of these changes. By default the usual lockfiles and manifests.
    pub setup_inputs: Option<Vec<RepoPath>>,
    /// Ignored files that are copied from your checkout, and never committed.
    pub copy: Vec<RepoPath>,
    /// Ignored paths that survive a reset. By default the usual caches.
    pub keep: Option<Vec<RepoPath>>,
    /// `${NAME}` in a value stands for that variable.
    pub env: Env,
    /// Variables to let through that would be removed.
    pub pass_env: Vec<Variable>,
}

/// What is held before a call on each tier.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Reserves {
    pub fast: Reserve,
    pub balanced: Reserve,
    pub frontier: Reserve,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Reserve {
    pub usd: Option<Usd>,
    pub tokens: Option<u64>,
}

/// How long a model is skipped after its provider refused and named no reset.
#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Health {
    pub quota: Option<Duration>,
    pub rate_limit: Option<Duration>,
    pub unavailable: Option<Duration>,
}

/// By default, read from the remote's address.
#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Forge {
    pub kind: Option<ForgeKind>,
    /// `owner/name`.
    pub repo: Option<String>,
    pub api_url: Option<Url>,
}

/// The project that `sync` writes to and `intake` reads.
#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Asana {
    /// The number in its address.
    pub project: Option<String>,
    pub api_url: Option<Url>,
    #[serde(default)]
    pub sections: Sections,
}

/// By default, SQLite under `$GREENRAIL_HOME`.
#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Store {
    pub url: Option<String>,
    /// The git remote through which coordinator and workers pass commits.
    pub exchange: Option<String>,
    pub lease: Option<Duration>,
}

/// How you hear that a run has ended or needs you.
#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Notify {
    pub desktop: Option<bool>,
    pub webhook: Option<Url>,
    pub command: Option<Command>,
    /// For each notification.
    pub timeout: Option<Duration>,
    /// Keeps the machine from sleeping while a run works.
    pub keep_awake: Option<bool>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Pool {
    /// The most disk that idle workspaces keep.
    pub max_size: Option<Size>,
}
