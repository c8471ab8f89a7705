//! What a person can do to a run now, for front ends that offer buttons or keys.

use crate::{
    caps::Cap,
    next_steps::next_steps,
    run_state::{Holder, RunState},
    tasks::{TaskState, TaskView},
};
use greenrail_core::{
    approval::Approval,
    cause::WaitKind,
    run::{Run, rules},
};
use greenrail_messages::NextStep;
use greenrail_types::ids::{TaskId, WaitId};
use serde::{Deserialize, Serialize};

/// An action that names a `version` is void once the run's version has grown, so that nobody approves, lands or deletes
/// what they did not see.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Action {
    Answer {
        decision: WaitId,
    },
    /// Of a plan or a delivery.
    Approve {
        approval: Approval,
        version: u64,
    },
    RaiseCap {
        cap: Cap,
    },
    Resume,
    ReloadConfig,
    Finalize,
    Land {
        partial: bool,
        version: u64,
    },
    /// Has an agent merge in the user's branch, which has moved.
    MergeTarget,
    Undo {
        version: u64,
    },
    Publish {
        version: u64,
    },
    /// Follows up on the comments and the failed CI jobs of the pull request.
    TakeRemarks,
    RetryAll,
    Retry {
        task: TaskId,
    },
    Verify {
        task: TaskId,
    },
    Skip {
        task: TaskId,
    },
    Stop {
        task: TaskId,
    },
    /// It is offered with no task, and any task may be filled in.
    Followup {
        task: Option<TaskId>,
    },
    Abort,
    Dismiss {
        /// Whether the run has not ended, and so is aborted first.
        aborts: bool,
    },
    Restore,
    Delete {
        version: u64,
    },
}

/// The most likely first. [`TaskView::actions`] has more for each task.
pub(crate) fn actions(run: &Run, state: RunState, holder: Holder) -> Vec<Action> {
    let version = run.version();
    let waits = rules::waits(run);
    let is_at_work = matches!(state, RunState::Planning | RunState::Running);
    let mut actions = Vec::new();
    let mut offer = |is_possible: bool, action: Action| {
        if is_possible && !actions.contains(&action) {
            actions.push(action);
        }
    };
    for action in next_steps(run, state, &waits, holder).into_iter().filter_map(|step| button_for(run, step)) {
        offer(true, action);
    }
    let is_deliverable =
        !is_at_work && state != RunState::Interrupted && !run.approvals().is_missing(Approval::Delivery);
    let may_deliver = is_deliverable && run.gate().has_passed() && run.has_unlanded_commits();
    offer(may_deliver, Action::Land { partial: false, version });
    let may_land_part = is_deliverable && !run.gate().has_passed() && rules::part_to_land(run).is_ok();
    offer(may_land_part, Action::Land { partial: true, version });
    let may_publish =
        !run.is_published() && !run.spec().options.dirty_base && rules::require_publishable(run, None).is_ok();
    offer(may_deliver && may_publish, Action::Publish { version });
    offer(run.publishing().pull_request().is_some() && !is_at_work, Action::TakeRemarks);
    offer(run.tasks().retriable().nth(1).is_some(), Action::RetryAll);
    let has_moved_branch = run.delivery().landings().last().is_some_and(|last| last.moved.from != last.moved.to);
    offer(state.has_ended() && has_moved_branch, Action::Undo { version });
    offer(run.tasks().is_planned(), Action::Followup { task: None });
    let is_stuck = matches!(state, RunState::Waiting | RunState::Interrupted | RunState::Failed);
    offer(is_stuck && holder == Holder::Nobody, Action::ReloadConfig);
    offer(!state.has_ended(), Action::Abort);
    let is_dismissed = run.requests().is_dismissed();
    offer(is_dismissed, Action::Restore);
    let may_dismiss = !is_dismissed && !is_at_work && !matches!(state, RunState::Landed | RunState::Published);
    offer(may_dismiss, Action::Dismiss { aborts: !state.has_ended() });
    offer(!is_at_work && holder == Holder::Nobody, Action::Delete { version });
    actions
}

/// The action for a next step, unless [`actions`] decides on that itself.
fn button_for(run: &Run, step: NextStep) -> Option<Action> {
    let version = run.version();
    Some(match step {
        NextStep::Answer { question } => Action::Answer { decision: question },
        NextStep::Approve => Action::Approve { approval: rules::pending_approval(run)?, version },
        NextStep::Publish | NextStep::PushOnly => Action::Publish { version },
        NextStep::RaiseCostCap => Action::RaiseCap { cap: Cap::Cost },
        NextStep::RaiseTokenCap => Action::RaiseCap { cap: Cap::Tokens },
        NextStep::RaiseTimeout => Action::RaiseCap { cap: Cap::Time },
        NextStep::Resume | NextStep::ResumeAndWait => Action::Resume,
        NextStep::Retry { mut tasks } if tasks.len() == 1 => Action::Retry { task: tasks.pop()? },
        NextStep::Finalize => Action::Finalize,
        NextStep::FollowupToMerge => Action::MergeTarget,
        _ => return None,
    })
}

/// Whether a run still offers what a front end has shown. For an action on one task, the rules give the better reason.
pub fn is_offered(run: &Run, holder: Holder, action: &Action) -> bool {
    let is_for_task = matches!(
        action,
        Action::Retry { .. }
            | Action::Verify { .. }
            | Action::Skip { .. }
            | Action::Stop { .. }
            | Action::Followup { .. }
    );
    is_for_task || actions(run, RunState::of(run, holder), holder).contains(action)
}

impl Action {
    /// Whether it hands the run's work over, or allows that.
    pub fn delivers(&self) -> bool {
        matches!(self, Self::Land { .. } | Self::Publish { .. } | Self::Approve { approval: Approval::Delivery, .. })
    }

    /// Whether this is one of the ways past such a wait. An answer names its question itself.
    pub fn ends_wait_of(&self, kind: WaitKind) -> bool {
        match self {
            Self::Approve { .. } => matches!(kind, WaitKind::Plan | WaitKind::Delivery),
            Self::Publish { .. } => kind == WaitKind::Publish,
            Self::RaiseCap { .. } => kind == WaitKind::Budget,
            Self::Resume => matches!(kind, WaitKind::Quota | WaitKind::Environment | WaitKind::Landing),
            Self::Retry { .. } => kind == WaitKind::Quota,
            Self::MergeTarget => kind == WaitKind::Landing,
            _ => false,
        }
    }
}

impl TaskView {
    /// What a person can do to this task, the most likely first.
    pub fn actions(&self) -> Vec<Action> {
        use TaskState::{Cancelled, Checking, Done, Failed, Pending, Running, Waiting};
        let task = TaskId::new(&self.id);
        let is_at_work = matches!(self.state, Running | Checking);
        let offers = [
            (matches!(self.state, Failed | Cancelled), Action::Retry { task: task.clone() }),
            (self.has_unmerged_work() && !is_at_work, Action::Verify { task: task.clone() }),
            (is_at_work || matches!(self.state, Pending | Waiting), Action::Stop { task: task.clone() }),
            (!is_at_work && !self.skipped && (self.state != Done || self.commit.is_some()), Action::Skip { task }),
        ];
        offers.into_iter().filter(|(is_possible, _)| *is_possible).map(|(_, action)| action).collect()
    }
}
