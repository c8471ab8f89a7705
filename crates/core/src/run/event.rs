//! The journal's format.

use super::{Duty, FrontEnd, Origin, OwnCommits, Route, RunSpec};
use crate::{
    brief::Feedback,
    decisions::Step,
    failure::{Failure, FailureClass},
    job::{Job, Merged, Outcome, Reading},
    result::Question,
};
use greenrail_types::{
    config::{Config, HardGate},
    graph::{Graph, TaskSpec},
    ids::{JobId, Oid, TaskId, WaitId},
    money::{Amount, Money, Usage},
    publication::Publication,
    role::Roles,
    snapshot::{Inspected, Snapshot},
    time::{Millis, Timestamp},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The version of [`Record`]. It grows when an older binary could not read what a newer one writes.
pub const FORMAT: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    /// The run's working time so far.
    pub worked: Millis,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    RunStarted {
        spec: Box<RunSpec>,
    },
    /// A person carries on with a run that was at rest or interrupted.
    RunResumed {
        wait: bool,
    },
    /// The user reloaded the configuration.
    RulesChanged {
        config: Box<Config>,
        roles: Roles,
    },
    /// The user moved a cap. What is `None` stays as it is.
    CapsSet {
        max_cost: Option<Money>,
        max_tokens: Option<u64>,
        timeout: Option<Millis>,
    },
    /// Nothing new starts, and what runs is being stopped.
    RunStopping {
        abort: Option<String>,
    },
    /// Everything has stopped, and `resume` will carry on.
    RunInterrupted,
    /// Nothing runs, and nothing will until a person or the clock acts.
    RunRested {
        status: Status,
        waits: Vec<Wait>,
    },
    /// A sleeping run goes on.
    RunWoke,
    /// Something outside the run has to be mended first.
    RunHalted {
        reason: String,
    },
    Warned {
        text: String,
    },
    /// Worth a line in the report, and no cause for concern.
    Noted {
        text: String,
    },

    Planned {
        tasks: Vec<TaskSpec>,
    },
    PlanReplaced {
        graph: Box<Graph>,
    },
    Approved {
        approval: Approval,
        message: Option<String>,
        #[serde(default)]
        via: Option<FrontEnd>,
    },
    /// The user ends the run without publishing.
    PublicationDeclined,
    TasksAdded {
        origin: Origin,
        tasks: Vec<TaskSpec>,
    },
    /// A planner or a judge: a task of greenrail's own.
    AideAdded {
        duty: Duty,
        task: Box<TaskSpec>,
    },
    EdgeAdded {
        task: TaskId,
        depends_on: TaskId,
    },

    JobStarted {
        id: JobId,
        job: Job,
    },
    JobStopping {
        id: JobId,
    },
    /// `charged` is what a call adds to the ledger.
    JobEnded {
        id: JobId,
        outcome: Outcome,
        charged: Amount,
    },
    /// The job stays open, and is ordered again on `resume`.
    JobStalled {
        id: JobId,
    },
    /// Why a job does not get on, or `None` once it does.
    JobHeldUp {
        id: JobId,
        reason: Option<String>,
    },
    /// The worker of a lost call has reported: `charged` replaces its charge. With no `usage`, its agent never started.
    LateResult {
        id: JobId,
        usage: Option<Usage>,
        charged: Amount,
    },
    Metered {
        id: JobId,
        reading: Reading,
    },
    Granted {
        id: JobId,
        grant: Amount,
    },
    GrantRefused {
        id: JobId,
    },
    ModelSkipped {
        skip: Skip,
    },
    SkipsLifted {
        keys: Vec<String>,
    },

    /// `counted` uses an attempt. `rebase` moves the work onto the run branch's tip for the next call.
    AttemptFailed {
        task: TaskId,
        failure: Failure,
        counted: bool,
        rebase: bool,
    },
    Rerouted {
        task: TaskId,
        route: Route,
    },
    /// The task's next call is to hear this.
    Told {
        task: TaskId,
        feedback: Feedback,
    },
    /// The task is pending again.
    TaskRecalled {
        task: TaskId,
    },
    HooksDue {
        task: TaskId,
    },
    CandidateReady {
        task: TaskId,
    },
    /// A text task has its answer.
    TaskAnswered {
        task: TaskId,
        output: String,
    },
    TaskFailed {
        task: TaskId,
        failure: Failure,
    },
    TaskBlocked {
        task: TaskId,
    },
    TaskCancelled {
        task: TaskId,
    },
    TaskSkipped {
        task: TaskId,
        /// Not named by the user, but in need of a task that was.
        #[serde(default)]
        stranded: bool,
        #[serde(default = "as_in_format_1")]
        revives_all: bool,
    },
    /// The user grants one more attempt.
    TaskReopened {
        task: TaskId,
        #[serde(default = "as_in_format_1")]
        revives_all: bool,
    },
    /// The user has saved work, or a fix of their own, checked.
    WorkSubmitted {
        task: TaskId,
        snapshot: Option<Box<Snapshot>>,
        #[serde(default = "as_in_format_1")]
        revives_all: bool,
    },

    /// What the tamper guard sees in a task's work under new rules, and had not. `is_late` if no car can still refuse it.
    WorkReinspected {
        task: TaskId,
        found: Inspected,
        is_late: bool,
    },

    /// With the id of a question that was dropped, it opens that one again.
    QuestionRaised {
        id: WaitId,
        task: TaskId,
        question: Box<Question>,
        gates: Vec<HardGate>,
    },
    ExperimentStarted {
        id: WaitId,
        task: TaskId,
    },
    QuestionAnswered {
        id: WaitId,
        step: Step,
        answer: String,
        /// `None` for an automatic answer.
        #[serde(default)]
        via: Option<FrontEnd>,
    },

    /// A car joins the train, behind any that are in flight.
    CarFormed {
        tasks: Vec<TaskId>,
    },
    /// One for each of the last car's first members. The others wait for a later car, and with none there is no car.
    CarMerged {
        merged: Vec<Merged>,
    },
    /// The first car is red. Its first members go on as one car, and the others as another.
    CarSplit {
        first: usize,
    },
    /// These came of a red car whose culprit has been found, and may share a car again.
    SuspectsCleared {
        tasks: Vec<TaskId>,
    },
    /// The train keeps only so many cars. The members of the others wait for a new one.
    CarDropped {
        #[serde(default)]
        keep: usize,
    },
    /// The run branch has moved to the first car. A member that changed nothing has no commit.
    CarArrived {
        commits: Vec<Option<Oid>>,
    },
    /// The run branch is now one commit.
    BranchSquashed {
        commit: Oid,
    },
    /// The run branch is as the user left it. `task` stands for their commits.
    BranchAdopted {
        task: TaskId,
        commits: Box<OwnCommits>,
    },

    /// Red checks and refusals by judges are to be tried again; with `tree`, all that is known about that tree.
    VerdictsForgotten {
        tree: Option<Oid>,
    },
    GatePassed,
    GateFailed {
        failure: Failure,
    },
    GateReopened,

    LandingRequested {
        branch: String,
        kind: LandingKind,
    },
    /// `upstream` is the tip that a follow-up has to merge in to mend this.
    LandingObstructed {
        reason: String,
        upstream: Option<Oid>,
    },
    LandingDropped,
    /// The work is no longer what the user asked to land, so they have to ask again.
    LandingWithdrawn,
    Landed,
    /// The user has taken the last landing off their branch, with git.
    LandingLost,
    Undone,

    PublicationApproved {
        publication: Box<Publication>,
        /// The task that has to bring in the commits of others first.
        #[serde(default)]
        after: Option<TaskId>,
        #[serde(default)]
        via: Option<FrontEnd>,
    },
    /// The approval is spent, and the run is as it was.
    PublicationFailed {
        reason: String,
    },
    Published,
    /// The commits of others merge cleanly, as `work`. Without `may_call`, no agent is called if that is red.
    TheirsMerged {
        task: TaskId,
        work: Box<Snapshot>,
        may_call: bool,
    },
}

