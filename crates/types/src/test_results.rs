//! The tests that a check ran, and the choice of tests to run.

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, fmt, sync::LazyLock};

/// A test's name, in parts that are joined by `::`. The first part says where the test is: its file, or else its package
/// or class. The last is its own title, with any parameters: `tests/test_lex.py::Strings::test_escapes[tab]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct TestName(String);

impl TestName {
    pub const SEPARATOR: &str = "::";
    const DOES_NOT_LOAD: &str = "::(does not load)";

    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    /// Stands for the tests of a file that does not load, so that it can be an old failure like any other.
    pub fn of_unloaded_file(file: &str) -> Self {
        Self(format!("{file}{}", Self::DOES_NOT_LOAD))
    }

    pub fn is_unloaded_file(&self) -> bool {
        self.0.ends_with(Self::DOES_NOT_LOAD)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first part: the test's file, package or class.
    pub fn place(&self) -> &str {
        self.0.split(Self::SEPARATOR).next().unwrap_or_default()
    }

    /// The last part. Parameters may hold the separator too.
    pub fn title(&self) -> &str {
        let place = self.place().len();
        let parameters = if self.0.ends_with(']') { self.0[place..].find('[').map(|at| place + at) } else { None };
        let start = self.0[..parameters.unwrap_or(self.0.len())].rfind(Self::SEPARATOR);
        &self.0[start.map_or(0, |at| at + Self::SEPARATOR.len())..]
    }

    /// If this is the test that the source code calls `title`, or one of its cases: what follows that title.
    pub fn after_title(&self, title: &str) -> Option<&str> {
        let rest = self.title().strip_prefix(title)?;
        (rest.is_empty() || rest.starts_with(['[', '/', '(']) || rest.starts_with(" #")).then_some(rest)
    }

    /// Whether a user means this test by `pattern`: its whole name, or parts of it that follow one another, such as its
    /// file, its class or its title. Dots may stand for `::`, as unittest and JUnit write names.
    pub fn is_meant_by(&self, pattern: &str) -> bool {
        let dotted =
            |name: &str| format!(".{}.", name.replace(".py::", ".").replace("::", ".").replace(['/', '['], "."));
        !pattern.trim().is_empty() && dotted(&self.0).contains(&dotted(pattern.trim().trim_end_matches(".py")))
    }
}

/// A name or a title without what may differ from run to run: line numbers, parameters, addresses, ids and times.
pub fn without_generated_parts(name: &str) -> String {
    static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
        let uuid = r"[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}";
        let others = r"\[.*\]$|/tmp/\S*|0x[[:xdigit:]]+|\b[[:xdigit:]]*\d[[:xdigit:]]*\b|\d{4,}";
        Regex::new(&format!("{uuid}|{others}")).expect("a built-in pattern is valid")
    });
    GENERATED.replace_all(name, "#").into_owned()
}

impl fmt::Display for TestName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Passed,
    /// One of its assertions did not hold.
    Failed,
    /// It ended in another way: an exception, a panic, a timeout, or an error in its fixtures.
    Crashed,
    /// It did not run, or its failure was expected and so does not count.
    Skipped,
}

impl TestStatus {
    pub fn is_red(self) -> bool {
        matches!(self, Self::Failed | Self::Crashed)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    pub name: TestName,
    pub status: TestStatus,
    /// Why a red test failed.
    pub message: String,
}

/// What the test runners reported during one run of a check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRun {
    /// No two have the same name.
    pub tests: Vec<TestResult>,
    /// Whether some tests are unknown, because code did not load or compile. A single file that does not load is
    /// [listed](TestName::of_unloaded_file) instead, if others do.
    pub has_load_errors: bool,
}

/// The tests that a check is to run. A runner that cannot choose them may run more, but never fewer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    #[default]
    All,
    /// The tests that are written in these files of the repository, and the named ones.
    Only {
        files: Vec<String>,
        names: Vec<TestName>,
    },
    Except(Vec<TestName>),
}

impl Selection {
    /// These tests and the others in their files, since a test may need those before it.
    pub fn files_of(names: &[TestName]) -> Self {
        let files: BTreeSet<_> = names.iter().map(|name| name.place().to_owned()).collect();
        Self::Only { files: files.into_iter().collect(), names: names.to_vec() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_keeps_its_parameters() {
        let title = |name: &str| TestName::new(name).title().to_owned();
        assert_eq!(title("tests/test_net.py::Hosts::test_parses[::1]"), "test_parses[::1]");
        assert_eq!(title("app/[id]/page.test.js::page::shows [a]"), "shows [a]");
        assert_eq!(title("alone"), "alone");
    }

    #[test]
    fn a_user_may_name_a_test_in_the_ways_that_runners_print_it() {
        let name = TestName::new("tests/test_lex.py::Strings::test_escapes[tab]");
        for pattern in [name.as_str(), "test_escapes", "tests/test_lex.py", "test_lex.Strings.test_escapes", "Strings"]
        {
            assert!(name.is_meant_by(pattern), "{pattern}");
        }
        for pattern in ["", "escapes", "test_escapes[newline]", "tests/test_le", "Other::test_escapes"] {
            assert!(!name.is_meant_by(pattern), "{pattern}");
        }
    }

    #[test]
    fn generated_parts_do_not_tell_names_apart_and_written_ones_do() {
        let is_same = |one, other| without_generated_parts(one) == without_generated_parts(other);
        assert!(is_same("src/lib.rs::parse (line 12)", "src/lib.rs::parse (line 140)"));
        assert!(is_same("a.py::test_x[<Box at 0x7f3a>]", "a.py::test_x[<Box at 0x7e11>]"));
        assert!(is_same("a.js::listens on 40123", "a.js::listens on 39001"));
        assert!(is_same(
            "p::TestId/3f2b8c1e-aaaa-4bcd-9e01-0123456789ab",
            "p::TestId/0a1b2c3d-12ef-4fff-8abc-ba9876543210"
        ));
        assert!(!is_same("a.py::test_case_1", "a.py::test_case_2"));
    }
}
