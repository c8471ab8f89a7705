//! The configuration of a run, with every layer and default resolved.

mod decisions;
mod host;
mod network;
mod overrides;
mod test_files;
mod turns;
pub mod workers;

pub use decisions::{DecisionSettings, GateKeywords, HardGate, HardGates, Preference};
pub use host::{
    AsanaSettings, ForgeKind, ForgeSettings, HostSettings, NotifySettings, PaneHost, PoolSettings, Sections,
    StoreSettings,
};
pub use network::{HostPattern, NetworkMode, split_host};
pub use overrides::Overrides;
pub use test_files::TestSettings;
pub use turns::TurnSettings;

use crate::{
    check::{Argv, Check, WorkspaceCommand},
    ids::{AgentName, ModelName, Tier},
    money::{Amount, Money, Price},
    time::Millis,
    withheld::Withheld,
};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    pub run: RunSettings,
    pub limits: Limits,
    pub agents: IndexMap<AgentName, Agent>,
    pub models: IndexMap<ModelName, Model>,
    /// Each tier's models, in the order to try them. An empty tier has already been filled from another, so `fast`,
    /// `balanced` and `frontier` are empty only if `models` is.
    pub tiers: IndexMap<Tier, Vec<ModelName>>,
    pub reserves: Reserves,
    pub health: HealthSettings,
    pub checks: Vec<Check>,
    pub workspace: WorkspaceSettings,
    pub sandbox: SandboxSettings,
    pub turns: TurnSettings,
    pub tests: TestSettings,
    pub decisions: DecisionSettings,
}

impl Config {
    /// What pays for calls of this model.
    pub fn credential_of(&self, model: &ModelName) -> &Credential {
        let credential = |model: &'_ Model| self.agents.get(&model.agent).map(|agent| &agent.credential);
        let found = self.models.get(model).and_then(|model| model.credential.as_ref().or_else(|| credential(model)));
        found.unwrap_or(&Credential::Unknown)
    }

