//! Promise 5: after an abort, a stop or a takeover, only the tasks that the user names go on, and those that wait for them.

use super::{Oracle, Promise::Consent};
use greenrail_core::{
    job::{Job, Order},
    run::{Command, Event, Record},
    user_review::LineComment,
};
use greenrail_types::ids::TaskId;

impl Oracle {
    /// A review is a follow-up like any other. So are words that interrupt, for the named task or else the one whose agent
    /// is working.
    pub(super) fn as_plain_followup(&self, command: &Command, records: &[Record]) -> Command {
        if let Command::Review(review) = command {
            let LineComment { text, line, path, code, .. } = &review.comments[0];
            let text = format!("{}\n\n---\n\n{text}\n\nThis is about line {line} of {path}:\n> {code}", review.note);
            return Command::Followup { task: review.task.clone(), text };
        }
        let Command::FollowupNow { task, text } = command else { return command.clone() };
        let mut calls = self.open.values().filter_map(|order| match &order.job {
            Job::Call(call) if self.task(&call.task).is_some() => Some((order.id, &call.task)),
            _ => None,
        });
        let call = calls.find(|(_, caller)| task.as_ref().is_none_or(|task| task == *caller));
        if let Some((job, _)) = call {
            let is_stopped =
                self.work.stopped.contains(&job) || records.iter().any(|it| it.event == Event::JobStopping { id: job });
            self.require(Consent, is_stopped, || format!("job {job} is not interrupted"));
        }
        Command::Followup { task: task.clone().or(call.map(|(_, task)| task.clone())), text: text.clone() }
    }

    pub(super) fn on_repair(&mut self, command: &Command, records: &[Record]) {
        let named = match command {
            Command::Retry { task, .. } | Command::Verify { task, .. } | Command::Skip { task } => task,
            Command::Followup { task: Some(task), .. } | Command::TakeOver { task } => task,
            // A skipped task has nothing to stop. The records are then those of the commands that came with this one.
            Command::Stop { task } if !records.is_empty() && !self.skipped.contains(task) => {
                return self.cancelled.push(task.clone());
            }
            Command::ReplacePlan { .. } => return self.cancelled.clear(),
            _ => return,
        };
        let is_asked_for = |task: &TaskId| task == named || self.inputs_behind(task).contains(&named);
        self.cancelled = self.cancelled.iter().filter(|task| !is_asked_for(task)).cloned().collect();
        let hands_over = |it: &Record| matches!(it.event, Event::TaskTakenOver { .. } | Event::CallBrokenOff { .. });
        self.cancelled.extend(records.iter().any(hands_over).then(|| named.clone()));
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
