//! The keys of a configuration file, as serde types. Everything is optional, since any layer may give any part.
//!
//! The doc comments in this file are shown to users: they become the descriptions in the JSON Schema.

use crate::{
    reader::{de::Spanned, schema::schema_of},
    values::{
        checks::CheckEntry,
        command::Command,
        scalar::{Duration, Env, RepoPath, Size, TierName, Url, Usd, Variable},
        workspace_command::CommandEntry,
    },
};
use greenrail_types::config::{
    AgentKind, DecisionSettings, Effort, ForgeKind, Limits, OnConflict, PaneHost, Planner, Prefer, ProofMode, Routing,
    SandboxSettings, Sections, TestSettings,
};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;

/// A table whose keys the user chooses, such as `[agents]`, in the order of the file.
pub(super) type Named<T> = IndexMap<String, Spanned<T>>;

/// The JSON Schema of a configuration file.
pub fn config_schema() -> serde_json::Value {
    schema_of::<ConfigFile>()
}

/// The configuration of greenrail.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Configuration")]
pub(super) struct ConfigFile {
    /// For editors.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// How much a run may do and spend.
    pub(super) run: Run,
    /// The programs that do the work. By default, those on PATH.
    #[schemars(with = "BTreeMap<String, Agent>")]
    pub(super) agents: Named<Agent>,
    /// The models that `tiers` may name.
    #[schemars(with = "BTreeMap<String, Model>")]
    pub(super) models: Named<Model>,
    /// Each tier's candidates in order. An empty tier borrows from the next one up, else down.
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    pub(super) tiers: IndexMap<TierName, Vec<Spanned<String>>>,
    /// Prices by the provider's name for a model, for models that have no `price`.
    #[schemars(with = "BTreeMap<String, Price>")]
    pub(super) prices: Named<Price>,
    /// Run on every tree that the run branch moves to. One with the name of an earlier layer's replaces it.
    pub(super) checks: Vec<Spanned<CheckEntry>>,
    /// How a copy of the tree is made ready for an agent or a check.
    pub(super) workspace: Workspace,
    /// What agents, set-up and checks may write to.
    pub(super) sandbox: SandboxSettings,
    /// The bounds that keep a run finite.
    pub(super) limits: Limits,
    /// What is held against the caps before a call on each tier.
    pub(super) reserves: Reserves,
    /// How long a model is skipped after its provider refused and named no reset.
    pub(super) health: Health,
    /// How many turns and tool calls one call may take.
    pub(super) turns: Turns,
    /// What the tamper guard takes for a test, beside what it knows by itself.
    pub(super) tests: TestSettings,
    /// Which questions greenrail settles by itself.
    pub(super) decisions: DecisionSettings,
    /// Where pull requests go. By default, read from the remote's address.
    pub(super) forge: Forge,
    /// The project that `sync` writes to and `intake` reads.
    pub(super) asana: Asana,
    /// Where runs are kept. By default, SQLite under `$GREENRAIL_HOME`.
    pub(super) store: Store,
    /// How you hear that a run has ended or needs you.
    pub(super) notify: Notify,
    /// The workspaces that are kept for later runs.
    pub(super) pool: Pool,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Run {
    /// Agent calls at once.
    pub parallel: Option<usize>,
    /// Checks at once. By default half the cores, and at least 2.
    pub check_parallel: Option<usize>,
    /// The most that a run may spend. By default $10.
    pub max_cost_usd: Option<Usd>,
    /// The most tokens that a run may use.
    pub max_tokens: Option<u64>,
    /// Failed calls allowed for one task.
    pub attempts: Option<u32>,
    /// How a goal becomes tasks. By default `adaptive`.
    pub planner: Option<Planner>,
    /// Working time for the whole run.
    pub timeout: Option<Duration>,
    /// Whether a task whose work conflicts is corrected, as by default, or fails.
    pub on_conflict: Option<OnConflict>,
    /// Whether this store's own record orders the models, or the tiers do. By default `learned`, unless you write `[tiers]`.
    pub routing: Option<Routing>,
    /// What routing saves first. By default `cost` in a backlog, and else `speed`.
    pub prefer: Option<Prefer>,
    /// Whether each commit gets your `Signed-off-by` line, as with `git commit -s`.
    pub sign_off: Option<bool>,
    /// Whether a change needs proof. By default it does for a goal or a ticket, and not in a graph of your own.
    pub proof: Option<ProofMode>,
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
    /// Variables for this agent.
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
    pub agent: Option<Spanned<String>>,
    /// The provider's name for it. By default the table's own name.
    pub model: Option<String>,
    /// How hard it reasons. By default, that depends on the kind of work.
    pub effort: Option<Effort>,
    /// By default, that of `model` in `prices`.
    pub price: Option<Spanned<Price>>,
    /// Held before each call. By default a built-in model's own reserve, or else the tier's.
    pub reserve_usd: Option<Usd>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Turns {
    /// A scout's first turns, for a simple, a normal, a heavy and a history-heavy task.
    pub scout: Option<[u32; 4]>,
    /// The same for an implementer.
    pub implementer: Option<[u32; 4]>,
    /// The same for every other role.
    pub others: Option<[u32; 4]>,
    /// Further turns, given at the limit to an agent that makes progress.
    pub extension: Option<u32>,
    /// The ceiling on turns, on the fast tier.
    pub max_turns: Option<u32>,
    /// The ceiling on tool calls, on the fast tier.
    pub max_tool_calls: Option<u32>,
    /// How many times higher both ceilings are on every other tier.
    pub ceiling_factor: Option<u32>,
}

/// US dollars for a million tokens.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Price {
    /// For input that is not cached.
    #[schemars(required)]
    pub input: Option<Usd>,
    /// By default as `input`.
    pub cached: Option<Usd>,
    /// By default 1.25 times `input`.
    pub cache_write: Option<Usd>,
    /// For output.
    #[schemars(required)]
    pub output: Option<Usd>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Workspace {
    /// Commands that make a fresh workspace ready.
    pub setup: Vec<CommandEntry>,
    /// Stops what set-up, an agent or a check has started outside the workspace. With it, set-up runs every time.
    pub teardown: Option<CommandEntry>,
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

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Reserves {
    /// By default $0.05 and 12,000 tokens.
    pub fast: Reserve,
    /// By default $0.45 and 60,000 tokens. Also for tiers of your own.
    pub balanced: Reserve,
    /// By default $1 and 100,000 tokens.
    pub frontier: Reserve,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Reserve {
    /// Held against `max_cost_usd`.
    pub usd: Option<Usd>,
    /// Held against `max_tokens`.
    pub tokens: Option<u64>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Health {
    /// How long a rate limit, a server error or a lost connection is waited out before the next model takes over. By
    /// default 3 minutes.
    pub patience: Option<Duration>,
    /// After a usage limit. By default 6 hours.
    pub quota: Option<Duration>,
    /// The longest skip after a rate limit. By default 15 minutes.
    pub rate_limit: Option<Duration>,
    /// The longest skip after an outage. By default 10 minutes.
    pub unavailable: Option<Duration>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Forge {
    /// Whose API it speaks.
    pub kind: Option<ForgeKind>,
    /// `owner/name`.
    pub repo: Option<String>,
    /// The root of its API, for a server of your own.
    pub api_url: Option<Url>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Asana {
    /// The number in its address.
    pub project: Option<String>,
    /// The root of the API. By default, Asana's own.
    pub api_url: Option<Url>,
    /// The section for each state of a run.
    #[serde(default)]
    pub sections: Sections,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Store {
    /// A PostgreSQL address. `$GREENRAIL_STORE` wins over it.
    pub url: Option<String>,
    /// The git remote through which coordinator and workers pass commits.
    pub exchange: Option<String>,
    /// How long a silent process keeps its claim. By default 30 seconds.
    pub lease: Option<Duration>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Notify {
    /// Shows a notice on the desktop.
    pub desktop: Option<bool>,
    /// Is sent each notice, as JSON.
    pub webhook: Option<Url>,
    /// Gets each notice on stdin, as JSON.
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
