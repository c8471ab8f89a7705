//! The rules write no messages. They record causes as values, and `greenrail-messages` puts those into words.

use super::{is_word, read_tokens};
use crate::scripts::files_under;
use proc_macro2::{TokenStream, TokenTree};
use std::path::Path;

/// The text of tasks for agents, and lists of words that are looked for in a goal or in an agent's evidence.
const FILES_WITH_TEXT: [&str; 5] =
    ["task_text.rs", "planner/keywords.rs", "turns.rs", "evidence/commands.rs", "evidence/paths.rs"];

/// The string literals of three words or more, except the messages of panics and those in a module of tests.
fn sentences(stream: TokenStream) -> Vec<String> {
    let tokens: Vec<_> = stream.into_iter().collect();
    let mut found = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let mut just_before = tokens[..index].iter().rev().take(2);
        match token {
            TokenTree::Group(group) => {
                let is_doc_comment = group.stream().into_iter().next().is_some_and(|first| is_word(&first, "doc"));
                let is_exempt = |token| ["expect", "debug_assert", "tests"].iter().any(|word| is_word(token, word));
                if !is_doc_comment && !just_before.any(is_exempt) {
                    found.extend(sentences(group.stream()));
                }
            }
            TokenTree::Literal(literal) => {
                let text = literal.to_string();
                let words = text.split([' ', '"']).filter(|word| !word.is_empty());
                if words.filter(|word| word.chars().all(char::is_alphabetic)).count() >= 3 {
                    found.push(text);
                }
            }
            TokenTree::Ident(_) | TokenTree::Punct(_) => {}
        }
    }
    found
}

#[test]
fn core_has_no_sentence() {
    let mut offences = Vec::new();
    for file in files_under(Path::new("crates/core/src")).unwrap() {
        let is_test = file.iter().any(|part| part == "tests" || part == "tests.rs");
        if !is_test && !FILES_WITH_TEXT.iter().any(|name| file.ends_with(name)) {
            offences.extend(sentences(read_tokens(&file)).iter().map(|text| format!("{}: {text}", file.display())));
        }
    }
    assert!(offences.is_empty(), "make each a value in `cause`:\n{}", offences.join("\n"));
}

#[test]
fn a_message_is_found_and_a_comment_is_not() {
    let code = r#"/// Says why it is so.
        fn why() { warn(format!("the check {name} failed")); id.expect("a job is open"); name("plan"); }"#;
    assert_eq!(sentences(code.parse().unwrap()), [r#""the check {name} failed""#]);
}
