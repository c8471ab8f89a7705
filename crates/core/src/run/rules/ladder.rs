//! Which rung a changeset's next attempt takes: the best by the store's record, and one that the cap leaves room for.

use super::{
    budget::{self, Payer},
    lessons, routing,
    step::Share,
};
use crate::{
    cause::RouteReason,
    experience::{Estimate, Estimator, Stage},
    run::{
        state::{Run, Task},
        task_kind::Route,
    },
};
use greenrail_types::{
    config::Config,
    graph::TaskSpec,
    ids::{ModelName, Tier},
    money::{Amount, Money},
    time::Millis,
};

/// A model, on the lowest tier at which the task may call it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Candidate<'a> {
    pub model: &'a ModelName,
    pub tier: Tier,
    /// Whether only the top tier has it. Where no model is like that, see [`strongest`].
    is_strong: bool,
}

/// The models that a task may call from its present tier up.
pub(super) struct Ladder<'a> {
    run: &'a Run,
    route: Route,
    is_learned: bool,
    pub estimator: Estimator<'a>,
    candidates: Vec<Candidate<'a>>,
}

impl<'a> Ladder<'a> {
    pub(super) fn new(run: &'a Run, task: &TaskSpec, route: Route) -> Self {
        let estimator = Estimator::new(run.config(), &run.spec().options.experience, routing::usual_effort(run, task));
        let tiers: Vec<_> =
            [route.tier.clone()].into_iter().chain(routing::tiers_above(run, task, &route.tier)).collect();
        let mut candidates: Vec<Candidate> = Vec::new();
        let mut top = Vec::new();
        for tier in &tiers {
            top = routing::callable_models(run, &route, tier);
            for &model in &top {
                if candidates.iter().all(|known| known.model != model) {
                    candidates.push(Candidate { model, tier: tier.clone(), is_strong: false });
                }
            }
        }
        let starts_on_top = task.first_tier() == Tier::frontier();
        let below =
            routing::callable_models(run, &route, &if starts_on_top { Tier::balanced() } else { task.first_tier() });
        let mut strong: Vec<_> = top.iter().copied().filter(|model| !below.contains(model)).collect();
        let is_learned = routing::is_learned(run, task, &route);
        if strong.is_empty() && is_learned {
            strong.extend(strongest(run.config(), &estimator, &top, starts_on_top));
        }
        for candidate in &mut candidates {
            candidate.is_strong = strong.contains(&candidate.model);
        }
        if is_learned && starts_on_top {
            candidates.retain(|candidate| candidate.is_strong);
        }
        Self { run, route, is_learned, estimator, candidates }
    }

    /// The best of these after the `failed` attempts, by what is expected of it.
    fn best(&self, among: impl Fn(&Candidate) -> bool, failed: &[&ModelName]) -> Option<(&Candidate<'a>, RouteReason)> {
        let config = self.run.config();
        let prefer = config.run.prefer;
        let ranked = self.candidates.iter().filter(|candidate| among(candidate)).map(|candidate| {
            let stage = lessons::stage_after(failed, candidate.model);
            // The strong model ends the ladder, so it is the yardstick for whether a weaker attempt is worth its cost.
            let is_yardstick = candidate.is_strong && !self.has_strong_tried(failed);
            let estimate = self.estimator.estimate(candidate.model, if is_yardstick { Stage::First } else { stage });
            let is_guess = is_yardstick && !estimate.is_grounded();
            let hoped = estimate.burden(prefer) / if is_yardstick { 1.0 } else { estimate.doubt };
            // Whatever a subscription pays for is cheaper than it looks.
            let is_paid = Payer::of_model(config, candidate.model) == Payer::User;
            (candidate, estimate, (is_paid, is_guess, hoped))
        });
        let ranked: Vec<_> = ranked.collect();
        let knows_nothing = ranked.iter().all(|(_, estimate, _)| !estimate.is_grounded());
        let order = |(is_paid, is_guess, hoped): (bool, bool, f64)| {
            // Rounded, so that equals keep their listed order.
            (is_paid, is_guess, if knows_nothing { 0 } else { (hoped * 1e6).round() as u64 })
        };
        let (candidate, estimate, _) = ranked.iter().min_by_key(|(.., rank)| order(*rank))?;
        Some((candidate, self.reason_for(candidate, estimate, knows_nothing)))
    }

