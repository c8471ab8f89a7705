//! Why a run refuses a person's command. A refused command changes nothing.

use crate::approval::Approval;
use greenrail_types::{
    config::HardGate,
    ids::{ModelName, RoleName, TaskId, WaitId},
};
use serde::{Deserialize, Serialize};

/// A variant's name is the `code` of a JSON error, which programs rely on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "code", rename_all = "snake_case")]
pub enum Refused {
    // The run is not in a state for the command.
    /// The run has changed since the person looked at it.
    StaleVersion {
        version: u64,
        seen: u64,
    },
    BeingAborted,
    NotFinished,
    BranchIsMoving,
    NoPlanYet,
    TasksNotDone,
    /// A front end offered an action, and the run has changed since.
    NoLongerOffered,
    /// Both are figures with their unit.
    CapNotHigher {
        least: String,
        likely: String,
    },

    // Approvals.
    /// `wanted` is the approval that the command named, if it named one.
    NoApprovalPending {
        wanted: Option<Approval>,
    },
    PublicationNeedsDestination,
    DeliveryNotApproved,
    OwnCommitsNotGated,
    /// `problem` is what the parser said.
    InvalidPlan {
        problem: String,
    },

    // Tasks.
    UnknownTask {
        task: TaskId,
        known: Vec<TaskId>,
    },
    TaskIsDone {
        task: TaskId,
    },
    TaskIsBlocked {
        task: TaskId,
    },
    TaskHasNotFailed {
        task: TaskId,
    },
    TaskIsUnderWay {
        task: TaskId,
    },
    TaskCannotStartYet {
        task: TaskId,
    },
    TaskNeedsAnother {
        task: TaskId,
        needed: TaskId,
    },
    TextTaskHasNoFiles {
        task: TaskId,
    },
    MergeTaskTakesNoFiles {
        task: TaskId,
    },
    NoWorkToCheck {
        task: TaskId,
    },
    NoSavedFiles {
        task: TaskId,
    },
    /// The task's commit has landed, or has been pushed.
    TaskHasLeftTheRun {
        task: TaskId,
    },
    /// A partial landing has split their car, so the run branch has no checked tree with `landed` and without `task`.
    TaskWasCheckedWithLanded {
        task: TaskId,
        landed: TaskId,
    },
    /// `later` is a merge or the user's own commits, which hold the task's work.
    TaskIsUnderOtherCommits {
        task: TaskId,
        later: TaskId,
    },
    /// The command names no task, and could mean any of these.
    WhichTask {
        tasks: Vec<TaskId>,
    },
    ReviewIsRequired {
        task: TaskId,
    },
    /// The task was to merge in the user's branch as that was then.
    TargetMergeWasSkipped {
        task: TaskId,
    },

    // Follow-ups.
    EmptyFollowup,
    EmptyComment,
    /// `task` is `None` for the follow-ups that became tasks of their own.
    TooManyFollowups {
        task: Option<TaskId>,
        queued: usize,
    },
    OutOfPrompts {
        task: TaskId,
        prompts: u32,
    },
    FollowupWouldBeUnchecked,

    // Questions.
    UnknownQuestion {
        question: WaitId,
    },
    AlreadyAnswered {
        question: WaitId,
        answer: String,
    },
    QuestionIsClosed {
        question: WaitId,
        task: TaskId,
    },
    /// Only a person may answer, and the front end cannot ask one.
    HardGateNeedsPerson {
        question: WaitId,
        gates: Vec<HardGate>,
    },
    /// `is_closed` if the task was stopped, so that the question has to be asked again first.
    HardGateUnanswered {
        question: WaitId,
        task: TaskId,
        is_closed: bool,
    },
    EmptyAnswer,
    SecretsNeedPerson {
        question: WaitId,
    },
    NetworkNeedsPerson,
    NotYesOrNo {
        question: WaitId,
    },

    // A new configuration.
    ModelIsInUse {
        task: TaskId,
        model: ModelName,
    },
    RoleIsInUse {
        task: TaskId,
        role: RoleName,
    },
    TaskWouldBeUnchecked {
        task: TaskId,
    },

    // Landing and undoing.
    LandingHasOtherFlags {
        branch: String,
    },
    EmptyMessage,
    TargetIsRunBranch,
    NoTargetBranch,
    TargetMergeUnfinished {
        task: TaskId,
    },
    VerifiedUnderOtherRules,
    NotVerifiedLandInPart,
    AboutToBeSquashed,
    TamperGuardNotPassed,
    OnlyFinalChecksCoverPart,
    NothingToLand,
    ReviewNotPassed,
    NothingToUndo,
    LandingMovedNothing {
        branch: String,
    },

    // Publishing.
    NotFinishedForPublishing,
    NotVerifiedForPublishing,
    NothingToPublish,
    BeingPublishedOtherwise,
    HeadHasChanged,
    RemoteCommitsConflict,
    InvalidTitle,
    BodyTooLong,
}
