//! Tests of the workspace's own Rust sources, for rules that clippy does not have.
//!
//! They read tokens, not text, so they look inside macros and ignore comments and strings.

mod idioms;
mod import_cycles;
mod prose;

use crate::process::root;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::{fs, path::Path};

/// The tokens of a file, given by its path from the repository's root.
fn read_tokens(file: &Path) -> TokenStream {
    let source = fs::read_to_string(root().join(file));
    let source = source.unwrap_or_else(|error| panic!("cannot read {}: {error}", file.display()));
    source.parse().unwrap_or_else(|error| panic!("cannot parse {}: {error}", file.display()))
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn is_symbol(token: &TokenTree, symbol: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == symbol)
}

/// The tokens between a pair of brackets of this kind.
fn inside(token: &TokenTree, delimiter: Delimiter) -> Option<Vec<TokenTree>> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group.stream().into_iter().collect()),
        _ => None,
    }
}
