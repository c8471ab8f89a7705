//! Why an attempt at a task, or the final gate, has failed.

use super::{
    call::{Crash, LimitReached, ResultProblem},
    check::CheckReport,
    output::Output,
    problem::Problem,
    provider::{RefusalCause, RefusalKind},
};
use crate::proof::NoProof;
use greenrail_types::{
    ids::TaskId,
    snapshot::{MigrationClash, Suspicion},
    text::ShortList,
};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum Failure {
    // What is wrong with the files that the agent left.
    NoChange,
    SecretsInFiles {
        paths: Vec<String>,
    },
    ChangedSubmodules {
        paths: Vec<String>,
    },
    ConflictMarkers {
        paths: Vec<String>,
    },
    MigrationNumberTaken {
        clashes: Vec<MigrationClash>,
    },
    OutsideOwnedPaths {
        owned: Vec<String>,
        paths: Vec<String>,
    },
    UnfitFiles {
        files: Vec<(String, UnfitFile)>,
    },
    MissingOutputs {
        paths: Vec<String>,
    },
    CriteriaUnmet {
        criteria: Vec<UnmetCriterion>,
    },

    // What the work did not pass.
    Check {
        check: CheckReport,
    },
    /// The check passed, and then failed when it was repeated on the same files. It does not do that on the base.
    Flaky {
        check: CheckReport,
    },
    /// The check exited with 0 though these tests failed.
    HidesFailures {
        check: String,
        tests: ShortList,
    },
    /// The check ran no test. `before` is how many it ran before the change.
    NoTests {
        check: String,
        before: usize,
    },
    /// The checks pass, but no test shows that the change does what was asked.
    Unproven {
        why: NoProof,
    },
    HooksRefused {
        output: Output,
    },
    ConflictWithRunBranch {
        paths: Vec<String>,
    },
    BlockingIssues {
        issues: Vec<String>,
    },
    JudgeRefused {
        judge: Judge,
        findings: String,
    },
    /// The judge itself failed, for the reason `why`. That is never taken as a pass.
    NoVerdict {
        judge: Judge,
        why: Option<Box<Failure>>,
    },
    /// The tamper guard suspected the change, and `verdict` is what came of its review.
    Suspected {
        suspicions: Vec<Suspicion>,
        verdict: Box<Failure>,
    },
    /// The tamper guard suspects work that the user wants to land in part, and only the final gate has that reviewed.
    SuspectPart {
        suspicions: Vec<Suspicion>,
    },
    /// `failure` came of a judge that failed, so more work on the task would not help. The user can have it asked again.
    JudgeUnavailable {
        task: TaskId,
        failure: Box<Failure>,
    },

    // What is wrong with the agent's answer.
    GaveUp {
        summary: String,
    },
    NoAnswer,
    MalformedResult {
        detail: ResultProblem,
    },
    BlockedWithoutQuestions,
    NoResultForCriteria,
    ReviewWithoutResult,
    /// `problems` is what the parser said.
    InvalidPlan {
        problems: Vec<String>,
    },

    // How the call ended.
    Crashed {
        crash: Crash,
    },
    /// `was_making_progress` is false for an agent that was going round in circles.
    LimitReached {
        limit: LimitReached,
        was_making_progress: bool,
    },
    ProviderRefused {
        kind: RefusalKind,
        why: RefusalCause,
    },
    StoppedAtCap,
    OutOfPrompts {
        prompts: u32,
    },
    Environment {
        problem: Problem,
    },

    #[serde(untagged)]
    Recorded {
        class: FailureClass,
        message: String,
    },
}

/// Why a file must not be committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum UnfitFile {
    TooLarge {
        bytes: u64,
        limit: u64,
    },
    /// The file was over the limit already, and has grown by more than the limit.
    GrewTooMuch {
        bytes: u64,
        limit: u64,
    },
    LinkLeavesRepository,
    NestedRepository,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnmetCriterion {
    /// `A1` for a task's first criterion.
    pub id: String,
    pub criterion: String,
    pub reason: UnmetReason,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum UnmetReason {
    NotMentioned,
    /// The agent itself says so.
    Admitted,
    NoEvidence,
    FileIsMissing {
        path: String,
    },
    CommandWasNotRun {
        command: String,
    },
}

/// A model that is asked for a verdict on a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judge {
    OfTask,
    Final,
    /// Reads changes to tests and checks for the tamper guard.
    TamperReviewer,
    /// Reads changes that no test or check proves.
    ProofReviewer,
}

