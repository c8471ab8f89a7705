//! Folds in the start and the end of a job.

use crate::{
    brief::Range,
    job::{Call, CallEnd, CallOutcome, CheckEnd, CheckJob, CheckOutcome, Job, Outcome},
    result::Reported,
    run::{
        state::{CallRecord, CheckRun, LostCall, OpenJob, Run, StoppedCheck, Tally, Trial},
        task::Phase,
    },
};
use greenrail_types::{
    config::Credential,
    ids::JobId,
    money::{Amount, Usage},
    time::Millis,
};

impl Run {
    pub(super) fn start_job(&mut self, id: JobId, job: &Job) {
        self.last_job = id.0;
        let mut open = OpenJob {
            job: job.clone(),
            started: self.updated,
            worked_before: self.worked,
            stopping: false,
            stalled: false,
            told: 0,
            acknowledged: Amount::ZERO,
            refused: false,
            held_up: None,
        };
        match job {
            Job::Call(call) => {
                open.acknowledged = call.grant;
                self.publishing.is_stale |= call.save_as.is_some();
                self.edit(&call.task, |task| {
                    task.phase = Phase::Calling;
                    task.model = Some(call.model.clone());
                    open.told = task.told.len();
                    task.saves += u32::from(call.save_as.is_some());
                    task.by_hand = false;
                    if let Some(route) = &mut task.route {
                        route.model = Some(call.model.clone());
                    }
                });
                self.call_numbers.insert((call.subject.clone(), call.role.clone()), call.number);
                self.calls.insert(id, self.record_of(call));
            }
            Job::Hooks { task, .. } => self.edit(task, |task| task.saves += 1),
            Job::Push { commit, .. } => self.publishing.offered = Some(commit.clone()),
            _ => {}
        }
        self.jobs.insert(id, open);
    }

    fn record_of(&self, call: &Call) -> CallRecord {
        CallRecord {
            task: call.task.clone(),
            subject: call.subject.clone(),
            role: call.role.clone(),
            model: call.model.clone(),
            tier: call.tier.clone(),
            effort: call.effort,
            reason: call.reason.clone(),
            subscription: *self.config().credential_of(&call.model) == Credential::Subscription,
            started: self.updated,
            ended: None,
            usage: Usage::default(),
            charged: Amount::ZERO,
            turns: 0,
            tool_calls: 0,
            failure: None,
        }
    }

    pub(super) fn end_job(&mut self, id: JobId, outcome: &Outcome, charged: Amount) {
        let Some(open) = self.jobs.remove(&id) else { return };
        if let Some(program) = open.job.program() {
            if outcome.is_stopped() && !open.stopping {
                *self.losses.entry(program).or_default() += 1;
            } else {
                self.losses.remove(&program);
            }
        }
        if let (Job::Call(call), Outcome::Call(outcome)) = (&open.job, outcome)
            && let CallEnd::Lost { worker } = &outcome.end
        {
            let call = Call { grant: call.grant.zip(open.acknowledged, u64::max), ..(**call).clone() };
            self.lost.insert(id, LostCall { call, worker: worker.clone() });
        }
        if self.time_job(&open, outcome) {
            self.rank_tasks();
        }
        match (open.job, outcome) {
            (Job::Call(call), Outcome::Call(outcome)) => self.end_call(id, &call, open.told, outcome, charged),
            (Job::Call(call), _) => {
                // No agent started, so this was no call.
                self.calls.remove(&id);
                self.set_phase(&call.task, Phase::Pending);
                if let Some(number) = self.call_numbers.get_mut(&(call.subject, call.role)) {
                    *number = number.saturating_sub(1);
                }
            }
            (Job::Check(job), Outcome::Checked(outcome)) => self.end_check(id, *job, outcome),
            (Job::Check(job), Outcome::Stopped) => {
                self.stopped_checks.push(StoppedCheck { id, job: *job, started: open.started, ended: self.updated });
            }
            (Job::Hooks { task, .. }, Outcome::HooksPassed { snapshot, message }) if !open.stopping => {
                self.edit(&task, |task| {
                    task.work = Some((**snapshot).clone());
                    task.message = Some(message.clone());
                });
            }
            (Job::Stage { .. }, Outcome::Staged { branch, from, to, tree }) if !open.stopping => {
                if let Some(landing) = &mut self.landing {
                    landing.branch.clone_from(branch);
                    landing.staged = Some((Range { from: from.clone(), to: to.clone() }, tree.clone()));
                }
            }
            (Job::Push { commit, .. }, Outcome::Pushed) => {
                self.publishing.is_pushed = true;
                self.publishing.pushed = Some(commit);
            }
            (Job::Propose(_), Outcome::Proposed { pull_request }) => {
                self.publishing.pull_request = Some(pull_request.clone());
            }
            (Job::Land { .. }, Outcome::BranchMoved) => {
                if let Some(landing) = &mut self.landing {
                    landing.staged = None;
                }
            }
            _ => {}
        }
    }

