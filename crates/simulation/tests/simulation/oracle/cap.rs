//! Promise 4: no call starts unless its reserve fits, and the overshoot is at most one report for each running call.

use super::{Oracle, Promise::Cap};
use greenrail_core::{
    job::{CallEnd, Job, Order, Outcome, Reading},
    run::Run,
};
use greenrail_types::{
    config::Credential,
    ids::{JobId, ModelName, TaskId, Tier},
    money::{Amount, Money},
};
use greenrail_view::RunView;
use std::collections::BTreeMap;

struct Account {
    task: TaskId,
    subscription: bool,
    priced: bool,
    reserve: Amount,
    /// The latest grant, and the one that the supervisor obeys.
    grant: Amount,
    in_force: Amount,
    /// What the coordinator has been told, and what has really been spent.
    known: Amount,
    actual: Amount,
    largest_report: Amount,
    /// Whether it may still spend. So may one whose worker was lost, until its late result is heard.
    open: bool,
    lost: bool,
    /// Whether it was running while more than the cap was spent or granted.
    overshot: bool,
}

#[derive(Default)]
pub(super) struct Ledger {
    calls: BTreeMap<JobId, Account>,
    /// Grants outlive a cap that is lowered, so this is the highest cap since nothing last ran, or the total then.
    ceiling: Amount,
}

fn most(a: Amount, b: Amount) -> Amount {
    a.zip(b, u64::max)
}

impl Account {
    fn held(&self) -> Amount {
        if self.lost { self.in_force } else { most(self.grant, self.in_force) }
    }

    /// What was granted under no cap cannot be taken back from a lost call, and a later cap does not cover it.
    fn promised(&self) -> Amount {
        let held = self.held().zip(self.known, |held, known| if self.lost && held == u64::MAX { known } else { held });
        if self.open { most(held, self.known) } else { self.known }
    }
}

impl Ledger {
    pub(super) fn on_reading(&mut self, id: JobId, reading: &Reading) {
        if let Some(call) = self.calls.get_mut(&id).filter(|call| call.open) {
            call.known = reading.usage.amount();
        }
    }

    pub(super) fn on_job_end(&mut self, id: JobId, outcome: &Outcome) {
        let Outcome::Call(outcome) = outcome else { return drop(self.calls.remove(&id)) };
        let call = self.calls.get_mut(&id).expect("a call that started");
        if matches!(outcome.end, CallEnd::Lost { .. }) {
            let is_silent = outcome.usage.reports == 0 && call.priced;
            call.known = if is_silent { call.reserve } else { outcome.usage.amount() };
            call.lost = true;
            return;
        }
        let reached_a_model = !matches!(outcome.end, CallEnd::Refused(_) | CallEnd::SessionLost);
        if outcome.usage.reports == 0 && call.priced && reached_a_model {
            call.actual = call.reserve;
        }
        call.known = call.actual;
        call.open = false;
    }

    pub(super) fn on_late_result(&mut self, id: JobId, outcome: &Outcome) {
        if self.calls.get(&id).is_some_and(|call| call.open) {
            self.on_job_end(id, outcome);
        }
    }

    /// The call's last word will never be read, so it is charged what is known.
    pub(super) fn give_up(&mut self, id: JobId) {
        let call = self.calls.get_mut(&id).expect("a call that started");
        if call.known == Amount::ZERO && call.priced {
            call.known = call.reserve;
        }
        call.actual = call.known;
        call.open = false;
    }
}

impl Oracle {
    fn cap(&self) -> Amount {
        Amount { cost: self.config.run.max_cost, tokens: self.config.run.max_tokens.unwrap_or(u64::MAX) }
    }

    fn is_subscribed(&self, model: &ModelName) -> bool {
        self.config.agents[&self.config.models[model].agent].credential == Credential::Subscription
    }

    fn counted(&self, subscription: bool, amount: Amount) -> Amount {
        let is_free = subscription && !self.config.run.max_cost_is_set;
        Amount { cost: if is_free { Money::ZERO } else { amount.cost }, ..amount }
    }

    fn total(&self, of: impl Fn(&Account) -> Amount) -> Amount {
        self.ledger.calls.values().map(|call| self.counted(call.subscription, of(call))).sum()
    }

    fn reserve(&self, model: &ModelName, tier: &Tier) -> Amount {
        let model = &self.config.models[model];
        let reserves = &self.config.reserves;
        let usual = match tier.as_str() {
            "fast" => reserves.fast,
            "balanced" => reserves.balanced,
            _ => reserves.frontier,
        };
        let unless_given = if model.price.is_some() { usual.cost } else { Money::ZERO };
        Amount { cost: model.reserve.unwrap_or(unless_given), ..usual }
    }