impl Failure {
    pub fn class(&self) -> FailureClass {
        match self {
            Self::NoChange => FailureClass::NoChange,
            Self::SecretsInFiles { .. }
            | Self::ChangedSubmodules { .. }
            | Self::OutsideOwnedPaths { .. }
            | Self::UnfitFiles { .. } => FailureClass::OutOfScope,
            Self::ConflictMarkers { .. } | Self::ConflictWithRunBranch { .. } | Self::MigrationNumberTaken { .. } => {
                FailureClass::Conflict
            }
            Self::MissingOutputs { .. }
            | Self::CriteriaUnmet { .. }
            | Self::GaveUp { .. }
            | Self::OutOfPrompts { .. } => FailureClass::Unmet,
            Self::Check { .. }
            | Self::Flaky { .. }
            | Self::HidesFailures { .. }
            | Self::NoTests { .. }
            | Self::HooksRefused { .. } => FailureClass::CheckFailed,
            Self::Unproven { .. } => FailureClass::Unproven,
            Self::BlockingIssues { .. } => FailureClass::Rejected,
            Self::JudgeRefused { judge, .. } | Self::NoVerdict { judge, .. } => match judge {
                Judge::OfTask | Judge::Final | Judge::ProofReviewer => FailureClass::Rejected,
                Judge::TamperReviewer => FailureClass::Tampering,
            },
            Self::Suspected { .. } | Self::SuspectPart { .. } => FailureClass::Tampering,
            Self::JudgeUnavailable { failure, .. } => failure.class(),
            Self::NoAnswer => FailureClass::EmptyResponse,
            Self::MalformedResult { .. }
            | Self::BlockedWithoutQuestions
            | Self::NoResultForCriteria
            | Self::ReviewWithoutResult
            | Self::InvalidPlan { .. } => FailureClass::MalformedResult,
            Self::Crashed { .. } => FailureClass::Crashed,
            Self::LimitReached { was_making_progress: true, .. } => FailureClass::ProgressTimeout,
            Self::LimitReached { was_making_progress: false, .. } => FailureClass::NoProgress,
            Self::ProviderRefused { kind, .. } => (*kind).into(),
            Self::StoppedAtCap => FailureClass::Budget,
            Self::Environment { .. } => FailureClass::Environment,
            Self::Recorded { class, .. } => *class,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureClass {
    CheckFailed,
    NoChange,
    OutOfScope,
    Tampering,
    Conflict,
    Rejected,
    Unmet,
    Unproven,
    ProgressTimeout,
    Crashed,
    MalformedResult,
    EmptyResponse,
    NoProgress,
    Quota,
    RateLimit,
    Unavailable,
    Auth,
    Budget,
    Environment,
}

/// Whose fault a failure is. That decides what comes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The work is wrong or unfinished. The model is asked to correct it, and then a higher tier is.
    Work,
    /// The model does not answer in the form that was asked for. It is not called again for this task.
    Protocol,
    /// The provider refuses. The model is not called for a while.
    Provider,
    /// Nobody is at fault. The run waits.
    Circumstance,
}

impl FailureClass {
    pub fn fault(self) -> Fault {
        match self {
            Self::CheckFailed
            | Self::NoChange
            | Self::OutOfScope
            | Self::Tampering
            | Self::Conflict
            | Self::Rejected
            | Self::Unmet
            | Self::Unproven
            | Self::ProgressTimeout
            | Self::Crashed => Fault::Work,
            Self::MalformedResult | Self::EmptyResponse | Self::NoProgress => Fault::Protocol,
            Self::Quota | Self::RateLimit | Self::Unavailable | Self::Auth => Fault::Provider,
            Self::Budget | Self::Environment => Fault::Circumstance,
        }
    }
}

impl From<RefusalKind> for FailureClass {
    fn from(kind: RefusalKind) -> Self {
        match kind {
            RefusalKind::Quota => Self::Quota,
            RefusalKind::RateLimit => Self::RateLimit,
            RefusalKind::Unavailable => Self::Unavailable,
            RefusalKind::Auth => Self::Auth,
        }
    }
}

impl fmt::Display for FailureClass {
    /// The name that the class has in JSON.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
