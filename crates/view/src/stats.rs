//! How each model has done in each role, over any number of runs, and what routing has learned.

use greenrail_core::{
    cause::{FailureClass, Fault},
    experience::{Experience, Record, Rung, Tally},
    run::{
        Run, rules,
        state::{CallRecord, Phase},
    },
};
use greenrail_types::{
    ids::{ModelName, RoleName, TaskId},
    money::{Money, Tokens},
};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

/// Takes in runs one at a time.
#[derive(Debug, Default)]
pub struct Stats {
    runs: usize,
    rows: BTreeMap<(ModelName, RoleName), Figures>,
    total: Figures,
    changes_cost: Money,
    changes_assumed: Money,
    frontier_cost: Money,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StatsView {
    pub runs: usize,
    pub models: Vec<ModelStats>,
    pub total: Figures,
    pub routing: RoutingView,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RoutingView {
    /// From the runs of all repositories in the store, since those are what routing learns from.
    pub learned: Vec<LearnedRung>,
    /// What the changesets of the listed runs cost.
    pub changes_usd: f64,
    /// The part of that which no agent reported. The other figures rest on it too.
    pub assumed_usd: f64,
    /// An estimate of that, had the frontier model taken each from the start.
    pub always_frontier_usd: f64,
    /// Negative if the ladder cost more.
    pub saving_usd: f64,
}

/// Older attempts weigh less, so the counts are not whole.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LearnedRung {
    #[serde(flatten)]
    pub rung: Rung,
    pub attempts: f64,
    pub first_pass_rate: Option<f64>,
    /// After another rung has failed.
    pub later_pass_rate: Option<f64>,
    pub correction_pass_rate: Option<f64>,
    pub cost_per_verified_task_usd: Option<f64>,
    pub minutes_per_verified_task: Option<f64>,
}

impl LearnedRung {
    fn of((rung, record): &(Rung, Record)) -> Option<Self> {
        let ratio = |part: f64, whole: f64| (whole > 0.0).then(|| part / whole);
        let pass_rate = |tally: Tally| ratio(tally.passes, tally.tries);
        let all = record.fresh().plus(record.corrections, 1.0);
        (all.tries > 0.0).then(|| Self {
            rung: rung.clone(),
            attempts: all.tries,
            first_pass_rate: pass_rate(record.first),
            later_pass_rate: pass_rate(record.later),
            correction_pass_rate: pass_rate(record.corrections),
            // An unpriced model must not look free.
            cost_per_verified_task_usd: ratio(all.usd, all.passes).filter(|usd| *usd > 0.0),
            minutes_per_verified_task: ratio(all.minutes, all.passes),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ModelStats {
    pub model: ModelName,
    pub role: RoleName,
    #[serde(flatten)]
    pub figures: Figures,
}

/// A ratio is `None` where it would rest on nothing, or on a cost that is not known.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    /// Those that have ended, however they did.
    pub calls: u64,
    /// Tasks on which it made the first attempt that came to a verdict.
    pub first_tries: u64,
    pub first_try_passes: u64,
    pub first_try_pass_rate: Option<f64>,
    pub protocol_failures: ProtocolFailures,
    pub tokens: Tokens,
    /// The part of all input that was read from the provider's cache.
    pub cache_share: Option<f64>,
    /// Of the calls that have a price.
    pub cost_usd: Option<f64>,
    /// The part of `cost_usd` that no agent reported.
    pub assumed_usd: f64,
    pub unpriced_calls: u64,
    /// The part of `cost_usd` that is an estimate of what a subscription paid for.
    pub subscription_usd: f64,
    /// Tasks that it finished: changesets that passed their checks, and text tasks whose answer was accepted.
    pub verified_tasks: u64,
    /// All of `cost_usd`, failed calls too, over `verified_tasks`.
    pub cost_per_verified_task_usd: Option<f64>,
    #[serde(skip)]
    cost: Money,
    #[serde(skip)]
    assumed: Money,
    #[serde(skip)]
    subscribed: Money,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ProtocolFailures {
    pub malformed: u64,
    pub empty: u64,
    /// Calls that ran out of turns, tool calls or time.
    pub turn_limit: u64,
}

impl Stats {
    pub fn add(&mut self, run: &Run) {
        self.runs += 1;
        let [actual, frontier] = rules::cost_beside_frontier(run);
        self.changes_cost = self.changes_cost + actual;
        self.frontier_cost = self.frontier_cost + frontier;
        let mut calls_of: HashMap<&TaskId, Vec<&CallRecord>> = HashMap::new();
        for call in run.ledger().records().filter(|call| call.ended.is_some()) {
            self.credit(call, |figures| figures.count(call));
            calls_of.entry(&call.task).or_default().push(call);
            if run.tasks().get(&call.task).is_some_and(|task| task.spec.is_changeset()) {
                self.changes_assumed = self.changes_assumed + call.assumed();
            }
        }
        for task in run.tasks().visible() {
            let calls = calls_of.get(task.id()).map(Vec::as_slice).unwrap_or_default();
            // Neither a person's own fix nor work that no check saw says that a model did well.
            let is_proven = !task.attempt.by_hand && (!task.spec.is_changeset() || rules::is_checked(run, &task.spec));
            let finisher = if task.phase == Phase::Done && is_proven { calls.last().copied() } else { None };
            self.add_task(calls, finisher);
        }
    }

    /// `finisher` is the call that finished a verified task. A provider's refusal, a cap or a question is no verdict on a model's work.
    fn add_task(&mut self, calls: &[&CallRecord], finisher: Option<&CallRecord>) {
        let is_at_fault = |class: FailureClass| matches!(class.fault(), Fault::Work | Fault::Protocol);
        let first_fault = calls.iter().copied().find(|call| call.failure.is_some_and(is_at_fault));
        if let Some(call) = first_fault.or(finisher) {
            self.credit(call, |figures| {
                figures.first_tries += 1;
                figures.first_try_passes += u64::from(first_fault.is_none());
            });
        }
        if let Some(call) = finisher {
            self.credit(call, |figures| figures.verified_tasks += 1);
        }
    }

    fn credit(&mut self, call: &CallRecord, change: impl Fn(&mut Figures)) {
        change(self.rows.entry((call.model.clone(), call.role.clone())).or_default());
        change(&mut self.total);
    }

    pub fn view(self, experience: &Experience) -> StatsView {
        let routing = RoutingView {
            learned: experience.records().filter_map(LearnedRung::of).collect(),
            changes_usd: self.changes_cost.usd(),
            assumed_usd: self.changes_assumed.usd(),
            always_frontier_usd: self.frontier_cost.usd(),
            saving_usd: self.frontier_cost.usd() - self.changes_cost.usd(),
        };
        let row = |((model, role), figures): (_, Figures)| ModelStats { model, role, figures: figures.with_ratios() };
        StatsView {
            runs: self.runs,
            models: self.rows.into_iter().map(row).collect(),
            total: self.total.with_ratios(),
            routing,
        }
    }
}

impl Figures {
    fn count(&mut self, call: &CallRecord) {
        self.calls += 1;
        self.tokens = self.tokens + call.usage.tokens;
        self.cost = self.cost + call.charged.cost;
        self.assumed = self.assumed + call.assumed();
        if call.subscription {
            self.subscribed = self.subscribed + call.charged.cost;
        }
        self.unpriced_calls += u64::from(call.is_unpriced());
        let failures = &mut self.protocol_failures;
        match call.failure {
            Some(FailureClass::MalformedResult) => failures.malformed += 1,
            Some(FailureClass::EmptyResponse) => failures.empty += 1,
            Some(FailureClass::ProgressTimeout | FailureClass::NoProgress) => failures.turn_limit += 1,
            _ => {}
        }
    }

    fn with_ratios(self) -> Self {
        let ratio = |part: f64, whole: u64| (whole > 0).then(|| part / whole as f64);
        let cost = self.cost.usd();
        let all_priced = self.unpriced_calls == 0;
        Self {
            first_try_pass_rate: ratio(self.first_try_passes as f64, self.first_tries),
            cache_share: ratio(self.tokens.cached as f64, Tokens { output: 0, ..self.tokens }.total()),
            cost_usd: (all_priced || self.cost > Money::ZERO).then_some(cost),
            subscription_usd: self.subscribed.usd(),
            assumed_usd: self.assumed.usd(),
            cost_per_verified_task_usd: if all_priced { ratio(cost, self.verified_tasks) } else { None },
            ..self
        }
    }
}
