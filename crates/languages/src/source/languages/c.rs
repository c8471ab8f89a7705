//! C's functions and tests.

use crate::source::syntax::{Edit, File, Function, Language, Test};
use tree_sitter::Node;

pub(super) struct C;

/// The declarators of a function, from the outermost to its name.
fn declarators(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.child_by_field_name("declarator"), |it| it.child_by_field_name("declarator"))
}

fn name(node: Node) -> Option<Node> {
    if node.kind() == "function_definition" { declarators(node).last() } else { None }
}

impl Language for C {
    fn function<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Function<'t>> {
        let name = file.text_of(name(node)?).to_owned();
        Some(Function { name, node, body: node.child_by_field_name("body")?, is_expression: false })
    }

    fn test<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Test<'t>> {
        let name = name(node)?;
        let title = file.text_of(name);
        title.starts_with("test").then_some(Test { title, name, code: node, declares_outcome: false })
    }

    fn knock_outs(&self, file: &File, function: &Function) -> Vec<Vec<Edit>> {
        let values = match file.field(function.node, "type") {
            _ if declarators(function.node).any(|it| it.kind() == "pointer_declarator") => vec!["0".to_owned()],
            None | Some("void") => vec![String::new()],
            Some(returned) => vec![format!("({returned}){{0}}"), format!("({returned}){{1}}")],
        };
        file.start_with(function, values.iter().map(|value| format!("if (1) {{ return {value}; }} ")))
    }
}
