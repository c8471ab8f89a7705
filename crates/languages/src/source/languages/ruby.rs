//! Ruby's methods and tests.

use crate::source::syntax::{Edit, File, Function, Language, Test};
use tree_sitter::Node;

pub(super) struct Ruby;

impl Language for Ruby {
    fn function<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Function<'t>> {
        if !["method", "singleton_method"].contains(&node.kind()) {
            return None;
        }
        // An empty method has no body. Its `end` stands in for one.
        let body = node.child_by_field_name("body").or(node.children(&mut node.walk()).last())?;
        let is_expression = !["body_statement", "end"].contains(&body.kind());
        Some(Function { name: file.field(node, "name")?.to_owned(), node, body, is_expression })
    }

    fn scope<'t>(&self, file: &'t File, node: Node<'t>) -> Option<&'t str> {
        if ["class", "module"].contains(&node.kind()) { file.field(node, "name") } else { None }
    }

    fn test<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Test<'t>> {
        match node.kind() {
            "method" => Test::declared(file, node).filter(|test| test.title.starts_with("test_")),
            "call" if ["it", "specify", "example", "scenario", "test"].contains(&file.field(node, "method")?) => {
                let name = node.child_by_field_name("arguments")?.named_child(0)?;
                let title = file.text_of(name).trim_matches(['"', '\'']);
                Some(Test { title, name, code: node.child_by_field_name("block")?, declares_outcome: false })
            }
            _ => None,
        }
    }

    fn knock_outs(&self, file: &File, function: &Function) -> Vec<Vec<Edit>> {
        let values = ["nil", "true"];
        if function.is_expression {
            values.map(|value| Edit::around(function.body, format!("true ? {value} : ("), ")")).into()
        } else {
            file.start_with(function, values.map(|value| format!("return {value} if true; ")))
        }
    }
}
