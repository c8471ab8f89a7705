//! Decides, from what the trials have shown, which tests prove a change. Nothing here does I/O.

use greenrail_core::{
    job::ProveOutcome,
    proof::{Function, NoProof},
    test_list::{ListedTests, TestList},
};
use greenrail_languages::proof::SplitChange;
use greenrail_types::{
    test_results::{TestName, TestStatus},
    text::ShortList,
};
use std::collections::{BTreeMap, BTreeSet};

pub(super) type Statuses = BTreeMap<TestName, TestStatus>;

/// A test that passes with the change, and not without its other files.
pub(super) struct Candidate {
    pub(super) name: TestName,
    /// Whether it ran without them, and one of its assertions failed.
    failed_an_assertion: bool,
    /// Whether its source has no assertion.
    only_calls: bool,
}

/// The tests that pass in `one`, and that `other` does not have under any name.
pub(super) fn only_in(one: &Statuses, other: &Statuses) -> Vec<TestName> {
    let listed = |statuses: &Statuses| {
        let tests = statuses.keys().map(|name| (name.clone(), Some(TestStatus::Passed))).collect();
        ListedTests { tests, ..ListedTests::default() }
    };
    let list = TestList::new(&listed(one), None);
    let lost = list.lost_in(Some(&TestList::new(&listed(other), Some(&list))), &[]);
    lost.into_iter().map(|(name, _)| name).filter(|name| one[name] == TestStatus::Passed).collect()
}

/// `green` ran with the change, `red` without its other files, and `old` without any of it. A test that did not even
/// load in `red` counts only if the change adds or edits it.
pub(super) fn candidates(change: &SplitChange, green: &Statuses, red: &Statuses, old: &Statuses) -> Vec<Candidate> {
    let new: BTreeSet<_> = only_in(green, old).into_iter().collect();
    let not_loaded = only_in(green, red).into_iter().filter(|name| change.writes(name) || new.contains(name));
    let failed = red.iter().filter(|(name, status)| status.is_red() && green.get(*name) == Some(&TestStatus::Passed));
    let candidate = |name: TestName| Candidate {
        failed_an_assertion: red.get(&name) == Some(&TestStatus::Failed),
        only_calls: change.asserts_nothing(&name),
        name,
    };
    failed.map(|(name, _)| name.clone()).chain(not_loaded).map(candidate).collect()
}

/// What the knock-outs of one function have shown.
#[derive(Default)]
pub(super) struct Effect {
    /// Whether the candidates ran. A knock-out that does not compile, or that hangs, says nothing.
    has_run: bool,
    /// Whether any test failed, old ones included.
    is_noticed: bool,
    /// The candidates that noticed. One with no assertion may crash on a knock-out, which is not noticing it.
    pub(super) noticed_by: BTreeSet<TestName>,
}

impl Effect {
    /// A function that does nothing is its own knock-out, and the tests have passed with it.
    pub(super) fn of_hollow_function() -> Self {
        Self { has_run: true, ..Self::default() }
    }

    pub(super) fn add(&mut self, green: &Statuses, candidates: &[Candidate], ran: &Statuses) {
        self.has_run |= candidates.iter().any(|it| ran.contains_key(&it.name));
        self.is_noticed |=
            ran.iter().any(|(name, status)| status.is_red() && green.get(name) == Some(&TestStatus::Passed));
        let notices = |it: &&Candidate| match ran.get(&it.name) {
            Some(TestStatus::Failed) => true,
            Some(TestStatus::Crashed) => !it.only_calls,
            Some(TestStatus::Passed | TestStatus::Skipped) | None => false,
        };
        self.noticed_by.extend(candidates.iter().filter(notices).map(|it| it.name.clone()));
    }
}

/// What all suites have shown.
#[derive(Default)]
pub(super) struct Findings {
    tests: BTreeSet<TestName>,
    why_not: NoProof,
    /// For each function that a knock-out has said something about, by its place in the change: whether it was noticed.
    is_noticed: BTreeMap<usize, bool>,
}

impl Findings {
    pub(super) fn has_proof(&self) -> bool {
        !self.tests.is_empty()
    }

    pub(super) fn fell_short(&mut self, why: NoProof) {
        if matches!(self.why_not, NoProof::NoTest | NoProof::PassWithoutChange) {
            self.why_not = why;
        }
    }

