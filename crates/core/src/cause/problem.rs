//! What is wrong with the machine or its tools. No change to the code can fix it, so the run waits for a person.

use super::{call::AgentProblem, check::CheckReport};
use greenrail_types::ids::TaskId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Problem {
    /// An agent cannot be run.
    Agent { problem: AgentProblem },
    /// The supervisor of `program` was killed from outside `times` times in a row.
    SupervisorKilled { program: Program, times: u32, on_workers: bool },
    /// A check did not come to a verdict on the base. `may_be_mistyped` if it may have come from `--check`.
    CheckCannotRunOnBase { check: CheckReport, may_be_mistyped: bool },
    /// A check's program is not on the machine. `task` is the first task whose work it was to check.
    CheckNotInstalled { check: CheckReport, task: Option<TaskId> },
    /// A worker answered a job with the result of another kind of job.
    WrongKindOfOutcome,
    #[serde(untagged)]
    Recorded(String),
}

/// What a job runs under a supervisor.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Program {
    Agent { task: TaskId },
    Check { name: String },
    Hooks { task: TaskId },
}

/// Why a job makes no progress just now. It goes on by itself once the cause is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum HoldUp {
    #[serde(untagged)]
    Recorded(String),
}
