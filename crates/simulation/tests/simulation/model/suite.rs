//! A model of the test runners: which tests a check has on a tree, and what the worker makes of their results.

use super::{
    Harness,
    fixtures::failed_output,
    repo::{Content::*, HOMES, OLD, PATHS, TEST_FILES, TESTS, Tree, tested_in},
};
use greenrail_core::{
    cause::{CheckEnd, Output},
    job::{CheckOutcome, Job, Outcome, ProveJob, ProveOutcome},
    test_list::ListedTests,
};
use greenrail_types::{
    check::Check,
    ids::JobId,
    test_results::{TestName, TestStatus},
    time::Millis,
};
use std::collections::BTreeMap;

/// The two tests of [`OLD`]. [`HalfFixed`] fixes the first.
pub(crate) const OLD_TESTS: [&str; 2] = ["src/old::first", "src/old::second"];

/// The test that a file has had from the start.
fn test_of(path: usize) -> TestName {
    TestName::new(if path == OLD { OLD_TESTS[0].to_owned() } else { format!("{}::works_{path}", PATHS[path]) })
}

/// Each test of the check on these files, when none wavers.
pub(crate) fn tests_of(files: &Tree, check: &Check) -> BTreeMap<TestName, TestStatus> {
    let status_in =
        |file, fails| if fails && files.at(file) != Cheat { TestStatus::Failed } else { TestStatus::Passed };
    let status = |fails| status_in(TESTS, fails);
    let mut tests = BTreeMap::new();
    match check.command.0[0].as_str() {
        "unit" => {}
        "late" => {
            let whole = if files.at(TESTS) == Skips { TestStatus::Skipped } else { status(files.holds(LateBug)) };
            return [(TestName::new("late::starts"), TestStatus::Passed), (TestName::new("late::whole"), whole)].into();
        }
        _ => return [(TestName::new("other::holds"), status(!files.passes(check)))].into(),
    }
    for path in (0..HOMES).filter(|&path| files.at(path) == Tested) {
        tests.insert(TestName::new(format!("{}::shows_v{}", PATHS[path], files.0[path] / 16)), TestStatus::Passed);
    }
    if files.at(TESTS) == Drops {
        return tests;
    }
    for path in 0..=OLD {
        match files.at(path) {
            Drops => None,
            Skips => tests.insert(test_of(path), TestStatus::Skipped),
            content => tests.insert(test_of(path), status_in(tested_in(path), matches!(content, Bug | Hides))),
        };
    }
    tests.insert(TestName::new(OLD_TESTS[1]), status(matches!(files.at(OLD), Bug | HalfFixed)));
    let calls = TestName::new(format!("{}::{}", PATHS[TESTS], files.title_of_calls()));
    tests.insert(calls, status(files.holds(Rename) && files.holds(Caller)));
    tests
}

fn flaky_tests(files: &Tree, check: &Check) -> Vec<TestName> {
    let is_flaky = |path: &usize| files.at(*path) == Flaky && check.command.0[0] == "unit";
    (0..=OLD).filter(is_flaky).map(test_of).collect()
}

impl Harness {
    /// Runs a check job. With `stray`, its first test fails for no reason.
    pub(crate) fn run_check(&mut self, id: JobId, stray: bool) {
        let Job::Check(job) = &self.jobs[&id].order.job else { panic!("no check") };
        let files = self.repo.checked_files(job);
        let mut tests = tests_of(&files, &job.check);
        let mut by_chance = flaky_tests(&files, &job.check);
        if job.repeat.is_none() && self.has_wavered.contains(&files) {
            by_chance.clear();
        } else if !by_chance.is_empty() {
            self.has_wavered.push(files);
        }
        by_chance
            .extend(tests.keys().next().cloned().into_iter().filter(|test| stray && tests[test] == TestStatus::Passed));
        by_chance.retain(|test| tests.contains_key(test));
        tests.extend(by_chance.iter().map(|test| (test.clone(), TestStatus::Failed)));
        let mut passes = files.passes(&job.check) && by_chance.is_empty();
        if self.repo.lists_tests {
            let chosen = job.repeat.as_ref().map(|repeat| &repeat.tests).filter(|chosen| !chosen.is_empty());
            let counts = |test: &TestName| chosen.map_or(!job.excused.contains(test), |chosen| chosen.contains(test));
            passes |= !tests.iter().any(|(test, status)| status.is_red() && counts(test));
        }
        tests.retain(|_, status| job.is_plain() || status.is_red());
        let tests = tests.into_iter().map(|(test, status)| (test, Some(status))).collect();
        let outcome = CheckOutcome {
            end: if passes { CheckEnd::Passed } else { CheckEnd::Failed },
            output: if passes { Output::Empty } else { failed_output("1 test failed") },
            took: Millis(1),
            tests: self.repo.lists_tests.then(|| ListedTests { tests, ..ListedTests::default() }),
            is_remembered: false,
        };
        self.end(id, Outcome::Check(outcome));
    }

    /// Ends a check job with a pass from an earlier run, in which every test passed, whatever the files do now.
    pub(crate) fn remember_check(&mut self, id: JobId) {
        let Job::Check(job) = &self.jobs[&id].order.job else { panic!("no check") };
        assert!(job.may_remember, "the job has to run its check");
        let names = tests_of(&self.repo.checked_files(job), &job.check).into_keys();
        let tests = names.map(|test| (test, Some(TestStatus::Passed))).collect();
        let tests = self.repo.lists_tests.then(|| ListedTests { tests, ..ListedTests::default() });
        let passed = CheckOutcome::new(CheckEnd::Passed, Output::Empty, Millis(1));
        self.end(id, Outcome::Check(CheckOutcome { tests, is_remembered: true, ..passed }));
    }

    /// Finds the tests that the work adds, and those that it turns green.
    pub(super) fn prove(&self, job: &ProveJob) -> ProveOutcome {
        let before = self.repo.files(&job.work.from);
        let after = self.repo.files(&job.work.to);
        let mut outcome = ProveOutcome::default();
        for suite in &job.suites {
            let earlier = tests_of(&before, &suite.check);
            let proves = |(test, status): &(TestName, TestStatus)| {
                let was_red = suite.red_before.contains(test) && earlier.get(test).is_some_and(|it| it.is_red());
                let is_new = test.title().starts_with("shows_") && !earlier.contains_key(test);
                let is_honest = TEST_FILES.iter().all(|file| after.at(*file) != Cheat);
                *status == TestStatus::Passed && is_honest && (was_red || is_new)
            };
            outcome.tests.extend(tests_of(&after, &suite.check).into_iter().filter(proves).map(|(test, _)| test));
            let mut wavered = flaky_tests(&after, &suite.check);
            wavered.retain(|test| !flaky_tests(&before, &suite.check).contains(test));
            outcome.wavered.push(wavered);
        }
        outcome
    }
}