    /// The repository's checks that run before the final gate too: on the base, and on each car of the merge train.
    pub fn non_final_checks(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| !check.final_only)
    }

    /// Whether both have the same checks and set-up, so that a check that passed under one need not run again.
    pub fn has_same_checks_and_setup(&self, other: &Self) -> bool {
        (&self.checks, &self.workspace) == (&other.checks, &other.workspace)
    }

    /// This configuration, with secrets that a person has let through.
    pub fn allowing(mut self, secrets: impl IntoIterator<Item = Withheld>) -> Self {
        for secret in secrets {
            match secret {
                Withheld::Dotenv(path) => self.workspace.copy.push(globset::escape(&path)),
                secret => self.workspace.allowed.push(secret),
            }
        }
        self
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSettings {
    pub parallel: usize,
    pub check_parallel: usize,
    pub max_cost: Money,
    /// Whether the user chose `max_cost`. Only then does it also limit calls that a subscription pays for.
    pub max_cost_is_set: bool,
    pub max_tokens: Option<u64>,
    pub attempts: u32,
    pub planner: Planner,
    pub timeout: Option<Millis>,
    pub on_conflict: OnConflict,
    pub routing: Routing,
    pub prefer: Prefer,
    /// Whether each commit gets the user's `Signed-off-by` line.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sign_off: bool,
    /// `None` leaves it to the kind of run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<ProofMode>,
    pub language: Option<String>,
    /// Repositories with one project name share remembered answers.
    pub project: Option<String>,
    /// Whether calls and checks run on `greenrail worker` processes. See [`Config::for_workers`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub on_workers: bool,
    /// Whether a person has agreed to an open network on a machine that cannot limit it. Set only for jobs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_lack_network_limit: bool,
}

impl Default for RunSettings {
    fn default() -> Self {
        Self {
            parallel: 4,
            check_parallel: 2,
            max_cost: Money::cents(1000),
            max_cost_is_set: false,
            max_tokens: None,
            attempts: 4,
            planner: Planner::Adaptive,
            timeout: None,
            on_conflict: OnConflict::Correct,
            routing: Routing::Fixed,
            prefer: Prefer::Speed,
            sign_off: false,
            proof: None,
            language: None,
            project: None,
            on_workers: false,
            may_lack_network_limit: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Planner {
    Single,
    Rules,
    Model,
    Adaptive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnConflict {
    Correct,
    Fail,
}

/// What orders the models for a changeset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Routing {
    Learned,
    Fixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Prefer {
    Cost,
    Speed,
}

/// Whether a change needs a test or a review that shows that it meets the goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProofMode {
    Require,
    Report,
}

/// `[limits]`: the bounds that keep a run finite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limits {
    /// Models tried on one tier before the task climbs.
    pub candidates_per_tier: usize,
    /// Conflicts of one task that use no attempt.
    pub free_conflicts: u32,
    /// Further runs of a red check on the same tree.
    pub flake_reruns: u32,
    /// Further runs of new tests, and of tests or checks that have both failed and passed on one tree.
    pub flake_repeats: u32,
    /// The time after which a change's knock-outs end, and the same for its repeated runs.
    pub proof_seconds: u64,
    /// Fix tasks that a red final gate may start.
    pub final_fixes: u32,
    /// Rework tasks that one review may start.
    pub reworks: u32,
    /// Tasks that planners and agents may make together.
    pub made_tasks: usize,
    /// How long a chain of tasks that made tasks may be.
    pub generations: u32,
    /// Agents in an adaptive plan, the reviewer included.
    pub planned_agents: usize,
    /// An adaptive plan with less confidence than this gets a reviewer.
    pub review_below_confidence: f64,
    /// Prompts that one task takes.
    pub prompts: u32,
    /// Follow-ups that may be queued for one task.
    pub queued_followups: usize,
    /// The largest file that a task may add.
    pub file_bytes: u64,
    /// The most of a text answer that `context_from` passes on.
    pub context_bytes: usize,
    /// The longest handoff from a changeset.
    pub handoff_chars: usize,
    /// The end of a red check's output that an agent is shown.
    pub output_chars: usize,
    /// How long signing one commit may take.
    pub signing_seconds: u64,
}

impl Limits {
    pub fn proof_time(&self) -> Millis {
        Millis(self.proof_seconds.saturating_mul(1000))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            candidates_per_tier: 3,
            free_conflicts: 2,
            flake_reruns: 1,
            flake_repeats: 6,
            proof_seconds: 60,
            final_fixes: 2,
            reworks: 1,
            made_tasks: 12,
            generations: 12,
            planned_agents: 4,
            review_below_confidence: 0.72,
            prompts: 32,
            queued_followups: 16,
            file_bytes: 10 << 20,
            context_bytes: 64 << 10,
            handoff_chars: 1200,
            output_chars: 6000,
            signing_seconds: 30,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agent {
    pub kind: AgentKind,
    pub command: Argv,
    pub env: BTreeMap<String, String>,
    /// The time limit of one call.
    pub timeout: Millis,
    /// Ends a call that prints nothing for this long.
    pub idle_timeout: Option<Millis>,
    /// What pays for its calls, as found when the run started.
    pub credential: Credential,
}

impl Agent {
    pub const DEFAULT_TIMEOUT: Millis = Millis::minutes(60);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentKind {
    Codex,
    Claude,
    Pi,
    Acp,
    Gemini,
    Command,
}

impl AgentKind {
    /// Also the order in which agents that were found on PATH are tried.
    pub const ALL: [Self; 6] = [Self::Codex, Self::Claude, Self::Pi, Self::Acp, Self::Gemini, Self::Command];

    /// What an agent of this kind runs unless it is given a `command`. Empty if there is no usual one.
    pub fn usual_command(self) -> &'static [&'static str] {
        match self {
            Self::Codex => &["codex"],
            Self::Claude => &["claude"],
            Self::Pi => &["pi"],
            Self::Acp => &["opencode", "acp"],
            Self::Gemini => &["gemini"],
            Self::Command => &[],
        }
    }

    /// The name to look for on PATH.
    pub fn program(self) -> Option<&'static str> {
        self.usual_command().first().copied()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Credential {
    /// `source` names the variable or file that holds the key, never the key.
    ApiKey {
        source: String,
    },
    Subscription,
    /// A sign-in that is billed by the token, or is not known to be covered by a subscription.
    Metered,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub agent: AgentName,
    /// The provider's name for it. `None` leaves the choice to the agent.
    pub model: Option<String>,
    /// With `None`, the kind of work decides.
    pub effort: Option<Effort>,
    pub price: Option<Price>,
    pub reserve: Option<Money>,
    /// What its tokens count at, if its real price is not known. Without that, they would be outside the cap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assumed_price: Option<Price>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published: Option<Published>,
    /// Set only if this model is paid for by another credential than its agent's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credential: Option<Credential>,
    #[serde(default, skip_serializing_if = "ModelOrigin::is_ours")]
    pub origin: ModelOrigin,
}

impl Model {
    /// A model of which only the name is known.
    pub fn new(agent: AgentName, model: Option<String>) -> Self {
        Self {
            agent,
            model,
            effort: None,
            price: None,
            reserve: None,
            assumed_price: None,
            published: None,
            credential: None,
            origin: ModelOrigin::Ours,
        }
    }
}

/// What one attempt of a model came to, on average, in published runs on long tasks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Published {
    pub pass_rate: f64,
    pub usd: f64,
    pub minutes: f64,
}

/// Whose settings name a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelOrigin {
    /// greenrail's configuration, or its defaults.
    #[default]
    Ours,
    /// The agent's own settings.
    Agent,
    /// The agent's own settings. No price is known for the model, so one is assumed.
    AgentUnpriced,
}

impl ModelOrigin {
    fn is_ours(&self) -> bool {
        *self == Self::Ours
    }
}

/// The model that an agent's own settings choose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnModel {
    /// `None` if they choose only a provider.
    pub model: Option<String>,
    /// The id that `model` is an alias of.
    pub priced_as: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

/// How much of the cap is reserved before a call on each tier. Tiers that a user defined count as `balanced`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reserves {
    pub fast: Amount,
    pub balanced: Amount,
    pub frontier: Amount,
}

impl Default for Reserves {
    fn default() -> Self {
        let amount = |cents, tokens| Amount { cost: Money::cents(cents), tokens };
        Self { fast: amount(5, 12_000), balanced: amount(45, 60_000), frontier: amount(100, 100_000) }
    }
}

/// `patience` is how long an agent may retry a failing provider. The others are how long at most a model is skipped
/// after that kind of refusal, if the provider gave no time for a reset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HealthSettings {
    pub patience: Millis,
    pub quota: Millis,
    pub rate_limit: Millis,
    pub unavailable: Millis,
}

impl Default for HealthSettings {
    fn default() -> Self {
        Self {
            patience: Millis::minutes(3),
            quota: Millis::minutes(6 * 60),
            rate_limit: Millis::minutes(15),
            unavailable: Millis::minutes(10),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkspaceSettings {
    pub setup: Vec<WorkspaceCommand>,
    /// Runs after the last program of each job, however that ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teardown: Option<WorkspaceCommand>,
    /// Patterns. Set-up runs again only when one of these files changes.
    pub setup_inputs: Vec<String>,
    pub copy: Vec<String>,
    pub keep: Vec<String>,
    /// `${NAME}` in a value stands for that variable, `GREENRAIL_SLOT` and `GREENRAIL_PORT` included.
    pub env: BTreeMap<String, String>,
    pub pass_env: Vec<String>,
    /// What a person has let through to set-up, checks and hooks. No file can set this.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<Withheld>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SandboxSettings {
    /// `auto` confines where the system can; `required` refuses to run where it cannot.
    pub mode: SandboxMode,
    /// Further files or folders that agents and checks may write to.
    pub writable: Vec<String>,
    /// Hidden files or folders, such as `~/.aws`, that agents and checks may read all the same.
    pub readable: Vec<String>,
    /// `auto` limits the network once a run has text from a ticket or a review; `limited` and `open` hold for every run.
    pub network: NetworkMode,
    /// Further hosts that can be reached when the network is limited.
    pub hosts: Vec<HostPattern>,
    /// How closely agents' shell commands are looked at.
    pub gate: GateMode,
    /// Whether each call gets a private view of the machine, where Linux allows that.
    pub namespaces: bool,
    /// Whether calls may reach a container engine. If this is not set, they may in a project that uses one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub containers: Option<bool>,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            mode: SandboxMode::Auto,
            writable: Vec::new(),
            readable: Vec::new(),
            network: NetworkMode::Auto,
            hosts: Vec::new(),
            gate: GateMode::Standard,
            namespaces: true,
            containers: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SandboxMode {
    #[default]
    Auto,
    Required,
    Off,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GateMode {
    #[default]
    Standard,
    /// One literal command at a time.
    Strict,
}

macro_rules! display_as_serialized {
    ($($kind:ty),*) => {$(
        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

display_as_serialized!(AgentKind, Effort, ForgeKind, Planner, Prefer, ProofMode);
