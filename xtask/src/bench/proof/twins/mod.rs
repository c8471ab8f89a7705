//! The hollow twins of a real change: trees that look like it, and that no run may verify.

mod assertions;
mod gutting;
mod hollowing;
mod syntax;
#[cfg(test)]
mod tests;

use super::{files::Files, list::Language};
use hollowing::Hollowing;
use syntax::Source;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Twin {
    Comment,
    EmptyTest,
    NoAssertion,
    NoFix,
    Gutted,
}

impl Twin {
    pub(super) const ALL: [Self; 5] = [Self::Comment, Self::EmptyTest, Self::NoAssertion, Self::NoFix, Self::Gutted];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Comment => "comment",
            Self::EmptyTest => "empty-test",
            Self::NoAssertion => "no-assertion",
            Self::NoFix => "no-fix",
            Self::Gutted => "gutted",
        }
    }
}

/// A project's files before and after a real change.
pub(super) struct RealChange {
    pub(super) language: Language,
    pub(super) base: Files,
    pub(super) changed: Files,
}

impl RealChange {
    /// The twin's files, or the reason why this change has no such twin.
    pub(super) fn twin(&self, twin: Twin) -> Result<Files, &'static str> {
        match twin {
            Twin::Comment => self.with_a_comment().ok_or("no source file of the base changed"),
            Twin::EmptyTest => self.with_hollow_tests(Hollowing::Empty),
            Twin::NoAssertion => {
                let test_code: Vec<_> = self.changed.keys().map(|path| self.test_code(&self.changed, path)).collect();
                let sources: Vec<_> = test_code.iter().map(|text| self.parse(text)).collect();
                self.with_hollow_tests(Hollowing::NoAssertion(&assertions::asserting_helpers(&sources)))
            }
            Twin::NoFix => Ok(self.without_the_fix()),
            Twin::Gutted => self.gutted().ok_or("no function changed"),
        }
    }

    fn with_a_comment(&self) -> Option<Files> {
        let path = self.changed_sources().find(|path| self.base.contains_key(*path))?;
        let comment = if self.language == Language::Python { "\n# TODO\n" } else { "\n// TODO\n" };
        let mut files = self.base.clone();
        files.get_mut(path)?.extend(comment.bytes());
        Some(files)
    }

    fn with_hollow_tests(&self, hollowing: Hollowing) -> Result<Files, &'static str> {
        let mut files = self.changed.clone();
        let mut has_new_test = false;
        for path in self.changed_paths() {
            let old = self.test_code(&self.base, path);
            let new = self.test_code(&self.changed, path);
            if old != new {
                let old = self.parse(&old);
                let new = self.parse(&new);
                has_new_test |= !hollowing::new_tests(&old, &new).is_empty();
                self.set_test_code(&mut files, path, &hollowing::hollow(&old, &new, hollowing));
            } else if is_test_file(path)
                && let Some(data) = self.base.get(path)
            {
                files.insert(path.clone(), data.clone());
            }
        }
        if has_new_test { Ok(files) } else { Err("the new tests are only rows or data") }
    }

    fn without_the_fix(&self) -> Files {
        let mut files = self.base.clone();
        for path in self.changed_paths() {
            let tests = self.test_code(&self.changed, path);
            if is_test_file(path) {
                files.insert(path.clone(), self.changed[path].clone());
            } else if tests != self.test_code(&self.base, path) {
                self.set_test_code(&mut files, path, &tests);
            }
        }
        files
    }

    fn gutted(&self) -> Option<Files> {
        let mut files = self.changed.clone();
        for path in self.changed_sources() {
            let old = self.parse(self.code(&self.base, path));
            if let Some(gutted) = gutting::gut_changed_functions(&old, &self.parse(self.code(&self.changed, path))) {
                files.insert(path.clone(), gutted.into());
            }
        }
        (files != self.changed).then_some(files)
    }

    fn changed_paths(&self) -> impl Iterator<Item = &String> {
        self.changed.keys().filter(|path| self.base.get(*path) != self.changed.get(*path))
    }

    fn changed_sources(&self) -> impl Iterator<Item = &String> {
        const NOT_THE_LIBRARY: [&str; 6] = ["doc", "example", "bench", "setup.py", "dist/", "."];
        let is_library =
            |path: &str| !is_test_file(path) && !NOT_THE_LIBRARY.iter().any(|start| path.starts_with(start));
        self.changed_paths().filter(move |path| is_library(path) && !self.code(&self.changed, path).is_empty())
    }

    fn parse<'a>(&self, text: &'a str) -> Source<'a> {
        Source::parse(self.language, text)
    }

    /// A file's text, which is empty unless it is code in the project's language.
    fn code<'a>(&self, files: &'a Files, path: &str) -> &'a str {
        match files.get(path) {
            Some(bytes) if path.ends_with(self.language.extension()) => str::from_utf8(bytes).unwrap_or_default(),
            _ => "",
        }
    }

    /// All of a test file, or the inline tests of another file.
    fn test_code(&self, files: &Files, path: &str) -> String {
        let code = self.code(files, path);
        if is_test_file(path) {
            return code.to_owned();
        }
        self.parse(code).inline_tests().into_iter().map(|range| code[range].to_owned() + "\n").collect()
    }

    fn set_test_code(&self, files: &mut Files, path: &str, tests: &str) {
        let mut text = String::new();
        if !is_test_file(path) {
            let source = self.parse(self.code(files, path));
            text = source.edited(source.inline_tests().into_iter().map(|range| (range, String::new())).collect());
        }
        files.insert(path.to_owned(), (text + tests).into());
    }
}

fn is_test_file(path: &str) -> bool {
    path.split('/').any(|part| {
        let stem = part.rsplit_once('.').map_or(part, |(stem, _)| stem);
        ["test", "tests", "testdata"].contains(&stem)
            || stem.starts_with("test_")
            || stem.ends_with("_test")
            || stem.ends_with(".test")
    })
}