    /// `effects` are of the change's first functions, in order.
    pub(super) fn add(&mut self, change: &SplitChange, candidates: &[Candidate], effects: &[Effect]) {
        for (place, effect) in effects.iter().enumerate().filter(|(_, it)| it.has_run || it.is_noticed) {
            *self.is_noticed.entry(place).or_default() |= effect.is_noticed;
        }
        let mut proving = proving(candidates, effects);
        if proving.is_empty() {
            // A test that a function no longer does something passes with that function knocked out. Other tests then
            // have to show that it still does the rest.
            let guarded: Vec<_> = change.functions.iter().zip(effects).filter(|(_, it)| it.is_noticed).collect();
            let is_about_one = |it: &&Candidate| guarded.iter().any(|(function, _)| change.calls(&it.name, function));
            let failed = candidates.iter().filter(|it| it.failed_an_assertion);
            proving.extend(failed.filter(is_about_one).map(|it| it.name.clone()));
        }
        if proving.is_empty() {
            let tests = ShortList::of(candidates.iter().map(|it| &it.name));
            let tried = change.functions.iter().zip(effects).filter(|(_, effect)| effect.has_run);
            self.fell_short(if candidates.iter().all(|it| it.only_calls) {
                NoProof::AssertNothing { tests }
            } else {
                NoProof::NoticeNothing { tests, functions: ShortList::of(tried.map(|(function, _)| &function.name)) }
            });
        }
        self.tests.extend(proving);
    }

    pub(super) fn into_outcome(self, change: &SplitChange) -> ProveOutcome {
        let unnoticed = self.is_noticed.iter().filter(|(_, is_noticed)| !**is_noticed).map(|(place, _)| {
            let function = &change.functions[*place];
            Function { path: function.path.clone(), line: function.line, name: function.name.clone() }
        });
        let mut unnoticed: Vec<_> = unnoticed.collect();
        unnoticed.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
        ProveOutcome {
            tests: self.tests.into_iter().collect(),
            why_not: self.why_not,
            unnoticed,
            ..ProveOutcome::default()
        }
    }
}

/// A candidate has to notice a knock-out, unless none could be run. If only some could not, the code that it is about
/// may be among those, and it counts if it failed on an assertion, and so not just for naming new code.
fn proving(candidates: &[Candidate], effects: &[Effect]) -> Vec<TestName> {
    let not_run = effects.iter().filter(|effect| !effect.has_run).count();
    let proves = |it: &&Candidate| {
        effects.iter().any(|effect| effect.noticed_by.contains(&it.name))
            || (not_run == effects.len() && (it.failed_an_assertion || !it.only_calls))
            || (not_run > 0 && it.failed_an_assertion)
    };
    candidates.iter().filter(proves).map(|it| it.name.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use TestStatus::{Crashed, Failed, Passed};

    /// Whether one test, which was `red` without the change, proves it. `None` is a run in which it did not load.
    fn proves(only_calls: bool, red: Option<TestStatus>, knock_outs: &[Option<TestStatus>]) -> bool {
        let name = TestName::new("a::t");
        let candidates = [Candidate { name: name.clone(), failed_an_assertion: red == Some(Failed), only_calls }];
        let effect = |status: &Option<TestStatus>| {
            let mut effect = Effect::default();
            effect.add(
                &[(name.clone(), Passed)].into(),
                &candidates,
                &status.map(|it| (name.clone(), it)).into_iter().collect(),
            );
            effect
        };
        !proving(&candidates, &knock_outs.iter().map(effect).collect::<Vec<_>>()).is_empty()
    }

    #[test]
    fn a_test_counts_only_if_it_notices_a_knock_out_that_could_be_run() {
        assert!(proves(false, None, &[Some(Passed), Some(Failed)]));
        assert!(proves(false, None, &[Some(Crashed)]));
        assert!(!proves(false, Some(Failed), &[Some(Passed)]));
        assert!(!proves(false, None, &[Some(Passed), None]));
        assert!(proves(false, Some(Failed), &[Some(Passed), None]));
    }

    #[test]
    fn red_then_green_is_enough_where_nothing_can_be_knocked_out_unless_the_test_asserts_nothing() {
        assert!(proves(false, None, &[]) && proves(false, None, &[None]));
        assert!(!proves(true, Some(Crashed), &[]) && !proves(true, None, &[None]));
        assert!(!proves(true, None, &[Some(Crashed)]));
    }
}
