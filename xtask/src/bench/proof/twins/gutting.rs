//! Replaces the bodies of changed functions with a return of nothing, or of a default.

use super::syntax::{Source, allow_unused_imports, body, children, descendants, is_function, outermost, replace};
use crate::bench::proof::list::Language;
use tree_sitter::Node;

/// `None` if no function changed. Inline tests are left as they are.
pub(super) fn gut_changed_functions(old: &Source, new: &Source) -> Option<String> {
    let functions = descendants(old.root()).into_iter().filter(|node| is_function(*node));
    let unchanged: Vec<_> = functions.map(|function| own_tokens(old, function)).collect();
    let inline_tests = new.inline_tests();
    let is_changed = |node: Node| {
        is_function(node)
            && !inline_tests.iter().any(|range| range.contains(&node.start_byte()))
            && !unchanged.contains(&own_tokens(new, node))
    };
    let gut = |function| Some(replace(body(function)?, empty_body(new, function)));
    let edits: Vec<_> = outermost(new.root(), &is_changed).into_iter().filter_map(gut).collect();
    (!edits.is_empty()).then(|| allow_unused_imports(new.language, new.edited(edits)))
}

/// The tokens of a function, without the statements that define other functions. So a function that wraps a whole
/// module does not count as changed when one inside it does.
fn own_tokens<'a>(source: &Source<'a>, function: Node) -> Vec<&'a str> {
    let is_definition = |statement: Node| {
        let value = children(statement).pop().and_then(|it| it.child_by_field_name("right"));
        is_function(statement) || value.is_some_and(is_function)
    };
    let mut tokens = vec![source.field(function, "name")];
    for field in ["receiver", "parameters"] {
        tokens.extend(function.child_by_field_name(field).into_iter().flat_map(|it| source.tokens(it)));
    }
    let statements = body(function).into_iter().flat_map(children).filter(|statement| !is_definition(*statement));
    tokens.extend(statements.flat_map(|statement| source.tokens(statement)));
    tokens
}

fn empty_body(source: &Source, function: Node) -> String {
    match source.language {
        Language::Python => "return None".to_owned(),
        Language::JavaScript => "{}".to_owned(),
        Language::Rust if source.field(function, "return_type").contains("Result") => {
            "{ Ok(Default::default()) }".to_owned()
        }
        Language::Rust => "{ Default::default() }".to_owned(),
        Language::Go => {
            let types = match function.child_by_field_name("result") {
                Some(list) if list.kind() == "parameter_list" => children(list),
                single => single.into_iter().collect(),
            };
            // A bare `return` gives named results their defaults.
            let unnamed = types
                .into_iter()
                .filter(|it| it.kind() != "parameter_declaration" || source.field(*it, "name").is_empty());
            let defaults: Vec<_> = unnamed.map(|it| format!("*new({})", source.text_of(it))).collect();
            format!("{{ return {} }}", defaults.join(", "))
        }
    }
}
