//! The limits of one `greenrail intake`, which starts runs from the cards on a board.

use greenrail_types::money::Money;

/// How many runs an intake may still start, and how much they may spend. The runs go one at a time, so each gets the
/// money that the earlier ones left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntakeBudget {
    pub runs: usize,
    pub money: Money,
}

impl IntakeBudget {
    /// The spending cap for a run: its `own` cap, or less if the intake has less left. `spent` is what the run has
    /// spent already. `None` if no run or money is left, or if the `projected` cost does not fit.
    pub fn cap(self, own: Money, spent: Money, projected: Money) -> Option<Money> {
        let fits = self.runs > 0 && self.money > Money::ZERO && projected <= self.money;
        if fits { Some(own.min(spent + self.money)) } else { None }
    }

    /// Counts one run, and what it cost.
    pub fn spend(&mut self, cost: Money) {
        self.runs = self.runs.saturating_sub(1);
        self.money = Money(self.money.0.saturating_sub(cost.0));
    }
}
