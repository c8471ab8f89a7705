//! Python's functions, tests and docstrings.

use crate::source::syntax::{Documentation, Edit, File, Function, Language, Test, children};
use tree_sitter::Node;

pub(super) struct Python;

/// The `def` or `class` of a statement. One that has decorators is reached only through them.
fn definition(node: Node) -> Option<Node> {
    match node.kind() {
        "decorated_definition" => node.child_by_field_name("definition"),
        "function_definition" | "class_definition" if node.parent()?.kind() != "decorated_definition" => Some(node),
        _ => None,
    }
}

/// What has to stand between a new statement and `next`.
fn separator(file: &File, next: Node) -> String {
    let before = file.text[..next.start_byte()].rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
    if before.trim().is_empty() { format!("\n{before}") } else { "; ".to_owned() }
}

/// Each `>>>` line with the lines that belong to it.
fn examples(docstring: &str) -> Vec<String> {
    let mut examples: Vec<String> = Vec::new();
    let mut is_open = false;
    for line in docstring.trim_matches(['"', '\'']).lines().map(str::trim) {
        if line.starts_with(">>>") {
            examples.push(String::new());
            is_open = true;
        }
        is_open &= !line.is_empty();
        if is_open && let Some(example) = examples.last_mut() {
            example.extend([line, "\n"]);
        }
    }
    examples
}

impl Language for Python {
    fn function<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Function<'t>> {
        if node.kind() == "assignment" {
            let lambda = node.child_by_field_name("right").filter(|right| right.kind() == "lambda")?;
            let name = file.field(node, "left")?.to_owned();
            return Some(Function { name, node, body: lambda.child_by_field_name("body")?, is_expression: true });
        }
        let function = definition(node).filter(|it| it.kind() == "function_definition")?;
        Some(Function { node, ..Function::declared(file, function)? })
    }

    fn scope<'t>(&self, file: &'t File, node: Node<'t>) -> Option<&'t str> {
        file.field(definition(node).filter(|it| it.kind() == "class_definition")?, "name")
    }

    fn test<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Test<'t>> {
        let test = Test::declared(file, definition(node).filter(|it| it.kind() == "function_definition")?)?;
        test.title.starts_with("test").then_some(Test { code: node, ..test })
    }

    fn statements<'t>(&self, file: &'t File, function: &Function<'t>) -> Vec<Node<'t>> {
        if function.is_expression {
            return vec![function.body];
        }
        children(function.body).into_iter().skip_while(|node| file.is_docstring(*node)).collect()
    }

    fn knock_outs(&self, file: &File, function: &Function) -> Vec<Vec<Edit>> {
        if function.is_expression {
            return ["None", "True"].map(|it| Edit::around(function.body, format!("{it} if True else ("), ")")).into();
        }
        let Some(&first) = self.statements(file, function).first() else { return Vec::new() };
        let returns: &[&str] = if !file.find_in(function.body, |node| node.kind() == "yield").is_empty() {
            // An asynchronous generator may not even return `None`.
            &["return"]
        } else if file.returns_values(function) {
            &["return None", "return True"]
        } else {
            &["return None"]
        };
        file.start_with(function, returns.iter().map(|statement| format!("{statement}{}", separator(file, first))))
    }

    fn silence_linters(&self, file: &File, _function: &Function) -> Vec<Edit> {
        // These hold for the whole file, wherever they stand. Ruff heeds flake8's.
        vec![Edit::insert(file.text.len(), "\n\n# mypy: ignore-errors\n# flake8: noqa\n# pylint: skip-file\n")]
    }

    fn is_inline_test(&self, file: &File, node: Node) -> bool {
        let Some(definition) = definition(node) else { return false };
        let name = file.field(definition, "name").unwrap_or_default();
        // Ordinary code has names such as `test_connection` too, but asserts nothing in them.
        let asserts = || file.tokens(node).iter().any(|token| token.starts_with("assert") || *token == "raises");
        let is_test = match definition.kind() {
            "class_definition" => {
                file.field(definition, "superclasses").is_some_and(|bases| bases.contains("TestCase"))
                    || (name.starts_with("Test") && file.text_of(node).contains("def test") && asserts())
            }
            _ => name.starts_with("test") && asserts(),
        };
        is_test && node.parent() == Some(file.root())
    }

    fn end_of_scope(&self, file: &File, node: Node) -> Option<usize> {
        if node != file.root() {
            return None;
        }
        let is_main = |node: &Node| file.field(*node, "condition").is_some_and(|it| it.contains("__main__"));
        Some(children(node).into_iter().find(is_main).map_or(file.text.len(), |main| main.start_byte()))
    }

    fn test_imports<'t>(&self, file: &'t File) -> Vec<&'t str> {
        let is_import = |node: &Node| ["import_statement", "import_from_statement"].contains(&node.kind());
        let is_for_tests = |node: &Node| file.tokens(*node).iter().any(|it| ["unittest", "pytest"].contains(it));
        children(file.root()).into_iter().filter(is_import).filter(is_for_tests).map(|it| file.text_of(it)).collect()
    }

    fn documentation(&self, file: &File, node: Node) -> Option<Documentation> {
        let body = if node.kind() == "module" { node } else { definition(node)?.child_by_field_name("body")? };
        let first = *children(body).first()?;
        let range = if file.is_docstring(first) { first.byte_range() } else { first.start_byte()..first.start_byte() };
        let examples = examples(&file.text[range.clone()]);
        Some(Documentation { range, examples, separator: separator(file, first), placeholder: "\"No examples.\"" })
    }
}
