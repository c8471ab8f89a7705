//! A run as every front end shows it. [`RunView`] is what `--json` prints: add to it, and never reshape it.

mod account;
mod actions;
mod active;
mod checks;
mod live;
mod next;
mod notice;
mod progress;
mod report;
mod stats;
mod work;

pub use actions::{Action, line_comment};
pub use checks::{CheckPurpose, CheckView, StoppedCheckView};
pub use live::{Activity, ActivityKind, Budget, Live, Train};
pub use notice::{Announced, Notice};
pub use progress::{Narrator, Progress, Tone};
pub use report::{ApprovalView, CallView, DecisionView, JudgmentView, PlanView, PlannedTask, Report};
pub use stats::{Figures, ModelStats, ProtocolFailures, Stats, StatsView};

use crate::{
    evidence::Finding,
    failure::Failure,
    result::Issue,
    run::{CallRecord, Origin, Phase, Run, Status, Subject, Task, Wait, WaitKind},
};
use greenrail_types::{
    graph::TaskKind,
    ids::{RunId, TaskId},
    money::{Money, Tokens},
    time::Timestamp,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::HashMap, fmt};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunView {
    pub id: String,
    pub goal: String,
    pub state: RunState,
    /// Grows whenever what an approval would approve changes.
    pub version: u64,
    /// False if a changeset had no check.
    pub checked: bool,
    /// True if tasks were skipped, or only part of the run was landed.
    pub partial: bool,
    /// The commit that your branch moved to.
    pub landed: Option<String>,
    /// True if new work ended a landing before your branch moved, and none has been asked for since.
    #[serde(default)]
    pub landing_withdrawn: bool,
    /// Its web address.
    pub pull_request: Option<String>,
    pub base_moved: bool,
    pub base: String,
    pub branch: String,
    pub head: String,
    /// Includes `subscription_usd`, and leaves out `unpriced_calls`.
    pub cost_usd: f64,
    pub unpriced_calls: usize,
    pub tokens: Tokens,
    pub tasks: Vec<TaskView>,
    pub waiting: Vec<Wait>,
    pub warnings: Vec<String>,
    /// Commands that are safe to run now, the most likely first.
    pub next: Vec<String>,
    /// Why the final gate is red.
    pub failure: Option<Failure>,
    /// Why the last publication was not completed.
    pub publish_failure: Option<String>,
    /// The web address of the tracker's item that the goal came from.
    pub ticket: Option<String>,
    pub abort_reason: Option<String>,
    pub repository: String,
    /// The branch that `land` moves.
    pub target: Option<String>,
    /// The estimated worth of calls that a subscription paid for.
    pub subscription_usd: f64,
    pub max_cost_usd: f64,
    pub max_tokens: Option<u64>,
    /// RFC 3339.
    pub started: String,
    pub updated: String,
    /// Working time: none of it spent waiting or asleep.
    pub worked_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Planning,
    Running,
    Waiting,
    /// Unfinished, and held by no coordinator.
    Interrupted,
    Verified,
    Landed,
    Published,
    Undone,
    Failed,
    Aborted,
    // Only in a list of runs. Its journal is damaged or from a newer greenrail, and `warnings` says which.
    Unreadable,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskView {
    pub id: String,
    pub state: TaskState,
    /// Calls of the task's own role, whether or not they used an attempt.
    pub invocations: u32,
    pub model: Option<String>,
    /// Includes the calls of its judges.
    pub cost_usd: f64,
    pub commit: Option<String>,
    /// The ref of its latest snapshot.
    pub saved: Option<String>,
    /// A text task's answer.
    pub output: Option<String>,
    pub failure: Option<Failure>,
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
    pub origin: String,
    /// How many files its latest snapshot changes.
    pub files_changed: usize,
    /// The agent's own words, like `issues`.
    pub summary: Option<String>,
    pub issues: Vec<Issue>,
    pub acceptance: Vec<Finding>,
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

impl RunState {
    /// Whether nothing more happens unless a person asks for something new.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Planning | Self::Running | Self::Waiting | Self::Interrupted | Self::Unreadable)
    }
}

/// Why `plan` aborts the run in which a model planned. Stored runs are known by these very words.
pub const ONLY_A_PLAN: &str = "only a plan was asked for";

impl RunView {
    /// A run of which only its place in the store is known. It has every field, so that a list keeps one shape.
    pub fn unreadable(id: &RunId, repository: &str, created: Timestamp, reason: String) -> Self {
        Self {
            id: id.to_string(),
            goal: String::new(),
            state: RunState::Unreadable,
            version: 0,
            checked: false,
            partial: false,
            landed: None,
            landing_withdrawn: false,
            pull_request: None,
            base_moved: false,
            base: String::new(),
            branch: id.branch(),
            head: String::new(),
            cost_usd: 0.0,
            unpriced_calls: 0,
            tokens: Tokens::default(),
            tasks: Vec::new(),
            waiting: Vec::new(),
            warnings: vec![reason],
            next: Vec::new(),
            failure: None,
            publish_failure: None,
            ticket: None,
            abort_reason: None,
            repository: repository.to_owned(),
            target: None,
            subscription_usd: 0.0,
            max_cost_usd: 0.0,
            max_tokens: None,
            started: created.to_string(),
            updated: created.to_string(),
            worked_ms: 0,
        }
    }

    /// Such a run is on record for its cost, and is never what a user means by the latest run.
    pub fn was_only_a_plan(&self) -> bool {
        self.state == RunState::Aborted && self.abort_reason.as_deref() == Some(ONLY_A_PLAN)
    }

    pub fn waits_for(&self, kind: WaitKind) -> bool {
        self.waiting.iter().any(|wait| wait.kind == kind)
    }

    pub fn tasks_done(&self) -> usize {
        self.tasks.iter().filter(|task| task.state == TaskState::Done).count()
    }
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The JSON Schema of [`RunView`].
pub fn run_schema() -> serde_json::Value {
    schemars::schema_for!(RunView).to_value()
}

fn strings<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect()
}

fn cost<'a>(calls: impl IntoIterator<Item = &'a CallRecord>) -> f64 {
    calls.into_iter().map(|call| call.charged.cost).sum::<Money>().usd()
}

