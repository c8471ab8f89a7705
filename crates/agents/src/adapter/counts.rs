//! Reads the token counts and costs that agents report. No number can lower a total: an invalid one counts as nothing,
//! and a huge one saturates.

use greenrail_core::cause::UsageProblem;
use greenrail_types::{
    money::{Money, Tokens},
    text,
};
use serde::Deserialize;
use serde_json::Value;

/// A number of tokens in a typed usage event.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct TokenCount(pub(super) u64);

impl TryFrom<Value> for TokenCount {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        count(&value).map(Self).ok_or("a count of tokens is negative or no number")
    }
}

/// A number that is not negative, rounded up.
pub(super) fn count(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_f64().filter(|figure| *figure >= 0.0).map(|figure| figure.ceil() as u64))
}

/// `names` are the agent's words for input, cached input, cache writes and output.
pub(super) fn tokens(usage: &Value, names: [&str; 4]) -> Tokens {
    let [input, cached, cache_write, output] = names.map(|name| count(&usage[name]).unwrap_or(0));
    Tokens { input, cached, cache_write, output }
}

/// Agents say zero for a model whose price they do not know, and that is not the same as free.
pub(super) fn known_cost(usd: f64) -> Option<Money> {
    Money::from_usd(usd).filter(|cost| *cost > Money::ZERO)
}

/// Turns running totals into increments: raises `counted` to `total`, and returns by how much.
pub(super) fn advance(counted: &mut Tokens, total: Tokens) -> Tokens {
    let gain = Tokens {
        input: total.input.saturating_sub(counted.input),
        cached: total.cached.saturating_sub(counted.cached),
        cache_write: total.cache_write.saturating_sub(counted.cache_write),
        output: total.output.saturating_sub(counted.output),
    };
    *counted = *counted + gain;
    gain
}

/// For a usage event that does not have the expected form.
pub(super) fn invalid_usage(error: serde_json::Error) -> UsageProblem {
    UsageProblem::Invalid { detail: text::headline(&error.to_string(), 200) }
}
