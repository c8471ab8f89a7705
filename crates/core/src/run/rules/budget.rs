//! The ledger: reserves, grants, and the cap.
//!
//! Each running call holds the most that it could spend without asking: the larger of its grant, the grant that its
//! supervisor last acknowledged, and what it has used. Grants are made only from what nobody holds, so the cap is passed
//! by at most the one usage report that takes each call over its grant.

use super::{Step, routing::first_tier};
use crate::{
    job::{Call, CallEnd, CallOutcome, Reading},
    run::{
        Event,
        state::{OpenJob, Run},
    },
};
use greenrail_types::{
    config::{Config, Credential},
    graph::TaskSpec,
    ids::{JobId, ModelName, TaskId, Tier},
    money::{Amount, Money, Usage},
};

/// On workers a share is granted in this many parts, since a worker that is lost takes its grants with it.
const PARTS_ON_WORKERS: u64 = 4;

/// What these tasks would take if each needed one call of its first model, and its judgment one more. Money that the
/// cap does not bind is left out.
pub fn projected_cost<'a>(config: &Config, tasks: impl IntoIterator<Item = &'a TaskSpec>) -> Amount {
    let tiers =
        tasks.into_iter().flat_map(|task| [Some(first_tier(task)), task.judgment.as_ref().map(|j| j.tier.clone())]);
    tiers.flatten().map(|tier| first_reserve(config, &tier)).sum()
}

fn first_reserve(config: &Config, tier: &Tier) -> Amount {
    let model = config.tiers.get(tier).and_then(|models| models.first());
    model.map_or(Amount::ZERO, |model| counted(config, is_subscribed(config, model), reserve(config, model, tier)))
}

pub(super) fn reserve(config: &Config, model: &ModelName, tier: &Tier) -> Amount {
    let usual = match tier.as_str() {
        "fast" => config.reserves.fast,
        "frontier" => config.reserves.frontier,
        _ => config.reserves.balanced,
    };
    let cost = config.models.get(model).and_then(|model| model.reserve.or(model.price.map(|_| usual.cost)));
    Amount { cost: cost.unwrap_or_default(), tokens: usual.tokens }
}

pub(super) fn is_subscribed(config: &Config, model: &ModelName) -> bool {
    *config.credential_of(model) == Credential::Subscription
}

/// The part of an amount that counts against the cap.
pub(super) fn counted(config: &Config, subscription: bool, amount: Amount) -> Amount {
    if subscription && !config.run.max_cost_is_set { Amount { cost: Money::ZERO, ..amount } } else { amount }
}

/// The cap that binds one call.
pub(super) fn cap(config: &Config, subscription: bool) -> Amount {
    let unbound = subscription && !config.run.max_cost_is_set;
    Amount {
        cost: if unbound { Amount::UNLIMITED.cost } else { config.run.max_cost },
        tokens: config.run.max_tokens.unwrap_or(u64::MAX),
    }
}

/// Whether a reserve can be had.
pub(super) enum Room {
    Now {
        grant: Amount,
    },
    /// Once running calls have given back what they hold beyond their needs.
    AfterTakingBack,
    None,
}

impl Run {
    /// What ended calls count against the cap.
    pub(crate) fn spent(&self) -> Amount {
        self.paid + counted(self.config(), true, self.subscribed)
    }

    /// The reserve that is set aside so that implementers cannot starve a required review. One is enough: with it, the
    /// reviews can go in turn.
    pub(super) fn review_hold(&self, but: Option<&TaskId>) -> Amount {
        let tiers = self.roster.pending_reviews.keys();
        if but.and_then(|id| self.tasks.get(id)).is_some_and(|task| task.is_review) {
            return Amount::ZERO;
        }
        #[cfg(test)]
        let tiers = tiers.filter(|_| !super::planted::Bug::ReviewStarved.is_planted());
        let reserves = tiers.map(|tier| first_reserve(self.config(), tier));
        reserves.fold(Amount::ZERO, |most, reserve| most.zip(reserve, u64::max))
    }

