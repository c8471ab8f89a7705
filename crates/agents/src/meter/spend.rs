//! What one call has cost so far.

use greenrail_types::money::{Money, Price, Tokens, Usage};

#[derive(Clone, Debug, Default)]
pub(super) struct Spend {
    price: Option<Price>,
    tokens: Tokens,
    /// What the agent itself says that the call has cost.
    stated: Money,
    last_bill: Money,
    /// Tokens that `stated` does not cover. They are priced as one sum, so that rounding happens once.
    unstated: Tokens,
    reports: u32,
}

impl Spend {
    pub(super) fn new(price: Option<Price>) -> Self {
        Self { price, ..Self::default() }
    }

    pub(super) fn report(&mut self, tokens: Tokens, cost: Option<Money>) {
        // Agents give zero for a model whose price they do not know.
        match cost.filter(|cost| *cost > Money::ZERO) {
            Some(cost) => self.stated = self.stated + cost,
            // An empty report must not spare the call the charge for making none.
            None if tokens.total() == 0 => return,
            None => self.unstated = self.unstated + tokens,
        }
        self.tokens = self.tokens + tokens;
        self.reports = self.reports.saturating_add(1);
    }

    pub(super) fn bill(&mut self, cost: Money) {
        // A bill that has not grown does not cover the tokens used since the last one.
        if cost > self.last_bill {
            self.last_bill = cost;
            self.stated = self.stated.max(cost);
            self.unstated = Tokens::default();
            self.reports = self.reports.saturating_add(1);
        }
    }

    pub(super) fn usage(&self) -> Usage {
        let cost = match self.price {
            Some(price) => Some(self.stated + price.of(self.unstated)),
            None => (self.stated > Money::ZERO).then_some(self.stated),
        };
        Usage { tokens: self.tokens, cost, reports: self.reports }
    }
}
