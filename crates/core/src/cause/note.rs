//! What is worth a line in the report, and is no cause for concern.

use super::system::SandboxCaveat;
use greenrail_types::{
    config::Credential,
    ids::{AgentName, ModelName, Oid, RunId, TaskId},
    money::Money,
    not_run::NotRun,
    text::ShortList,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Note {
    /// A person has let these through, in this run or an earlier one.
    SecretsAllowed {
        secrets: Vec<greenrail_types::withheld::Withheld>,
    },
    // How the run was set up.
    GoalFromTicket {
        url: String,
    },
    Constraint {
        rule: String,
    },
    Attached {
        names: ShortList,
    },
    InferredChecks {
        commands: Vec<String>,
    },
    NotRun {
        commands: ShortList<NotRun>,
    },
    InferredSetup {
        commands: Vec<String>,
    },
    /// Who pays for an agent's calls, and which model the agent's own settings chose.
    AgentSettings {
        agent: AgentName,
        payers: Vec<Payer>,
        own_model: Option<OwnModelChoice>,
    },
    Sandbox {
        caveat: SandboxCaveat,
    },
    NetworkLimited,
    OpenNetworkAllowed,
    RunsOnWorkers,
    CopyFilesStayHere,

    // How the plan came to be.
    OneScoutForReadOnlyRun,
    ScoutAnswerUnusable {
        problem: ShapeProblem,
    },
    /// `mode` and `rationale` are the scout's own words.
    ScoutProposed {
        mode: String,
        confidence: f64,
        rationale: String,
    },
    OneImplementerInstead {
        problem: ParallelProblem,
    },
    ReviewerAdded {
        need: ReviewNeed,
    },
    /// The plan did not fit the caps or the ceiling on agents, so its changesets became one.
    PlanCollapsed,
    /// For the same reason, optional tasks were left out.
    PlanTrimmed,

    // What happened beside the run.
    /// The worker of a lost call has reported. `saved_at` is the ref in the exchange that holds the call's files.
    WorkerIsBack {
        worker: String,
        task: TaskId,
        cost: Money,
        saved_at: Option<String>,
    },
    /// A person has worked on the task in its agent's own program, where no cost is measured.
    TakenOver {
        task: TaskId,
    },
    /// The task's lockfiles conflicted with the run branch, and their package managers made them anew.
    Relocked {
        task: TaskId,
    },
    /// The landing of `run` took this run's work with it, and checked the two together.
    LandedWith {
        run: RunId,
    },
    /// The user took a landing off their branch with git.
    LandingRemoved {
        branch: String,
        commit: Oid,
    },
    /// The user moved the run branch, which replaced or removed the commits of the tasks in `dropped`.
    RunBranchMoved {
        tip: Oid,
        dropped: Vec<TaskId>,
    },

    #[serde(untagged)]
    Recorded(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payer {
    pub credential: Credential,
    /// Empty if it pays for all of the agent's models.
    pub models: Vec<ModelName>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnModelChoice {
    /// `None` for the provider's default.
    pub model: Option<String>,
    /// What the cap counts for a million tokens in and out, if the real price is not known.
    pub assumed_price: Option<(Money, Money)>,
}

/// Why the answer of the `adaptive` planner's scout cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ShapeProblem {
    NoAnswer,
    NoJson,
    /// `detail` is what the parser said.
    Malformed {
        detail: String,
    },
    UnknownMode,
    ConfidenceOutOfRange,
}

/// Why the tasks that the scout proposed cannot work side by side.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ParallelProblem {
    WrongNumberOfTasks { tasks: usize },
    TooManyAgents { agents: usize, limit: usize },
    Incomplete { task: String },
    HasDependencies { task: String },
    UnsafePath { task: String },
    PathsOverlap { task: String, other: String },
}

/// Why the `adaptive` planner adds a review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ReviewNeed {
    HighRisk,
    LowConfidence { threshold: f64 },
    ManyImplementers { implementers: usize },
}
