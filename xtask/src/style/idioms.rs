//! Idioms that save a line and slow the reader down.

use super::{inside, is_symbol, is_word, read_tokens};
use crate::scripts::files_under;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::path::Path;

const TUPLE_ASSIGNMENT: &str = "`(a, b) = (x, y)`: write one statement for each value";
const FILTER_AS_IF: &str = "`.filter(|_| condition)`: write an `if`";
const MATCH_ON_UNIT: &str = "`match ()`: write `if` and `else`";

/// The line of each use of an idiom, and what to write in its place.
fn find_idioms(stream: TokenStream) -> Vec<(usize, &'static str)> {
    let tokens: Vec<_> = stream.into_iter().collect();
    let mut found = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let (before, rest) = tokens.split_at(index);
        let line = token.span().start().line;
        if starts_tuple_assignment(before, rest) {
            found.push((line, TUPLE_ASSIGNMENT));
        }
        if starts_filter_as_if(rest) {
            found.push((line, FILTER_AS_IF));
        }
        if starts_match_on_unit(rest) {
            found.push((line, MATCH_ON_UNIT));
        }
        if let TokenTree::Group(group) = token {
            found.extend(find_idioms(group.stream()));
        }
    }
    found
}

fn is_tuple(token: &TokenTree) -> bool {
    inside(token, Delimiter::Parenthesis).is_some_and(|items| items.iter().any(|item| is_symbol(item, ',')))
}

fn starts_tuple_assignment(before: &[TokenTree], tokens: &[TokenTree]) -> bool {
    let [left, equals, right, after @ ..] = tokens else { return false };
    // In `let pair: (A, B) = (x, y)` the left tuple is the type of a single name.
    let is_type_of_a_name = matches!(before, [.., name, colon] if is_symbol(colon, ':') && !is_tuple(name));
    // `if let` and `let … else` go on after the right tuple. They match several values at once, which is fine.
    let ends_here = after.first().is_none_or(|next| is_symbol(next, ';') || is_symbol(next, ','));
    is_tuple(left) && is_symbol(equals, '=') && is_tuple(right) && ends_here && !is_type_of_a_name
}

fn starts_filter_as_if(tokens: &[TokenTree]) -> bool {
    let [dot, method, arguments, ..] = tokens else { return false };
    if !is_symbol(dot, '.') || !is_word(method, "filter") {
        return false;
    }
    let arguments = inside(arguments, Delimiter::Parenthesis).unwrap_or_default();
    let closure: Vec<_> = arguments.iter().skip_while(|token| is_word(token, "move")).collect();
    matches!(closure[..], [bar, parameter, ..] if is_symbol(bar, '|') && is_word(parameter, "_"))
}

fn starts_match_on_unit(tokens: &[TokenTree]) -> bool {
    let [keyword, value, ..] = tokens else { return false };
    is_word(keyword, "match") && inside(value, Delimiter::Parenthesis).is_some_and(|items| items.is_empty())
}

#[test]
fn no_source_file_uses_them() {
    let files = ["crates", "xtask"].into_iter().flat_map(|dir| files_under(Path::new(dir)).unwrap());
    let mut offences = Vec::new();
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")) {
        for (line, advice) in find_idioms(read_tokens(&file)) {
            offences.push(format!("{}:{line}: {advice}", file.display()));
        }
    }
    assert!(offences.is_empty(), "{} places need plainer code:\n{}", offences.len(), offences.join("\n"));
}

#[test]
fn each_idiom_is_found() {
    for (code, advice) in [
        ("let (a, mut b) = (x, y);", TUPLE_ASSIGNMENT),
        ("let (a, b): (A, B) = (x, y);", TUPLE_ASSIGNMENT),
        ("fn f() { (self.a, self.b) = (x, y) }", TUPLE_ASSIGNMENT),
        ("match x { 1 => (a, b) = (x, y), _ => {} }", TUPLE_ASSIGNMENT),
        ("assert!(value.filter(|_| ready).is_some());", FILTER_AS_IF),
        ("value.filter(move |_| ready)", FILTER_AS_IF),
        ("match () { () if ready => 1, () => 2 }", MATCH_ON_UNIT),
    ] {
        assert_eq!(find_idioms(format!("\n{code}").parse().unwrap()), [(2, advice)], "{code}");
    }
}

#[test]
fn similar_code_is_allowed() {
    for code in [
        "let (a, b) = split(x, y);",
        "let pair: (A, B) = (x, y);",
        "let (Some(a), Some(b)) = (x, y) else { return };",
        "if let (Some(a), Some(b)) = (x, y) {}",
        "let same = (a, b) == (x, y);",
        "match (a, b) { (1, 2) => (x, y), _ => (y, x) }",
        "pairs.filter(|(_, value)| value.is_ready())",
        r#"let text = "match () {}"; // let (a, b) = (x, y);"#,
    ] {
        assert_eq!(find_idioms(code.parse().unwrap()), [], "{code}");
    }
}
