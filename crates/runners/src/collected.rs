//! Adds up the results of all the runners in one check.

use greenrail_types::test_results::{TestName, TestResult, TestRun, TestStatus};
use indexmap::IndexMap;
use std::{collections::HashMap, path::Path};

const MAX_MESSAGE_CHARS: usize = 2000;
const CUT: &str = "\n[…]\n";

/// The message of a test that started and has no result.
pub const UNFINISHED: &str = "the process ended or was stopped during this test";

/// A runner ran, but the list of its tests would be incomplete.
pub(crate) struct Unreadable;

pub(crate) struct Collected {
    /// The tree's path and a slash, which messages do without.
    root: String,
    tests: IndexMap<String, (TestStatus, String)>,
    has_runner: bool,
    has_load_errors: bool,
}

impl Collected {
    pub(crate) fn new(root: &Path) -> Self {
        let root = format!("{}/", root.display());
        Self { root, tests: IndexMap::new(), has_runner: false, has_load_errors: false }
    }

    pub(crate) fn note_runner(&mut self) {
        self.has_runner = true;
    }

    pub(crate) fn has_runner(&self) -> bool {
        self.has_runner
    }

    pub(crate) fn note_load_error(&mut self) {
        self.has_runner = true;
        self.has_load_errors = true;
    }

    /// If the test has a result already, the worse one stands. A skip is no result, and the first failure is kept.
    pub(crate) fn add(&mut self, name: &str, status: TestStatus, message: &str) {
        self.has_runner = true;
        let name = name.replace(&self.root, "");
        let stands = |(earlier, _): &(TestStatus, String)| earlier.is_red() || status == TestStatus::Skipped;
        if !self.tests.get(&name).is_some_and(stands) {
            let message = if status.is_red() { self.tidy(message) } else { String::new() };
            self.tests.insert(name, (status, message));
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.tests.keys().map(String::as_str)
    }

    pub(crate) fn finish(self) -> Option<TestRun> {
        let result = |(name, (status, message))| TestResult { name: TestName::new(name), status, message };
        let mut run =
            TestRun { tests: self.tests.into_iter().map(result).collect(), has_load_errors: self.has_load_errors };
        // If nothing loads, the fault is hardly in the files, and to excuse them would leave no suite.
        if run.tests.iter().all(|test| test.name.is_unloaded_file()) {
            run.has_load_errors |= !run.tests.is_empty();
            run.tests.clear();
        }
        self.has_runner.then_some(run)
    }

    /// Keeps both ends of a long message: runners put the assertion at one of them, and the place at the other.
    fn tidy(&self, message: &str) -> String {
        let plain = anstream::adapter::strip_str(message).to_string();
        let plain = plain.replace(&format!("file://{}", self.root), "").replace(&self.root, "");
        let chars: Vec<char> = plain.trim().chars().collect();
        if chars.len() <= MAX_MESSAGE_CHARS {
            return chars.into_iter().collect();
        }
        let half = (MAX_MESSAGE_CHARS - CUT.len()) / 2;
        chars[..half].iter().copied().chain(CUT.chars()).chain(chars[chars.len() - half..].iter().copied()).collect()
    }
}

/// Tells apart the tests of one run that have the same name.
#[derive(Default)]
pub(crate) struct Numbering(HashMap<String, usize>);

impl Numbering {
    pub(crate) fn unique(&mut self, name: String) -> String {
        let count = self.0.entry(name.clone()).or_default();
        *count += 1;
        if *count == 1 { name } else { format!("{name} #{count}") }
    }
}
