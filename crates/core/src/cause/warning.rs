//! What a person should look at, though the run goes on.

use super::{call::LimitReached, failure::Failure, problem::Problem};
use greenrail_types::{ids::TaskId, money::Money, snapshot::Suspicion};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Warning {
    RedOnBase {
        check: String,
    },
    /// The check failed and then passed on the same tree.
    Flaky {
        check: String,
    },
    ProjectedCostOverCap {
        cost: Money,
        cap: Money,
    },
    ProjectedTokensOverCap {
        tokens: u64,
        cap: u64,
    },
    /// The `rules` planner took over from a model, which last failed in this way.
    PlannerFailed {
        failure: Option<Failure>,
    },
    NewTasksLeftOut {
        task: TaskId,
        problem: NewTasksProblem,
    },
    /// A reviewer passed what the tamper guard suspected in the work of `task`, or else of the whole run.
    SuspicionsPassed {
        task: Option<TaskId>,
        suspicions: Vec<Suspicion>,
    },
    /// The agent was stopped at a limit, and the checks were run on the files that it left.
    CheckedUnfinished {
        task: TaskId,
        limit: LimitReached,
    },
    /// A publication also pushes these commits, which the user had not pushed.
    PushesOwnCommits {
        commits: Vec<String>,
    },
    /// The run was aborted, and an agent's files could not be saved.
    WorkNotSaved {
        problem: Problem,
    },
    #[serde(untagged)]
    Recorded(String),
}

/// Why the tasks that an agent proposed do not join the graph.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum NewTasksProblem {
    TooManyGenerations {
        limit: u32,
    },
    /// `problems` is what the parser said.
    Invalid {
        problems: Vec<String>,
    },
    DependsOnInternalTask {
        task: TaskId,
    },
    Unchecked {
        task: TaskId,
    },
}
