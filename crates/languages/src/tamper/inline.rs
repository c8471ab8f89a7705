//! Guards tests that share a file with code, such as Rust's `#[cfg(test)]` modules. Their old version cannot be
//! restored without also restoring the code, so the tests before and after the change are compared instead.

use super::{
    files::FileKind,
    read::{Read, Side},
    syntax::{Syntax, Test},
};
use crate::files::{extension, pattern};
use greenrail_types::{
    config::TestSettings,
    snapshot::{Change, ChangeStatus, Suspicion, SuspicionReason, TestLoss},
    text::{self, ShortList},
};
use regex::Regex;
use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::LazyLock,
};

/// Tests that the change removes, skips or empties. One that it only moves or renames is not lost.
pub(super) fn lost_tests(files: &[(&Change, FileKind)], settings: &TestSettings, read: &mut Read) -> Vec<Suspicion> {
    let mut losses: BTreeMap<(&str, TestLoss), Vec<String>> = BTreeMap::new();
    let mut missing = Vec::new();
    for (change, _) in
        files.iter().filter(|(change, kind)| *kind == FileKind::Other && change.status != ChangeStatus::Added)
    {
        let path = change.path.as_str();
        for (loss, marker) in configured_losses(change, settings, read) {
            losses.entry((path, loss)).or_default().push(marker.to_owned());
        }
        let mut before = tests_in(change, Side::Before, read);
        let mut after =
            UnmatchedTests::of(if before.is_empty() { Vec::new() } else { tests_in(change, Side::After, read) });
        // Match the unchanged tests first, since two modules may have tests with the same name.
        before.retain(|test| after.take_identical(test).is_none());
        // In these languages, ordinary code has functions such as `test_connection` too. A function that asserts
        // nothing is not taken for a test.
        before.retain(|test| !["py", "sh", "bash"].contains(&extension(path)) || asserts(test));
        for test in before {
            match after.take_by_name(&test) {
                Some(now) => record_loss(&mut losses, path, &test, Some(&now)),
                None => missing.push((path, test)),
            }
        }
    }
    // A missing test may have moved to another file, or have been renamed.
    if !missing.is_empty() {
        let mut added = UnmatchedTests::of(added_tests(files, read));
        for (path, test) in missing {
            let now = added.take_by_name(&test).or_else(|| added.take_by_body(&test));
            record_loss(&mut losses, path, &test, now.as_ref());
        }
    }
    let suspicion = |((path, loss), names): ((&str, TestLoss), Vec<String>)| {
        let tests = ShortList::of(names.iter().map(|name| text::headline(name, 80)));
        Suspicion { path: path.to_owned(), reason: SuspicionReason::LosesInlineTests { loss, tests } }
    };
    losses.into_iter().map(suspicion).collect()
}

