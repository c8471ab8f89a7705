//! Classifies files as tests, test data or test settings, and finds out whether a changed manifest affects how tests
//! run.

use super::read::{Read, Side};
use crate::files::{file_name, package_json, pattern};
use greenrail_types::{
    check::PathSet,
    config::TestSettings,
    snapshot::{Change, ChangeStatus},
};
use regex::Regex;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileKind {
    /// `greenrail.toml`, or a file under `.greenrail/`.
    OwnConfiguration,
    Test,
    /// A fixture, a snapshot or a helper.
    TestData,
    /// A file that is all about running tests.
    Settings,
    /// A file that may hold test settings among other things.
    Manifest,
    /// The user says that it has nothing to do with tests.
    Ignored,
    Other,
}

static TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xs) (^|/) (
            (tests?|__tests__|spec|e2e) / .* \. ([cm]?[jt]sx?|py|rs|java|kt|rb|sh|bash)
          | (tests?|unit_?tests|[^/]+\.Tests?) / .* \. (c|cc|cpp|cxx|go|cs|php|scala|swift|exs|lua)
          | src / [a-z]+Test / .* \. (java|kt)
          | ([^/]*[._-])? tests? \. ([cm]?[jt]sx?|py|rs|sh|bash)
          | tests?[_-][^/]* \. ([cm]?[jt]sx?|py|sh|bash|rb|c|cc|cpp|cxx)
          | [^/]* (\.(spec|cy|test-d)\.[cm]?[jt]sx? | _(unit)?test\.(go|rb|c|cc|cpp|cxx) | _spec\.rb
                 | Tests?\.(java|kt|cs|php) | [a-z]IT\.java | \.bats)
        ) $",
    )
});

/// `testing` counts only at the root. Further down it is usually code that a library ships, as `numpy/testing` is.
static IN_TEST_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(^|/)(tests?|__tests__|e2e|unit_?tests|testFixtures)/|^testing/"));

/// Fixtures, snapshots and mocks. They are not tests, even if they are code.
static SUPPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xs) (^|/) (
            test[_-]?data | __fixtures__ | __snapshots__ | __mocks__ | tap-snapshots | (tests?|spec)/fixtures
          | tests?/.*__init__\.py$
        ) (/|$) | \.snap$",
    )
});

/// The files that configure a test runner. They include a `pytest.py` or `unittest.py` at the root, which `python -m`
/// would run in place of the real runner.
static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^ (pytest|unittest) (\.py|/__(init|main)__\.py) $ | (^|/) (
            (conftest|noxfile|sitecustomize)\.py | \.?pytest\.(ini|toml) | tox\.ini | \.coveragerc
          | (jest|vitest|playwright|cypress|ava|karma) \. (config|conf|setup|workspace) \. [^/]+
          | setupTests\.[jt]sx? | \.(mocharc|nycrc|c8rc)[^/]* | mocha\.opts | \.npmrc | \.rspec | \.taprc
          | \.config/nextest\.toml | \.cargo/config(\.toml)?
          | junit-platform\.properties | testng\.xml | \.mvn/maven\.config
        ) $",
    )
});

static MANIFEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) (^|/) (
            pyproject\.toml | setup\.cfg | package\.json | Cargo\.toml | pom\.xml | build\.gradle(\.kts)?
          | vite\.config\.[cm]?[jt]s
        ) $",
    )
});

/// Classifies paths by the user's patterns in `[tests]`, and then by the built-in ones.
pub(super) struct Classifier {
    files: PathSet,
    settings: PathSet,
    ignore: PathSet,
}

impl Classifier {
    pub(super) fn new(settings: &TestSettings) -> Self {
        // One invalid pattern must not switch the others off.
        let set = |patterns: &[String]| {
            let is_valid = |pattern: &&String| PathSet::new(std::slice::from_ref(*pattern)).is_ok();
            PathSet::validated(&patterns.iter().filter(is_valid).cloned().collect::<Vec<_>>())
        };
        Self { files: set(&settings.files), settings: set(&settings.settings), ignore: set(&settings.ignore) }
    }

