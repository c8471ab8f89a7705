//! What to expect of a rung's next attempt: its own record, drawn towards what is published or what its price suggests.

use super::{Experience, Record, Rung, Stage, Tally};
use greenrail_types::{
    config::{Config, Effort, Model, Prefer},
    ids::ModelName,
    money::Tokens,
};

/// What is assumed of a model that has no published record: one attempt at a long task.
const USUAL_TOKENS: Tokens = Tokens { input: 80_000, cached: 2_000_000, cache_write: 0, output: 30_000 };
const USUAL_PASS_RATE: f64 = 0.6;
const USUAL_MINUTES: f64 = 10.0;
const UNPRICED_USD: f64 = 2.0;

/// How many attempts of one's own it takes to outweigh the prior, for a pass rate and for that of corrections.
const PASS_WEIGHT: f64 = 10.0;
const CORRECTION_WEIGHT: f64 = 2.0;
/// The same for the cost, with a published record and with only a price.
const PUBLISHED_WEIGHT: f64 = 3.0;
const PRICE_WEIGHT: f64 = 1.0;
/// A task that has failed is a harder one. The pass rate is taken to fall this much at its first failure, and then at
/// each further rung's.
const AFTER_ONE_FAILURE: f64 = 0.5;
const AFTER_MORE_FAILURES: f64 = 0.25;
/// A correction has its session and its files, so it is taken to cost this share of a first attempt.
const CORRECTION_COST: f64 = 0.5;
/// How much the benefit of the doubt is worth to a rung that has been tried little.
const OPTIMISM: f64 = 0.2;

/// What a minute of waiting is worth. It is never nothing, so that a free model that always fails is passed over.
fn usd_a_minute(prefer: Prefer) -> f64 {
    if prefer == Prefer::Speed { 0.25 } else { 0.001 }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub usd: f64,
    pub minutes: f64,
    pub pass_rate: f64,
    /// The rung's own attempts that this rests on.
    pub tries: f64,
    pub is_published: bool,
    /// What a hopeful router divides the cost by: at least 1, and more the less is known beside the other rungs.
    pub doubt: f64,
}

impl Estimate {
    /// Whether the figures are of this rung, and no mere guess.
    pub fn is_grounded(&self) -> bool {
        self.is_published || self.tries > 0.0
    }

    /// Money and time for each verified task. Trying rungs in this order makes the expected total least.
    pub fn burden(&self, prefer: Prefer) -> f64 {
        (self.usd + usd_a_minute(prefer) * self.minutes) / self.pass_rate
    }
}

struct Prior {
    usd: Option<f64>,
    minutes: f64,
    pass_rate: f64,
    weight: f64,
}

impl Prior {
    fn of(model: &Model) -> Self {
        if let Some(it) = model.published {
            return Self { usd: Some(it.usd), minutes: it.minutes, pass_rate: it.pass_rate, weight: PUBLISHED_WEIGHT };
        }
        let usd = model.price.map(|price| price.of(USUAL_TOKENS).usd());
        Self { usd, minutes: USUAL_MINUTES, pass_rate: USUAL_PASS_RATE, weight: usd.map_or(0.0, |_| PRICE_WEIGHT) }
    }
}

/// A user's tasks are larger or smaller, harder or easier than the published ones. So every prior is scaled by how the
/// rungs that have been tried compare with theirs.
pub struct Estimator<'a> {
    config: &'a Config,
    experience: &'a Experience,
    /// Of the role. A model's own comes first.
    effort: Effort,
    usd_scale: f64,
    minutes_scale: f64,
    pass_scale: f64,
    /// Stands for the cost of a rung with no price and no record.
    dearest: Option<f64>,
    all_tries: f64,
}

