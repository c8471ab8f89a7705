//! Rust's functions, tests and doc comments.

use super::rust_values;
use crate::{
    files::pattern,
    source::syntax::{Documentation, Edit, File, Function, Language, Test, children, is_comment},
};
use regex::Regex;
use std::sync::LazyLock;
use tree_sitter::Node;

pub(super) struct Rust;

static TEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^#\[(\w+::)*(test|rstest|test_case|quickcheck|proptest|\w+_test)[\](]"));

/// The attributes of an item, without spaces.
fn attributes(file: &File, node: Node) -> Vec<String> {
    Rust.leading(node).into_iter().map(|attribute| file.tokens(attribute).concat()).collect()
}

fn is_item(node: Node) -> bool {
    let kind = node.kind();
    (kind.ends_with("_item") && !kind.ends_with("attribute_item"))
        || ["use_declaration", "extern_crate_declaration", "macro_definition"].contains(&kind)
}

/// The fenced blocks of a doc comment that rustdoc compiles.
fn examples(comment: &str) -> Vec<String> {
    static IS_RUST: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^`+(rust|should_panic|no_run|compile_fail|edition\d+|E\d+|[, ])*\n"));
    let mut blocks: Vec<String> = Vec::new();
    let mut is_open = false;
    for line in comment.lines().map(|line| line.trim().trim_start_matches(['/', '!', '*']).trim()) {
        if line.starts_with("```") {
            is_open = !is_open;
            blocks.extend(is_open.then(String::new));
        }
        if is_open && let Some(block) = blocks.last_mut() {
            block.extend([line, "\n"]);
        }
    }
    blocks.retain(|block| IS_RUST.is_match(block));
    blocks
}

impl Language for Rust {
    fn function<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Function<'t>> {
        match node.kind() {
            "function_item" => Function::declared(file, node),
            "closure_expression" => {
                let binding = node.parent().filter(|parent| parent.kind() == "let_declaration")?;
                let body = node.child_by_field_name("body")?;
                let name = file.field(binding, "pattern")?.to_owned();
                Some(Function { name, node, body, is_expression: body.kind() != "block" })
            }
            _ => None,
        }
    }

    fn scope<'t>(&self, file: &'t File, node: Node<'t>) -> Option<&'t str> {
        match node.kind() {
            "mod_item" | "trait_item" => file.field(node, "name"),
            "impl_item" => file.field(node, "type")?.split('<').next(),
            _ => None,
        }
    }

    fn test<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Test<'t>> {
        if node.kind() != "function_item" {
            return None;
        }
        let attributes = attributes(file, node);
        let declares_outcome =
            attributes.iter().any(|it| ["should_panic", "=>", "quickcheck"].iter().any(|word| it.contains(word)));
        let test = Test { declares_outcome, ..Test::declared(file, node)? };
        attributes.iter().any(|attribute| TEST.is_match(attribute)).then_some(test)
    }

    fn statements<'t>(&self, _file: &'t File, function: &Function<'t>) -> Vec<Node<'t>> {
        if function.is_expression {
            return vec![function.body];
        }
        children(function.body).into_iter().skip_while(|node| node.kind() == "inner_attribute_item").collect()
    }

    /// Each stays on its line, since a doctest is named by its line.
    fn knock_outs(&self, file: &File, function: &Function) -> Vec<Vec<Edit>> {
        let returns =
            rust_values::of(file, function).into_iter().map(|value| format!("if true {{ return {value}; }} "));
        if function.is_expression {
            returns.map(|statement| Edit::around(function.body, format!("{{ {statement}"), " }")).collect()
        } else {
            file.start_with(function, returns.map(|statement| statement.replace("return ();", "return;")))
        }
    }

    fn is_inline_test(&self, file: &File, node: Node) -> bool {
        static ONLY_IN_TESTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^#\[cfg\((all\(([^()]*,|.*\),)?)?test[,)]"));
        (is_item(node) || node.kind() == "macro_invocation")
            && attributes(file, node).iter().any(|it| ONLY_IN_TESTS.is_match(it) || TEST.is_match(it))
            && node.parent().is_some_and(|parent| ["source_file", "declaration_list"].contains(&parent.kind()))
    }

    fn leading<'t>(&self, node: Node<'t>) -> Vec<Node<'t>> {
        let earlier = std::iter::successors(node.prev_sibling(), Node::prev_sibling);
        let is_outer = |node: &Node| node.child_by_field_name("inner").is_none();
        let attached = earlier.take_while(|it| it.kind() == "attribute_item" || (is_comment(*it) && is_outer(it)));
        let mut leading: Vec<_> =
            attached.filter(|it| !is_comment(*it) || it.child_by_field_name("outer").is_some()).collect();
        leading.reverse();
        leading
    }

    fn end_of_scope(&self, file: &File, node: Node) -> Option<usize> {
        if node == file.root() {
            return Some(file.text.len());
        }
        // A trait's implementation can hold only what the trait declares.
        let body = node.child_by_field_name("body")?;
        node.child_by_field_name("trait").is_none().then(|| body.end_byte() - 1)
    }

    fn documentation(&self, file: &File, node: Node) -> Option<Documentation> {
        let is_file = node.kind() == "source_file";
        if !is_file && !is_item(node) {
            return None;
        }
        let mut comments = if is_file { node.children(&mut node.walk()).collect() } else { self.leading(node) };
        comments
            .retain(|it| is_comment(*it) && it.child_by_field_name(if is_file { "inner" } else { "outer" }).is_some());
        let start = comments.first().unwrap_or(&node).start_byte();
        let text = comments.last().map_or("", |last| file.text[start..last.end_byte()].trim_end());
        let placeholder = if is_file { "//! No examples." } else { "/// No examples." };
        let range = start..start + text.len();
        Some(Documentation { range, examples: examples(text), separator: "\n".to_owned(), placeholder })
    }
}
