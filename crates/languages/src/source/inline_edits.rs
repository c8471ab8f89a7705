//! Tells a change that edits, skips or removes inline tests from one that only adds some.

use super::{
    inline::{InlineTests, swapped},
    languages::parse,
    syntax::File,
};
use crate::shell::is_among;
use std::collections::{HashMap, HashSet};

/// Nodes in test code that have to stay exactly as they are, as tests and functions do.
const FIXED: &str = "const_item static_item macro_definition macro_invocation lexical_declaration assignment";
/// Words that change which tests of a module, a class or a `describe` run.
const SELECTORS: &str = "cfg cfg_attr path skip skipIf skipif skipUnless xfail expectedFailure only todo runIf return";

/// Whether an inline test or a doctest of `before` may behave differently in `after` for a reason other than the code.
pub(crate) fn edits_inline_tests(path: &str, before: &str, after: &str) -> bool {
    let Some(before) = parse(path, before) else { return false };
    let old = InlineTests::of(&before);
    if old.is_empty() {
        return false;
    }
    let Some(after) = parse(path, after) else { return true };
    let new = InlineTests::of(&after);
    let loses_example = old
        .documentation
        .iter()
        .any(|(key, old)| new.documentation.get(key).is_some_and(|new| !is_subsequence(&old.examples, &new.examples)));
    let is_edited = loses_example || !TestCode::of(&before, &old).is_kept_in(&TestCode::of(&after, &new));
    // Tests whose module is gone have no place to be put back in. They are missed when the tests run.
    is_edited && (!after.is_readable() || swapped(&after, &before) != after.text)
}

#[derive(Default)]
struct TestCode<'t> {
    /// The tokens of each test, helper and constant, and how often each occurs.
    pieces: HashMap<Vec<&'t str>, usize>,
    /// The tokens around them, such as imports and the heads of modules.
    frame: Vec<&'t str>,
    /// The names of the helpers and constants.
    defined: HashSet<&'t str>,
}

impl<'t> TestCode<'t> {
    fn of(file: &'t File, tests: &InlineTests<'t>) -> Self {
        let mut code = Self::default();
        let leading = |node| file.language.leading(node).into_iter().flat_map(|it| file.tokens(it));
        for (_, item) in &tests.items {
            let frame = file.tokens_without(*item, |node| {
                let is_test = file.language.test(file, node).is_some();
                if is_test || file.language.function(file, node).is_some() || is_among(FIXED, node.kind()) {
                    *code.pieces.entry(leading(node).chain(file.tokens(node)).collect()).or_default() += 1;
                    if !is_test {
                        code.defined.extend(file.field(node, "name"));
                    }
                    return true;
                }
                if node.kind() == "mod_item" {
                    let head = leading(node).chain(file.field(node, "name"));
                    *code.pieces.entry(head.collect()).or_default() += 1;
                }
                // An attribute has been read with its item.
                node.kind() == "attribute_item"
            });
            code.frame.extend(frame);
        }
        code
    }

    fn is_kept_in(&self, new: &Self) -> bool {
        let selectors = |code: &Self| code.frame.iter().filter(|token| is_among(SELECTORS, token)).count();
        // A new helper hides a function of the same name that the old tests call.
        let pairs = self.pieces.keys().flat_map(|tokens| tokens.windows(3));
        let called = pairs.filter(|it| !is_among(". :: fn def", it[0]) && is_among("( !", it[2])).map(|it| it[1]);
        let mut hidden = called.filter(|name| new.defined.contains(name) && !self.defined.contains(name));
        self.pieces.iter().all(|(tokens, count)| new.pieces.get(tokens).is_some_and(|now| now >= count))
            && is_subsequence(&self.frame, &new.frame)
            && selectors(new) <= selectors(self)
            && hidden.next().is_none()
    }
}

fn is_subsequence<T: PartialEq>(part: &[T], whole: &[T]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|item| rest.any(|other| other == item))
}