    fn reason_for(&self, candidate: &Candidate, estimate: &Estimate, knows_nothing: bool) -> RouteReason {
        let is_same = self.candidates.first() == Some(candidate);
        match &self.route.reason {
            reason if is_same && (knows_nothing || (self.route.model.is_some() && !estimate.is_grounded())) => {
                reason.clone()
            }
            RouteReason::Correction { after } if !estimate.is_grounded() && candidate.tier != self.route.tier => {
                RouteReason::Escalated { from: self.route.tier.clone(), after: *after }
            }
            _ if !estimate.is_grounded() => RouteReason::Exploring,
            reason => RouteReason::Learned {
                corrects: if let (RouteReason::Correction { after }, true) = (reason, is_same) {
                    Some(*after)
                } else {
                    None
                },
                prefer: self.run.config().run.prefer,
                cost: Money::of_own_usd(estimate.usd / estimate.pass_rate),
                time: Millis((estimate.minutes / estimate.pass_rate * 60_000.0) as u64),
                tries: estimate.tries.round() as u32,
            },
        }
    }

    fn has_strong_tried(&self, failed: &[&ModelName]) -> bool {
        self.candidates.iter().any(|candidate| candidate.is_strong && failed.contains(&candidate.model))
    }

    pub(super) fn strong(&self) -> Option<&Candidate<'a>> {
        if self.is_learned {
            self.best(|candidate| candidate.is_strong, &[]).map(|(candidate, _)| candidate)
        } else {
            self.candidates.iter().find(|candidate| candidate.is_strong)
        }
    }

    /// What comes after the `failed` attempts, were there no cap.
    pub(super) fn next(&self, failed: &[&ModelName], attempts_left: u32) -> Option<(&Candidate<'a>, RouteReason)> {
        if !self.is_learned {
            return Some((self.candidates.first()?, self.route.reason.clone()));
        }
        // Only a task on the usual tier may start higher up. Any other tier was chosen for it.
        let may_climb = !failed.is_empty() || self.route.tier == Tier::balanced();
        if attempts_left <= 1 && may_climb && !self.has_strong_tried(failed) {
            return Some((self.strong()?, RouteReason::LastAttempt));
        }
        let has_had_its_turn = |model: &ModelName| {
            let failures = failed.iter().filter(|other| **other == model).count();
            failures > usize::from(failed.last() == Some(&model))
        };
        let is_open = |it: &Candidate| !has_had_its_turn(it.model) && (may_climb || it.tier == self.route.tier);
        self.best(is_open, failed).or_else(|| Some((self.strong()?, self.route.reason.clone())))
    }

    /// What an attempt is expected to count against the cap on money.
    pub(super) fn need_of(&self, candidate: &Candidate) -> Money {
        let estimate = self.estimator.estimate(candidate.model, Stage::First);
        let reserve = budget::reserve(self.run.config(), candidate.model, &candidate.tier).cost;
        self.counted(
            candidate,
            if estimate.is_grounded() { reserve.max(Money::of_own_usd(estimate.usd)) } else { reserve },
        )
    }

    /// Whether what it needs is known from more than its tier.
    fn is_known(&self, candidate: &Candidate) -> bool {
        self.run.config().models[candidate.model].reserve.is_some()
            || self.estimator.estimate(candidate.model, Stage::First).is_grounded()
    }

    fn counted(&self, candidate: &Candidate, cost: Money) -> Money {
        let config = self.run.config();
        Payer::of_model(config, candidate.model).counted(config, Amount { cost, tokens: 0 }).cost
    }
}

