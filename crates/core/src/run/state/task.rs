//! A task, and all that has happened to it. Only [`TaskGraph`](super::TaskGraph) can change one.

use super::attempt::Attempt;
use crate::{
    brief::Feedback,
    cause::{Failure, RouteReason},
    proof::Proof,
    run::task_kind::{InternalTaskKind, Origin, Route, Subject},
};
use greenrail_types::{
    graph::TaskSpec,
    ids::{Oid, TaskId, Tier},
    time::Millis,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub spec: TaskSpec,
    pub origin: Origin,
    /// `None` for the tasks that users see.
    pub internal: Option<InternalTaskKind>,
    /// A text task with the reviewer's role that comes after a changeset. Its blocking issues stop the run.
    pub is_review: bool,
    /// How long the longest path from the start of this task to the end of the graph is expected to take.
    pub remaining_path: Millis,

    pub phase: Phase,
    /// In [`Phase::Asking`]: a person works on its files, in its agent's own program.
    pub is_taken_over: bool,
    /// In [`Phase::InHooks`]: its lockfiles are to be made anew first.
    pub needs_relock: bool,
    /// `None` until routing or a failure has moved the task from where it began. See [`Task::route`].
    pub(super) changed_route: Option<Route>,
    pub attempt: Attempt,
    pub counts: TaskCounts,
    pub feedback: FeedbackQueue,
    /// The run's count of events when this task's work first conflicted with the run branch.
    pub conflicted_at: Option<u64>,

    /// A text task's answer.
    pub output: Option<String>,
    /// A changeset's commit on the run branch.
    pub commit: Option<Oid>,
    /// What shows that a changeset does what was asked. It holds only once the task is done.
    pub proof: Proof,
    /// The latest failure, until the task is done.
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Waits for its inputs, a slot, a model or money.
    Pending,
    Calling,
    /// Waits for its questions to be decided, or for the person who has taken it over.
    Asking,
    /// Waits for the repository's commit hooks, or for a package manager.
    InHooks,
    /// Its work waits for a car of the merge train, or is in one.
    Candidate {
        /// Puts candidates in order: the run's count of events when the task became one.
        since: u64,
        /// While a red car is searched for its culprit: the same number for all tasks of one half.
        half: Option<u64>,
        /// The task has once been released from such a search, when the culprit was found elsewhere.
        was_cleared: bool,
    },
    Done,
    Failed,
    /// A task that it needs has failed, or is blocked or cancelled.
    Blocked,
    Cancelled,
    /// `with_input` if the user did not name this task, but one that it needs.
    Skipped {
        with_input: bool,
    },
}

/// How much of each limit a task has used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TaskCounts {
    /// The failures that count against the limit on attempts.
    pub failed_attempts: u32,
    /// The attempts that the user has allowed by retrying. It counts where it is above the configuration's limit.
    pub granted_attempts: u32,
    pub prompts: u32,
    /// The same as `granted_attempts`, for prompts.
    pub granted_prompts: u32,
    pub conflicts: u32,
    /// How often the task has gone back for a test.
    pub unproven: u32,
    /// The refs that have been set aside for the task's snapshots.
    pub saves: u32,
}

/// Everything that a task's agents were told or will be told, oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FeedbackQueue {
    items: Vec<Feedback>,
    /// How many of `items` an agent has had the chance to act on.
    delivered: usize,
}

impl FeedbackQueue {
    pub fn all(&self) -> &[Feedback] {
        &self.items
    }

    pub fn delivered_count(&self) -> usize {
        self.delivered
    }

    pub fn undelivered(&self) -> &[Feedback] {
        self.items.get(self.delivered..).unwrap_or_default()
    }

    pub(super) fn push(&mut self, feedback: Feedback) {
        self.items.push(feedback);
    }

    pub(super) fn mark_delivered(&mut self, count: usize) {
        self.delivered = count;
    }
}

impl Phase {
    /// Whether nothing more happens to the task unless a person asks for it.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Blocked | Self::Cancelled | Self::Skipped { .. })
    }

    /// Whether the run asks nothing more of the task.
    pub fn is_done_or_skipped(self) -> bool {
        self == Self::Done || self.is_skipped()
    }

    pub fn is_settled_undone(self) -> bool {
        self.is_settled() && self != Self::Done
    }

    pub fn is_skipped(self) -> bool {
        matches!(self, Self::Skipped { .. })
    }

    pub fn is_candidate(self) -> bool {
        matches!(self, Self::Candidate { .. })
    }

    /// See [`Phase::Candidate`].
    pub(crate) fn half(self) -> Option<u64> {
        if let Self::Candidate { half, .. } = self { half } else { None }
    }
}

