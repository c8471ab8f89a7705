//! A model of the worker and its supervisors. Like the real ones, they go on while no coordinator lives.

use super::{
    Harness,
    agent::Act,
    repo::{Content, Tree},
};
use crate::model::fixtures::{failed_output, problem};
use greenrail_agents::{
    event::AgentEvent,
    meter::{CallMeter, MeterDecision},
};
use greenrail_core::{
    cause::{CheckEnd, Output},
    job::{
        AdvanceJob, CallEnd, CallOutcome, CheckOutcome, HooksJob, HooksOutcome, Job, LandJob, MergeJob, Order, Outcome,
        ProposeOutcome, PushOutcome, Session,
    },
    run::Input,
};
use greenrail_types::{
    ids::JobId,
    money::{Amount, Money, Tokens},
    publication::PullRequest,
    time::Millis,
};

pub(crate) struct OpenJob {
    pub order: Order,
    pub supervisor: Option<Supervisor>,
    pub must_stop: bool,
    /// Kept until the journal has it, for a coordinator that orders the job again.
    pub outcome: Option<Outcome>,
}

/// Runs the real meter.
pub(crate) struct Supervisor {
    pub meter: CallMeter,
    pub started: bool,
    pub paused: bool,
    /// A grant that was sent and not yet read. Until it is, readings are held back.
    pub unread_grant: Option<Amount>,
    pub refused: bool,
}

impl Harness {
    /// Gives the worker a job, or gives it again after a crash.
    pub(super) fn order(&mut self, order: Order) {
        let id = order.id;
        let grant = if let Job::Call(call) = &order.job { Some(call.grant) } else { None };
        if let Some(known) = self.jobs.get_mut(&id) {
            known.supervisor.iter_mut().for_each(|supervisor| supervisor.unread_grant = grant);
            return self.inbox.extend(known.outcome.clone().map(|outcome| Input::Ended(id, outcome)));
        }
        let supervisor = match &order.job {
            Job::Call(call) => {
                let meter = CallMeter::new(call.limits, self.run.spec().config.models[&call.model].price, call.grant);
                Some(Supervisor { meter, started: false, paused: false, unread_grant: None, refused: false })
            }
            _ => None,
        };
        self.jobs.insert(id, OpenJob { order, supervisor, must_stop: false, outcome: None });
    }

    pub(super) fn supervisor(&mut self, id: JobId) -> &mut Supervisor {
        self.jobs.get_mut(&id).and_then(|job| job.supervisor.as_mut()).expect("an open call")
    }

    fn tell_coordinator(&mut self, id: JobId, input: Input) {
        if self.ordered.contains(&id) {
            self.inbox.push(input);
        }
    }

    fn pass_on_reading(&mut self, id: JobId, verdict: &MeterDecision) {
        let supervisor = self.supervisor(id);
        supervisor.paused = *verdict == MeterDecision::OverGrant;
        if supervisor.unread_grant.is_none() {
            let reading = supervisor.meter.reading();
            self.tell_coordinator(id, Input::Reading(id, reading));
        }
    }

    /// The agent makes one usage report.
    pub(crate) fn spend(&mut self, id: JobId, output: u64, cost: Option<Money>) {
        let supervisor = self.supervisor(id);
        assert!(!supervisor.paused, "a paused agent spends nothing");
        supervisor.started = true;
        let verdict =
            supervisor.meter.observe(AgentEvent::Usage { tokens: Tokens { output, ..Tokens::default() }, cost });
        let used = supervisor.meter.reading().usage.amount();
        self.oracle.on_spending(id, used);
        self.pass_on_reading(id, &verdict);
    }

    /// Does what the coordinator last asked of a job, and says whether there was anything.
    pub(crate) fn handle_request(&mut self, id: JobId) -> bool {
        let job = self.jobs.get_mut(&id).expect("an open job");
        match (&mut job.supervisor, &job.order.job) {
            (Some(supervisor), _) if supervisor.unread_grant.is_some() => {
                let grant = supervisor.unread_grant.take().unwrap();
                let verdict = supervisor.meter.set_grant(grant);
                self.oracle.on_grant_applied(id, grant);
                self.pass_on_reading(id, &verdict);
            }
            (Some(Supervisor { refused: true, .. }), _) => self.end_mid_edit(id, CallEnd::OverGrant),
            (Some(Supervisor { started: true, .. }), _) if job.must_stop => self.end_mid_edit(id, CallEnd::Stopped),
            (_, Job::Call(_) | Job::Check(_) | Job::Hooks(_) | Job::Prove(_) | Job::Push(_) | Job::Propose(_))
                if job.must_stop =>
            {
                self.end(id, Outcome::Stopped)
            }
            _ => return false,
        }
        true
    }

