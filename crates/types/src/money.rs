//! Money and tokens, as integers that saturate, so that an overflow cannot lower a total.

use serde::{Deserialize, Serialize};
use std::{fmt, iter::Sum, ops::Add};

/// Billionths of a US dollar, so that a token's price is a whole number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Money(pub u64);

impl Money {
    pub const ZERO: Self = Self(0);
    const PER_DOLLAR: f64 = 1e9;

    pub const fn cents(cents: u64) -> Self {
        Self(cents * 10_000_000)
    }

    /// `None` for a value that is negative or not a number. A huge one saturates.
    pub fn from_usd(usd: f64) -> Option<Self> {
        (usd >= 0.0).then(|| Self((usd * Self::PER_DOLLAR).round() as u64))
    }

    /// For an amount that greenrail has worked out itself, and that only rounding could make negative.
    pub fn of_own_usd(usd: f64) -> Self {
        Self::from_usd(usd).unwrap_or_default()
    }

    pub fn is_zero(&self) -> bool {
        *self == Self::ZERO
    }

    pub fn usd(self) -> f64 {
        self.0 as f64 / Self::PER_DOLLAR
    }
}

impl fmt::Display for Money {
    /// Cents, or four places for less than a cent, so that a cost never looks free.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tiny = Self::ZERO < *self && *self < Self::cents(1);
        f.pad(&if tiny { format!("${:.4}", self.usd().max(0.0001)) } else { format!("${:.2}", self.usd()) })
    }
}

impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// `input` excludes what was read from or written to the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Tokens {
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        [self.cached, self.cache_write, self.output].into_iter().fold(self.input, u64::saturating_add)
    }
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cached: self.cached.saturating_add(other.cached),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            output: self.output.saturating_add(other.output),
        }
    }
}

/// What a million tokens of each kind cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Price {
    pub input: Money,
    pub cached: Money,
    pub cache_write: Money,
    pub output: Money,
}

impl Price {
    pub fn of(self, tokens: Tokens) -> Money {
        let part = |price: Money, count: u64| u128::from(price.0) * u128::from(count);
        let parts = [
            part(self.input, tokens.input),
            part(self.cached, tokens.cached),
            part(self.cache_write, tokens.cache_write),
            part(self.output, tokens.output),
        ];
        let millionths = parts.into_iter().fold(0, u128::saturating_add);
        Money(u64::try_from(millionths.div_ceil(1_000_000)).unwrap_or(u64::MAX))
    }
}

/// What one call has used so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens: Tokens,
    /// `None` if the model has no price and the agent has reported no cost.
    pub cost: Option<Money>,
    /// The part of `cost` that rests on an assumed price.
    #[serde(default, skip_serializing_if = "Money::is_zero")]
    pub assumed: Money,
    /// How many usage reports these totals were added up from.
    pub reports: u32,
}

impl Usage {
    /// The part of a call's charge that nobody reported: a reserve, or tokens at an assumed price.
    pub fn assumed_of(self, charged: Money) -> Money {
        if self.reports == 0 { charged } else { self.assumed }
    }

    pub fn amount(self) -> Amount {
        Amount { cost: self.cost.unwrap_or_default(), tokens: self.tokens.total() }
    }
}

/// An amount of money and of tokens, such as a cap, a reserve, a grant or what has been spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount {
    pub cost: Money,
    pub tokens: u64,
}

impl Amount {
    pub const ZERO: Self = Self { cost: Money::ZERO, tokens: 0 };
    pub const UNLIMITED: Self = Self { cost: Money(u64::MAX), tokens: u64::MAX };

    /// Whether neither money nor tokens are over `limit`.
    pub fn fits(self, limit: Self) -> bool {
        self.cost <= limit.cost && self.tokens <= limit.tokens
    }

    /// Combines money with money and tokens with tokens.
    pub fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self { cost: Money(combine(self.cost.0, other.cost.0)), tokens: combine(self.tokens, other.tokens) }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, u64::saturating_add)
    }
}

macro_rules! sums {
    ($($kind:ty),*) => {$(
        impl Sum for $kind {
            fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
                items.fold(Self::default(), Add::add)
            }
        }
    )*};
}

sums!(Money, Tokens, Amount);
