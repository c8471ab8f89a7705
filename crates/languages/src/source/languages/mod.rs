//! Picks the grammar and the rules for a file.

mod c;
mod go;
mod java;
mod javascript;
mod python;
mod ruby;
mod rust;
mod rust_values;
mod shell;

use super::syntax::{File, Language};
use crate::files::extension;
use javascript::JavaScript;

fn of(path: &str) -> Option<(tree_sitter::Language, &'static dyn Language)> {
    Some(match extension(path) {
        "py" => (tree_sitter_python::LANGUAGE.into(), &python::Python),
        "js" | "jsx" | "mjs" | "cjs" => (tree_sitter_javascript::LANGUAGE.into(), &JavaScript::Plain),
        "ts" | "mts" | "cts" => (tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), &JavaScript::Typed),
        "tsx" => (tree_sitter_typescript::LANGUAGE_TSX.into(), &JavaScript::Typed),
        "rs" => (tree_sitter_rust::LANGUAGE.into(), &rust::Rust),
        "go" => (tree_sitter_go::LANGUAGE.into(), &go::Go),
        "java" => (tree_sitter_java::LANGUAGE.into(), &java::Java),
        "c" => (tree_sitter_c::LANGUAGE.into(), &c::C),
        "rb" => (tree_sitter_ruby::LANGUAGE.into(), &ruby::Ruby),
        "sh" | "bash" => (tree_sitter_bash::LANGUAGE.into(), &shell::Shell),
        _ => return None,
    })
}

/// Whether a file of this name is in a language that can be read.
pub(crate) fn is_known(path: &str) -> bool {
    of(path).is_some()
}

pub(super) fn parse<'a>(path: &str, text: &'a str) -> Option<File<'a>> {
    let (grammar, language) = of(path)?;
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&grammar).expect("a built-in grammar fits the library");
    Some(File { text, language, tree: parser.parse(text, None)? })
}
