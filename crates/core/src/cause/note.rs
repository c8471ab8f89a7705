//! What is worth a line in the report, and is no cause for concern.

use greenrail_types::{
    ids::{Oid, TaskId},
    money::Money,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Note {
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
