//! Takes the assertions out of a test. What an assertion looked at is still computed, so the test still calls the code.

use super::syntax::{Edit, Source, attributes, children, descendants, is_comment, is_function, outermost, replace};
use crate::bench::proof::list::Language;
use tree_sitter::Node;

/// The names of the functions, macros and variables in test code that assert, themselves or through each other.
pub(super) fn asserting_helpers<'a>(sources: &[Source<'a>]) -> Vec<&'a str> {
    const SIGNS: [&str; 8] = ["assert", "raises(", "expect(", ".should", "panic!", "t.Error", "t.Fatal", "t.Fail"];
    let mut definitions = Vec::new();
    for source in sources {
        let tests = source.tests();
        let is_definition = |node: Node| {
            ["macro_definition", "assignment"].contains(&node.kind())
                || (is_function(node) && !source.field(node, "name").is_empty())
        };
        for node in outermost(source.root(), &|node| is_definition(node) || tests.contains(&node)) {
            if !tests.contains(&node) {
                let name = source.field(node, if node.kind() == "assignment" { "left" } else { "name" });
                definitions.push((name, source.text_of(node), source.tokens(node)));
            }
        }
    }
    let mut helpers = Vec::new();
    while let Some((name, ..)) = definitions.iter().find(|(name, text, tokens)| {
        !helpers.contains(name)
            && (SIGNS.iter().any(|sign| text.contains(sign)) || tokens.iter().any(|token| helpers.contains(token)))
    }) {
        helpers.push(*name);
    }
    helpers
}

/// The attribute by which a Rust test asserts that it panics.
pub(super) fn should_panic<'tree>(source: &Source, test: Node<'tree>) -> Option<Node<'tree>> {
    attributes(test).find(|attribute| source.text_of(*attribute).starts_with("#[should_panic"))
}

pub(super) fn remove(source: &Source, test: Node, helpers: &[&str]) -> Vec<Edit> {
    if let Some(attribute) = should_panic(source, test) {
        let body = source.field(test, "body");
        let caught =
            format!("fn {}() {{ let _ = ::std::panic::catch_unwind(|| {body}); }}", source.field(test, "name"));
        return vec![replace(attribute, ""), replace(test, caught)];
    }
    let edit = |node| match source.language {
        Language::Python => python(source, test, node, helpers),
        Language::JavaScript => javascript(source, node, helpers),
        Language::Rust => rust(source, node, helpers),
        Language::Go => go(source, node, helpers),
    };
    descendants(test).into_iter().filter_map(edit).collect()
}

fn python(source: &Source, test: Node, node: Node, helpers: &[&str]) -> Option<Edit> {
    let asserts = |callee: &str| {
        let name = callee.rsplit('.').next().unwrap_or_default();
        name.starts_with("assert")
            || ["raises", "warns", "deprecated_call", "fail"].contains(&name)
            || helpers.contains(&name)
    };
    // The error that `with raises(…) as caught` gave is gone, so a statement that reads it has to go too.
    let reads_caught_error = || {
        let mut caught = descendants(test)
            .into_iter()
            .filter(|it| it.kind() == "as_pattern" && asserts(before_arguments(source.text_of(*it))));
        caught.any(|pattern| source.tokens(node).contains(&source.field(pattern, "alias")))
    };
    match node.kind() {
        "assert_statement" | "expression_statement" if reads_caught_error() => Some(replace(node, "pass")),
        "assert_statement" => Some(replace(node, format!("({})", source.text_of(*children(node).first()?)))),
        "with_item" if asserts(before_arguments(source.text_of(node))) => {
            Some(replace(node, "__import__('contextlib').suppress(Exception)"))
        }
        "call" if asserts(source.field(node, "function")) => {
            Some(replace(node.child_by_field_name("function")?, "(lambda *args, **keywords: None)"))
        }
        _ => None,
    }
}

fn before_arguments(call: &str) -> &str {
    call.split('(').next().unwrap_or_default()
}

fn javascript(source: &Source, statement: Node, helpers: &[&str]) -> Option<Edit> {
    if statement.kind() != "expression_statement" {
        return None;
    }
    // `expect(a).to.equal(b)` is a chain of calls and properties, which is followed from its end to its start.
    let chain: Vec<_> = std::iter::successors(children(statement).pop(), |link| match link.kind() {
        "parenthesized_expression" => children(*link).pop(),
        _ => link.child_by_field_name("function").or(link.child_by_field_name("object")),
    })
    .collect();
    let subjects = if let Some(should) = chain.iter().find(|link| source.field(**link, "property") == "should") {
        vec![should.child_by_field_name("object")?]
    } else {
        let call = chain.iter().rfind(|link| link.kind() == "call_expression")?;
        let callee = source.field(*call, "function");
        let name = callee.trim_start_matches("t.").split('.').next()?;
        if !["assert", "expect", "should", "plan"].contains(&name) && !helpers.contains(&name) {
            return None;
        }
        children(call.child_by_field_name("arguments")?)
    };
    let compute = |subject: Node| {
        let text = source.text_of(subject);
        let is_callback = is_function(subject)
            || (subject.kind() == "parenthesized_expression" && children(subject).into_iter().all(is_function));
        if is_callback { format!("try {{ ({text})() }} catch (error) {{}} ") } else { format!("void ({text}); ") }
    };
    Some(replace(statement, format!("{{ {}}}", subjects.into_iter().map(compute).collect::<String>())))
}

fn rust(source: &Source, node: Node, helpers: &[&str]) -> Option<Edit> {
    let name = source.field(node, if node.kind() == "macro_invocation" { "macro" } else { "function" });
    if helpers.contains(&name) {
        return Some(replace(node, "{}"));
    }
    let tokens = children(node).pop().filter(|last| last.kind() == "token_tree")?;
    let mut arguments = Vec::new();
    let mut start = tokens.start_byte() + 1;
    for comma in tokens.children(&mut tokens.walk()).filter(|token| token.kind() == ",") {
        arguments.push(&source.text[start..comma.start_byte()]);
        start = comma.end_byte();
    }
    arguments.push(&source.text[start..tokens.end_byte() - 1]);
    match (name, arguments.as_slice()) {
        ("assert", [value, ..]) => Some(replace(node, format!("{{ let _ = {value}; }}"))),
        // The comparison stays, since the type of one side may be inferred from the other.
        ("assert_eq" | "assert_ne", [left, right, ..]) => {
            Some(replace(node, format!("{{ let _ = ({left}) == ({right}); }}")))
        }
        ("panic" | "unreachable", _) => Some(replace(node, "return")),
        _ => None,
    }
}

fn go(source: &Source, node: Node, helpers: &[&str]) -> Option<Edit> {
    if is_comment(node) && source.text_of(node).contains("Output:") {
        return Some(replace(node, ""));
    }
    let callee = node.child_by_field_name("function")?;
    match source.text_of(callee) {
        "t.Error" | "t.Fatal" | "t.Fail" | "t.FailNow" => Some(replace(callee, "t.Log")),
        "t.Errorf" | "t.Fatalf" => Some(replace(callee, "t.Logf")),
        name if helpers.contains(&name) => Some(replace(callee, "func(...interface{}) {}")),
        _ => None,
    }
}
