//! The tests that one run of a check listed, and which of them are missing from a later run.

use greenrail_types::{
    snapshot::TestLoss,
    test_results::{TestName, TestStatus, without_generated_parts},
};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

/// A list as workers report it and the journal stores it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListedTests {
    /// In a relative list, `None` is a test that is gone.
    pub tests: BTreeMap<TestName, Option<TestStatus>>,
    /// Whether `tests` has only the differences from the check's first list in the journal. A suite may have tens of
    /// thousands of tests, and a run hundreds of checks.
    pub is_relative: bool,
    /// Whether some tests are unknown, because their file did not load or compile.
    pub has_load_errors: bool,
}

/// A whole list. The lists of one check share its first, so keeping or comparing them costs only their differences.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestList {
    first: Arc<BTreeMap<TestName, TestStatus>>,
    changes: BTreeMap<TestName, Option<TestStatus>>,
    red: Vec<TestName>,
    ran: usize,
    has_load_errors: bool,
}

fn has_run(status: Option<TestStatus>) -> bool {
    status.is_some_and(|status| status != TestStatus::Skipped)
}

impl TestList {
    /// `earlier` is any earlier list of the same check.
    pub fn new(listed: &ListedTests, earlier: Option<&Self>) -> Self {
        let mut list = Self { has_load_errors: listed.has_load_errors, ..Self::default() };
        match earlier {
            Some(earlier) => {
                list.first = earlier.first.clone();
                list.changes = earlier.shorten(listed).tests;
            }
            None => {
                let tests = listed.tests.iter().filter_map(|(name, status)| Some((name.clone(), (*status)?)));
                list.first = Arc::new(tests.collect());
            }
        }
        list.red = list.all().filter(|(_, status)| status.is_red()).map(|(name, _)| name.clone()).collect();
        list.red.sort();
        list.ran = list.all().filter(|(_, status)| *status != TestStatus::Skipped).count();
        list
    }

    /// Another list of the same check, in the relative form.
    pub(crate) fn shorten(&self, listed: &ListedTests) -> ListedTests {
        if listed.is_relative {
            return listed.clone();
        }
        let differing = listed.tests.iter().filter(|(name, status)| self.first.get(name) != status.as_ref());
        let gone = self.first.keys().filter(|name| !listed.tests.contains_key(name)).map(|name| (name, &None));
        let tests = differing.chain(gone).map(|(name, status)| (name.clone(), *status)).collect();
        ListedTests { tests, is_relative: true, has_load_errors: listed.has_load_errors }
    }

    fn all(&self) -> impl Iterator<Item = (&TestName, TestStatus)> {
        let unchanged = self.first.iter().filter(|(name, _)| !self.changes.contains_key(name));
        let changed = self.changes.iter().filter_map(|(name, status)| Some((name, status.as_ref()?)));
        unchanged.chain(changed).map(|(name, status)| (name, *status))
    }

    pub fn status(&self, name: &TestName) -> Option<TestStatus> {
        self.changes.get(name).copied().unwrap_or_else(|| self.first.get(name).copied())
    }

    pub fn has_passed(&self, name: &TestName) -> bool {
        self.status(name) == Some(TestStatus::Passed)
    }

    /// Sorted by name.
    pub fn red(&self) -> &[TestName] {
        &self.red
    }

    /// How many tests ran. Skipped ones did not.
    pub fn ran(&self) -> usize {
        self.ran
    }

    pub fn has_load_errors(&self) -> bool {
        self.has_load_errors
    }