impl Run {
    /// `held` tells whether a coordinator has the run. `base_moved` is left false, for the caller to fill in.
    pub fn view(&self, held: bool) -> RunView {
        let state = match self.status {
            Status::Running if !held || self.interrupted => RunState::Interrupted,
            Status::Running if !self.planned => RunState::Planning,
            Status::Running => RunState::Running,
            Status::Waiting => RunState::Waiting,
            Status::Verified => RunState::Verified,
            Status::Landed => RunState::Landed,
            Status::Published => RunState::Published,
            Status::Undone => RunState::Undone,
            Status::Failed => RunState::Failed,
            Status::Aborted => RunState::Aborted,
        };
        let mut calls_about: HashMap<_, Vec<_>> = HashMap::new();
        for call in self.calls.values() {
            if self.tasks.get(&call.task).is_none_or(|task| task.subject() != Subject::Run) {
                calls_about.entry(&call.subject).or_default().push(call);
            }
        }
        let waiting = self.waits();
        let waiting_tasks: std::collections::HashSet<&TaskId> = waiting.iter().flat_map(|wait| &wait.tasks).collect();
        let tasks = self.graph_tasks().map(|task| {
            let calls = calls_about.get(task.id()).map(Vec::as_slice).unwrap_or_default();
            self.task_view(task, calls, waiting_tasks.contains(task.id()))
        });
        let tasks = tasks.collect();
        let part_has_landed = self.landings.last().is_some_and(|last| last.partial);
        let landed_in_part = part_has_landed && !self.verified;
        // Not in the journal, since an undo or a landing of the rest makes it untrue.
        let caveat = (part_has_landed && (!self.verified || self.has_unlanded_commits()))
            .then(|| "only part of the run was landed, without its final checks and final judgment".to_owned());
        let withdrawn = self.landing_withdrawn.then(|| {
            "your branch was not moved, since the work changed after you asked; look at it again first".to_owned()
        });
        RunView {
            id: self.spec.id.to_string(),
            goal: self.spec.graph.goal.clone(),
            state,
            version: self.version,
            checked: self.changesets().all(|task| self.is_checked(&task.spec)),
            partial: landed_in_part || self.graph_tasks().any(|task| task.phase == Phase::Skipped),
            landed: self.landings.last().map(|last| last.moved.to.to_string()),
            landing_withdrawn: self.landing_withdrawn,
            pull_request: self.pull_request().map(|pull| pull.url.clone()),
            base_moved: false,
            base: self.spec.base.to_string(),
            branch: self.spec.id.branch(),
            head: self.head.to_string(),
            cost_usd: cost(self.calls.values()),
            unpriced_calls: self.calls.values().filter(|call| call.is_unpriced()).count(),
            tokens: self.calls.values().map(|call| call.usage.tokens).sum(),
            tasks,
            next: self.next_commands(state, &waiting, held),
            waiting,
            warnings: self
                .warnings
                .iter()
                .cloned()
                .chain(caveat)
                .chain(withdrawn)
                .chain(self.worker_warnings())
                .collect(),
            failure: self.gate_failure.clone(),
            publish_failure: self.publishing.failure.clone(),
            ticket: self.spec.options.ticket.as_ref().map(|ticket| ticket.url.clone()),
            abort_reason: self.aborted.clone(),
            repository: self.spec.repository.clone(),
            target: self.target().map(str::to_owned),
            subscription_usd: cost(self.calls.values().filter(|call| call.subscription)),
            max_cost_usd: self.config().run.max_cost.usd(),
            max_tokens: self.config().run.max_tokens,
            started: self.started.to_string(),
            updated: self.updated.to_string(),
            worked_ms: self.worked.0,
        }
    }