impl Task {
    pub(super) fn new(spec: TaskSpec, origin: Origin, internal: Option<InternalTaskKind>) -> Self {
        Self {
            spec,
            origin,
            internal,
            is_review: false,
            remaining_path: Millis(0),
            phase: Phase::Pending,
            is_taken_over: false,
            needs_relock: false,
            changed_route: None,
            attempt: Attempt::default(),
            counts: TaskCounts::default(),
            feedback: FeedbackQueue::default(),
            conflicted_at: None,
            output: None,
            commit: None,
            proof: Proof::default(),
            failure: None,
        }
    }

    pub fn id(&self) -> &TaskId {
        &self.spec.id
    }

    pub fn is_internal(&self) -> bool {
        self.internal.is_some()
    }

    /// What this task's calls are about.
    pub fn subject(&self) -> Subject {
        match &self.internal {
            Some(InternalTaskKind::Judge { subject, .. }) => subject.clone(),
            Some(InternalTaskKind::Shape | InternalTaskKind::Plan) | None => Subject::Task(self.id().clone()),
        }
    }

    pub fn tier(&self) -> Tier {
        self.changed_route.as_ref().map_or_else(|| self.spec.first_tier(), |route| route.tier.clone())
    }

    /// The route that the task's next call takes.
    pub fn route(&self) -> Route {
        if let Some(route) = &self.changed_route {
            return route.clone();
        }
        let start = Route::start(&self.spec);
        Route {
            model: self.attempt.session.as_ref().map(|(model, _)| model.clone()),
            reason: if self.origin == Origin::Fix { RouteReason::FixAfterRedGate } else { start.reason },
            ..start
        }
    }

    /// Whether the user wrote this work, on top of what the run had finished.
    pub fn is_users_own(&self) -> bool {
        self.attempt.by_hand && matches!(self.origin, Origin::OwnCommits { .. } | Origin::OwnFix { .. })
    }

    /// Whether the run can be verified only with this task done or skipped.
    pub fn is_required(&self) -> bool {
        match self.origin {
            Origin::Fix | Origin::Experiment | Origin::Internal => false,
            // A merge that publishing tried with no agent stops only the publication. The run's own work stays verified.
            Origin::MergeRemote { .. } => !self.attempt.by_hand,
            Origin::Graph
            | Origin::Planner
            | Origin::Agent { .. }
            | Origin::Rework
            | Origin::Followup { .. }
            | Origin::MergeTarget { .. }
            | Origin::OwnCommits { .. }
            | Origin::OwnFix { .. } => true,
        }
    }

    /// The commit that this task merges in, whoever made it.
    pub fn merges(&self) -> Option<&Oid> {
        if let Origin::MergeRemote { tip, .. } = &self.origin { Some(tip) } else { self.merges_target() }
    }

    /// The commit of the user's branch that this task merges in.
    pub fn merges_target(&self) -> Option<&Oid> {
        if let Origin::MergeTarget { upstream } = &self.origin { Some(upstream) } else { None }
    }

    /// The commit of the user's branch that the run branch holds once this task is on it.
    pub fn upstream(&self) -> Option<&Oid> {
        if let Origin::OwnCommits { upstream } = &self.origin { upstream.as_ref() } else { self.merges_target() }
    }

    pub fn changed_paths(&self) -> impl Iterator<Item = &str> {
        self.attempt.changed_paths()
    }

    pub(super) fn mark_done(&mut self) {
        self.phase = Phase::Done;
        self.failure = None;
    }

    /// The user grants one more attempt, with any model.
    pub(super) fn reopen(&mut self) {
        self.phase = Phase::Pending;
        self.counts.granted_attempts = self.counts.failed_attempts + 1;
        self.counts.granted_prompts = self.counts.prompts + 1;
        if let Some(route) = &mut self.changed_route {
            route.tried.clear();
            route.barred.clear();
        }
    }
}