    /// What a call needs whatever happens: its reserve, or more if it has used more.
    fn need(&self, id: JobId, call: &Call) -> Amount {
        self.calls.get(&id).map_or(call.reserve, |record| call.reserve.zip(record.charged, u64::max))
    }

    /// What running calls count against the cap: what they have used, and what they need.
    pub(crate) fn running_amounts(&self) -> (Amount, Amount) {
        let count = |id, amount| counted(self.config(), self.on_subscription(id), amount);
        let used = self.open_calls().filter_map(|(id, ..)| Some(count(id, self.calls.get(&id)?.charged)));
        (used.sum(), self.open_calls().map(|(id, _, call)| count(id, self.need(id, call))).sum())
    }

    fn on_subscription(&self, id: JobId) -> bool {
        self.calls.get(&id).is_some_and(|record| record.subscription)
    }

    /// Spent, set aside, and `held` by each running call.
    fn committed(&self, caller: &TaskId, held: impl Fn(JobId, &OpenJob, &Call) -> Amount) -> Amount {
        let calls = self
            .open_calls()
            .map(|(id, open, call)| counted(self.config(), self.on_subscription(id), held(id, open, call)));
        self.spent() + self.held_for_lost() + self.review_hold(Some(caller)) + calls.sum()
    }

    fn promised(&self, caller: &TaskId) -> Amount {
        self.committed(caller, |id, open, call| {
            #[cfg(test)]
            if super::planted::Bug::UnacknowledgedGrantFreed.is_planted() {
                return self.need(id, call).zip(call.grant, u64::max);
            }
            self.need(id, call).zip(call.grant, u64::max).zip(open.acknowledged, u64::max)
        })
    }

    pub(super) fn needed(&self, caller: &TaskId) -> Amount {
        self.committed(caller, |id, _, call| self.need(id, call))
    }

    /// Whether the cap on tokens keeps a task's next call from starting. Every model of a tier reserves as many.
    pub(crate) fn is_short_of_tokens(&self, id: &TaskId) -> bool {
        let reserve =
            self.tasks.get(id).map_or(Amount::ZERO, |task| first_reserve(self.config(), &self.route(task).tier));
        self.config().run.max_tokens.is_some_and(|cap| (self.needed(id) + reserve).tokens > cap)
    }

    /// One call's fair share of what is left under `cap` once `taken` is gone. A call that starts with `reserve` leaves
    /// as much for each of those that may start beside it, so that none has to wait for money to be taken back.
    fn share(&self, cap: Amount, taken: Amount, reserve: Amount) -> Amount {
        let unsettled = self.roster.unsettled.len() + self.roster.unsettled_aides.len();
        let sharers = unsettled.min(self.config().run.parallel).max(1) as u64;
        let to_come = sharers.saturating_sub(self.open_calls().count() as u64 + 1);
        let taken = taken.zip(reserve, |taken, reserve| taken.saturating_add(reserve.saturating_mul(to_come)));
        let parts = sharers * if self.config().run.on_workers { PARTS_ON_WORKERS } else { 1 };
        cap.zip(taken, |cap, taken| if cap == u64::MAX { cap } else { cap.saturating_sub(taken) / parts })
    }

    /// Whether `caller` can have `extra` on top of all that is held, and with what grant above it.
    pub(super) fn room(&self, caller: &TaskId, subscription: bool, extra: Amount) -> Room {
        let cap = cap(self.config(), subscription);
        let promised = self.promised(caller) + extra;
        let needed = self.needed(caller) + extra;
        if promised.fits(cap) {
            // The share is of what nobody needs, as far as nobody has been promised it.
            let free = cap.zip(promised, |cap, promised| if cap == u64::MAX { cap } else { cap - promised });
            Room::Now { grant: extra + self.share(cap, needed, extra).zip(free, u64::min) }
        } else if needed.fits(cap) {
            Room::AfterTakingBack
        } else {
            Room::None
        }
    }

