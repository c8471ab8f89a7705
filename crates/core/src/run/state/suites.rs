//! The tests that each check listed on each tree, and how each check last stood on the run branch.
//!
//! Verdicts can be forgotten, so that checks run again. These records stay, since later trees are compared with them.

use crate::{
    cause::CheckEnd,
    job::{CheckJob, CheckOutcome},
    test_list::{ListedTests, TestList},
};
use greenrail_types::{
    check::{Check, CheckKey},
    ids::Oid,
    test_results::TestName,
    time::Millis,
};
use std::{
    collections::{BTreeSet, HashMap},
    mem,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suites {
    by_tree: HashMap<Oid, HashMap<CheckKey, Seen>>,
    /// The same for the latest run that passed, or else that listed its tests.
    fullest: HashMap<(Oid, CheckKey), Seen>,
    by_check: HashMap<CheckKey, OfCheck>,
}

/// The latest whole run of one check on one tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub end: CheckEnd,
    pub took: Millis,
    /// `None` if its tests could not be read.
    pub tests: Option<TestList>,
    pub is_remembered: bool,
    is_for_car: bool,
}

impl Seen {
    pub fn passed(&self) -> bool {
        self.end == CheckEnd::Passed
    }

    /// How many tests are known to have run.
    pub fn ran(&self) -> usize {
        self.tests.as_ref().map_or(0, TestList::ran)
    }

    pub fn red(&self) -> &[TestName] {
        self.tests.as_ref().map(TestList::red).unwrap_or_default()
    }

    /// Whether a test runner ran, and found nothing to run.
    pub fn found_no_test(&self) -> bool {
        self.tests.as_ref().is_some_and(|tests| tests.ran() == 0 && !tests.has_load_errors())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
struct OfCheck {
    first_list: Option<TestList>,
    lists_on_base: Vec<TestList>,
    /// The tests of a remembered pass that has been taken back.
    doubted_list: Option<TestList>,
    /// The tests that have failed on the base, and have never passed there.
    old_failures: BTreeSet<TestName>,
    /// How many tasks the run branch held when the check first passed on it.
    green_since: Option<usize>,
    /// Each tree of the run branch that was accepted with it, and how many tasks that held. The latest is last.
    accepted: Vec<(usize, Oid)>,
    /// The base first listed its tests after the car that is now advancing had been compared.
    is_car_uncompared: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum AcceptedBy {
    Car,
    Gate,
}

impl Suites {
    pub fn seen(&self, tree: &Oid, check: &Check) -> Option<&Seen> {
        self.by_tree.get(tree)?.get(&check.key())
    }

    /// The run that other trees are compared with. One that failed may have ended early, so a pass comes first.
    pub fn fullest(&self, tree: &Oid, check: &Check) -> Option<&Seen> {
        self.fullest.get(&(tree.clone(), check.key()))
    }

    /// The tests that an earlier run saw on the base. They are all that is known if the base lists none now.
    pub fn doubted_list(&self, check: &Check) -> Option<&TestList> {
        self.by_check.get(&check.key())?.doubted_list.as_ref()
    }

    pub fn has_any_of(&self, tree: &Oid) -> bool {
        self.by_tree.contains_key(tree)
    }

    /// Whether the check's tests could be read on any tree.
    pub fn has_ever_listed(&self, check: &Check) -> bool {
        self.by_check.get(&check.key()).is_some_and(|it| it.first_list.is_some())
    }

    pub fn old_failures(&self, check: &CheckKey) -> impl Iterator<Item = &TestName> + use<'_> {
        self.by_check.get(check).into_iter().flat_map(|it| &it.old_failures)
    }

    /// Whether the check passed on the run branch before that held `tasks` tasks.
    pub fn was_green_before(&self, check: &Check, tasks: usize) -> bool {
        self.by_check.get(&check.key()).and_then(|it| it.green_since).is_some_and(|since| since < tasks)
    }

    /// How many tasks the run branch held when the check last passed on it, and that tree.
    pub fn last_green(&self, check: &Check) -> Option<&(usize, Oid)> {
        self.by_check.get(&check.key())?.accepted.last()
    }

    /// A worker's list, as the journal is to store it.
    pub(crate) fn shorten(&self, check: &Check, listed: &ListedTests) -> Option<ListedTests> {
        Some(self.by_check.get(&check.key())?.first_list.as_ref()?.shorten(listed))
    }

    pub(super) fn record(&mut self, job: &CheckJob, outcome: &CheckOutcome, base_tree: &Oid, is_advancing: bool) {
        let key = job.check.key();
        let of_check = self.by_check.entry(key.clone()).or_default();
        let tests = outcome.tests.as_ref().map(|listed| TestList::new(listed, of_check.first_list.as_ref()));
        if let Some(tests) = &tests {
            of_check.first_list.get_or_insert_with(|| tests.clone());
            if job.tree == *base_tree {
                // Work that was accepted while the base listed nothing has yet to be compared with it.
                if of_check.lists_on_base.is_empty() {
                    of_check.accepted.clear();
                    of_check.is_car_uncompared = is_advancing;
                }
                of_check.lists_on_base.push(tests.clone());
                of_check.old_failures.extend(tests.red().iter().cloned());
                of_check.old_failures.retain(|name| !of_check.lists_on_base.iter().any(|list| list.has_passed(name)));
            }
        }
        let CheckOutcome { end, took, is_remembered, .. } = *outcome;
        let seen = Seen { end, took, tests, is_remembered, is_for_car: !job.tasks.is_empty() };
        let rank = |seen: &Seen| (seen.passed(), seen.tests.is_some());
        let place = (job.tree.clone(), key.clone());
        if self.fullest.get(&place).is_none_or(|earlier| rank(&seen) >= rank(earlier)) {
            self.fullest.insert(place, seen.clone());
        }
        self.by_tree.entry(job.tree.clone()).or_default().insert(key, seen);
    }

    /// No run of the check on the base has been recorded besides the remembered one.
    pub(super) fn forget_remembered(&mut self, base_tree: &Oid, check: &Check) {
        let key = check.key();
        self.by_tree.entry(base_tree.clone()).or_default().remove(&key);
        let doubted = self.fullest.remove(&(base_tree.clone(), key.clone()));
        let of_check = self.by_check.entry(key).or_default();
        of_check.lists_on_base.clear();
        of_check.doubted_list = doubted.and_then(|seen| seen.tests);
    }

    /// The run branch has gone back to its first `tasks` tasks.
    pub(super) fn forget_acceptance_after(&mut self, tasks: usize) {
        for of_check in self.by_check.values_mut() {
            of_check.green_since.take_if(|since| *since > tasks);
            of_check.accepted.retain(|(at, _)| *at <= tasks);
        }
    }

    /// Records that this tree, which holds `tasks` tasks, was accepted with the checks that have passed on it.
    pub(super) fn accept(&mut self, tree: &Oid, tasks: usize, by: AcceptedBy) {
        for (key, seen) in self.by_tree.get(tree).into_iter().flatten().filter(|(_, seen)| seen.passed()) {
            let of_check = self.by_check.entry(key.clone()).or_default();
            of_check.green_since.get_or_insert(tasks);
            // A car says nothing of what the final gate has run on the same tree, and may have refused.
            let is_compared = by == AcceptedBy::Gate || seen.is_for_car;
            if !mem::take(&mut of_check.is_car_uncompared) && is_compared {
                of_check.accepted.push((tasks, tree.clone()));
            }
        }
    }
}
