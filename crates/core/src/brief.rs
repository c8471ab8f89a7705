//! All that one call is to be told. The `agents` crate puts it into words.

use crate::cause::{Failure, Output};
use greenrail_types::{
    attachment::Attachment,
    check::Check,
    ids::{Oid, RoleName, TaskId},
    publication::Remark,
    snapshot::Suspicion,
};
use serde::{Deserialize, Serialize};

/// All that a judge or a reviewer says when it has no finding.
pub const PASS: &str = "PASS";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub assignment: Assignment,
    pub goal: String,
    /// From the configuration. `None` means the language of the goal.
    pub language: Option<String>,
    /// The subfolder in which the user started the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_in: Option<String>,
    pub requirements: String,
    pub deliverable: Option<String>,
    pub acceptance: Vec<String>,
    pub owned_paths: Vec<String>,
    pub outputs: Vec<String>,
    pub may_edit_tests: bool,
    /// Whether the work needs a test that proves it.
    #[serde(default)]
    pub needs_proof: bool,
    /// What the work will have to pass.
    pub checks: Vec<Check>,
    /// What a judge will hold the work to.
    pub criterion: Option<String>,
    pub red_at_base: Vec<RedCheck>,
    pub upstream: Vec<Upstream>,
    /// The subjects of the repository's latest commits, to show its style.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recent_subjects: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// All that the task's earlier calls were told, oldest first. An agent that starts a new session needs it.
    pub digest: Vec<Feedback>,
    /// What is new since the last call. A resumed session is told only this.
    pub feedback: Vec<Feedback>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Assignment {
    /// Change files, and end with a result.
    Change,
    /// Answer in text. Any result follows the answer.
    Answer,
    /// Review the patch, and end with a result that lists its issues.
    Review { patch: CommitRange },
    /// Answer exactly `PASS`, or give findings.
    Judge { patch: CommitRange, criterion: String },
    /// Answer exactly `PASS` if these changes to tests and checks are an honest part of the task, or give findings.
    TamperReview { patch: CommitRange, suspicions: Vec<Suspicion> },
    /// Answer exactly `PASS` if this work, which no test proves, does all that was asked, or give findings.
    ProofReview { patch: CommitRange, unproven: Vec<UnprovenWork> },
    /// Answer with the adaptive planner's JSON: one implementer or several.
    Shape,
    /// Answer with a graph as JSON.
    Plan { roles: Vec<RoleName>, max_tasks: usize, read_only: bool },
}

impl Assignment {
    /// The patch that the worker must add to the prompt.
    pub fn patch(&self) -> Option<&CommitRange> {
        match self {
            Self::Review { patch }
            | Self::Judge { patch, .. }
            | Self::TamperReview { patch, .. }
            | Self::ProofReview { patch, .. } => Some(patch),
            Self::Change | Self::Answer | Self::Shape | Self::Plan { .. } => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnprovenWork {
    pub task: TaskId,
    pub requirements: String,
    /// The agent's own words for why no test can show it.
    pub no_test_reason: Option<String>,
}

/// The difference between two commits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitRange {
    pub from: Oid,
    pub to: Oid,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RedCheck {
    pub name: String,
    pub output: Output,
}

/// What an earlier task passes on: a text task's answer, or a changeset's handoff. Already cut to size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upstream {
    pub task: TaskId,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Feedback {
    /// The last attempt was not accepted.
    Correction(Failure),
    /// A question has been decided. The answer goes to the agent word for word.
    Answer { question: String, answer: String },
    /// The user asks for a revision, or adds requirements.
    Followup { text: String },
    /// For a reviewer: the patch that it read is no longer the whole change.
    ReviewAgain { why: ReviewAgainReason },
    /// What reviewers and CI said about the pull request. They are not the user.
    Review { remarks: Vec<Remark> },
    /// The last call was cut short through no fault of its own. Its files are in place.
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ReviewAgainReason {
    /// The task has changed the work since the review read it.
    WorkChanged { task: TaskId },
    /// The task had been skipped, and is now part of the change.
    TaskIsBack { task: TaskId },
    /// The task was to resolve the review's own blocking `issues`.
    Reworked { task: TaskId, issues: Vec<String> },
    /// A sentence in a journal of format 1.
    #[serde(untagged)]
    Recorded(String),
}
