//! Lists the tests that a file defines.

use super::{assertions::Assertions, languages::parse, syntax::walk};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestDefinition {
    /// The function's name, or the title that is given to `it` or `test`.
    pub title: String,
    /// Its tokens, without comments, spacing or its own name.
    pub body: String,
    /// Whether it checks anything. Calling code, or asserting a constant, does not count.
    pub asserts: bool,
}

/// The tests of a file, in order. Those that a macro or a loop generates are not seen.
pub fn tests(path: &str, text: &str) -> Vec<TestDefinition> {
    let Some(file) = parse(path, text) else { return Vec::new() };
    let mut tests = Vec::new();
    walk(file.root(), |node| {
        tests.extend(file.language.test(&file, node));
        true
    });
    if tests.is_empty() {
        return Vec::new();
    }
    let assertions = Assertions::of(&file);
    let definitions = tests.into_iter().map(|test| TestDefinition {
        title: test.title.to_owned(),
        body: file.tokens_without(test.code, |node| node == test.name).join(" "),
        asserts: test.declares_outcome || assertions.are_in(test.code),
    });
    definitions.collect()
}
