//! What a store's runs have shown of each rung, which is a model at an effort.

mod estimates;

pub use estimates::{Estimate, Estimator};

use greenrail_types::{
    config::{Config, Effort},
    ids::{AgentName, ModelName},
    time::Millis,
};
use serde::{Deserialize, Serialize};

/// A record counts half once this many newer tasks have been tried, and half again for each such span of time.
const HALF_LIFE_TASKS: f64 = 500.0;
const HALF_LIFE: Millis = Millis::minutes(120 * 24 * 60);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rung {
    pub agent: AgentName,
    /// The provider's id, so that a name which comes to stand for a newer model starts with no record.
    pub model: String,
    pub effort: Effort,
}

impl Rung {
    pub fn of(config: &Config, name: &ModelName, effort: Effort) -> Option<Self> {
        let model = config.models.get(name)?;
        Some(Self {
            agent: model.agent.clone(),
            model: model.model.clone().unwrap_or_else(|| name.to_string()),
            effort,
        })
    }
}

/// Where an attempt stands among its task's. Later ones meet only the harder tasks, so they are counted apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    First,
    /// After this many other rungs have failed.
    Later(usize),
    /// After its own failure.
    Correction,
}

/// Sums over attempts. They are not whole numbers, since older attempts weigh less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub tries: f64,
    pub passes: f64,
    pub usd: f64,
    pub usd_squared: f64,
    pub minutes: f64,
}

impl Tally {
    pub fn of_one(has_passed: bool, usd: f64, minutes: f64) -> Self {
        Self { tries: 1.0, passes: f64::from(has_passed), usd, usd_squared: usd * usd, minutes }
    }

    /// This and `weight` times the other.
    pub fn plus(self, other: Self, weight: f64) -> Self {
        Self {
            tries: self.tries + weight * other.tries,
            passes: self.passes + weight * other.passes,
            usd: self.usd + weight * other.usd,
            usd_squared: self.usd_squared + weight * other.usd_squared,
            minutes: self.minutes + weight * other.minutes,
        }
    }

    /// The mean cost less and plus its standard deviation. Costs are skewed, so the low end is at least a third of it.
    pub fn usual_costs(self) -> Option<[f64; 2]> {
        let mean = (self.tries > 0.0).then(|| self.usd / self.tries)?;
        let deviation = (self.usd_squared / self.tries - mean * mean).max(0.0).sqrt();
        Some([(mean - deviation).max(mean / 3.0), mean + deviation])
    }

    fn is_empty(&self) -> bool {
        self.tries == 0.0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    #[serde(skip_serializing_if = "Tally::is_empty")]
    pub first: Tally,
    #[serde(skip_serializing_if = "Tally::is_empty")]
    pub later: Tally,
    #[serde(skip_serializing_if = "Tally::is_empty")]
    pub corrections: Tally,
    /// Calls that change no file: of scouts, planners and reviewers. Only their cost is used.
    #[serde(skip_serializing_if = "Tally::is_empty")]
    pub answers: Tally,
}

impl Record {
    pub fn at(&mut self, stage: Stage) -> &mut Tally {
        match stage {
            Stage::First => &mut self.first,
            Stage::Later(_) => &mut self.later,
            Stage::Correction => &mut self.corrections,
        }
    }

    /// The attempts that began with no session.
    pub fn fresh(&self) -> Tally {
        self.first.plus(self.later, 1.0)
    }

    fn plus(self, other: Self, weight: f64) -> Self {
        Self {
            first: self.first.plus(other.first, weight),
            later: self.later.plus(other.later, weight),
            corrections: self.corrections.plus(other.corrections, weight),
            answers: self.answers.plus(other.answers, weight),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Experience(Vec<(Rung, Record)>);

impl Experience {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn records(&self) -> impl Iterator<Item = &(Rung, Record)> {
        self.0.iter()
    }

    pub fn record_of(&self, rung: &Rung) -> Record {
        self.0.iter().find(|(known, _)| known == rung).map(|(_, record)| *record).unwrap_or_default()
    }

    pub fn entry(&mut self, rung: &Rung) -> &mut Record {
        let index = self.0.iter().position(|(known, _)| known == rung).unwrap_or_else(|| {
            self.0.push((rung.clone(), Record::default()));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }

    /// Takes in what a run has shown that is `age` old, and newer than all before it.
    pub fn learn(&mut self, lessons: &Self, age: Millis) {
        let tasks: f64 = lessons.0.iter().map(|(_, record)| record.first.tries).sum();
        for (_, record) in &mut self.0 {
            *record = Record::default().plus(*record, 0.5_f64.powf(tasks / HALF_LIFE_TASKS));
        }
        for (rung, lesson) in &lessons.0 {
            let record = self.entry(rung);
            *record = record.plus(*lesson, 0.5_f64.powf(age.0 as f64 / HALF_LIFE.0 as f64));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_fades_with_newer_tasks_and_with_time() {
        let lessons = |model: &str, tries: f64| {
            let rung = Rung { agent: "a".into(), model: model.into(), effort: Effort::High };
            Experience(vec![(rung, Record { first: Tally { tries, ..Tally::default() }, ..Record::default() })])
        };
        let mut experience = Experience::default();
        experience.learn(&lessons("old", 8.0), HALF_LIFE);
        experience.learn(&lessons("new", HALF_LIFE_TASKS), Millis(0));
        assert!(experience.records().map(|(_, record)| record.first.tries).eq([2.0, HALF_LIFE_TASKS]));
    }
}
