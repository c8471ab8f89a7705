//! Promise 5: nothing but the user passes a hard gate or gives an approval, and they are asked nothing trivial.

use super::{Oracle, Promise::Consent as Promise, is_squash};
use greenrail_core::{
    approval::{Approval, FrontEnd},
    brief::Assignment,
    cause::WaitKind,
    job::{Intent, Job, Order, StageJob},
    result::Question,
    run::{Command, Event, Record},
};
use greenrail_types::ids::{TaskId, WaitId};
use greenrail_view::{RunState, RunView};
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Consent {
    questions: BTreeMap<WaitId, (TaskId, Question)>,
    /// The questions that a person answered. Stopping, skipping or repairing a task settles none.
    settled: Vec<WaitId>,
    approved: Vec<Approval>,
    /// What the run showed when idle: its version, and then its head and tasks.
    shown: Option<(u64, String)>,
    is_aborted: bool,
    allows_open_network: bool,
}

/// The hard gates that scripted agents raise.
fn is_gated(question: &Question) -> bool {
    !question.flags.is_empty() || question.cost_usd >= 50.0 || question.weeks >= 2.0
}

impl Consent {
    fn unanswered_gate(&self, task: &TaskId) -> Option<&WaitId> {
        let mut gated = self.questions.iter().filter(|(_, (asker, question))| asker == task && is_gated(question));
        gated.find(|(id, _)| !self.settled.contains(id)).map(|(id, _)| id)
    }
}

impl Oracle {
    /// `version` is the run's, where no other command of the same request came first.
    pub(super) fn check_consent_of_command(&mut self, command: &Command, version: Option<u64>, records: &[Record]) {
        let seen = match command {
            Command::Approve { version, .. } | Command::Finish { version } | Command::Abort { version, .. } => *version,
            Command::Publish { version, .. } => *version,
            Command::ReplacePlan { version, .. } => Some(*version),
            _ => None,
        };
        self.require(Promise, seen.zip(version).is_none_or(|(a, b)| a == b), || format!("{command:?} was stale"));
        let consent = &mut self.consent;
        let mut events = records.iter().map(|record| &record.event);
        match command {
            Command::Answer { decision, text, via } if decision.as_str() == "network" => {
                let is_person = *via != FrontEnd::McpClient;
                consent.allows_open_network |= is_person && text == "yes";
                consent.is_aborted |= text == "no";
                self.require(Promise, is_person, || "an assistant answers about the network".into());
            }
            // The answers about secrets are in `machine`, and those about the suite in `proof`.
            Command::Answer { decision, text, via } if !decision.as_str().starts_with(['s', 't']) => {
                if *via != FrontEnd::McpClient {
                    consent.settled.push(decision.clone());
                }
                self.work.owe(consent.questions[decision].0.clone(), text.clone());
            }
            Command::Approve { .. } => consent.approved.extend(events.filter_map(|event| match event {
                Event::Approved { approval, .. } => Some(*approval),
                _ => None,
            })),
            Command::Finish { .. } => self.options.approvals.retain(|approval| *approval != Approval::Publication),
            Command::Abort { .. } => {
                consent.is_aborted |= events.any(|event| matches!(event, Event::RunStopping { .. }));
            }
            Command::Verify { task, snapshot: None } => {
                let open = self.consent.unanswered_gate(task);
                self.require(Promise, open.is_none(), || format!("the work of {task} is taken past {open:?}"));
            }
            _ => {}
        }
    }

    pub(super) fn check_consent_of_event(&mut self, event: &Event) {
        match event {
            Event::QuestionRaised { id, task, question, .. } => {
                self.consent.questions.insert(id.clone(), (task.clone(), (**question).clone()));
            }
            Event::QuestionAnswered { id, step, .. } => {
                let is_allowed = !is_gated(&self.consent.questions[id].1) || self.consent.settled.contains(id);
                self.require(Promise, is_allowed, || format!("{id} passes a hard gate by {step:?}"));
            }
            Event::OpenNetworkAllowed { .. } => {
                self.require(Promise, self.consent.allows_open_network, || "the network opens without a yes".into());
            }
            Event::RunIdle { status, .. } if self.consent.is_aborted => {
                use greenrail_core::run::Status::{Aborted, Landed, Undone};
                let has_ended = matches!(status, Aborted | Landed | Undone);
                self.require(Promise, has_ended, || format!("an aborted run is {status:?}"));
                self.consent.is_aborted = false;
            }
            _ => {}
        }
    }

    fn require_approval(&self, approval: Approval, what: &str) {
        let has_it = !self.options.approvals.contains(&approval) || self.consent.approved.contains(&approval);
        self.require(Promise, has_it, || format!("{what} without the approval of its {approval:?}"));
    }

    pub(super) fn check_consent_of_job(&mut self, order: &Order) {
        self.require(Promise, !self.consent.is_aborted, || format!("job {} starts after an abort", order.id));
        match (&order.job, order.brief.as_ref().map(|brief| &brief.assignment)) {
            (Job::Call(_), Some(Assignment::Shape | Assignment::Plan { .. })) => {}
            (Job::Call(call), _) => {
                self.require_approval(Approval::Plan, "a task starts");
                let open = self.consent.unanswered_gate(&call.task);
                self.require(Promise, open.is_none(), || format!("a task goes on past {open:?}"));
            }
            (Job::Advance(_), _) if is_squash(order) => self.require_approval(Approval::Delivery, "a squash"),
            // An approval is of the work as it was.
            (Job::Advance(_), _) => self.consent.approved.retain(|approval| *approval == Approval::Plan),
            (Job::Push(_), _) => self.require_approval(Approval::Delivery, "a push"),
            (Job::Stage(StageJob { intent: Intent::Deliver { .. }, .. }), _) => {
                self.require_approval(Approval::Delivery, "a landing")
            }
            _ => {}
        }
    }

    pub(super) fn inspect_waits(&mut self, view: &RunView) {
        for wait in view.waiting.iter().filter(|wait| wait.kind == WaitKind::Decision && !wait.is_from_greenrail) {
            let question = &self.consent.questions[&wait.id].1;
            let is_trivial = question.options.len() == 1 || question.options.iter().any(|option| option.reversible);
            self.require(Promise, is_gated(question) || !is_trivial, || format!("the user is asked {question:?}"));
        }
        if view.state == RunState::Verified && view.head != view.base && view.landed.is_none() {
            self.require_approval(Approval::Delivery, "a run ends");
        }
        let approvable = view.tasks.iter().fold(view.head.clone(), |all, task| all + " " + &task.id);
        if let Some((version, before)) = self.consent.shown.replace((view.version, approvable.clone())) {
            let is_new = view.version > version || (view.version, &approvable) == (version, &before);
            self.require(Promise, is_new, || format!("version {version} was `{before}`, and is `{approvable}`"));
        }
    }
}
