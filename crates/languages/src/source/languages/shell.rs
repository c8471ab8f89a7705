//! The functions and tests of shell scripts.

use crate::source::syntax::{Edit, File, Function, Language, Test};
use tree_sitter::Node;

pub(super) struct Shell;

impl Language for Shell {
    fn function<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Function<'t>> {
        if node.kind() == "function_definition" { Function::declared(file, node) } else { None }
    }

    fn test<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Test<'t>> {
        Test::declared(file, self.function(file, node)?.node).filter(|test| test.title.starts_with("test"))
    }

    fn knock_outs(&self, file: &File, function: &Function) -> Vec<Vec<Edit>> {
        let statuses = if file.tokens(function.body).contains(&"return") { 0..2 } else { 0..1 };
        file.start_with(function, statuses.map(|status| format!("return {status}; ")))
    }
}
