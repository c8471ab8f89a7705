//! The journal's format: everything that can happen to a run.
//!
//! An event states what was decided, with all that the state needs to record it. Where a variant or a field has a
//! `rename` or an `alias`, that is the name under which an earlier release stored it.

use super::{
    command::OwnCommits,
    spec::{RunSpec, SharedLimits},
    task_kind::{InternalTaskKind, Origin, Route},
};
use crate::{
    approval::{Approval, FrontEnd},
    brief::{CommitRange, Feedback},
    cause::{
        AbortReason, Failure, HoldUp, LandingObstacle, ModelCooldown, Need, Note, Problem, PublishFailure,
        SuiteQuestion, Wait, Warning,
    },
    decisions::DecisionStep,
    job::{Companion, Job, Merged, Outcome, Reading},
    proof::Proof,
    result::Question,
    user_review::UserReview,
};
use greenrail_types::{
    change_size::{FileSize, Size},
    check::Check,
    config::{Config, HardGate},
    graph::{Graph, TaskSpec},
    ids::{JobId, Oid, RunId, TaskId, WaitId},
    money::{Amount, Money, Usage},
    publication::Publication,
    role::Roles,
    snapshot::{Inspected, Snapshot},
    time::{Millis, Timestamp},
    withheld::Withheld,
};
use serde::{Deserialize, Serialize};

