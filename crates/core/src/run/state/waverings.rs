//! The tests and checks that have both failed and passed on one tree.

use crate::job::{CheckJob, CheckOutcome};
use greenrail_types::{
    check::{Check, CheckKey},
    test_results::TestName,
};
use std::collections::{BTreeSet, HashMap};

/// `None` stands for a check as a whole, when no test can be named.
type Culprits = BTreeSet<Option<TestName>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Waverings(HashMap<CheckKey, Wavering>);

#[derive(Clone, Debug, Default, PartialEq)]
struct Wavering {
    /// Each may be one stray failure, and is dropped once it passes its repeats.
    unconfirmed: Culprits,
    /// These failed their repeats on some tree, so every later tree repeats them.
    confirmed: Culprits,
    on_base: Culprits,
}

fn culprits<'a>(tests: impl IntoIterator<Item = &'a TestName>) -> Culprits {
    let named: Culprits = tests.into_iter().cloned().map(Some).collect();
    if named.is_empty() { [None].into() } else { named }
}

impl Waverings {
    /// The tests that have wavered on work, and not on the base. An empty list stands for the whole check.
    pub fn to_repeat(&self, check: &Check) -> Option<Vec<TestName>> {
        let wavering = self.0.get(&check.key())?;
        let new = wavering.unconfirmed.union(&wavering.confirmed).filter(|it| !wavering.on_base.contains(it));
        let new: Vec<_> = new.cloned().collect();
        if new.is_empty() { None } else { Some(new.into_iter().collect::<Option<_>>().unwrap_or_default()) }
    }

    /// `tests` have failed on a tree on which they also passed. With none, the check as a whole has.
    pub(super) fn add(&mut self, check: &Check, tests: &[TestName], is_base: bool) {
        let wavering = self.0.entry(check.key()).or_default();
        let set = if is_base { &mut wavering.on_base } else { &mut wavering.unconfirmed };
        set.extend(culprits(tests));
    }

    pub(super) fn end_repeat(&mut self, job: &CheckJob, outcome: &CheckOutcome, is_base: bool) {
        let Some(repeat) = &job.repeat else { return };
        let wavering = self.0.entry(job.check.key()).or_default();
        let repeated = culprits(&repeat.tests);
        let failed: Vec<_> = outcome.tests.iter().flat_map(|listed| listed.tests.keys()).collect();
        match (outcome.passed(), is_base) {
            (true, true) => {}
            (true, false) if repeat.tests.is_empty() => wavering.unconfirmed.clear(),
            (true, false) => wavering.unconfirmed.retain(|it| !repeated.contains(it)),
            (false, true) if repeat.tests.is_empty() || failed.is_empty() => wavering.on_base.extend(repeated),
            (false, true) => wavering.on_base.extend(culprits(failed)),
            (false, false) => wavering.confirmed.extend(repeated),
        }
    }
}
