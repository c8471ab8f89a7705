//! No agent pays for a fault that the base has too until the user has been told, and only a person lets a secret through.

use super::{
    Oracle,
    Promise::{Consent, NothingLost},
};
use crate::model::repo::commit_id;
use greenrail_core::{
    approval::FrontEnd,
    cause::{Failure, MachineFault, Output},
    job::{HooksOutcome, Job, Order, Outcome},
    run::{Command, Event},
};
use greenrail_types::ids::TaskId;
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Machine {
    /// For each check's command, the fault of its latest run on the base.
    on_base: BTreeMap<Vec<String>, Option<MachineFault>>,
    /// For each task, the fault that its latest hooks had even without its work.
    in_hooks: BTreeMap<TaskId, Option<MachineFault>>,
    told: Vec<MachineFault>,
    /// The answers that a person has given about secrets, and that the run has yet to record.
    answers: Vec<bool>,
    has_answer: bool,
}

impl Machine {
    pub(super) fn on_job_end(&mut self, order: &Order, outcome: &Outcome) {
        match (&order.job, outcome) {
            (_, Outcome::Check(outcome)) if outcome.is_remembered => {}
            (Job::Check(job), Outcome::Check(outcome)) if job.commit == commit_id(0) && job.is_plain() => {
                self.on_base.insert(job.check.command.0.clone(), outcome.output.fault().cloned());
            }
            (Job::Hooks(job), Outcome::Hooks(HooksOutcome::Failed { control, .. })) => {
                let without_work = control.as_ref().and_then(|control| control.failure.as_ref());
                self.in_hooks.insert(job.task.clone(), without_work.and_then(Output::fault).cloned());
            }
            _ => {}
        }
    }

    pub(super) fn observe(&mut self, command: &Command) {
        if let Command::Answer { decision, text, via } = command
            && decision.as_str().starts_with('s')
            && *via != FrontEnd::McpClient
        {
            self.answers.push(text == "yes");
        }
    }
}

impl Oracle {
    pub(super) fn check_machine_event(&mut self, event: &Event) {
        match event {
            Event::RunBlocked { problem } => {
                self.machine.told.extend(problem.output().and_then(Output::fault).cloned())
            }
            Event::SecretsAsked { needs, .. } => {
                self.machine
                    .told
                    .extend(needs.iter().map(|need| MachineFault::Withheld { secrets: need.secrets.clone() }));
            }
            Event::SecretsDecided { secrets, allowed, .. } => {
                let answer = if self.machine.answers.is_empty() { None } else { Some(self.machine.answers.remove(0)) };
                self.require(Consent, answer == Some(*allowed), || format!("no person has decided on {secrets:?}"));
                self.machine.has_answer = true;
            }
            Event::JobStarted { id, job: Job::Check(_) | Job::Hooks(_) | Job::Prove(_) } => {
                let is_settled = self.options.needs.is_empty() || self.machine.has_answer;
                self.require(Consent, is_settled, || format!("job {id} may skip tests, and nobody was asked"));
            }
            Event::AttemptFailed { task, failure, .. } => {
                let (output, without_work) = match failure {
                    Failure::Check { check } => (&check.output, self.machine.on_base.get(&check.command.0)),
                    Failure::HooksRefused { output } => (output, self.machine.in_hooks.get(task)),
                    _ => return,
                };
                let Some(fault) = output.fault() else { return };
                let is_machine = without_work.is_some_and(|other| other.as_ref() == Some(fault));
                let is_fair = !is_machine || self.machine.told.contains(fault);
                self.require(NothingLost, is_fair, || format!("{task} is blamed for the machine's {fault:?}"));
            }
            _ => {}
        }
    }
}
