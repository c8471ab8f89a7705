//! The caps that a run may wait at, and the figures that would let it go on.

use greenrail_core::run::{Run, rules};
use greenrail_types::{
    money::{Amount, Money},
    time::Millis,
};
use serde::{Deserialize, Serialize};

const MINUTE: u64 = 60_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cap {
    Cost,
    Tokens,
    Time,
}

impl Cap {
    pub fn with_unit(self, figure: &str) -> String {
        match self {
            Self::Cost => format!("${figure}"),
            Self::Tokens => format!("{figure} tokens"),
            Self::Time => figure.to_owned(),
        }
    }

    /// Writes billionths of a dollar, tokens or milliseconds as a person would type them, rounded up.
    fn figure(self, amount: u64) -> String {
        match self {
            Self::Cost => format!("{:.2}", amount.div_ceil(Money::cents(1).0) as f64 / 100.0),
            Self::Tokens => amount.to_string(),
            Self::Time => format!("{}m", amount.div_ceil(MINUTE)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SuggestedCaps {
    least: Amount,
    likely: Amount,
    worked: Millis,
}

impl SuggestedCaps {
    pub fn of(run: &Run) -> Self {
        let needs = rules::cap_needs(run);
        let [least, likely] = needs.map(|needs| [needs.least, needs.likely]).unwrap_or_default();
        Self { least, likely, worked: run.clock().worked }
    }

    /// Under a lower cap nothing runs. It is in billionths of a dollar, in tokens or in milliseconds.
    pub fn least_amount(self, cap: Cap) -> u64 {
        match cap {
            Cap::Cost => self.least.cost.0,
            Cap::Tokens => self.least.tokens,
            Cap::Time => self.worked.0 + 1,
        }
    }

    pub fn least(self, cap: Cap) -> String {
        cap.figure(self.least_amount(cap))
    }

    /// A round figure that is likely to let the run finish.
    pub fn likely(self, cap: Cap) -> String {
        let round_up = |amount: u64, step: u64| amount.div_ceil(step).saturating_mul(step);
        cap.figure(match cap {
            Cap::Cost => round_up(self.likely.cost.0, Money::cents(50).0),
            Cap::Tokens => round_up(self.likely.tokens, 10_000),
            Cap::Time => round_up(self.worked.0.saturating_mul(2).max(1), 5 * MINUTE),
        })
    }
}