    /// Says whether tasks should be ranked anew. A correction, or a job that was cut short, tells nothing of the next.
    fn time_job(&mut self, open: &OpenJob, outcome: &Outcome) -> bool {
        let took = Millis(self.worked.0.saturating_sub(open.worked_before.0));
        match (&open.job, outcome) {
            (Job::Call(call), Outcome::Call(outcome)) if outcome.end == CallEnd::Finished && call.number == 1 => {
                self.durations.time_call(call, took)
            }
            (Job::Check(job), Outcome::Checked(outcome)) if outcome.end == CheckEnd::Passed => {
                self.durations.time_check(job.check.key(), took) && self.config().checks.contains(&job.check)
            }
            _ => false,
        }
    }

    fn end_call(&mut self, id: JobId, call: &Call, told: usize, outcome: &CallOutcome, charged: Amount) {
        if let Some(record) = self.calls.get_mut(&id) {
            record.ended = Some(self.updated);
            record.usage = outcome.usage;
            record.charged = charged;
            record.turns = outcome.turns;
            record.tool_calls = outcome.tool_calls;
            let account = if record.subscription { &mut self.subscribed } else { &mut self.paid };
            *account = *account + charged;
        }
        self.edit(&call.task, |task| {
            task.phase = Phase::Pending;
            if matches!(outcome.end, CallEnd::Finished | CallEnd::Crashed { .. } | CallEnd::Exhausted { .. }) {
                task.heard = told;
                task.prompts += 1;
            }
            match &outcome.session {
                _ if outcome.end == CallEnd::SessionLost => task.session = None,
                Some(session) => task.session = Some((call.model.clone(), session.clone())),
                None => {}
            }
            if let Some(snapshot) = &outcome.snapshot {
                task.work = Some(snapshot.clone());
                task.rebase = false;
                task.message = None;
            }
            task.result = match &outcome.result {
                Reported::Result(result) => Some(result.clone()),
                Reported::Nothing | Reported::Malformed(_) => None,
            };
            task.missing_files.clone_from(&outcome.missing_files);
            if outcome.tool_calls > 0 {
                task.commands.get_or_insert_default().extend(outcome.commands.iter().cloned());
            }
        });
    }

    pub(super) fn recharge(&mut self, id: JobId, usage: Option<Usage>, charged: Amount) {
        self.lost.remove(&id);
        match self.calls.get_mut(&id).zip(usage) {
            Some((record, usage)) => {
                record.usage = usage;
                record.charged = charged;
            }
            None => drop(self.calls.remove(&id)),
        }
        // Totals saturate, so the old charge cannot be taken off them.
        let ended = || self.calls.values().filter(|call| call.ended.is_some());
        let total = |subscription| ended().filter(|it| it.subscription == subscription).map(|it| it.charged).sum();
        self.paid = total(false);
        self.subscribed = total(true);
    }

    fn end_check(&mut self, id: JobId, job: CheckJob, outcome: &CheckOutcome) {
        let trial = Trial::of(&job);
        let passed = outcome.end == CheckEnd::Passed;
        if passed && job.restore.is_none() {
            self.passed_once.insert(trial.check.clone());
        }
        let reds = self.trials.get(&trial).map_or(0, |tally| tally.reds);
        if !self.is_not_installed(&job, outcome) {
            self.trials.insert(trial, Tally { reds: reds + u32::from(!passed), last: outcome.clone() });
        }
        let flaky = passed && reds > 0;
        self.check_runs.push(CheckRun { id, job, outcome: outcome.clone(), ended: self.updated, flaky });
    }
}
