//! What a person should look at, though the run goes on.

use super::{
    call::LimitReached,
    failure::Failure,
    machine::MachineFault,
    output::ProgramEnd,
    problem::Problem,
    system::{SandboxLack, ToolFailure},
};
use greenrail_types::{
    ids::{AgentName, Oid, RoleName, TaskId},
    money::Money,
    snapshot::{LeftOut, Suspicion},
    text::ShortList,
    withheld::Withheld,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Warning {
    // What is found before the run starts.
    UncommittedChanges {
        paths: ShortList,
    },
    TicketClosed {
        url: String,
    },
    /// The repository's configuration has settings that count only after `trust`.
    UntrustedSettings {
        file: String,
        keys: ShortList,
    },
    UntrustedRole {
        role: RoleName,
    },
    /// `name` looks like a misspelling of `expected`.
    MisnamedConfigFile {
        name: String,
        expected: String,
    },
    /// A part of the inferred set-up needs a program that is not installed.
    SetupLeftOut {
        command: String,
    },
    UsageOnlyAtEnd {
        agent: AgentName,
    },
    /// The tokens of an unpriced model count at these prices for a million.
    AssumedPrice {
        agent: AgentName,
        input: Money,
        output: Money,
    },
    NoSandbox {
        lack: SandboxLack,
    },
    /// The limit on open files allows fewer calls and checks at once than were asked for.
    FewOpenFiles {
        limit: u64,
        calls: usize,
        checks: usize,
        asked_calls: usize,
        asked_checks: usize,
    },

    // What is found when a report is made. These are not in the journal.
    HolderSuspended {
        pid: i32,
    },
    /// The user has moved the run branch.
    UnverifiedCommits {
        branch: String,
        tip: Oid,
    },
    NoticeNotSent {
        failure: NoticeFailure,
    },
    PaneNotOpened {
        failure: ToolFailure,
    },

    // What happens during the run.
    /// The limit on the network kept a program from this host.
    HostRefused {
        host: String,
    },
    RedOnBase {
        check: String,
    },
    /// Why a check seems to be red on the base.
    FaultOnBase {
        check: String,
        fault: MachineFault,
    },
    /// The suite seems to need these, and a person has said no.
    RunsWithout {
        secrets: Vec<Withheld>,
    },
    /// The check does not count in this run, because of how it ended on the base.
    CheckLeftOut {
        check: String,
        could_run: bool,
        end: Option<ProgramEnd>,
        /// A test suite counts after all if the work changes the code that it tests.
        is_suite: bool,
    },
    /// The check failed and then passed on the same tree.
    Flaky {
        check: String,
    },
    /// The check counts as passed though these tests fail, as they did before any change.
    KnownFailures {
        check: String,
        tests: ShortList,
    },
    /// The suite finds no test, with or without the change.
    NoTests {
        check: String,
    },
    TeardownFailed {
        end: ProgramEnd,
    },
    ProjectedCostOverCap {
        cost: Money,
        cap: Money,
    },
    CapBuysUnderTwoAttempts {
        cap: Money,
        /// A cap that would buy two.
        needed: Money,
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
    FilesLeftOut {
        task: TaskId,
        files: LeftOut,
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

/// Why a notice did not arrive. It holds no address and no argument, because those may be secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum NoticeFailure {
    ConfigUnreadable,
    NoSender {
        error: String,
    },
    Desktop {
        failure: ToolFailure,
    },
    Command {
        failure: ToolFailure,
    },
    WebhookFailed {
        detail: String,
    },
    WebhookRefused {
        status: String,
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
