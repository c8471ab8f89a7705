//! The steps that settle a blocked agent's question without the user, or else send it to the user.

mod hard_gate;
#[cfg(test)]
mod tests;

use crate::result::{Choice, Level, Question};
use greenrail_types::{
    config::{DecisionSettings, HardGate, Preference},
    keywords::fold,
    time::Timestamp,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::{cmp::Reverse, fmt};

/// The most characters of text in a key.
const KEY_CHARS: usize = 60;

/// Where a remembered answer applies. The narrowest comes first, and wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Repo,
    Project,
    Global,
}

/// An answer that the user gave in an earlier run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remembered {
    pub key: String,
    pub answer: String,
    pub scope: Scope,
    pub expires: Option<Timestamp>,
}

/// What the run knows about one question.
#[derive(Clone, Copy, Debug)]
pub struct Known<'a> {
    /// The answer that the same key got earlier in this run.
    pub in_run: Option<&'a str>,
    /// The answers for this repository and project, and the global ones. Of two alike, the later wins.
    pub memory: &'a [Remembered],
    pub now: Timestamp,
    /// Whether the question has had its one experiment.
    pub experimented: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Ruling {
    Decided {
        step: DecisionStep,
        answer: String,
    },
    Experiment,
    /// `gates` is empty when no step could decide.
    Ask {
        gates: Vec<HardGate>,
    },
}

/// The steps that can settle a question. The first, the hard gate, only ever leads to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DecisionStep {
    ThisRun = 2,
    Memory,
    OnlyOption,
    Reversible,
    LowRisk,
    Policy,
    Experiment,
    User,
}

impl DecisionStep {
    /// Its place among the nine steps.
    pub fn number(self) -> u8 {
        self as u8
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What makes two questions the same: the agent's key, or else the question's text, whatever their case and spacing.
pub fn key(question: &Question) -> String {
    let given = fold(&question.key.replace('_', " ")).replace(' ', "-");
    if !given.is_empty() {
        return if given.chars().count() <= KEY_CHARS { given } else { digested(&given) };
    }
    let asked = fold(&question.question);
    match asked.trim_end_matches(['?', '.', '。', ' ']) {
        "" => digested(&fold(&question.options.iter().map(Choice::label).collect::<Vec<_>>().join(" "))),
        asked => digested(asked),
    }
}

/// A readable start, and a digest that keeps apart what the start leaves out.
fn digested(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let start: String = words.flat_map(|word| word.chars().chain(['-'])).take(KEY_CHARS - 9).collect();
    let digest = format!("{:x}", Sha256::digest(text));
    format!("{}-{}", start.trim_end_matches('-'), &digest[..8]).trim_start_matches('-').to_owned()
}

/// Takes a question through the steps, up to the first that decides.
pub fn decide(question: &Question, settings: &DecisionSettings, known: &Known) -> Ruling {
    let gates = hard_gate::tripped(question, settings);
    if !gates.is_empty() {
        return Ruling::Ask { gates };
    }
    if settings.this_run
        && let Some(answer) = known.in_run
    {
        return Ruling::Decided { step: DecisionStep::ThisRun, answer: answer.to_owned() };
    }
    if settings.memory
        && let Some(remembered) = recall(&key(question), known)
    {
        return Ruling::Decided { step: DecisionStep::Memory, answer: remembered.answer.clone() };
    }
    let options: Vec<&Choice> = question.options.iter().filter(|option| !option.label().is_empty()).collect();
    if let Some((step, option)) = choose(&options, settings) {
        return Ruling::Decided { step, answer: option.label() };
    }
    let is_short = question.experiment_hours.is_some_and(|hours| hours > 0.0 && hours <= settings.experiment_hours);
    if settings.experiment && is_short && !known.experimented && !options.is_empty() {
        return Ruling::Experiment;
    }
    Ruling::Ask { gates }
}

/// The user's remembered answer with the narrowest scope. Of two with the same scope, the later.
fn recall<'a>(key: &str, known: &Known<'a>) -> Option<&'a Remembered> {
    let applies = |entry: &&Remembered| entry.key == key && entry.expires.is_none_or(|end| known.now < end);
    known.memory.iter().rev().filter(applies).min_by_key(|entry| entry.scope)
}

/// The steps that pick an option by its own qualities: steps 4 to 7.
fn choose<'a>(options: &[&'a Choice], settings: &DecisionSettings) -> Option<(DecisionStep, &'a Choice)> {
    let best = |eligible: fn(&Choice) -> bool| {
        options.iter().copied().filter(|option| eligible(option)).min_by_key(|option| Reverse(score(option)))
    };
    let is_low = |option: &Choice| option.risk == Some(Level::Low) && option.cost == Some(Level::Low);
    if settings.only_option
        && let [only] = options
    {
        return Some((DecisionStep::OnlyOption, only));
    }
    if settings.reversible
        && let Some(option) = best(|option| option.reversible)
    {
        return Some((DecisionStep::Reversible, option));
    }
    if settings.low_risk
        && let Some(option) = best(is_low)
    {
        return Some((DecisionStep::LowRisk, option));
    }
    preferred(options, &settings.policy).map(|option| (DecisionStep::Policy, option))
}

fn score(option: &Choice) -> i32 {
    // Saying nothing about risk or cost must not beat admitting to a little.
    let burden = |level: Option<Level>| level.unwrap_or(Level::Medium) as i32;
    2 * i32::from(option.recommended)
        + i32::from(option.uses_existing)
        + i32::from(option.reversible)
        + maintainability(option)
        - burden(option.risk)
        - burden(option.cost)
}

fn maintainability(option: &Choice) -> i32 {
    option.maintainable.map_or(0, |maintainable| if maintainable { 1 } else { -1 })
}

/// The one option that meets more of the policy than any other.
fn preferred<'a>(options: &[&'a Choice], policy: &[Preference]) -> Option<&'a Choice> {
    let merit = |option: &Choice| -> i32 {
        let points = |preference: &Preference| match preference {
            Preference::UsesExisting => i32::from(option.uses_existing),
            Preference::Maintainable => maintainability(option),
            Preference::Reversible => i32::from(option.reversible),
        };
        policy.iter().map(points).sum()
    };
    let top = options.iter().map(|option| merit(option)).max().filter(|&top| top > 0)?;
    let mut winners = options.iter().copied().filter(|option| merit(option) == top);
    match (winners.next(), winners.next()) {
        (Some(only), None) => Some(only),
        _ => None,
    }
}
