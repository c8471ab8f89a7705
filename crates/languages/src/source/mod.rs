//! Finds the tests and the changed functions in source code, with tree-sitter.
//!
//! It knows Python, JavaScript, TypeScript, Rust, Go, Java, C, Ruby and shell. In any other file it finds nothing.

mod assertions;
mod changed;
mod definitions;
mod highlight;
mod hollow;
mod inline;
mod inline_edits;
mod languages;
mod syntax;
#[cfg(test)]
mod unit_tests;

pub use changed::{ChangedFunction, changed_functions, differs_only_in_comments, lines_of_function};
pub use definitions::{TestDefinition, tests};
pub use highlight::{Token, TokenKind, highlight};
pub use inline::with_inline_tests_of;
pub(crate) use {
    inline::{has_inline_tests, with_tests_of},
    inline_edits::edits_inline_tests,
    languages::is_known,
};
