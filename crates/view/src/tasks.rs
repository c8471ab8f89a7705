//! One task, as front ends show it.

use crate::{proof::ProofView, strings};
use greenrail_core::{
    brief::Feedback,
    cause::{Failure, FailureClass, Fault},
    evidence::{CriterionState, Finding},
    result::Issue,
    run::{
        Origin, Run, rules,
        state::{CallRecord, Phase, Task},
    },
};
use greenrail_messages::{Describe, Wording};
use greenrail_types::{
    graph::TaskKind,
    ids::TaskId,
    money::{Money, Tokens},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::HashSet, fmt};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskView {
    pub id: String,
    pub state: TaskState,
    /// Calls of the task's own role, whether or not they used an attempt.
    pub invocations: u32,
    pub model: Option<String>,
    /// Includes the calls of its judges.
    pub cost_usd: f64,
    /// The part of `cost_usd` that no agent reported.
    #[serde(default)]
    pub assumed_usd: f64,
    pub commit: Option<String>,
    /// The ref of its latest snapshot.
    pub saved: Option<String>,
    /// A text task's answer.
    pub output: Option<String>,
    pub failure: Option<FailureView>,
    pub kind: TaskKind,
    pub role: String,
    pub tier: String,
    pub depends_on: Vec<String>,
    pub context_from: Vec<String>,
    pub owned_paths: Vec<String>,
    pub session: Option<String>,
    pub tokens: Tokens,
    /// Failed calls that counted.
    pub attempts: u32,
    /// Whether the user skipped it, or a task that it needs.
    pub skipped: bool,
    /// Who made it: `graph`, `planner`, `agent`, `rework`, `fix`, `experiment`, `followup`, `merge` or `user`.
    #[schemars(with = "String")]
    pub origin: TaskOrigin,
    /// How many files its latest snapshot changes.
    pub files_changed: usize,
    /// The agent's own words, like `issues`.
    pub summary: Option<String>,
    pub issues: Vec<Issue>,
    pub acceptance: Vec<FindingView>,
    /// The agent's own words for why no test can show its work.
    #[serde(default)]
    pub no_test_reason: Option<String>,
    /// For a changeset. Its level is `none` until it is done.
    #[serde(default)]
    pub proof: Option<ProofView>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Pending,
    Running,
    Checking,
    Waiting,
    Done,
    Failed,
    Blocked,
    Cancelled,
}

impl fmt::Display for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Failure")]
pub struct FailureView {
    pub class: FailureClass,
    /// One line, and then the detail: check output, findings or paths.
    pub message: String,
}

/// How one acceptance criterion stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Finding")]
pub struct FindingView {
    /// `A1` for the first criterion.
    pub id: String,
    pub criterion: String,
    /// The agent's words.
    pub evidence: String,
    #[serde(rename = "standing")]
    pub state: CriterionView,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Standing")]
pub enum CriterionView {
    /// The files that the evidence names exist, and its commands were seen to run.
    Confirmed,
    /// There is nothing to hold it against.
    Claimed,
    Unmet(String),
}

impl FailureView {
    pub(crate) fn new(failure: &Failure, wording: Wording) -> Self {
        Self { class: failure.class(), message: failure.describe(wording) }
    }
}

impl FindingView {
    fn new(finding: Finding, wording: Wording) -> Self {
        let state = match finding.state {
            CriterionState::Confirmed => CriterionView::Confirmed,
            CriterionState::Claimed => CriterionView::Claimed,
            CriterionState::Unmet(reason) => CriterionView::Unmet(reason.describe(wording)),
        };
        Self { id: finding.id, criterion: finding.criterion, evidence: finding.evidence, state }
    }
}

pub(crate) fn cost_usd<'a>(calls: impl IntoIterator<Item = &'a CallRecord>) -> f64 {
    calls.into_iter().map(|call| call.charged.cost).sum::<Money>().usd()
}

pub(crate) fn assumed_usd<'a>(calls: impl IntoIterator<Item = &'a CallRecord>) -> f64 {
    calls.into_iter().map(CallRecord::assumed).sum::<Money>().usd()
}

/// The latest failure of a task that is not done. A fix for the final gate starts with the gate's.
fn open_failure(task: &Task) -> Option<&Failure> {
    match task.feedback.all().first() {
        Some(Feedback::Correction(red)) if task.origin == Origin::Fix && task.phase != Phase::Done => {
            task.failure.as_ref().or(Some(red))
        }
        _ => task.failure.as_ref(),
    }
}

