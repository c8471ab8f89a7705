//! Finds the keywords, strings and comments of a file, so that a page can colour them.

use super::{
    languages::parse,
    syntax::{is_comment, walk},
};
use crate::files::extension;
use std::ops::Range;
use tree_sitter::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Keyword,
    Text,
    Constant,
    Comment,
    Type,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// In bytes, from the start of its line.
    pub range: Range<usize>,
    pub kind: TokenKind,
}

/// The tokens of each line. There are none for a language that is not known.
pub fn highlight(path: &str, text: &str) -> Vec<Vec<Token>> {
    // A related language's grammar stumbles over the structure of these, and still finds their strings and comments.
    let read_as = match extension(path) {
        "h" | "cc" | "cpp" | "cxx" | "hpp" | "hh" => "file.c",
        "cs" | "kt" | "kts" | "scala" | "groovy" | "gradle" => "file.java",
        "json" | "jsonc" => "file.js",
        "pyi" | "toml" => "file.py",
        "zsh" => "file.sh",
        _ => path,
    };
    let Some(file) = parse(read_as, text) else { return Vec::new() };
    let lengths: Vec<_> = text.split('\n').map(str::len).collect();
    let mut lines = vec![Vec::new(); lengths.len()];
    walk(file.root(), |node| {
        let Some(kind) = kind_of(node) else { return true };
        let start = node.start_position();
        let end = node.end_position();
        for (row, line) in lines.iter_mut().enumerate().take(end.row + 1).skip(start.row) {
            let from = if row == start.row { start.column } else { 0 };
            let to = if row == end.row { end.column } else { lengths[row] };
            line.push(Token { range: from..to, kind });
        }
        false
    });
    lines
}

/// The grammars name their nodes alike, which is enough to tell these few kinds apart.
fn kind_of(node: Node) -> Option<TokenKind> {
    let name = node.kind();
    if !node.is_named() {
        let is_word = name.len() > 1 && name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'#');
        return (is_word && node.child_count() == 0).then_some(TokenKind::Keyword);
    }
    Some(match name {
        _ if is_comment(node) => TokenKind::Comment,
        _ if name.ends_with("string") || name.ends_with("string_literal") => TokenKind::Text,
        "char_literal" | "character_literal" | "rune_literal" | "regex" | "heredoc_body" => TokenKind::Text,
        "number" | "integer" | "float" | "true" | "false" | "null" | "none" | "nil" | "undefined" => {
            TokenKind::Constant
        }
        _ if name.ends_with("_literal") && node.named_child_count() == 0 => TokenKind::Constant,
        "type_identifier" | "primitive_type" | "predefined_type" | "constant" => TokenKind::Type,
        "self" | "this" | "mutable_specifier" => TokenKind::Keyword,
        _ => return None,
    })
}

#[cfg(test)]
#[test]
fn a_string_of_several_lines_is_a_token_in_each() {
    let text = "def f():  # é\n    return \"\"\"a\nif\"\"\", 12\n";
    let words = |(line, tokens): (&str, Vec<Token>)| {
        tokens.iter().map(|token| format!("{:?} {}", token.kind, &line[token.range.clone()])).collect::<Vec<_>>()
    };
    let found: Vec<_> = text.lines().zip(highlight("a.py", text)).flat_map(words).collect();
    assert_eq!(found, ["Keyword def", "Comment # é", "Keyword return", "Text \"\"\"a", "Text if\"\"\"", "Constant 12"]);
    assert!(highlight("a.txt", text).is_empty());
}