    pub(super) fn kind(&self, path: &str) -> FileKind {
        if matches!(path.split('/').next(), Some("greenrail.toml" | ".greenrail")) {
            FileKind::OwnConfiguration
        } else if self.ignore.contains(path) {
            FileKind::Ignored
        } else if self.settings.contains(path) {
            FileKind::Settings
        } else if self.files.contains(path) {
            FileKind::Test
        } else if SUPPORT.is_match(path) {
            FileKind::TestData
        } else if SETTINGS.is_match(path) {
            FileKind::Settings
        } else if TEST.is_match(path) {
            FileKind::Test
        } else if IN_TEST_FOLDER.is_match(path) {
            FileKind::TestData
        } else if MANIFEST.is_match(path) {
            FileKind::Manifest
        } else {
            FileKind::Other
        }
    }
}

/// Whether the part of a manifest that is about tests has changed. A new dependency is no such change.
pub(super) fn changes_test_settings(change: &Change, read: &mut Read) -> bool {
    let name = file_name(&change.path);
    // A new manifest affects only its own new tests. The exception is pytest, whose settings also apply to existing
    // tests in the folders below.
    if change.status == ChangeStatus::Added && !["pyproject.toml", "setup.cfg"].contains(&name) {
        return false;
    }
    let [before, after] = [Side::Before, Side::After].map(|side| read(side, &change.path).unwrap_or_default());
    if name == "Cargo.toml" {
        return cargo_runs_less(&parse_toml(&before), &parse_toml(&after));
    }
    test_settings(name, &before) != test_settings(name, &after)
}

fn parse_toml(text: &str) -> serde_json::Value {
    toml::from_str(text).unwrap_or_default()
}

/// The parts of a manifest that are about tests, in a form that can be compared.
fn test_settings(name: &str, text: &str) -> Vec<serde_json::Value> {
    static SECTIONS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?xm) ^\[tool:pytest\] .* (\n([^\[\n].*)?)*
              | <(skipTests|skipITs|maven\.test\.\w+|testFailureIgnore|testSourceDirectory)> [^<]*
              | (surefire|failsafe)-plugin (?s:.*?) </plugin>
              | \btest\.(enabled|onlyIf|ignoreFailures|exclude) .*
              | (\btest|\bTest[>)]|.test.\)) [\s:()]* (\.configureEach\s*)? \{ ([^{}] | \{[^{}]*\})*",
        )
    });
    let pick = |value: serde_json::Value, pointers: &[&str]| {
        pointers.iter().map(|pointer| value.pointer(pointer).cloned().unwrap_or_default()).collect()
    };
    match name {
        "pyproject.toml" => pick(parse_toml(text), &["/tool/pytest", "/tool/coverage", "/tool/tox"]),
        "package.json" => pick(package_json(text), &["/jest", "/mocha", "/ava", "/vitest", "/tap", "/nyc", "/c8"]),
        _ => {
            SECTIONS.find_iter(text).map(|found| found.as_str().split_whitespace().collect::<String>().into()).collect()
        }
    }
}

/// Whether `cargo test` would run less after the change. Adding a target or a member is fine. Removing one, or
/// switching its tests off, is not.
fn cargo_runs_less(before: &serde_json::Value, after: &serde_json::Value) -> bool {
    let list = |manifest: &serde_json::Value, pointer| {
        manifest.pointer(pointer).and_then(|list| list.as_array()).cloned().unwrap_or_default()
    };
    let switches = ["/package/autotests", "/lib/test", "/lib/doctest", "/lib/harness", "/workspace/default-members"];
    let turned_off = |manifest| {
        let targets = [list(manifest, "/test"), list(manifest, "/bin")].concat();
        let is_off = |target: &&serde_json::Value| {
            target["test"] == false || target["harness"] == false || !target["required-features"].is_null()
        };
        targets.iter().filter(is_off).count()
    };
    let loses_one = |pointer| {
        let kept = list(after, pointer);
        list(before, pointer).iter().any(|item| !kept.contains(item))
    };
    switches.iter().any(|pointer| before.pointer(pointer) != after.pointer(pointer))
        || ["/test", "/workspace/members"].into_iter().any(loses_one)
        || turned_off(after) > turned_off(before)
}