/// The version of [`Record`]. Once a format is released, raise this for any change that its release could not read, and
/// teach `stored` to read the old one.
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
    // The run as a whole.
    RunStarted {
        spec: Box<RunSpec>,
    },
    /// A person continues a run that was idle or interrupted. With `wait`, it now sleeps through providers' limits.
    RunResumed {
        wait: bool,
    },
    /// The user reloaded the configuration. With `voids_proof`, checks that passed under the old one prove nothing.
    RulesChanged {
        config: Box<Config>,
        roles: Roles,
        voids_proof: bool,
    },
    /// The user moved a cap. What is `None` stays as it is.
    CapsSet {
        max_cost: Option<Money>,
        max_tokens: Option<u64>,
        timeout: Option<Millis>,
    },
    BacklogJoined {
        others: Vec<RunId>,
        limits: SharedLimits,
    },
    /// Nothing new starts, and what runs is being stopped: for an abort, or else for a signal.
    RunStopping {
        abort: Option<AbortReason>,
    },
    /// Everything has stopped after a signal, and `resume` will continue the run.
    RunInterrupted,
    /// Nothing runs, and nothing will until a person acts or a wait ends.
    #[serde(rename = "run_rested")]
    RunIdle {
        status: Status,
        waits: Vec<Wait>,
    },
    /// A run that slept through a wait goes on.
    RunWoke,
    /// Nothing new starts until a person has fixed something outside the run.
    #[serde(rename = "run_halted")]
    RunBlocked {
        #[serde(alias = "reason")]
        problem: Problem,
    },
    /// There is work to do again, so the run is no longer verified, and the approvals in `voided` no longer hold.
    WorkReopened {
        voided: Vec<Approval>,
    },
    Warned {
        #[serde(alias = "text")]
        warning: Warning,
    },
    Noted {
        #[serde(alias = "text")]
        note: Note,
    },
    /// The size of the run's change, as it was when the run came to rest.
    Measured {
        change: Box<MeasuredChange>,
    },
    /// The run has taken the request with this key.
    RequestTaken {
        key: String,
    },
    /// The user has sent a review, which went to the task `taken_by`.
    ReviewSent {
        review: Box<UserReview>,
        taken_by: TaskId,
    },
    DismissalSet {
        is_dismissed: bool,
    },

    // The graph, and approvals.
    Planned {
        tasks: Vec<TaskSpec>,
    },
    PlanReplaced {
        graph: Box<Graph>,
    },
    /// `message` is that of the one commit that an approved delivery becomes.
    Approved {
        approval: Approval,
        message: Option<String>,
        #[serde(default)]
        via: Option<FrontEnd>,
    },
    /// An approval that was voided holds again, without being asked for anew.
    ApprovalRestored {
        approval: Approval,
    },
    /// The user ends the run without publishing.
    PublicationDeclined,
    TasksAdded {
        origin: Origin,
        tasks: Vec<TaskSpec>,
    },
    #[serde(rename = "aide_added")]
    InternalTaskAdded {
        #[serde(rename = "duty")]
        kind: InternalTaskKind,
        task: Box<TaskSpec>,
    },
    EdgeAdded {
        task: TaskId,
        depends_on: TaskId,
    },

    // Jobs, and what calls spend.
    JobStarted {
        id: JobId,
        job: Job,
    },
    JobStopping {
        id: JobId,
    },
    /// The call is being stopped for a person, and this is what becomes of its task.
    CallBrokenOff {
        id: JobId,
        then: AfterCall,
    },
    JobEnded {
        id: JobId,
        outcome: Outcome,
        /// What a call adds to the ledger.
        charged: Amount,
        /// For a check: its outcome says nothing about the tree, so it is not remembered as a verdict.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        inconclusive: bool,
    },
    /// The job stays open, and is ordered again on `resume`.
    JobStalled {
        id: JobId,
    },
    /// Why a job makes no progress, or `None` once it does.
    JobHeldUp {
        id: JobId,
        reason: Option<HoldUp>,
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
    #[serde(rename = "model_skipped")]
    CooldownStarted {
        #[serde(rename = "skip")]
        cooldown: ModelCooldown,
    },
    #[serde(rename = "skips_lifted")]
    CooldownsLifted {
        keys: Vec<String>,
    },

    // One task.
    AttemptFailed {
        task: TaskId,
        failure: Failure,
        /// Whether this uses up one of the task's attempts.
        counted: bool,
        /// Whether the work moves onto the run branch's tip for the next call.
        rebase: bool,
        /// The call whose record shows the failure.
        blamed_call: Option<JobId>,
    },
    Rerouted {
        task: TaskId,
        route: Route,
    },
    /// The task's next call is to be told this.
    #[serde(rename = "told")]
    FeedbackQueued {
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
    /// The task's work conflicts with the run branch in lockfiles alone.
    RelockDue {
        task: TaskId,
    },
    TaskTakenOver {
        task: TaskId,
    },
    /// The task's work waits for a car of the merge train.
    CandidateReady {
        task: TaskId,
    },
    /// A text task is done.
    TaskAnswered {
        task: TaskId,
        output: String,
    },
    TaskFailed {
        task: TaskId,
        failure: Failure,
    },
    /// A task that this one needs will never be done.
    TaskBlocked {
        task: TaskId,
    },
    TaskCancelled {
        task: TaskId,
    },
    TaskSkipped {
        task: TaskId,
        /// The user did not name this task, but one that it needs.
        #[serde(default, rename = "stranded")]
        with_input: bool,
    },
    /// The user grants one more attempt.
    TaskReopened {
        task: TaskId,
    },
    /// The user has the task's saved work checked, or else files of their own.
    WorkSubmitted {
        task: TaskId,
        snapshot: Option<Box<Snapshot>>,
    },
    /// What the tamper guard newly finds in a task's work after the configuration was reloaded. `is_late` if the work
    /// is already on the run branch, so that only the final gate can refuse it.
    WorkReinspected {
        task: TaskId,
        found: Inspected,
        is_late: bool,
    },

    // Agents' questions.
    /// With the id of a question that was dropped, this opens that one again.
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
        step: DecisionStep,
        answer: String,
        /// `None` for an automatic answer.
        #[serde(default)]
        via: Option<FrontEnd>,
    },

    // Secrets that the suite seems to need.
    /// No check or hook starts until a person has answered.
    SecretsAsked {
        id: WaitId,
        needs: Vec<Need>,
    },
    /// The answer to the open question, or with no `via`, one from an earlier run. After a yes, every check runs again.
    SecretsDecided {
        secrets: Vec<Withheld>,
        allowed: bool,
        via: Option<FrontEnd>,
    },

    // Questions about the suite, and proof.
    SuiteAsked {
        id: WaitId,
        question: SuiteQuestion,
    },
    /// The answer to the open question, or with no `via`, one from an earlier run.
    SuiteDecided {
        question: SuiteQuestion,
        is_yes: bool,
        via: Option<FrontEnd>,
    },
    /// What shows that the task's work, which is on the run branch or about to be, does what was asked.
    ProofSettled {
        task: TaskId,
        proof: Proof,
    },

    /// The run may go on where its network cannot be limited. With no `via`, a person said so for its whole backlog.
    OpenNetworkAllowed {
        via: Option<FrontEnd>,
    },

    // The merge train. A car is a batch of tasks that are checked together.
    /// A car joins the train, behind any that are there.
    CarFormed {
        tasks: Vec<TaskId>,
    },
    /// The last car's first tasks have been merged, one for each entry. Its other tasks wait for a later car.
    CarMerged {
        merged: Vec<Merged>,
    },
    /// The first car is red. The `first` of its `tasks` go on as one car, and the others as another.
    CarSplit {
        tasks: Vec<TaskId>,
        first: usize,
    },
    /// These tasks were in a red car whose culprit has been found, and may share a car again.
    SuspectsCleared {
        tasks: Vec<TaskId>,
    },
    /// The train keeps only its first `keep` cars. The tasks of the others wait for a new one.
    CarDropped {
        #[serde(default)]
        keep: usize,
    },
    /// The run branch has moved to the first car. Each of its tasks has an entry in `commits`, but one that changed nothing has no commit.
    CarArrived {
        tasks: Vec<TaskId>,
        commits: Vec<Option<Oid>>,
    },
    /// The run branch is now one commit.
    BranchSquashed {
        commit: Oid,
    },
    /// The run branch keeps only its first `keep` tasks. The others are pending, and return with the files they had.
    BranchRewound {
        keep: usize,
    },
    /// The run branch is now as the user left it. `task` stands for their commits.
    BranchAdopted {
        task: TaskId,
        commits: Box<OwnCommits>,
    },

    // Verdicts, and the final gate.
    /// Checks and judges will be asked again. With `tree`, all that they said of that tree is forgotten. Without, all
    /// their refusals are, except the checks of the base.
    VerdictsForgotten {
        tree: Option<Oid>,
    },
    /// The check's remembered pass on the base no longer counts, so it will run there.
    RememberedPassDoubted {
        check: Box<Check>,
    },
    /// The checks of this tree will run again. A judge's verdict on it stands.
    CheckResultsForgotten {
        tree: Oid,
    },
    GatePassed,
    GateFailed {
        failure: Failure,
    },
    GateReopened,

    // The user's branch.
    LandingRequested {
        branch: String,
        kind: LandingKind,
        /// The user's own message for the one commit that the work becomes.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        message: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        companions: Vec<Companion>,
    },
    LandingObstructed {
        #[serde(alias = "reason")]
        obstacle: LandingObstacle,
        /// The tip of the user's branch, if a follow-up that merges it in can get past the obstacle.
        upstream: Option<Oid>,
    },
    /// The landing is given up.
    LandingDropped,
    /// The work is no longer what the user asked to land. Unless the run `lands_when_verified`, they have to ask again.
    LandingWithdrawn {
        lands_when_verified: bool,
    },
    Landed,
    /// Another run's landing has moved `branch` by `moves`, which are all of this run's work.
    LandedByOther {
        branch: String,
        moves: CommitRange,
    },
    /// The user has taken the last landing off their branch, with git.
    LandingLost,
    Undone,

    // Publishing.
    PublicationApproved {
        publication: Box<Publication>,
        /// The task that has to merge in the commits of others first.
        #[serde(default)]
        after: Option<TaskId>,
        #[serde(default)]
        via: Option<FrontEnd>,
    },
    /// The approval is used up, and the run is as it was.
    PublicationFailed {
        #[serde(alias = "reason")]
        failure: PublishFailure,
    },
    Published,
    /// The commits of others merge cleanly, as `work`. Without `may_call`, no agent is called if that is red.
    #[serde(rename = "theirs_merged")]
    RemoteCommitsMerged {
        task: TaskId,
        work: Box<Snapshot>,
        may_call: bool,
    },
}

impl Event {
    /// The configuration that the event records, if it records one.
    pub fn config_mut(&mut self) -> Option<&mut Config> {
        match self {
            Self::RunStarted { spec } => Some(&mut spec.config),
            Self::RulesChanged { config, .. } => Some(config),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MeasuredChange {
    pub range: CommitRange,
    pub total: Size,
    /// Of a very large change, only some.
    pub files: Vec<FileSize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AfterCall {
    Cancel,
    HandOver,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum LandingKind {
    /// Lands a run that is not finished. `upto` is the last commit of the run branch that lands.
    Partial {
        upto: Oid,
        squash: bool,
    },
    Whole {
        squash: bool,
    },
    Undo,
}

impl LandingKind {
    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Whole { .. })
    }
}
