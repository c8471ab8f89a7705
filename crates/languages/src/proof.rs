//! Takes a change apart for its proof: the tests that it concerns, the files that those should fail without, and the
//! functions to knock out.

use crate::{
    files::{extension, pattern},
    shell::is_among,
    source::{self, TestDefinition},
    tamper::{Part, Parts, Read, Side},
};
use greenrail_types::{
    config::TestSettings,
    snapshot::{Change, ChangeStatus, Entry, Touches},
    test_results::TestName,
};
use regex::Regex;
use std::{collections::HashSet, sync::LazyLock};

/// So many functions are offered for knock-outs, each with whole copies of its file.
const MOST_FUNCTIONS: usize = 200;

#[derive(Default)]
pub struct SplitChange {
    /// The files in which tests are added or edited.
    pub test_files: Vec<String>,
    /// Whether it changes fixtures, helpers or tests that cannot be made out, which any test may depend on.
    pub changes_support: bool,
    /// The files that are no tests. Those that also hold tests are in `with_new_tests` too.
    pub other_files: Vec<String>,
    /// The old code with the new inline tests, by path.
    pub with_new_tests: Vec<(String, String)>,
    /// Those in the tests' own language come first, and of those the ones that the tests name.
    pub functions: Vec<KnockOuts>,
    /// The tests in `test_files`, and whether each is new or edited.
    definitions: Vec<(TestDefinition, bool)>,
}

pub struct KnockOuts {
    pub path: String,
    pub line: usize,
    pub name: String,
    /// Whole texts of the file, in the order to try. `None` if the function does nothing as it is.
    pub texts: Option<Vec<String>>,
}

impl KnockOuts {
    pub fn is_interpreted(&self) -> bool {
        is_among("py js mjs cjs rb", extension(&self.path))
    }

    /// Its name without its class or module.
    fn own_name(&self) -> &str {
        self.name.rsplit(['.', ':']).next().unwrap_or_default()
    }
}

/// The same for files that can call each other.
fn family(path: &str) -> &str {
    if is_among("js jsx mjs cjs ts tsx mts cts", extension(path)) { "js" } else { extension(path) }
}

fn is_minified(text: &str) -> bool {
    const LONGEST_MEAN_LINE: usize = 500;
    text.len() > LONGEST_MEAN_LINE * (text.lines().count() + 1)
}

/// Whether a runner has made `title` from one with placeholders, as jest does from `adds %i` or `adds $a`.
fn fills_template(title: &str, template: &str) -> bool {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"%[a-z#]|\$\{[^}]*\}|\$[\w.#]+"));
    if !template.contains(['%', '$']) {
        return false;
    }
    let pieces: Vec<_> = PLACEHOLDER.split(template).collect();
    let rest = pieces.iter().try_fold(title, |rest, piece| Some(rest.split_once(piece)?.1));
    pieces.len() > 1
        && pieces.concat().contains(char::is_alphanumeric)
        && title.starts_with(pieces[0])
        && rest.is_some()
}

pub fn touches(changes: &[Change], settings: &TestSettings) -> Touches {
    let parts = Parts::new(settings);
    let kinds: Vec<_> = changes.iter().map(|change| parts.of(&change.path)).collect();
    if kinds.contains(&Part::Test) {
        Touches::Tests
    } else if !kinds.is_empty() && kinds.iter().all(|kind| *kind == Part::Document) {
        Touches::OnlyDocuments
    } else {
        Touches::NoTests
    }
}

