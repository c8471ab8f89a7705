//! Go's functions and tests.

use crate::source::syntax::{Edit, File, Function, Language, Test, children};
use tree_sitter::Node;

pub(super) struct Go;

/// The type of each result.
fn results(function: Node) -> Vec<Node> {
    let Some(result) = function.child_by_field_name("result") else { return Vec::new() };
    if result.kind() != "parameter_list" {
        return vec![result];
    }
    let mut types = Vec::new();
    for declaration in children(result) {
        let names = declaration.children_by_field_name("name", &mut declaration.walk()).count();
        types.extend(std::iter::repeat_n(declaration.child_by_field_name("type"), names.max(1)).flatten());
    }
    types
}

/// A type's zero value, and another value if one can be written without an import.
fn values(file: &File, node: Node) -> [String; 2] {
    let text = file.text_of(node);
    let pair = |zero: &str, other: &str| [zero.to_owned(), other.to_owned()];
    let is_number = ["int", "uint", "float", "byte", "rune"].contains(&text.trim_end_matches(char::is_numeric));
    match (node.kind(), text) {
        (_, "bool") => pair("false", "true"),
        (_, "string") => pair("\"\"", "\"x\""),
        (_, "error") => pair("nil", "struct{ error }{}"),
        (_, "any" | "interface{}") => pair("nil", "true"),
        _ if is_number => pair("0", "1"),
        ("pointer_type", _) => pair("nil", &format!("new({})", &text[1..])),
        ("slice_type", _) => pair("nil", &format!("make({text}, 1)")),
        ("map_type" | "channel_type" | "function_type" | "interface_type", _) => pair("nil", "nil"),
        _ => [(); 2].map(|()| format!("*new({text})")),
    }
}

impl Language for Go {
    fn function<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Function<'t>> {
        let name = match node.kind() {
            "function_declaration" => return Function::declared(file, node),
            "method_declaration" => {
                let receiver = file.field(node.child_by_field_name("receiver")?.named_child(0)?, "type")?;
                format!("{}.{}", receiver.trim_start_matches('*').split('[').next()?, file.field(node, "name")?)
            }
            "func_literal" => {
                let binding = node.parent().filter(|parent| parent.kind() == "expression_list")?.parent()?;
                file.field(binding, "left").or(file.field(binding, "name"))?.to_owned()
            }
            _ => return None,
        };
        Some(Function { name, node, body: node.child_by_field_name("body")?, is_expression: false })
    }

    fn test<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Test<'t>> {
        if !["function_declaration", "method_declaration"].contains(&node.kind()) {
            return None;
        }
        let test = Test::declared(file, node)?;
        let is_test =
            ["Test", "Example", "Fuzz"].iter().any(|it| test.title.starts_with(it)) && test.title != "TestMain";
        let declares_outcome =
            test.title.starts_with("Example") && file.text_of(node).to_lowercase().contains("output:");
        is_test.then_some(Test { declares_outcome, ..test })
    }

    fn statements<'t>(&self, _file: &'t File, function: &Function<'t>) -> Vec<Node<'t>> {
        children(function.body).into_iter().flat_map(children).collect()
    }

    fn knock_outs(&self, file: &File, function: &Function) -> Vec<Vec<Edit>> {
        let values: Vec<_> = results(function.node).into_iter().map(|result| values(file, result)).collect();
        let mut lists: Vec<_> =
            (0..2).map(|at| values.iter().map(|it| &*it[at]).collect::<Vec<_>>().join(", ")).collect();
        lists.dedup();
        file.start_with(function, lists.iter().map(|list| format!("if true {{ return {list} }}; ")))
    }
}
