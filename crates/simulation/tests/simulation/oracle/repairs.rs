//! Promise 5: after an abort, only the tasks that the user names go on, and those that wait for them.

use super::{Oracle, Promise::Consent};
use greenrail_core::{
    job::{Job, Order},
    run::Command,
};
use greenrail_types::ids::TaskId;

impl Oracle {
    pub(super) fn on_repair(&mut self, command: &Command) {
        let named = match command {
            Command::Retry { task, .. } | Command::Verify { task, .. } | Command::Skip { task } => task,
            Command::Followup { task: Some(task), .. } => task,
            Command::ReplacePlan { .. } => return self.cancelled.clear(),
            _ => return,
        };
        let is_asked_for = |task: &TaskId| task == named || self.inputs_behind(task).contains(&named);
        self.cancelled = self.cancelled.iter().filter(|task| !is_asked_for(task)).cloned().collect();
    }

    pub(super) fn check_start_after_abort(&self, order: &Order) {
        if let Job::Call(call) = &order.job {
            let task = &call.task;
            self.require(Consent, !self.cancelled.contains(task), || {
                format!("{task} was cancelled, and starts unasked")
            });
        }
    }
}
