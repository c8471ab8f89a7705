//! The functions and tests of JavaScript and TypeScript.

use crate::{
    files::pattern,
    source::syntax::{Edit, File, Function, Language, Test, children},
};
use regex::Regex;
use std::sync::LazyLock;
use tree_sitter::Node;

#[derive(PartialEq, Eq)]
pub(super) enum JavaScript {
    Plain,
    Typed,
}

/// A condition that always holds, though neither tsc nor a bundler takes the code after it for unreachable.
const ALWAYS: &str = "Math.PI";

fn is_function_value(node: Node) -> bool {
    ["arrow_function", "function_expression", "generator_function"].contains(&node.kind())
}

/// The name that a function gets by being assigned.
fn assigned_name<'t>(file: &'t File, node: Node) -> Option<&'t str> {
    let parent = node.parent()?;
    match parent.kind() {
        "variable_declarator" | "public_field_definition" => file.field(parent, "name"),
        "assignment_expression" => file.field(parent, "left"),
        "field_definition" => file.field(parent, "property"),
        "pair" => file.field(parent, "key"),
        "export_statement" => Some("default"),
        _ => None,
    }
}

/// A function that is registered under a string, as a route or an event's handler is, gets a name like `app.get("/")`.
fn name_of_handler(file: &File, node: Node) -> Option<String> {
    let arguments = node.parent().filter(|parent| parent.kind() == "arguments")?;
    let key = *children(arguments).first().filter(|first| first.kind() == "string")?;
    let callee = arguments.parent()?.child_by_field_name("function")?;
    // `define` wraps a whole module. Of a chain of calls, only the last name is kept.
    let name = file.text_of(callee).rsplit([')', ' ', '\n']).next().filter(|name| *name != "define")?;
    Some(format!("{}({})", name.trim_start_matches('.'), file.text_of(key)))
}

fn calls_super(file: &File, statement: Node) -> bool {
    let is_super_call = |node: Node| node.kind() == "call_expression" && file.field(node, "function") == Some("super");
    !file.find_in(statement, is_super_call).is_empty()
}

impl Language for JavaScript {
    fn function<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Function<'t>> {
        if ["function_declaration", "generator_function_declaration", "method_definition"].contains(&node.kind()) {
            return Function::declared(file, node);
        }
        if !is_function_value(node) {
            return None;
        }
        let name = file.field(node, "name").or_else(|| assigned_name(file, node));
        let name = name.map(|name| name.replace(".prototype.", ".")).or_else(|| name_of_handler(file, node))?;
        let body = node.child_by_field_name("body")?;
        Some(Function { name, node, body, is_expression: body.kind() != "statement_block" })
    }

    fn scope<'t>(&self, file: &'t File, node: Node<'t>) -> Option<&'t str> {
        match node.kind() {
            "class" | "class_declaration" | "abstract_class_declaration" | "internal_module" => {
                file.field(node, "name")
            }
            _ => None,
        }
    }

    fn test<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Test<'t>> {
        static DECLARES_TEST: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?xs) ^ ( [xf]?(it|test|specify) | tape | (s*t+|t\d|tap|Deno|QUnit)\.test )
                  ( \s*\.(only|skip|todo|serial|concurrent|sequential|failing|fails|cb) )*
                  ( \s*\.(each|for|skipIf|runIf) \b | $ )",
            )
        });
        if node.kind() != "call_expression" || !DECLARES_TEST.is_match(file.field(node, "function")?) {
            return None;
        }
        let code = node.child_by_field_name("arguments")?;
        let arguments = children(code);
        let name = *arguments.first().filter(|it| ["string", "template_string"].contains(&it.kind()))?;
        let quoted = file.text_of(name);
        // The test's function is made elsewhere, as with a macro of ava.
        let declares_outcome = arguments.len() > 1 && !arguments.iter().any(|it| is_function_value(*it));
        Some(Test { title: quoted.get(1..quoted.len().checked_sub(1)?)?, name, code, declares_outcome })
    }

    /// Directives must stay first, and a constructor must call `super` before it returns.
    fn statements<'t>(&self, file: &'t File, function: &Function<'t>) -> Vec<Node<'t>> {
        if function.is_expression {
            return vec![function.body];
        }
        let mut statements = children(function.body);
        if function.name == "constructor"
            && let Some(last) = statements.iter().rposition(|statement| calls_super(file, *statement))
        {
            return statements.split_off(last + 1);
        }
        let is_directive = |node: &Node| {
            node.kind() == "expression_statement" && node.child(0).is_some_and(|child| child.kind() == "string")
        };
        statements.into_iter().skip_while(is_directive).collect()
    }

    fn knock_outs(&self, file: &File, function: &Function) -> Vec<Vec<Edit>> {
        // `never` fits every declared type, and leaves an inferred type as it is.
        let cast = if *self == Self::Typed { " as never" } else { "" };
        let values = ["undefined", "true"].map(|value| format!("{value}{cast}"));
        if function.is_expression {
            values.map(|value| Edit::around(function.body, format!("{ALWAYS} ? {value} : ("), ")")).into()
        } else if file.returns_values(function) {
            file.start_with(function, values.map(|value| format!("if ({ALWAYS}) return {value}; ")))
        } else {
            file.start_with(function, [format!("if ({ALWAYS}) return; ")])
        }
    }

    fn silence_linters(&self, file: &File, function: &Function) -> Vec<Edit> {
        // The comments at the top of a file stay there, since tools read their settings from them.
        let statements: Vec<_> = children(file.root()).into_iter().filter(|it| it.kind() != "hash_bang_line").collect();
        let around = statements.iter().find(|it| it.end_byte() > function.node.start_byte());
        let comments =
            [(statements.first(), "/* eslint-disable */ // @ts-nocheck\n"), (around, "// prettier-ignore\n")];
        comments.into_iter().filter_map(|(node, comment)| Some(Edit::insert(node?.start_byte(), comment))).collect()
    }

    fn is_inline_test(&self, file: &File, node: Node) -> bool {
        node.kind() == "if_statement"
            && file.field(node, "condition").is_some_and(|it| it.trim_matches(['(', ')', ' ']) == "import.meta.vitest")
    }
}