    /// No figure lowers what a call was already seen to use.
    pub(super) fn usage_of(&self, id: JobId, outcome: &CallOutcome) -> Usage {
        let seen = self.calls.get(&id).map(|record| record.usage).unwrap_or_default();
        if seen.reports > outcome.usage.reports { seen } else { outcome.usage }
    }

    /// What an ended call adds to the ledger.
    pub(super) fn charge(&self, id: JobId, call: &Call, outcome: &CallOutcome) -> Amount {
        let usage = self.usage_of(id, outcome);
        let priced =
            self.config().models.get(&call.model).is_some_and(|model| model.price.is_some() || model.reserve.is_some());
        let reached_a_model = !matches!(outcome.end, CallEnd::Refused(_) | CallEnd::SessionLost);
        if usage.reports == 0 && priced && reached_a_model { call.reserve } else { usage.amount() }
    }
}

impl Step<'_> {
    pub(super) fn meter(&mut self, id: JobId, reading: Reading) {
        let (Some(open), Some(known)) = (self.run.jobs.get(&id), self.run.calls.get(&id)) else { return };
        // A coordinator that adopts a call hears its readings again from the start.
        let is_old = reading.usage.reports < known.usage.reports;
        if !is_old && (reading.usage, reading.grant) != (known.usage, open.acknowledged) {
            self.emit(Event::Metered { id, reading });
        }
    }

    /// Calls whose last grant is acknowledged. With one change in flight at a time, no acknowledgement is mistaken for
    /// that of a later one.
    fn steady_calls(&self) -> Vec<(JobId, Call)> {
        let steady = |open: &OpenJob, call: &Call| {
            open.acknowledged == call.grant && !(open.refused || open.stopping || open.stalled)
        };
        self.run
            .open_calls()
            .filter(|(_, open, call)| steady(open, call))
            .map(|(id, _, call)| (id, call.clone()))
            .collect()
    }

    /// Lowers grants to what their calls need. The money is free once the supervisors have acknowledged that.
    pub(super) fn take_back(&mut self) {
        for (id, call) in self.steady_calls() {
            let cap = cap(self.run.config(), self.run.on_subscription(id));
            let floor = self.run.need(id, &call).zip(cap, |need, cap| if cap == u64::MAX { cap } else { need });
            let grant = call.grant.zip(floor, u64::min);
            if grant != call.grant {
                self.emit(Event::Granted { id, grant });
            }
        }
    }

    /// Tops up calls that have spent their grant or are near it, and ends those for which nothing is left.
    pub(super) fn adjust_grants(&mut self) {
        let calls = self.steady_calls();
        let used = |run: &Run, id| run.calls.get(&id).map(|record| record.charged).unwrap_or_default();
        let any_over =
            self.run.open_calls().any(|(id, open, call)| !open.refused && !used(self.run, id).fits(call.grant));
        let contested = any_over || self.held.iter().any(|wait| wait.kind == crate::run::WaitKind::Budget);
        for (id, call) in calls {
            let used = used(self.run, id);
            let over = !used.fits(call.grant);
            let near = !used.fits(call.grant.zip(call.grant, |grant, _| grant - grant / 4));
            if !over && (contested || !near) {
                continue;
            }
            match self.run.room(&call.task, self.run.on_subscription(id), Amount::ZERO) {
                Room::Now { grant: share } => {
                    let grant = call.grant.zip(self.run.need(id, &call) + share, u64::max);
                    if grant != call.grant {
                        self.emit(Event::Granted { id, grant });
                    }
                }
                // A stalled call gives nothing back until the run is resumed, and the run cannot rest while this one waits.
                Room::AfterTakingBack if over && !self.run.has_stalled_jobs() => return self.take_back(),
                Room::AfterTakingBack | Room::None if over => self.emit(Event::GrantRefused { id }),
                Room::AfterTakingBack | Room::None => {}
            }
        }
    }
}