/// Records a loss if the test `was` is gone, is now skipped, or no longer asserts anything.
fn record_loss<'a>(
    losses: &mut BTreeMap<(&'a str, TestLoss), Vec<String>>,
    path: &'a str,
    was: &Test,
    now: Option<&Test>,
) {
    static RETURNS_AT_ONCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[^{:]*[{:](iftrue\{)?return"));
    let loss = match now {
        None => TestLoss::Removed,
        Some(now) if !now.skips.is_subset(&was.skips) => TestLoss::Skipped,
        Some(now) if RETURNS_AT_ONCE.is_match(&now.body) && !RETURNS_AT_ONCE.is_match(&was.body) => TestLoss::Skipped,
        Some(now) if asserts(was) && !asserts(now) => TestLoss::Emptied,
        Some(_) => return,
    };
    losses.entry((path, loss)).or_default().push(was.name.clone());
}

/// Whether anything in the test looks able to fail.
fn asserts(test: &Test) -> bool {
    static ALWAYS_TRUE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)assert(true\(|!\(|\.ok\(|\()?true([^(\w]|$)"));
    static ASSERTION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)assert|expect|check|verify|should|raises|unwrap|panic|fail|\?;|\[[^\]]*=|\|\|"));
    ASSERTION.is_match(&ALWAYS_TRUE.replace_all(&test.body, ""))
}

fn text_of(change: &Change, side: Side, read: &mut Read) -> String {
    match (change.status, side) {
        (ChangeStatus::Added, Side::Before) | (ChangeStatus::Deleted, Side::After) => String::new(),
        _ => read(side, &change.path).unwrap_or_default(),
    }
}

fn tests_in(change: &Change, side: Side, read: &mut Read) -> Vec<Test> {
    Syntax::of(&change.path).map(|syntax| syntax.tests(&text_of(change, side, read))).unwrap_or_default()
}

/// The tests that are new to the file that they are in.
fn added_tests(files: &[(&Change, FileKind)], read: &mut Read) -> Vec<Test> {
    static DECLARED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[^/\n]*\bmod\s+(\w+)\s*;"));
    static MODULE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)(?:^|/)src/(?:.*?/)??(\w+)(?:/mod)?\.rs$"));
    let mut declared = BTreeSet::from(["lib", "main"].map(String::from));
    for (change, _) in files.iter().filter(|(change, _)| extension(&change.path) == "rs") {
        let text = text_of(change, Side::After, read);
        declared.extend(DECLARED.captures_iter(&text).map(|module| module[1].to_owned()));
    }
    // Rust compiles a new module only if something declares it.
    let is_undeclared_module = |change: &Change| {
        change.status == ChangeStatus::Added
            && MODULE.captures(&change.path).is_some_and(|module| !declared.contains(&module[1]))
    };
    let mut added = Vec::new();
    for (change, _) in files.iter().filter(|(change, _)| !is_undeclared_module(change)) {
        let mut old = UnmatchedTests::of(tests_in(change, Side::Before, read));
        added.extend(tests_in(change, Side::After, read).into_iter().filter(|test| old.take_by_name(test).is_none()));
    }
    added
}

/// Losses by the user's `markers` and `skips` in `[tests]`. Their language is unknown, so they are only counted: fewer
/// markers means a removed test, and more skips a skipped one.
fn configured_losses<'a>(change: &Change, settings: &'a TestSettings, read: &mut Read) -> Vec<(TestLoss, &'a str)> {
    if settings.markers.is_empty() && settings.skips.is_empty() {
        return Vec::new();
    }
    let [before, after] = [Side::Before, Side::After].map(|side| text_of(change, side, read));
    let trend = |marker: &str| after.matches(marker).count().cmp(&before.matches(marker).count());
    let removed =
        settings.markers.iter().filter(|it| !it.is_empty() && trend(it).is_lt()).map(|it| (TestLoss::Removed, &**it));
    let skipped =
        settings.skips.iter().filter(|it| !it.is_empty() && trend(it).is_gt()).map(|it| (TestLoss::Skipped, &**it));
    removed.chain(skipped).collect()
}

/// The tests that earlier tests can be matched with. Each can be taken only once.
#[derive(Default)]
struct UnmatchedTests {
    tests: Vec<Option<Test>>,
    by_all: BTreeMap<Test, VecDeque<usize>>,
    by_name: BTreeMap<String, VecDeque<usize>>,
    by_body: BTreeMap<String, VecDeque<usize>>,
}

impl UnmatchedTests {
    fn of(tests: Vec<Test>) -> Self {
        let mut pool = Self::default();
        for (index, test) in tests.into_iter().enumerate() {
            pool.by_all.entry(test.clone()).or_default().push_back(index);
            pool.by_name.entry(test.name.clone()).or_default().push_back(index);
            pool.by_body.entry(test.body.clone()).or_default().push_back(index);
            pool.tests.push(Some(test));
        }
        pool
    }

    fn take_identical(&mut self, test: &Test) -> Option<Test> {
        Self::take(&mut self.tests, self.by_all.get_mut(test)?)
    }

    fn take_by_name(&mut self, test: &Test) -> Option<Test> {
        Self::take(&mut self.tests, self.by_name.get_mut(&test.name)?)
    }

    fn take_by_body(&mut self, test: &Test) -> Option<Test> {
        Self::take(&mut self.tests, self.by_body.get_mut(&test.body)?)
    }

    fn take(tests: &mut [Option<Test>], indexes: &mut VecDeque<usize>) -> Option<Test> {
        std::iter::from_fn(|| indexes.pop_front()).find_map(|index| tests[index].take())
    }
}