    /// The tests that ran here, and do not run in `later`, a list of the same check. A test is not lost if only the
    /// generated parts of its name differ, if it has moved, or if `renamed` has its old and its new title.
    pub fn lost_in(&self, later: Option<&Self>, renamed: &[&(String, String)]) -> Vec<(TestName, TestLoss)> {
        let Some(later) = later else {
            let ran = self.all().filter(|(name, status)| *status != TestStatus::Skipped && !name.is_unloaded_file());
            return ran.map(|(name, _)| (name.clone(), TestLoss::Removed)).collect();
        };
        let differing: BTreeSet<_> =
            self.changes.keys().chain(later.changes.keys()).filter(|name| !name.is_unloaded_file()).collect();
        let only_in = |one: &Self, other: &Self| -> Vec<&TestName> {
            differing.iter().copied().filter(|name| has_run(one.status(name)) && !has_run(other.status(name))).collect()
        };
        let mut lost = only_in(self, later);
        let mut new = only_in(later, self);
        let whole = |name: &TestName| without_generated_parts(name.as_str());
        let title = |name: &TestName| without_generated_parts(name.title());
        pair_off(&mut lost, &mut new, whole, whole);
        pair_off(&mut lost, &mut new, title, title);
        pair_off(&mut lost, &mut new, |name| without_generated_parts(&new_title(name, renamed)), title);
        let loss = |name| if later.status(name).is_some() { TestLoss::Skipped } else { TestLoss::Removed };
        lost.into_iter().map(|name| (name.clone(), loss(name))).collect()
    }
}

/// Takes out each lost test together with one new test that has the same key.
fn pair_off(
    lost: &mut Vec<&TestName>,
    new: &mut Vec<&TestName>,
    key_of_lost: impl Fn(&TestName) -> String,
    key_of_new: impl Fn(&TestName) -> String,
) {
    if lost.is_empty() {
        return;
    }
    let mut by_key: HashMap<_, Vec<_>> = HashMap::new();
    for name in new.drain(..) {
        by_key.entry(key_of_new(name)).or_default().push(name);
    }
    lost.retain(|name| by_key.get_mut(&key_of_lost(name)).and_then(Vec::pop).is_none());
    new.extend(by_key.into_values().flatten());
    new.sort();
}

/// The test's title after these renames, oldest first.
fn new_title(name: &TestName, renamed: &[&(String, String)]) -> String {
    let mut title = TestName::new(name.title());
    for (old, new) in renamed {
        if let Some(rest) = title.after_title(old) {
            title = TestName::new(format!("{new}{rest}"));
        }
    }
    title.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A name that starts with `-` is skipped.
    fn listed(names: &[&str]) -> ListedTests {
        let entry = |name: &&str| match name.strip_prefix('-') {
            Some(name) => (TestName::new(name), Some(TestStatus::Skipped)),
            None => (TestName::new(*name), Some(TestStatus::Passed)),
        };
        ListedTests { tests: names.iter().map(entry).collect(), ..ListedTests::default() }
    }

    fn lost(before: &[&str], after: &[&str]) -> Vec<String> {
        let before = TestList::new(&listed(before), None);
        let after = TestList::new(&before.shorten(&listed(after)), Some(&before));
        let rename = ("old".to_owned(), "new".to_owned());
        before.lost_in(Some(&after), &[&rename]).iter().map(|(name, loss)| format!("{name} {loss:?}")).collect()
    }

    #[test]
    fn a_test_that_is_removed_or_skipped_is_lost_even_if_another_is_added() {
        assert_eq!(lost(&["a::x", "a::y", "-a::z"], &["-a::y", "a::w"]), ["a::x Removed", "a::y Skipped"]);
        assert_eq!(lost(&["a::x[1]", "a::x[2]"], &["a::x[1]"]), ["a::x[2] Removed"]);
        assert_eq!(lost(&["a::x", "b::x"], &["b::x"]), ["a::x Removed"]);
    }

    #[test]
    fn a_test_that_moves_or_is_renamed_or_has_a_generated_name_is_not_lost() {
        let before = ["a::x", "a::f (line 3)", "a::p[0x1f]", "a::old[k]"];
        assert!(lost(&before, &["b::c::x", "a::f (line 9)", "a::p[0x2e]", "b::new[k]"]).is_empty());
    }

    #[test]
    fn a_stored_list_has_only_its_differences_from_the_first() {
        let first = TestList::new(&listed(&["a::x", "a::y", "a::z"]), None);
        let stored = first.shorten(&listed(&["a::x", "a::y", "a::w"]));
        assert_eq!(stored.tests.keys().map(TestName::as_str).collect::<Vec<_>>(), ["a::w", "a::z"]);
        assert_eq!(TestList::new(&stored, Some(&first)).ran(), 3);
    }
}
