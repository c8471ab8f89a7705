//! Finds tests and functions in source code. It shares no code with greenrail, whose reading of code is under test.

use crate::bench::proof::list::Language;
use std::ops::Range;
use tree_sitter::{Node, Parser, Tree};

/// A range of a file, and the text that replaces it.
pub(super) type Edit = (Range<usize>, String);

pub(super) struct Source<'a> {
    pub(super) language: Language,
    pub(super) text: &'a str,
    tree: Tree,
}

impl<'a> Source<'a> {
    pub(super) fn parse(language: Language, text: &'a str) -> Self {
        let grammar = match language {
            Language::Python => tree_sitter_python::LANGUAGE,
            Language::JavaScript => tree_sitter_javascript::LANGUAGE,
            Language::Rust => tree_sitter_rust::LANGUAGE,
            Language::Go => tree_sitter_go::LANGUAGE,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).expect("the grammars fit this tree-sitter");
        Self { language, text, tree: parser.parse(text, None).expect("the parser has a language") }
    }

    pub(super) fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub(super) fn text_of(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    /// The text of a node's field, which is empty if it has none.
    pub(super) fn field(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |field| self.text_of(field))
    }

    /// A node's tokens, so that two nodes are equal whatever their layout and comments.
    pub(super) fn tokens(&self, node: Node) -> Vec<&'a str> {
        let is_token = |node: Node| node.child_count() == 0 || is_comment(node) || node.kind().contains("string");
        outermost(node, &is_token).into_iter().filter(|it| !is_comment(*it)).map(|it| self.text_of(it)).collect()
    }

    pub(super) fn tests(&self) -> Vec<Node<'_>> {
        outermost(self.root(), &|node| self.is_test(node))
    }

    fn is_test(&self, node: Node) -> bool {
        let name = self.field(node, "name");
        match self.language {
            Language::Python => is_function(node) && name.starts_with("test"),
            Language::JavaScript => match self.field(node, "function") {
                "it" | "test" => body(node).is_some(),
                // Some authors assert in a group itself, and put no test in it.
                "describe" => body(node).is_some_and(|body| !descendants(body).into_iter().any(|it| self.is_test(it))),
                _ => false,
            },
            Language::Rust => is_function(node) && attributes(node).any(|it| self.text_of(it) == "#[test]"),
            Language::Go => is_function(node) && ["Test", "Example", "Fuzz"].iter().any(|it| name.starts_with(it)),
        }
    }

    /// Makes the edits, except those inside the range of another.
    pub(super) fn edited(&self, mut edits: Vec<Edit>) -> String {
        edits.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let mut result = String::new();
        let mut done = 0;
        for (range, replacement) in edits {
            if range.start >= done {
                result += &self.text[done..range.start];
                result += &replacement;
                done = range.end;
            }
        }
        result + &self.text[done..]
    }

    /// The ranges of a Rust file's inline tests, with their attributes.
    pub(super) fn inline_tests(&self) -> Vec<Range<usize>> {
        let is_for_tests = |it: Node| {
            ["#[test]", "#[cfg(test)", "#[cfg(all(test"].iter().any(|start| self.text_of(it).starts_with(start))
        };
        let items = children(self.root()).into_iter().filter(|item| item.kind() != "attribute_item");
        let items = items.filter(|item| attributes(*item).any(is_for_tests));
        items.map(|item| attributes(item).last().unwrap_or(item).start_byte()..item.end_byte()).collect()
    }
}

pub(super) fn replace(node: Node, text: impl Into<String>) -> Edit {
    (node.byte_range(), text.into())
}

pub(super) fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

pub(super) fn is_function(node: Node) -> bool {
    const KINDS: &str = "function_definition function_item function_declaration method_declaration \
        function_expression arrow_function method_definition generator_function generator_function_declaration";
    KINDS.split(' ').any(|kind| kind == node.kind())
}

/// The body of a function, or of the callback that a JavaScript test passes.
pub(super) fn body(node: Node) -> Option<Node> {
    let function = match node.child_by_field_name("arguments") {
        Some(arguments) => children(arguments).into_iter().find(|argument| is_function(*argument))?,
        None => node,
    };
    function.child_by_field_name("body")
}

/// The attributes of a Rust item, from the last to the first.
pub(super) fn attributes(item: Node) -> impl Iterator<Item = Node> {
    let before = std::iter::successors(item.prev_sibling(), Node::prev_sibling).filter(|node| !is_comment(*node));
    before.take_while(|node| node.kind() == "attribute_item")
}

/// A node's named children, without comments.
pub(super) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

/// A node, and all that is inside it.
pub(super) fn descendants(node: Node) -> Vec<Node> {
    let mut found = vec![node];
    found.extend(node.children(&mut node.walk()).flat_map(descendants));
    found
}

/// The wanted nodes that are not inside another one.
pub(super) fn outermost<'tree>(node: Node<'tree>, is_wanted: &dyn Fn(Node) -> bool) -> Vec<Node<'tree>> {
    if is_wanted(node) {
        return vec![node];
    }
    node.children(&mut node.walk()).flat_map(|child| outermost(child, is_wanted)).collect()
}

/// Go refuses a file with an import that it no longer uses, unless that import is named `_`.
pub(super) fn allow_unused_imports(language: Language, text: String) -> String {
    if language != Language::Go {
        return text;
    }
    let source = Source::parse(language, &text);
    let nodes = descendants(source.root());
    let used: Vec<_> =
        nodes.iter().flat_map(|it| [source.field(*it, "operand"), source.field(*it, "package")]).collect();
    let mut edits = Vec::new();
    for &import in nodes.iter().filter(|node| node.kind() == "import_spec") {
        let path = source.field(import, "path");
        let name = match source.field(import, "name") {
            "" => path.trim_matches('"').rsplit('/').next().unwrap_or_default(),
            name => name,
        };
        // A package outside the standard library need not have the name of its folder.
        if !path.contains('.') && !used.contains(&name) {
            edits.push(replace(import, format!("_ {path}")));
        }
    }
    source.edited(edits)
}