/// In format 1, a repair of one task made every blocked or cancelled task pending, with no event for each.
fn as_in_format_1() -> bool {
    true
}

impl Event {
    /// The configuration that it records.
    pub fn config_mut(&mut self) -> Option<&mut Config> {
        match self {
            Self::RunStarted { spec } => Some(&mut spec.config),
            Self::RulesChanged { config, .. } => Some(config),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Waiting,
    Verified,
    Landed,
    Published,
    Undone,
    Failed,
    Aborted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    Plan,
    Delivery,
    Publication,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum LandingKind {
    /// `upto` is the last commit of the run branch that lands, for a run that is not finished.
    Partial {
        upto: Oid,
        squash: bool,
    },
    Whole {
        squash: bool,
    },
    Undo,
}

/// Something that the run cannot get past by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    #[schemars(with = "String")]
    pub id: WaitId,
    pub kind: WaitKind,
    pub question: String,
    pub options: Vec<String>,
    /// The option that the agent recommends.
    pub recommended: Option<String>,
    /// The tasks that wait.
    #[schemars(with = "Vec<String>")]
    pub tasks: Vec<TaskId>,
    /// When it ends by itself, in milliseconds since the Unix epoch.
    #[schemars(with = "Option<u64>")]
    pub until: Option<Timestamp>,
    /// Whether it is so short that the run sleeps through it even without `--wait`.
    #[serde(default)]
    pub short: bool,
}

impl Wait {
    /// A run has at most one wait of each kind but `decision`, so the kind is its id.
    pub(super) fn new(kind: WaitKind, question: impl Into<String>) -> Self {
        Self {
            id: WaitId::new(kind.to_string()),
            kind,
            question: question.into(),
            options: Vec::new(),
            recommended: None,
            tasks: Vec::new(),
            until: None,
            short: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitKind {
    Decision,
    Plan,
    Delivery,
    Publish,
    Budget,
    Quota,
    Environment,
    Landing,
}

impl fmt::Display for WaitKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A model that is not to be called for a while.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skip {
    /// The agent and the provider's name for the model, which mean the same in every run.
    pub key: String,
    pub class: FailureClass,
    pub message: String,
    /// `None` lasts until a person resumes the run.
    pub until: Option<Timestamp>,
    /// When the provider began to refuse. Other runs do not learn this.
    #[serde(default)]
    pub since: Option<Timestamp>,
}

impl Skip {
    /// Whether other runs should skip the model too.
    pub fn is_shared(&self) -> bool {
        self.class == FailureClass::Quota
    }
}
