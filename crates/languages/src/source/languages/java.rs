//! Java's methods and tests.

use crate::{
    files::pattern,
    source::syntax::{Edit, File, Function, Language, Test, children},
};
use regex::Regex;
use std::sync::LazyLock;
use tree_sitter::Node;

pub(super) struct Java;

impl Language for Java {
    fn function<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Function<'t>> {
        match node.kind() {
            "method_declaration" | "constructor_declaration" => Function::declared(file, node),
            _ => None,
        }
    }

    fn scope<'t>(&self, file: &'t File, node: Node<'t>) -> Option<&'t str> {
        match node.kind() {
            "class_declaration" | "interface_declaration" | "enum_declaration" | "record_declaration" => {
                file.field(node, "name")
            }
            _ => None,
        }
    }

    fn test<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Test<'t>> {
        static ANNOTATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"@[\w.]*Test(Factory|Template)?\b"));
        if node.kind() != "method_declaration" {
            return None;
        }
        let modifiers = node.child(0).map(|modifiers| file.text_of(modifiers))?;
        let test = Test { declares_outcome: modifiers.contains("expected"), ..Test::declared(file, node)? };
        (ANNOTATION.is_match(modifiers) || test.title.starts_with("test")).then_some(test)
    }

    fn statements<'t>(&self, _file: &'t File, function: &Function<'t>) -> Vec<Node<'t>> {
        children(function.body).into_iter().skip_while(|it| it.kind() == "explicit_constructor_invocation").collect()
    }

    fn knock_outs(&self, file: &File, function: &Function) -> Vec<Vec<Edit>> {
        let values: &[&str] = match file.field(function.node, "type") {
            None | Some("void") => &[""],
            Some("boolean" | "Boolean") => &["false", "true"],
            Some("byte" | "short" | "char" | "int" | "long" | "float" | "double" | "Integer") => &["0", "1"],
            Some("String" | "Object") => &["null", "\"x\""],
            Some(_) => &["null"],
        };
        file.start_with(function, values.iter().map(|value| format!("if (true) {{ return {value}; }} ")))
    }
}