    pub(super) fn check_reserve(&mut self, order: &Order, run: &Run) {
        let Job::Call(call) = &order.job else { return };
        let model = &self.config.models[&call.model];
        let reserve = self.reserve(&call.model, &call.tier);
        self.require(Cap, call.reserve == reserve && reserve.fits(call.grant), || {
            format!("the reserve is {reserve:?}")
        });
        let calls = self.others.calls + self.open.values().filter(|order| matches!(order.job, Job::Call(_))).count();
        let has_room = self.options.shared.is_none_or(|shared| calls < shared.parallel);
        self.require(Cap, has_room, || format!("a call starts beside {calls} others of the backlog"));
        let account = Account {
            task: call.task.clone(),
            subscription: self.is_subscribed(&call.model),
            priced: model.price.is_some() || model.reserve.is_some(),
            reserve,
            grant: call.grant,
            in_force: call.grant,
            known: Amount::ZERO,
            actual: Amount::ZERO,
            largest_report: Amount::ZERO,
            open: true,
            lost: false,
            overshot: false,
        };
        self.ledger.calls.insert(order.id, account);
        self.require_room(order.id, run);
    }

    pub(super) fn check_grant(&mut self, id: JobId, grant: Amount, run: &Run) {
        let call = self.ledger.calls.get_mut(&id).expect("an open call");
        if !grant.fits(std::mem::replace(&mut call.grant, grant)) {
            self.require_room(id, run);
        }
    }

    /// All that was spent or promised fits the cap, and leaves the reserve of a review that is yet to run.
    fn require_room(&self, id: JobId, run: &Run) {
        let caller = &self.ledger.calls[&id];
        let mut cap = self.cap();
        if caller.subscription && !self.config.run.max_cost_is_set {
            cap.cost = Amount::UNLIMITED.cost;
        } else if let Some(shared) = self.options.shared.and_then(|shared| shared.max_cost) {
            self.require(Cap, self.others.held <= shared, || format!("job {id} is granted more, over the shared cap"));
            cap.cost = cap.cost.min(Money(shared.0.saturating_sub(self.others.held.0)));
        }
        let promised = self.total(Account::promised);
        self.require(Cap, promised.fits(cap), || {
            format!("job {id} takes what is promised to {promised:?}, of {cap:?}")
        });
        if self.reviews.iter().any(|(review, _)| *review == caller.task) {
            return;
        }
        // Until a changeset is done, nobody knows whether it will need the review of unproven work.
        if self.requires_proof() && self.task(&caller.task).is_some_and(|task| task.is_changeset()) {
            let model = &self.config.tiers[&Tier::frontier()][0];
            let held = self.counted(self.is_subscribed(model), self.reserve(model, &Tier::frontier()));
            self.require(Cap, (promised + held).fits(cap), || format!("job {id} starves the review of unproven work"));
        }
        let is_to_come =
            |id: &TaskId| run.tasks().is_unsettled(id) && self.ledger.calls.values().all(|it| it.task != *id);
        for review in self.reviews.iter().filter(|(id, _)| is_to_come(id)).filter_map(|(id, _)| self.task(id)) {
            let model = &self.config.tiers[&review.tier][0];
            let held = self.counted(self.is_subscribed(model), self.reserve(model, &review.tier));
            self.require(Cap, (promised + held).fits(cap), || format!("job {id} starves {}", review.id));
        }
    }

    pub(crate) fn on_grant_applied(&mut self, id: JobId, grant: Amount) {
        self.ledger.calls.get_mut(&id).expect("an open call").in_force = grant;
    }

    /// A supervisor has read one more usage report, which takes its call to `used`.
    pub(crate) fn on_spending(&mut self, id: JobId, used: Amount) {
        let call = self.ledger.calls.get_mut(&id).expect("an open call");
        call.largest_report = most(call.largest_report, used.zip(call.actual, u64::saturating_sub));
        call.actual = used;
        self.inspect_spending();
    }

    pub(super) fn inspect_spending(&mut self) {
        let total = self.total(|call| call.actual);
        let mut cap = self.cap();
        if !self.ledger.calls.values().any(|call| call.open) {
            self.ledger.calls.values_mut().for_each(|call| call.overshot = false);
            return self.ledger.ceiling = total;
        }
        // What a subscription pays for has no bound until the user sets a cap, and then it counts in full.
        if !self.config.run.max_cost_is_set && self.ledger.calls.values().any(|call| call.subscription) {
            cap.cost = Amount::UNLIMITED.cost;
        }
        let ceiling = most(self.ledger.ceiling, cap);
        self.ledger.ceiling = ceiling;
        // One call's last report may pass the cap only later, as the others spend what they had been granted.
        if !self.total(|call| if call.open { most(call.held(), call.actual) } else { call.actual }).fits(ceiling) {
            self.ledger.calls.values_mut().for_each(|call| call.overshot |= call.open);
            let slack = self.total(|call| if call.overshot { call.largest_report } else { Amount::ZERO });
            self.require(Cap, total.fits(ceiling + slack), || {
                format!("{total:?} is spent, of {ceiling:?} + {slack:?}")
            });
        }
    }

    pub(super) fn inspect_bill(&self, view: &RunView) {
        let bill = self.ledger.calls.values().map(|call| call.known.cost).sum::<Money>().usd();
        self.require(Cap, view.cost_usd == bill, || format!("the run shows ${}, and has cost ${bill}", view.cost_usd));
    }
}