impl<'a> Estimator<'a> {
    pub fn new(config: &'a Config, experience: &'a Experience, effort: Effort) -> Self {
        let mut estimator = Self {
            config,
            experience,
            effort,
            usd_scale: 1.0,
            minutes_scale: 1.0,
            pass_scale: 1.0,
            dearest: None,
            all_tries: 0.0,
        };
        let mut seen = Tally::default();
        let mut expected = Tally::default();
        for (name, model) in &config.models {
            let record = estimator.record_of(name);
            let fresh = record.fresh();
            let prior = Prior::of(model);
            let usd = prior.usd.filter(|usd| *usd > 0.0);
            seen = seen.plus(Tally { passes: record.first.passes, usd: usd.map_or(0.0, |_| fresh.usd), ..fresh }, 1.0);
            expected.passes += record.first.tries * prior.pass_rate;
            expected.usd += fresh.tries * usd.unwrap_or_default();
            expected.minutes += fresh.tries * prior.minutes;
            if fresh.tries > 0.0 {
                estimator.dearest = Some(estimator.dearest.unwrap_or_default().max(fresh.usd / fresh.tries));
            }
        }
        let ratio = |seen: f64, expected: f64| if seen > 0.0 && expected > 0.0 { seen / expected } else { 1.0 };
        let usual_passes = PASS_WEIGHT * USUAL_PASS_RATE;
        Self {
            usd_scale: ratio(seen.usd, expected.usd),
            minutes_scale: ratio(seen.minutes, expected.minutes),
            pass_scale: ratio(seen.passes + usual_passes, expected.passes + usual_passes),
            all_tries: seen.tries,
            ..estimator
        }
    }

    pub fn record_of(&self, name: &ModelName) -> Record {
        let effort = self.config.models.get(name).and_then(|model| model.effort).unwrap_or(self.effort);
        Rung::of(self.config, name, effort).map(|rung| self.experience.record_of(&rung)).unwrap_or_default()
    }

    /// `name` must be a model of the configuration.
    pub fn estimate(&self, name: &ModelName, stage: Stage) -> Estimate {
        let model = &self.config.models[name];
        let prior = Prior::of(model);
        let record = self.record_of(name);
        let fresh = record.fresh();
        let usual_usd = prior.usd.map_or(self.dearest.unwrap_or(UNPRICED_USD), |usd| usd * self.usd_scale);
        let usual_pass_rate = (prior.pass_rate * self.pass_scale).min(1.0);
        let own_pass_rate = mean(record.first.passes, record.first.tries, usual_pass_rate, PASS_WEIGHT);
        let second = mean(record.later.passes, record.later.tries, own_pass_rate * AFTER_ONE_FAILURE, PASS_WEIGHT);
        let first = Estimate {
            usd: mean(fresh.usd, fresh.tries, usual_usd, prior.weight),
            minutes: mean(fresh.minutes, fresh.tries, prior.minutes * self.minutes_scale, prior.weight),
            // A rung that has met only the hard tasks would do at least as well on all.
            pass_rate: own_pass_rate.max(mean(fresh.passes, fresh.tries, usual_pass_rate, PASS_WEIGHT)),
            tries: fresh.tries,
            is_published: model.published.is_some(),
            // A rung of which nothing at all is known gets so much that it is tried once.
            doubt: 1.0 + OPTIMISM * (self.all_tries.ln_1p() / (fresh.tries + prior.weight).max(1e-6)).sqrt(),
        };
        match stage {
            Stage::First => first,
            Stage::Later(failed) => {
                Estimate { pass_rate: second * AFTER_MORE_FAILURES.powi(failed as i32 - 1), ..first }
            }
            Stage::Correction => {
                let own = record.corrections;
                Estimate {
                    usd: mean(own.usd, own.tries, first.usd * CORRECTION_COST, 1.0),
                    minutes: mean(own.minutes, own.tries, first.minutes * CORRECTION_COST, 1.0),
                    pass_rate: mean(own.passes, own.tries, first.pass_rate * AFTER_ONE_FAILURE, CORRECTION_WEIGHT),
                    ..first
                }
            }
        }
    }
}

/// The mean of `count` values that add up to `sum`, and of `weight` more that are each `prior`.
fn mean(sum: f64, count: f64, prior: f64, weight: f64) -> f64 {
    if count > 0.0 { (sum + prior * weight) / (count + weight) } else { prior }
}