    fn task_view(&self, task: &Task, calls: &[&CallRecord], waits: bool) -> TaskView {
        let spec = &task.spec;
        TaskView {
            id: spec.id.to_string(),
            state: match task.phase {
                Phase::Pending if waits => TaskState::Waiting,
                Phase::Pending => TaskState::Pending,
                Phase::Calling => TaskState::Running,
                Phase::Asking => TaskState::Waiting,
                Phase::Hooking | Phase::Candidate { .. } => TaskState::Checking,
                Phase::Done => TaskState::Done,
                Phase::Failed => TaskState::Failed,
                Phase::Blocked => TaskState::Blocked,
                Phase::Cancelled | Phase::Skipped => TaskState::Cancelled,
            },
            invocations: calls.iter().filter(|call| call.task == spec.id).count() as u32,
            model: task.model.as_ref().map(ToString::to_string),
            cost_usd: cost(calls.iter().copied()),
            commit: task.commit.as_ref().map(ToString::to_string),
            saved: task.work.as_ref().map(|work| work.saved.clone()),
            output: task.output.clone(),
            failure: task.failure.clone(),
            kind: spec.kind,
            role: spec.role.to_string(),
            tier: self.route(task).tier.to_string(),
            depends_on: strings(&spec.depends_on),
            context_from: strings(&spec.context_from),
            owned_paths: spec.owned_paths.clone(),
            session: task.session.as_ref().map(|(_, session)| session.id.clone()),
            tokens: calls.iter().map(|call| call.usage.tokens).sum(),
            attempts: task.attempts,
            skipped: task.phase == Phase::Skipped,
            origin: match task.origin {
                Origin::Graph => "graph",
                Origin::Planner | Origin::Aide => "planner",
                Origin::Agent { .. } => "agent",
                Origin::Rework => "rework",
                Origin::Fix => "fix",
                Origin::Experiment => "experiment",
                Origin::Followup { .. } | Origin::Mend { .. } => "followup",
                Origin::Join { .. } => "merge",
                Origin::OwnCommits { .. } | Origin::OwnFix { .. } => "user",
            }
            .into(),
            files_changed: task.changed_paths().count(),
            summary: task.result.as_ref().map(|result| result.summary.clone()).filter(|summary| !summary.is_empty()),
            issues: task.result.iter().flat_map(|result| result.issues.clone()).collect(),
            acceptance: if task.prompts > 0 { self.acceptance(task) } else { Vec::new() },
        }
    }
}

impl CallRecord {
    /// It ended with no price, no figure of its own and no reserve to be charged. A refusal alone costs nothing.
    pub(crate) fn is_unpriced(&self) -> bool {
        let refused = self.usage.reports == 0
            && self.failure.is_some_and(|class| class.fault() == crate::failure::Fault::Provider);
        self.ended.is_some() && self.usage.cost.is_none() && self.charged.cost == Money::ZERO && !refused
    }
}
