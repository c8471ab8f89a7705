//! Every call of the run, and what it was charged.

use crate::{
    cause::{FailureClass, Fault, ModelChoice},
    experience::Rung,
    job::{Call, CallEnd, CallOutcome},
};
use greenrail_types::{
    config::{Config, Credential, Effort},
    ids::{JobId, ModelName, RoleName, TaskId, Tier},
    money::{Amount, Money, Usage},
    time::Timestamp,
};
use std::collections::{BTreeMap, HashMap};

/// `paid` and `subscribed` are always the sums of what the ended calls were charged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    calls: BTreeMap<JobId, CallRecord>,
    /// The calls that ended when their worker's lease ran out, until that worker reports.
    lost: BTreeMap<JobId, LostCall>,
    /// For each subject and role, the number of the latest call.
    call_numbers: HashMap<(TaskId, RoleName), u32>,
    paid: Amount,
    subscribed: Amount,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CallRecord {
    pub task: TaskId,
    pub subject: TaskId,
    pub role: RoleName,
    pub model: ModelName,
    pub tier: Tier,
    pub effort: Effort,
    /// What `model` stood for then. A reload may have changed that.
    pub rung: Option<Rung>,
    pub reason: ModelChoice,
    /// Whether a subscription pays for the call.
    pub subscription: bool,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    /// Whether it was ended from outside: by the user, by a cap, or with its worker.
    pub was_stopped: bool,
    pub usage: Usage,
    /// What the call adds to the ledger: its usage, or its reserve if it reported none.
    pub charged: Amount,
    pub turns: u32,
    pub tool_calls: u32,
    /// How the call failed, or how its work failed later.
    pub failure: Option<FailureClass>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LostCall {
    /// Its grant is the highest that its supervisor may be enforcing.
    pub call: Call,
    pub worker: String,
}

impl CallRecord {
    pub fn was_refused(&self) -> bool {
        self.failure.is_some_and(|class| class.fault() == Fault::Provider)
    }

    pub fn assumed(&self) -> Money {
        self.usage.assumed_of(self.charged.cost)
    }

    /// Whether the call ended with no price, no figure of its own and no reserve to charge. A refusal alone is free.
    pub fn is_unpriced(&self) -> bool {
        let was_only_refused = self.usage.reports == 0 && self.was_refused();
        self.ended.is_some() && self.usage.cost.is_none() && self.charged.cost == Money::ZERO && !was_only_refused
    }
}

impl Ledger {
    pub fn call(&self, id: JobId) -> Option<&CallRecord> {
        self.calls.get(&id)
    }

    /// Open and ended calls, oldest first.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (JobId, &CallRecord)> + Clone {
        self.calls.iter().map(|(id, call)| (*id, call))
    }

    pub fn records(&self) -> impl DoubleEndedIterator<Item = &CallRecord> + Clone {
        self.calls.values()
    }

    /// The task's calls before the job `id`, newest first.
    pub fn calls_before(&self, id: JobId, task: &TaskId) -> impl Iterator<Item = (JobId, &CallRecord)> {
        self.calls.range(..id).rev().filter(move |(_, call)| call.task == *task).map(|(id, call)| (*id, call))
    }

    pub fn last_call_of(&self, task: &TaskId) -> Option<JobId> {
        self.calls().rfind(|(_, call)| call.task == *task).map(|(id, _)| id)
    }

    /// A call that has ended without a word from its worker, which may yet report.
    pub fn lost_call(&self, id: JobId) -> Option<&LostCall> {
        self.lost.get(&id)
    }

    pub fn lost_calls(&self) -> impl Iterator<Item = (JobId, &LostCall)> {
        self.lost.iter().map(|(id, lost)| (*id, lost))
    }

    /// What the ended calls were charged, without those that a subscription pays for.
    pub fn paid(&self) -> Amount {
        self.paid
    }

    /// What the ended calls that a subscription pays for were charged.
    pub fn subscribed(&self) -> Amount {
        self.subscribed
    }

    pub(crate) fn next_call_number(&self, subject: &TaskId, role: &RoleName) -> u32 {
        self.call_numbers.get(&(subject.clone(), role.clone())).map_or(1, |latest| latest + 1)
    }

    pub(super) fn start_call(&mut self, id: JobId, call: &Call, config: &Config, now: Timestamp) {
        let record = CallRecord {
            task: call.task.clone(),
            subject: call.subject.clone(),
            role: call.role.clone(),
            model: call.model.clone(),
            tier: call.tier.clone(),
            effort: call.effort,
            reason: call.reason.clone(),
            rung: Rung::of(config, &call.model, call.effort),
            subscription: *config.credential_of(&call.model) == Credential::Subscription,
            started: now,
            ended: None,
            was_stopped: false,
            usage: Usage::default(),
            charged: Amount::ZERO,
            turns: 0,
            tool_calls: 0,
            failure: None,
        };
        self.calls.insert(id, record);
        self.call_numbers.insert((call.subject.clone(), call.role.clone()), call.number);
    }

    /// Records what a running call has used so far.
    pub(super) fn meter(&mut self, id: JobId, usage: Usage) {
        if let Some(record) = self.calls.get_mut(&id) {
            record.usage = usage;
            record.charged = usage.amount();
        }
    }

    pub(super) fn end_call(&mut self, id: JobId, outcome: &CallOutcome, charged: Amount, now: Timestamp) {
        let Some(record) = self.calls.get_mut(&id) else { return };
        record.ended = Some(now);
        record.was_stopped = matches!(outcome.end, CallEnd::Stopped | CallEnd::OverGrant | CallEnd::Lost { .. });
        record.usage = outcome.usage;
        record.charged = charged;
        record.turns = outcome.turns;
        record.tool_calls = outcome.tool_calls;
        let total = if record.subscription { &mut self.subscribed } else { &mut self.paid };
        *total = *total + charged;
    }

    /// Takes back a call whose agent never started.
    pub(super) fn cancel_call(&mut self, id: JobId, call: &Call) {
        self.calls.remove(&id);
        if let Some(number) = self.call_numbers.get_mut(&(call.subject.clone(), call.role.clone())) {
            *number = number.saturating_sub(1);
        }
    }

    pub(super) fn lose_call(&mut self, id: JobId, lost: LostCall) {
        self.lost.insert(id, lost);
    }

    /// Replaces the charge of a lost call with what its worker has reported. With no `usage`, its agent never started.
    pub(super) fn charge_late(&mut self, id: JobId, usage: Option<Usage>, charged: Amount) {
        self.lost.remove(&id);
        match (self.calls.get_mut(&id), usage) {
            (Some(record), Some(usage)) => {
                record.usage = usage;
                record.charged = charged;
            }
            _ => {
                self.calls.remove(&id);
            }
        }
        // The totals saturate, so the old charge cannot be subtracted from them.
        let ended = self.calls.values().filter(|call| call.ended.is_some());
        self.paid = ended.clone().filter(|call| !call.subscription).map(|call| call.charged).sum();
        self.subscribed = ended.filter(|call| call.subscription).map(|call| call.charged).sum();
    }

    /// A call keeps the first failure that it was blamed for.
    pub(super) fn blame(&mut self, id: JobId, class: FailureClass) {
        if let Some(record) = self.calls.get_mut(&id) {
            record.failure.get_or_insert(class);
        }
    }
}
