//! Splits a project's files into tests, documents and code, so that one part can be tried without the others.

use super::files::{Classifier, FileKind};
use crate::{
    files::{extension, pattern},
    source,
};
use greenrail_types::config::TestSettings;
use regex::Regex;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Test code.
    Test,
    /// A fixture, a snapshot, a helper or a runner's settings.
    TestSupport,
    /// Prose, its pictures, a licence or a changelog.
    Document,
    /// Everything else. Such a file may also hold inline tests.
    Code,
}

static DOCUMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xsi) \. (md|markdown|mdx|rst|adoc|asciidoc|rdoc|txt) $
          | (^|/) (docs?|documentation|man) / .* \. (png|jpe?g|gif|svg|webp|pdf|tex|[1-9]) $
          | (^|/) (licen[cs]e|copying|unlicense) (-[a-z0-9-]+ | \.lesser)? $
          | (^|/) (?-i: README|NOTICE|AUTHORS|CONTRIBUTORS|CHANGELOG|ChangeLog|CHANGES|HISTORY|NEWS|TODO) $",
    )
});

/// Files that are named like prose, but that a program reads.
static READ_BY_PROGRAMS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xs) (^|/) (
            [^/]* (requirements|constraints) [^/]* | requirements/.* | CMakeLists | conanfile | robots | runtime
          | (?i:version) | meson_options | (src|lib|data)/.*
        ) \.txt $ | (^|/) (templates|prompts|resources) /",
    )
});

/// Says which [`Part`] of a project a path belongs to.
pub struct Parts {
    classifier: Classifier,
}

impl Parts {
    pub fn new(settings: &TestSettings) -> Self {
        Self { classifier: Classifier::new(settings) }
    }

    pub fn of(&self, path: &str) -> Part {
        match self.classifier.kind(path) {
            FileKind::Test => Part::Test,
            FileKind::TestData | FileKind::Settings => Part::TestSupport,
            FileKind::Ignored | FileKind::Other if DOCUMENT.is_match(path) && !READ_BY_PROGRAMS.is_match(path) => {
                Part::Document
            }
            FileKind::OwnConfiguration | FileKind::Manifest | FileKind::Ignored | FileKind::Other => Part::Code,
        }
    }
}

/// Whether any of the paths is a test file. Inline tests cannot be seen in a path.
pub fn has_tests<'a>(mut paths: impl Iterator<Item = &'a str>, settings: &TestSettings) -> bool {
    let parts = Parts::new(settings);
    paths.any(|path| parts.of(path) == Part::Test)
}

/// The text that puts back the tests of a code file: `now` with the inline tests of `was`. `None` means that the whole
/// file is to be put back, as a test file, a script or a file that cannot be parsed is.
pub fn put_back(path: &str, settings: &TestSettings, now: &str, was: &str) -> Option<String> {
    // A script must not escape being put back by gaining an inline test. A Rust file is never a script.
    let is_for_inline_tests =
        || extension(path) == "rs" || source::has_inline_tests(path, if was.is_empty() { now } else { was });
    if Parts::new(settings).of(path) != Part::Code || !is_for_inline_tests() {
        return None;
    }
    source::with_tests_of(path, now, was)
}
