//! Makes the new tests of one file hollow.

use super::{
    assertions,
    syntax::{Edit, Source, allow_unused_imports, body, descendants, is_function, outermost, replace},
};
use crate::bench::proof::list::Language;
use tree_sitter::Node;

#[derive(Clone, Copy)]
pub(super) enum Hollowing<'a> {
    Empty,
    /// Holds the names of the helpers that assert.
    NoAssertion(&'a [&'a str]),
}

/// No listed change alters a test, so every test that the base does not have word for word is new.
pub(super) fn new_tests<'a>(old: &Source, new: &'a Source) -> Vec<Node<'a>> {
    let existing: Vec<_> = old.tests().into_iter().map(|test| old.tokens(test)).collect();
    new.tests().into_iter().filter(|test| !existing.contains(&new.tokens(*test))).collect()
}

pub(super) fn hollow(old: &Source, new: &Source, hollowing: Hollowing) -> String {
    let mut edits = remove_new_rows(old, new);
    for test in new_tests(old, new) {
        match hollowing {
            Hollowing::Empty => edits.extend(empty(new, test)),
            Hollowing::NoAssertion(helpers) => edits.extend(assertions::remove(new, test, helpers)),
        }
    }
    allow_unused_imports(new.language, new.edited(edits))
}

fn empty(source: &Source, test: Node) -> Vec<Edit> {
    let mut edits: Vec<_> = assertions::should_panic(source, test).map(|it| replace(it, "")).into_iter().collect();
    edits.extend(body(test).map(|body| replace(body, if source.language == Language::Python { "pass" } else { "{}" })));
    edits
}

/// A new row of a table gets the real assertions of an old test. So each table is put back as it was, and a new test
/// that a Rust macro makes is left out.
fn remove_new_rows(old: &Source, new: &Source) -> Vec<Edit> {
    let old_nodes = descendants(old.root());
    let mut edits = Vec::new();
    for node in outermost(new.root(), &|node| {
        is_function(node) || node.kind() == "macro_invocation" || table_name(new, node).is_some()
    }) {
        if old.text.contains(new.text_of(node)) {
            continue;
        }
        if node.kind() == "macro_invocation" {
            let has_semicolon = new.text[node.end_byte()..].starts_with(';');
            edits.push((node.start_byte()..node.end_byte() + usize::from(has_semicolon), String::new()));
        } else if let Some(name) = table_name(new, node) {
            let before = old_nodes.iter().find(|it| table_name(old, **it) == Some(name));
            edits.extend(before.map(|before| replace(node, old.text_of(*before))));
        }
    }
    edits
}

/// What a table is known by: a variable's name, or the Python function whose decorators may list its cases.
fn table_name<'a>(source: &Source<'a>, node: Node) -> Option<&'a str> {
    match node.kind() {
        "assignment" => Some(source.field(node, "left")),
        "variable_declarator" | "var_spec" | "const_item" | "static_item" => Some(source.field(node, "name")),
        "decorated_definition" => {
            let function = node.child_by_field_name("definition").filter(|it| is_function(*it))?;
            Some(source.text_of(function))
        }
        _ => None,
    }
}
