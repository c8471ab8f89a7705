//! Which file of a Go package each test is in. Go itself reports only the package.

use crate::files;
use regex::Regex;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::LazyLock,
};

static TEST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*func\s+((?:Test|Example|Fuzz)\w*)\s*\(").expect("valid"));
/// The tests of testify's suites and of Ginkgo, which a function in another file may run.
static INDIRECT_TEST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^func \([^)]*\) Test|^var _ = ").expect("valid"));

pub(super) struct Package {
    /// The files that have each test function. There are several if each is for another system.
    pub(super) files_by_test: BTreeMap<String, Vec<String>>,
    pub(super) files_with_indirect_tests: BTreeSet<String>,
}

impl Package {
    pub(super) fn read(workspace: &Path, folder: &Path) -> Self {
        let mut package = Self { files_by_test: BTreeMap::new(), files_with_indirect_tests: BTreeSet::new() };
        for path in files::children(workspace, folder) {
            let Some(file) = path.to_str().filter(|file| file.ends_with("_test.go")) else { continue };
            let text = files::read(workspace, file).unwrap_or_default();
            for test in TEST.captures_iter(&text) {
                package.files_by_test.entry(test[1].to_owned()).or_default().push(file.to_owned());
            }
            if INDIRECT_TEST.is_match(&text) {
                package.files_with_indirect_tests.insert(file.to_owned());
            }
        }
        package
    }

    /// The file of a test or subtest. `None` if the package has no such test.
    pub(super) fn file_of(&self, test: &str) -> Option<&str> {
        self.files_by_test.get(function_of(test))?.first().map(String::as_str)
    }
}

pub(super) fn function_of(test: &str) -> &str {
    test.split_once('/').map_or(test, |(function, _)| function)
}
