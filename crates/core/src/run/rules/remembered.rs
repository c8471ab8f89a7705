//! When a pass from an earlier run stands in for a check on the base.
//!
//! The machine may have changed since in a way that no worker can see, such as the date or a service. So such a pass
//! verifies nothing, and blames nobody: before either, the check runs on the base after all.

use super::step::Step;
use crate::run::{event::Event, state::Run};
use greenrail_types::check::Check;

/// Whether the run knows nothing better of the check on the base.
pub(super) fn will_do(run: &Run, check: &Check) -> bool {
    run.suites().seen(&run.spec().base_tree, check).is_none() && !run.checks().is_doubted(check)
}

pub(super) fn stands_in(run: &Run, check: &Check) -> bool {
    run.suites().seen(&run.spec().base_tree, check).is_some_and(|seen| seen.is_remembered)
}

/// Takes back the check's remembered pass, and says whether it had one.
pub(super) fn doubt(step: &mut Step, check: &Check) -> bool {
    let stood_in = stands_in(step.run(), check);
    if stood_in {
        step.emit(Event::RememberedPassDoubted { check: Box::new(check.clone()) });
    }
    stood_in
}

/// A check that has only failed in this run may fail on the base too.
pub(super) fn doubt_if_it_has_only_failed(step: &mut Step, check: &Check) {
    let run = step.run();
    if !stands_in(run, check) || run.checks().has_passed_in_this_run(check) {
        return;
    }
    if run.checks().runs().iter().any(|it| !it.outcome.passed() && it.job.check.key() == check.key()) {
        doubt(step, check);
    }
}
