//! The runs of a backlog share one cap on money, and one limit on calls at a time.
//!
//! Each run publishes its [`Share`] with its journal. Its coordinator reads the others' shares, decides and writes under
//! one lock, so no two runs are promised the same money.

use super::{
    budget,
    step::{Share, Step},
};
use crate::run::state::Run;
use greenrail_types::{money::Money, time::Millis};

/// No other run says when it has ended a call, so a run that waits for that looks again this often.
pub(super) const LOOK_AGAIN: Millis = Millis(200);

pub fn share_of(run: &Run) -> Share {
    let mut share = Share { held: (budget::spent(run) + budget::held_for_lost_calls(run)).cost, ..Share::default() };
    for (id, open, _) in run.jobs().calls() {
        let (used, held) = budget::used_and_held(run, id);
        share.held = share.held + held;
        // A call that waits for money gives none back, and two runs must not wait for each other.
        if !open.is_stalled {
            share.calls += 1;
            if !budget::is_paused(run, id) {
                share.unspent = share.unspent + Money(held.0.saturating_sub(used.0));
            }
        }
    }
    // Work that is under way is of no use without its review.
    if run.jobs().active().next().is_some() && !budget::any_is_paused(run) {
        let review = budget::reserve_of_reviews(run).cost;
        share.held = share.held + review;
        share.unspent = share.unspent + review;
    }
    share
}

/// Whether the backlog has as many calls running as it may.
pub(super) fn is_full(step: &Step) -> bool {
    let run = step.run();
    run.spec()
        .options
        .shared
        .is_some_and(|shared| run.jobs().calls().count() + step.world.others.calls >= shared.parallel)
}