    /// Ends a call whose agent was in the middle of writing its file.
    pub(crate) fn end_mid_edit(&mut self, id: JobId, end: CallEnd) {
        let Order { job: Job::Call(call), brief: Some(brief), .. } = &self.jobs[&id].order else { panic!("no call") };
        let edits = vec![(super::agent::own_file(call, brief), Content::Bug)];
        self.finish(id, &Act { edits, ..Act::ends(end) });
    }

    pub(crate) fn finish(&mut self, id: JobId, act: &Act) {
        let outcome = self.outcome_of(id, act);
        self.end(id, outcome);
    }

    /// The agent has run, and its work cannot be saved until the job is ordered again.
    pub(crate) fn stall(&mut self, id: JobId, act: &Act) {
        let outcome = self.outcome_of(id, act);
        self.jobs.get_mut(&id).unwrap().outcome = Some(outcome);
        self.tell_coordinator(id, Input::Ended(id, Outcome::Stalled { problem: problem("the disk is full") }));
    }

    fn outcome_of(&mut self, id: JobId, act: &Act) -> Outcome {
        let OpenJob { order, supervisor: Some(supervisor), .. } = &self.jobs[&id] else { panic!("no call") };
        let Order { job: Job::Call(call), brief: Some(brief), inspection, .. } = order else { panic!("no brief") };
        let repo = &mut self.repo;
        let snapshot = call.save_as.as_ref().zip(inspection.as_ref()).map(|(save_as, inspection)| {
            let base = repo.files(&call.base);
            let files = call.carry.as_ref().map_or(base, |carry| repo.merge(&carry.from, &carry.to, base).0);
            let files = act.leave(repo, call, brief, files);
            repo.snapshot(&call.base, files, save_as, inspection)
        });
        let fresh = || Session { id: format!("session-{id}"), state: serde_json::Value::Null };
        Outcome::Call(Box::new(CallOutcome {
            usage: supervisor.meter.reading().usage,
            session: (act.end != CallEnd::SessionLost).then(|| call.session.clone().unwrap_or_else(fresh)),
            answer: act.answer.clone(),
            result: act.result.clone(),
            snapshot,
            ..CallOutcome::new(act.end.clone())
        }))
    }

    pub(crate) fn end(&mut self, id: JobId, outcome: Outcome) {
        self.jobs.get_mut(&id).expect("an open job").outcome = Some(outcome.clone());
        self.tell_coordinator(id, Input::Ended(id, outcome));
    }

    pub(crate) fn end_check(&mut self, id: JobId, end: CheckEnd) {
        let output = if end == CheckEnd::Passed { Output::Empty } else { failed_output("1 test failed") };
        self.end(id, Outcome::Check(CheckOutcome::new(end, output, Millis(1))));
    }

    /// Commit hooks pass, and leave these edits.
    pub(crate) fn pass_hooks(&mut self, id: JobId, edits: &[(usize, Content)]) {
        let Order { job: Job::Hooks(HooksJob { work, message, save_as, .. }), inspection: Some(inspection), .. } =
            &self.jobs[&id].order
        else {
            panic!("no hooks")
        };
        let files: Tree = self.repo.edit(self.repo.files(&work.to), edits);
        let snapshot = Box::new(self.repo.snapshot(&work.from, files, save_as, inspection));
        self.end(id, Outcome::Hooks(HooksOutcome::Passed { snapshot, message: message.clone() }));
    }

    /// Does a job with nothing going wrong.
    pub(crate) fn carry_out(&mut self, id: JobId) {
        let order = &self.jobs[&id].order;
        let outcome = match &order.job {
            Job::Call(call) => return self.finish(id, &Act::sound(call, order.brief.as_ref().unwrap())),
            Job::Check(_) => return self.run_check(id, false),
            Job::Prove(job) => Outcome::Prove(self.prove(job)),
            Job::Hooks(_) => return self.pass_hooks(id, &[]),
            Job::Merge(MergeJob { onto, changes }) => self.repo.merge_car(onto, changes),
            Job::Advance(AdvanceJob { parent, commits, .. }) => self.repo.advance(parent, commits),
            Job::Stage(job) => self.repo.stage(job),
            Job::Relock(_) => unreachable!("the model has no lockfile"),
            Job::Land(LandJob { from, to, .. }) => self.repo.land(from, to),
            Job::Push(_) => Outcome::Push(PushOutcome::Pushed),
            Job::Propose(_) => Outcome::Propose(ProposeOutcome::Proposed {
                pull_request: PullRequest { number: 1, url: "URL".into() },
            }),
        };
        self.end(id, outcome);
    }
}