/// For models that all serve every tier: the one with the highest price, and else the one that passes most. What a model
/// has spent says nothing, since a weak one may waste much. If nothing tells them apart, a task goes down the list.
fn strongest<'a>(
    config: &Config,
    estimator: &Estimator,
    models: &[&'a ModelName],
    is_start: bool,
) -> Option<&'a ModelName> {
    let rank = |name: &&ModelName| {
        let model = &config.models[*name];
        let position = config.models.get_index_of(*name).unwrap_or_default() as i64;
        let pass_rate = (estimator.estimate(name, Stage::First).pass_rate * 1e6).round() as u64;
        (model.price.map(|price| price.output), model.reserve, pass_rate, if is_start { -position } else { position })
    };
    models.iter().copied().max_by_key(rank)
}

/// Whether the task's next call begins an attempt whose rung has not been chosen here yet.
fn is_between_attempts(task: &Task, route: &Route) -> bool {
    match route.reason {
        RouteReason::OwnTier | RouteReason::CriticalRisk | RouteReason::FixAfterRedGate => {
            task.attempt.model.is_none() && route.model.is_none()
        }
        RouteReason::Correction { .. } | RouteReason::ModelBarred { .. } | RouteReason::Escalated { .. } => {
            task.failure.as_ref().is_some_and(|failure| lessons::is_verdict(failure.class()))
        }
        _ => false,
    }
}

/// The route for the task's next call, if that is not the one that it has.
pub(super) fn better_route(run: &Run, others: Share, task: &Task) -> Option<Route> {
    let route = task.route();
    if !task.spec.is_changeset() || !is_between_attempts(task, &route) {
        return None;
    }
    let is_first = task.attempt.model.is_none();
    let calls = (!is_first).then(|| run.ledger().records().filter(|call| call.task == *task.id()));
    let attempts = lessons::attempts(calls.into_iter().flatten());
    let failed: Vec<_> = attempts.iter().filter(|it| it.has_failed()).map(|it| &it.call.model).collect();
    let ladder = Ladder::new(run, &task.spec, route.clone());
    let attempts_left = routing::allowed_attempts(run, task).saturating_sub(task.counts.failed_attempts);
    let mut choice = ladder.next(&failed, attempts_left)?;

    let weak = choice.0;
    if let Some(strong) = ladder.strong().filter(|strong| !weak.is_strong && !failed.contains(&strong.model)) {
        // This task's latest attempt says more about its size than any average does.
        let latest = attempts.last().map_or(Money::ZERO, |attempt| Money::of_own_usd(attempt.usd));
        let need_of = |candidate| ladder.need_of(candidate).max(ladder.counted(candidate, latest));
        let left = budget::money_left(run, others, task.id(), Payer::of_model(run.config(), strong.model));
        let would_starve = need_of(weak) + need_of(strong) > left && ladder.need_of(strong) <= left;
        // A tier's reserve says too little of a model to start a task elsewhere, while the cap buys two attempts there.
        let is_only_a_guess = || !ladder.is_known(strong) && need_of(weak) + need_of(weak) <= left;
        // The last of the money goes further as cheap first attempts at several tasks than as one dear one.
        let is_one_of_many = || run.tasks().changesets().filter(|it| !it.phase.is_settled()).nth(1).is_some();
        if would_starve && !(is_first && (is_only_a_guess() || is_one_of_many())) {
            choice = (strong, RouteReason::CapTooLowFor { model: weak.model.clone() });
        }
    }
    let (candidate, reason) = choice;
    let planned = routing::callable_models(run, &route, &route.tier);
    let is_same = planned.first() == Some(&candidate.model) && reason == route.reason;
    (!is_same).then(|| Route {
        tier: candidate.tier.clone(),
        model: Some(candidate.model.clone()),
        corrected: route.corrected && route.model.as_ref() == Some(candidate.model),
        reason,
        ..route
    })
}

/// The route of the task's next call, as far as it can be known now.
pub fn next_route(run: &Run, task: &Task) -> Route {
    let mut route = better_route(run, Share::default(), task).unwrap_or_else(|| task.route());
    route.model = routing::callable_models(run, &route, &route.tier).first().copied().cloned();
    route
}