impl TaskView {
    /// Whether it has saved files that are not on the run branch.
    pub fn has_unmerged_work(&self) -> bool {
        self.files_changed > 0 && self.state != TaskState::Done
    }

    /// What its agent said of the work: the summary, and the output unless it only repeats that.
    pub fn words(&self) -> Vec<&str> {
        let all = self.summary.iter().chain(&self.output).map(|words| words.trim());
        let mut words: Vec<_> = all.filter(|words| !words.is_empty()).collect();
        words.dedup();
        words
    }

    /// The failure that an agent is correcting, or has yet to correct. A cap or a provider's limit is none.
    pub fn setback(&self) -> Option<&FailureView> {
        use TaskState::{Checking, Pending, Running, Waiting};
        let failure = self.failure.as_ref().filter(|it| matches!(it.class.fault(), Fault::Work | Fault::Protocol));
        if matches!(self.state, Pending | Running | Checking | Waiting) { failure } else { None }
    }

    /// `calls` are those about the task, its judges' too. `waiting` are the tasks that the run's waits name.
    pub(crate) fn new(
        run: &Run,
        task: &Task,
        calls: &[&CallRecord],
        waiting: &HashSet<&TaskId>,
        wording: Wording,
    ) -> Self {
        let spec = &task.spec;
        let attempt = &task.attempt;
        let findings = if task.counts.prompts > 0 { rules::acceptance(run, task) } else { Vec::new() };
        Self {
            id: spec.id.to_string(),
            state: match task.phase {
                Phase::Pending if waiting.contains(task.id()) => TaskState::Waiting,
                Phase::Pending => TaskState::Pending,
                Phase::Calling => TaskState::Running,
                Phase::Asking => TaskState::Waiting,
                Phase::InHooks | Phase::Candidate { .. } => TaskState::Checking,
                Phase::Done => TaskState::Done,
                Phase::Failed => TaskState::Failed,
                Phase::Blocked => TaskState::Blocked,
                Phase::Cancelled | Phase::Skipped { .. } => TaskState::Cancelled,
            },
            invocations: calls.iter().filter(|call| call.task == spec.id).count() as u32,
            model: attempt.model.as_ref().map(ToString::to_string),
            cost_usd: cost_usd(calls.iter().copied()),
            assumed_usd: assumed_usd(calls.iter().copied()),
            commit: task.commit.as_ref().map(ToString::to_string),
            saved: attempt.work.as_ref().map(|work| work.saved.clone()),
            output: task.output.clone(),
            failure: open_failure(task).map(|failure| FailureView::new(failure, wording)),
            kind: spec.kind,
            role: spec.role.to_string(),
            tier: task.tier().to_string(),
            depends_on: strings(&spec.depends_on),
            context_from: strings(&spec.context_from),
            owned_paths: spec.owned_paths.clone(),
            session: attempt.session.as_ref().map(|(_, session)| session.id.clone()),
            tokens: calls.iter().map(|call| call.usage.tokens).sum(),
            attempts: task.counts.failed_attempts,
            skipped: task.phase.is_skipped(),
            origin: TaskOrigin::of(&task.origin),
            files_changed: task.changed_paths().count(),
            summary: attempt.result.as_ref().map(|result| result.summary.clone()).filter(|summary| !summary.is_empty()),
            issues: attempt.result.iter().flat_map(|result| result.issues.clone()).collect(),
            acceptance: findings.into_iter().map(|finding| FindingView::new(finding, wording)).collect(),
            no_test_reason: attempt.no_test_reason().map(str::to_owned),
            proof: spec
                .is_changeset()
                .then(|| if task.phase == Phase::Done { task.proof.clone().into() } else { ProofView::default() }),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskOrigin {
    Graph,
    Planner,
    Agent,
    Rework,
    Fix,
    Experiment,
    Followup,
    Merge,
    User,
}

impl TaskOrigin {
    fn of(origin: &Origin) -> Self {
        match origin {
            Origin::Graph => Self::Graph,
            Origin::Planner | Origin::Internal => Self::Planner,
            Origin::Agent { .. } => Self::Agent,
            Origin::Rework => Self::Rework,
            Origin::Fix => Self::Fix,
            Origin::Experiment => Self::Experiment,
            Origin::Followup { .. } | Origin::MergeTarget { .. } => Self::Followup,
            Origin::MergeRemote { .. } => Self::Merge,
            Origin::OwnCommits { .. } | Origin::OwnFix { .. } => Self::User,
        }
    }
}
