//! How high a cap has to be for a run that waits at it.

use super::budget;
use crate::{cause::WaitCause, run::state::Run};
use greenrail_types::money::{Amount, Money};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CapNeeds {
    /// Under a lower cap, the next call does not start.
    pub least: Amount,
    /// This is enough if each open task needs one more call, which costs what it reserves or what calls have cost so far.
    pub likely: Amount,
}

/// `None` unless the run waits at its cap on money or on tokens.
pub fn cap_needs(run: &Run) -> Option<CapNeeds> {
    let shortfall = run.lifecycle().idle_waits().iter().find_map(|wait| match &wait.cause {
        WaitCause::Cap { shortfall, .. } => Some(shortfall),
        _ => None,
    })?;
    // A cap that a person sets also binds what a subscription pays for.
    let spent = run.ledger().paid() + run.ledger().subscribed();
    let taken = spent + shortfall.held_for_lost_workers + shortfall.held_for_review;
    let next_call = shortfall.needed.zip(Amount { cost: Money::cents(1), tokens: 1 }, u64::max);
    let calls = run.ledger().records().count().max(1) as u64;
    let usual_call = spent.zip(next_call, |spent, next_call| (spent / calls).max(next_call));
    let open = run.tasks().visible().filter(|task| !task.phase.is_settled());
    let rest: Amount =
        open.map(|task| budget::projected_cost(run.config(), [&task.spec]).zip(usual_call, u64::max)).sum();
    Some(CapNeeds { least: taken + next_call, likely: taken + rest.zip(usual_call, u64::max) })
}
