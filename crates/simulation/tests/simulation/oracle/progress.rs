//! A task's calls are bounded, and a run that does nothing says why and what to do about it.

use super::{Oracle, Promise::Progress};
use greenrail_core::{
    job::{CallEnd, Job, Order, Outcome},
    result::Reported,
    run::{Command, Run},
};
use greenrail_types::{config::Config, ids::TaskId};
use greenrail_view::{RunState, RunView, TaskState};
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Tries {
    /// For each task, the calls that its agent saw through, and those of them that plainly failed.
    calls: BTreeMap<TaskId, (u32, u32)>,
    /// How often the user has granted some task one more.
    granted: u32,
    most_attempts: u32,
}

impl Tries {
    pub(super) fn observe(&mut self, command: &Command, config: &Config) {
        self.granted += u32::from(matches!(command, Command::Retry { .. } | Command::Followup { .. }));
        self.most_attempts = self.most_attempts.max(config.run.attempts);
    }
}

impl Oracle {
    pub(super) fn count_try(&mut self, order: &Order, outcome: &Outcome) {
        let (Job::Call(call), Outcome::Call(outcome)) = (&order.job, outcome) else { return };
        let failed = match outcome.end {
            CallEnd::Finished => matches!(outcome.result, Reported::Malformed(_)) && call.task == call.subject,
            CallEnd::Crashed { .. } => true,
            CallEnd::Exhausted { progress, .. } => !progress,
            _ => return,
        };
        let counts = self.tries.calls.entry(call.task.clone()).or_default();
        *counts = (counts.0 + 1, counts.1 + u32::from(failed));
        let (prompts, failures) = *counts;
        let Tries { granted, most_attempts, .. } = &self.tries;
        let attempts =
            self.config.run.attempts.max(*most_attempts).max(if call.task.as_str() == "plan" { 2 } else { 0 });
        self.require(Progress, failures <= attempts + granted, || format!("{} has failed {failures} times", call.task));
        let most = self.config.limits.prompts + granted;
        self.require(Progress, prompts <= most, || format!("{} has had {prompts} prompts", call.task));
    }

    pub(super) fn inspect_progress(&self, run: &Run) {
        let is_busy = run.jobs().active_ids().next().is_some();
        let may_wait_for_others = !is_busy && self.others.calls > 0;
        self.require(Progress, may_wait_for_others || is_busy != run.lifecycle().is_at_rest(), || {
            format!("the run is {:?}, busy: {is_busy}", run.status())
        });
        let calls = self.open.values().filter(|order| matches!(order.job, Job::Call(_))).count();
        self.require(Progress, calls <= self.config.run.parallel, || format!("{calls} calls run at once"));
    }

    pub(super) fn inspect_idle_run(&self, view: &RunView) {
        let any = |state| view.tasks.iter().any(|task| task.state == state && !task.skipped);
        let says_why = match view.state {
            RunState::Waiting => !view.waiting.is_empty() && view.waiting.iter().all(|wait| !wait.question.is_empty()),
            RunState::Failed => view.failure.is_some() || any(TaskState::Failed),
            RunState::Aborted => view.abort_reason.is_some(),
            _ => true,
        };
        self.require(Progress, says_why, || format!("the run is {}, and does not say why", view.state));
        if matches!(view.state, RunState::Waiting | RunState::Failed | RunState::Interrupted) {
            self.require(Progress, !view.next.is_empty(), || format!("the run is {} with no next step", view.state));
        }
        if !matches!(view.state, RunState::Waiting | RunState::Interrupted) {
            let open = [TaskState::Pending, TaskState::Running, TaskState::Checking, TaskState::Waiting];
            let left = open.into_iter().find(|state| any(*state));
            self.require(Progress, left.is_none(), || format!("the run is {}, and a task is {left:?}", view.state));
        }
    }
}
