//! Adds up what one call has cost so far. A cost that the agent reports is used as it is. Other tokens are priced by
//! the model's price.

use greenrail_types::money::{Money, Price, Tokens, Usage};

#[derive(Clone, Debug, Default)]
pub(super) struct CallSpend {
    price: Option<Price>,
    /// Takes the place of `price`, and marks what it is used for.
    pub(super) assumed_price: Option<Price>,
    has_stated: bool,
    tokens: Tokens,
    /// What the agent itself says that the call has cost.
    stated: Money,
    last_total: Money,
    /// Tokens that `stated` does not cover. They are priced as one sum, so that rounding happens once.
    unstated: Tokens,
    reports: u32,
}

impl CallSpend {
    pub(super) fn new(price: Option<Price>) -> Self {
        Self { price, ..Self::default() }
    }

    /// Adds one report of usage.
    pub(super) fn report(&mut self, tokens: Tokens, cost: Option<Money>) {
        self.has_stated |= cost.is_some();
        match cost {
            Some(cost) => self.stated = self.stated + cost,
            // A call that reports nothing is charged its reserve. An empty report must not count as a report, or it
            // would avoid that.
            None if tokens.total() == 0 => return,
            None => self.unstated = self.unstated + tokens,
        }
        self.tokens = self.tokens + tokens;
        self.reports = self.reports.saturating_add(1);
    }

    /// Takes the agent's own total for the call so far, which covers all tokens up to now.
    pub(super) fn report_total(&mut self, cost: Money) {
        // A total that has not grown cannot cover the tokens that were used since the last one.
        if cost > self.last_total {
            self.last_total = cost;
            self.has_stated = true;
            self.stated = self.stated.max(cost);
            self.unstated = Tokens::default();
            self.reports = self.reports.saturating_add(1);
        }
    }

    pub(super) fn usage(&self) -> Usage {
        let assumed = self.assumed_price.map(|price| price.of(self.unstated)).filter(|cost| *cost > Money::ZERO);
        let of_tokens = assumed.or(self.price.map(|price| price.of(self.unstated)));
        let cost = (self.has_stated || of_tokens.is_some()).then(|| self.stated + of_tokens.unwrap_or_default());
        Usage { tokens: self.tokens, cost, assumed: assumed.unwrap_or_default(), reports: self.reports }
    }
}