impl SplitChange {
    pub fn of(changes: &[Change], settings: &TestSettings, read: &mut Read) -> Self {
        let parts = Parts::new(settings);
        let mut split = Self::default();
        let mut code = Vec::new();
        for change in changes {
            let path = &change.path;
            let part = parts.of(path);
            if matches!(part, Part::Code | Part::Document) {
                split.other_files.push(path.clone());
            }
            split.changes_support |= part == Part::TestSupport;
            let is_file = matches!(change.entry, Entry::File { .. }) && change.status != ChangeStatus::Deleted;
            if !is_file || !matches!(part, Part::Test | Part::Code) {
                continue;
            }
            let before = read(Side::Before, path).unwrap_or_default();
            let after = read(Side::After, path).unwrap_or_default();
            if part == Part::Test {
                // A changed table or helper changes no definition, and may serve tests in other files.
                let has_new_tests = split.add_tests(path, &before, &after);
                split.changes_support |= !has_new_tests;
            } else {
                // A test that finds a comment in the source proves nothing.
                if source::differs_only_in_comments(path, &before, &after) {
                    split.other_files.pop();
                }
                split.add_inline_tests(change, &before, &after);
                code.push((path, before, after));
            }
        }
        let is_far_from_tests = |path: &str| !split.test_files.iter().any(|file| family(file) == family(path));
        code.sort_by_key(|(path, ..)| is_far_from_tests(path));
        let functions = code.iter().filter(|(.., after)| !is_minified(after)).flat_map(|(path, before, after)| {
            source::changed_functions(path, before, after).into_iter().map(|it| KnockOuts {
                path: path.to_string(),
                line: it.line,
                name: it.name,
                texts: it.knock_outs,
            })
        });
        split.functions = functions.take(MOST_FUNCTIONS).collect();
        let new_tests = split.definitions.iter().filter(|(_, is_new)| *is_new);
        let words: HashSet<_> = new_tests.flat_map(|(test, _)| test.body.split(' ')).collect();
        split.functions.sort_by_key(|it| (is_far_from_tests(&it.path), !words.contains(it.own_name())));
        split
    }

    /// Says whether any test is new or edited.
    fn add_tests(&mut self, path: &str, before: &str, after: &str) -> bool {
        let old = source::tests(path, before);
        let old: HashSet<_> = old.iter().map(|test| (&test.title, &test.body)).collect();
        let known = self.definitions.len();
        for test in source::tests(path, after) {
            let is_new = !old.contains(&(&test.title, &test.body));
            self.definitions.push((test, is_new));
        }
        self.test_files.push(path.to_owned());
        self.definitions[known..].iter().any(|(_, is_new)| *is_new)
    }

    fn add_inline_tests(&mut self, change: &Change, before: &str, after: &str) {
        let path = &change.path;
        let examples = |text: &str| text.matches(">>> ").count() + text.matches("/// ```").count();
        let with_new_tests = source::with_inline_tests_of(path, before, after);
        if with_new_tests.is_some() || examples(after) > examples(before) {
            self.add_tests(path, before, after);
        }
        if change.status == ChangeStatus::Modified {
            self.with_new_tests.extend(with_new_tests.map(|text| (path.clone(), text)));
        }
    }

    fn definitions_of<'a>(&'a self, test: &'a TestName) -> impl Iterator<Item = &'a (TestDefinition, bool)> {
        self.definitions.iter().filter(|(definition, _)| {
            test.after_title(&definition.title).is_some() || fills_template(test.title(), &definition.title)
        })
    }

    /// Whether the test's source calls the function.
    pub fn calls(&self, test: &TestName, function: &KnockOuts) -> bool {
        let call = format!(" {} (", function.own_name());
        self.definitions_of(test).any(|(definition, _)| definition.body.contains(&call))
    }

    pub fn writes_any_test(&self) -> bool {
        self.definitions.iter().any(|(_, is_new)| *is_new)
    }

    /// Whether the change adds or edits the test's source.
    pub fn writes(&self, test: &TestName) -> bool {
        self.definitions_of(test).any(|(_, is_new)| *is_new)
    }

    /// Whether the test's source is known, and has no assertion. That of a generated test is not known.
    pub fn asserts_nothing(&self, test: &TestName) -> bool {
        let is_written = self.writes(test);
        let mut definitions = self.definitions_of(test).filter(|(_, is_new)| *is_new == is_written).peekable();
        definitions.peek().is_some() && definitions.all(|(definition, _)| !definition.asserts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_fills_a_template_that_has_words_of_its_own() {
        assert!(fills_template("double 2 is 4", "double %i is $result"));
        assert!(fills_template("2 is even", "${n} is even"));
        assert!(!fills_template("triple 2", "double %i") && !fills_template("anything", "%s"));
    }
}
