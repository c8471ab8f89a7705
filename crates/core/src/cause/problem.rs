//! What is wrong with the machine or its tools. No change to the code can fix it, so the run waits for a person.

use super::{
    call::AgentProblem,
    check::CheckReport,
    git::GitProblem,
    network::NetworkObstacle,
    output::{Output, StartFailure},
    provider::RefusalCause,
    system::{OsError, SandboxLack},
};
use greenrail_types::ids::{AgentName, JobId, ModelName, Oid, RoleName, TaskId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Problem {
    /// An agent cannot be run.
    Agent {
        problem: AgentProblem,
    },
    /// The supervisor of `program` was killed from outside `times` times in a row.
    SupervisorKilled {
        program: Program,
        times: u32,
        on_workers: bool,
    },
    /// A check did not come to a verdict on the base. `may_be_mistyped` if it may have come from `--check`.
    CheckCannotRunOnBase {
        check: CheckReport,
        may_be_mistyped: bool,
    },
    /// A check's program is not on the machine. `task` is the first task whose work it was to check.
    CheckNotInstalled {
        check: Box<CheckReport>,
        task: Option<TaskId>,
    },
    /// A check fails on a task's work for the fault in its output, which that work did not cause.
    CheckFailsOnMachine {
        check: CheckReport,
    },
    /// The same for the commit hooks. If the output has no fault, they fail in the same way with no change at all.
    HooksFailOnMachine {
        output: Output,
    },
    /// A worker answered a job with the result of another kind of job.
    WrongKindOfOutcome,

    // The programs of a job.
    /// The job was stopped before it had saved what its agent wrote.
    Stopped,
    SetupFailed {
        output: Output,
    },
    AgentCannotStart {
        model: ModelName,
        failure: StartFailure,
    },
    HookCannotStart {
        failure: StartFailure,
    },
    SandboxRequired {
        lack: SandboxLack,
    },
    /// The job started no program.
    NetworkCannotBeLimited {
        obstacle: NetworkObstacle,
    },
    NotConfigured {
        entry: ConfigEntry,
    },
    /// The process that keeps an agent's sign-in valid ended before the agent could start.
    RefresherEnded,
    /// The workspace in `dir` holds files that the agent of `job` wrote.
    UnsavedWork {
        dir: String,
        job: JobId,
    },
    /// A person's files from a takeover are in the task's workspace, and have not been saved.
    TakeoverNotEnded {
        task: TaskId,
    },

    // The run branch.
    RunBranchMoved {
        branch: String,
        expected: Oid,
        found: Oid,
    },
    RunBranchDeleted {
        branch: String,
    },
    RunBranchCheckedOut {
        branch: String,
        worktree: String,
    },

    // A person's work by hand.
    /// The files are in `dir` all the same.
    OpenedWithoutSetup {
        dir: String,
        output: Output,
    },
    NotAFolder {
        path: String,
    },
    PartOfCheckout {
        dir: String,
        checkout: String,
    },

    // Workers.
    OnWorker {
        worker: String,
        problem: Box<Problem>,
    },
    WorkerCannotTakeJob {
        worker: String,
        problem: Box<Problem>,
    },
    /// `detail` is what the parser said.
    UnreadableResult {
        worker: String,
        detail: String,
    },
    /// A worker reaches its exchange, and still cannot fetch a job's commits from it.
    CommitsNotInExchange {
        problem: Box<Problem>,
    },

    // What any job depends on.
    Git {
        problem: GitProblem,
    },
    File {
        path: String,
        error: OsError,
    },
    NoThread {
        error: OsError,
    },
    System {
        error: OsError,
    },
    /// `detail` is the diagnostic of `greenrail-exec`.
    Supervisor {
        detail: String,
    },
    /// `detail` is the message of a panic.
    Bug {
        detail: String,
    },
    /// A rare error, such as one of the store. `detail` is its diagnostic.
    Other {
        detail: String,
    },

    #[serde(untagged)]
    Recorded(String),
}

impl Problem {
    /// The output of the check, hook or set-up command that failed, if that is the problem.
    pub fn output(&self) -> Option<&Output> {
        match self {
            Self::CheckCannotRunOnBase { check, .. } | Self::CheckFailsOnMachine { check } => Some(&check.output),
            Self::SetupFailed { output } | Self::HooksFailOnMachine { output } => Some(output),
            Self::OnWorker { problem, .. } => problem.output(),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConfigEntry {
    Model(ModelName),
    Agent(AgentName),
    Role(RoleName),
}

/// What a job runs under a supervisor.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Program {
    Agent { task: TaskId },
    Check { name: String },
    Hooks { task: TaskId },
    PackageManager { task: TaskId },
    Proof { task: TaskId },
}

/// Why a job makes no progress just now. It goes on by itself once the cause is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum HoldUp {
    /// The agent of `task` is trying its provider again.
    Retrying {
        task: TaskId,
        cause: RefusalCause,
    },
    NoWorker,
    NoWorkerHasAgent {
        agent: String,
    },
    /// A step has failed, and is being tried again.
    Problem {
        problem: Problem,
    },
    OnWorker {
        worker: String,
        hold_up: Box<HoldUp>,
    },
    #[serde(untagged)]
    Recorded(String),
}
