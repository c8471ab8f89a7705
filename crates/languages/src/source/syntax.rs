//! A parsed file, and what each language has to say about its nodes.

use std::ops::Range;
use tree_sitter::{Node, Tree};

/// What differs between languages.
pub(super) trait Language {
    /// The named function that `node` is, if it has a body.
    fn function<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Function<'t>>;

    /// The name that a class, a module or the like gives to what is inside it.
    fn scope<'t>(&self, _file: &'t File, _node: Node<'t>) -> Option<&'t str> {
        None
    }

    fn test<'t>(&self, file: &'t File, node: Node<'t>) -> Option<Test<'t>>;

    /// The ways to make a function return at once. The first returns nothing or a default.
    fn knock_outs(&self, file: &File, function: &Function) -> Vec<Vec<Edit>>;

    /// What a knock-out needs besides, since a check may run a linter, a formatter or a type checker before its tests.
    fn silence_linters(&self, _file: &File, _function: &Function) -> Vec<Edit> {
        Vec::new()
    }

    /// The statements of a function that a knock-out keeps from running.
    fn statements<'t>(&self, _file: &'t File, function: &Function<'t>) -> Vec<Node<'t>> {
        if function.is_expression { vec![function.body] } else { children(function.body) }
    }

    /// Whether `node` is test code of the kind that can share a file with other code.
    fn is_inline_test(&self, _file: &File, _node: Node) -> bool {
        false
    }

    /// What belongs to `node` but stands before it in the tree, such as Rust's attributes.
    fn leading<'t>(&self, _node: Node<'t>) -> Vec<Node<'t>> {
        Vec::new()
    }

    /// Where an inline test can be added to the file, or to a node that has a [`scope`](Self::scope).
    fn end_of_scope(&self, file: &File, node: Node) -> Option<usize> {
        node.parent().is_none().then_some(file.text.len())
    }

    /// The statements that inline tests need at the top of a file.
    fn test_imports<'t>(&self, _file: &'t File) -> Vec<&'t str> {
        Vec::new()
    }

    /// The documentation of `node`, if it is something that can have doctests.
    fn documentation(&self, _file: &File, _node: Node) -> Option<Documentation> {
        None
    }
}

pub(super) struct Function<'t> {
    pub(super) name: String,
    pub(super) node: Node<'t>,
    pub(super) body: Node<'t>,
    /// Whether the body is one expression, as a lambda's is.
    pub(super) is_expression: bool,
}

impl<'t> Function<'t> {
    /// A function that has the fields `name` and `body`.
    pub(super) fn declared(file: &File, node: Node<'t>) -> Option<Self> {
        let name = file.field(node, "name")?.to_owned();
        Some(Self { name, node, body: node.child_by_field_name("body")?, is_expression: false })
    }
}

pub(super) struct Test<'t> {
    pub(super) title: &'t str,
    /// The node that holds the title.
    pub(super) name: Node<'t>,
    /// The test's code, which may contain `name`.
    pub(super) code: Node<'t>,
    /// Whether the declaration says what to expect, as `#[should_panic]` does.
    pub(super) declares_outcome: bool,
}

impl<'t> Test<'t> {
    /// A test that has the field `name`.
    pub(super) fn declared(file: &'t File, node: Node<'t>) -> Option<Self> {
        let name = node.child_by_field_name("name")?;
        Some(Self { title: file.text_of(name), name, code: node, declares_outcome: false })
    }
}

/// A doc comment or a docstring, or the place for one.
pub(super) struct Documentation {
    /// Empty if there is none yet.
    pub(super) range: Range<usize>,
    pub(super) examples: Vec<String>,
    /// What has to follow documentation that is added here.
    pub(super) separator: String,
    /// Documentation without examples, since a project may require that there is some.
    pub(super) placeholder: &'static str,
}

pub(super) struct Edit {
    pub(super) range: Range<usize>,
    pub(super) text: String,
}

impl Edit {
    pub(super) fn insert(at: usize, text: impl Into<String>) -> Self {
        Self { range: at..at, text: text.into() }
    }

    pub(super) fn around(node: Node, before: impl Into<String>, after: &str) -> Vec<Self> {
        vec![Self::insert(node.start_byte(), before), Self::insert(node.end_byte(), after)]
    }
}

pub(super) struct File<'a> {
    pub(super) text: &'a str,
    pub(super) language: &'static dyn Language,
    pub(super) tree: Tree,
}

impl File<'_> {
    pub(super) fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub(super) fn text_of(&self, node: Node) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub(super) fn field(&self, node: Node, name: &str) -> Option<&str> {
        node.child_by_field_name(name).map(|child| self.text_of(child))
    }

    /// Whether the file's structure can be trusted. A grammar may stumble over a few words of new syntax, which does
    /// not move the items around them.
    pub(super) fn is_readable(&self) -> bool {
        let mut is_readable = true;
        walk(self.root(), |node| {
            is_readable &= !(node.is_missing() && ["}", ")", "]"].contains(&node.kind()));
            is_readable &= !(node.is_error() && self.text_of(node).contains(['\n', '{', '}', '(', ')']));
            node.has_error()
        });
        is_readable
    }

    /// The tokens of `node`, without comments, docstrings and the nodes that `leave_out` picks.
    pub(super) fn tokens_without<'t>(
        &'t self,
        node: Node<'t>,
        mut leave_out: impl FnMut(Node<'t>) -> bool,
    ) -> Vec<&'t str> {
        let mut tokens = Vec::new();
        // Python marks the end of a block only by indentation.
        let mut block_ends = Vec::new();
        walk(node, |node| {
            if is_comment(node) {
                return false;
            }
            while block_ends.pop_if(|end| *end <= node.start_byte()).is_some() {
                tokens.push("}");
            }
            if self.is_docstring(node) || leave_out(node) {
                return false;
            }
            if node.kind() == "block" && self.is_indented() {
                block_ends.push(node.end_byte());
            }
            let is_token = node.child_count() == 0 || is_string(node);
            if is_token {
                // A string of several lines is the same string with other line endings.
                tokens.extend(self.text_of(node).split(['\r', '\n']).filter(|line| !line.is_empty()));
            }
            !is_token
        });
        tokens
    }

    pub(super) fn tokens<'t>(&'t self, node: Node<'t>) -> Vec<&'t str> {
        self.tokens_without(node, |_| false)
    }

    fn is_indented(&self) -> bool {
        self.root().kind() == "module"
    }

    pub(super) fn is_docstring(&self, node: Node) -> bool {
        node.kind() == "expression_statement"
            && self.is_indented()
            && node.child_count() == 1
            && node.child(0).is_some_and(|child| child.kind() == "string")
    }

    /// The range of `node` with what leads it.
    pub(super) fn extent(&self, node: Node) -> Range<usize> {
        self.language.leading(node).first().unwrap_or(&node).start_byte()..node.end_byte()
    }

    /// Visits nodes as [`walk`] does, with the names of the scopes and functions around each.
    pub(super) fn walk_scopes<'t>(&'t self, mut visit: impl FnMut(Node<'t>, &[String]) -> bool) {
        let mut names = Vec::new();
        let mut ends = Vec::new();
        walk(self.root(), |node| {
            while ends.pop_if(|end| *end <= node.start_byte()).is_some() {
                names.pop();
            }
            if !node.is_named() || !visit(node, &names) {
                return false;
            }
            let scope = self.language.scope(self, node).map(String::from);
            if let Some(name) = scope.or_else(|| self.language.function(self, node).map(|function| function.name)) {
                names.push(name);
                ends.push(node.end_byte());
            }
            true
        });
    }

    /// The nodes of a function's own body that `wanted` picks, leaving out the functions inside it.
    pub(super) fn find_in<'t>(&self, body: Node<'t>, wanted: impl Fn(Node<'t>) -> bool) -> Vec<Node<'t>> {
        const FUNCTIONS: [&str; 7] = [
            "function_definition",
            "function_declaration",
            "function_expression",
            "function_item",
            "arrow_function",
            "method_definition",
            "closure_expression",
        ];
        let mut found = Vec::new();
        walk(body, |node| {
            if wanted(node) {
                found.push(node);
            }
            !FUNCTIONS.contains(&node.kind())
        });
        found
    }

    pub(super) fn returns_values(&self, function: &Function) -> bool {
        let returns_value = |node: Node| node.kind() == "return_statement" && !children(node).is_empty();
        function.is_expression || !self.find_in(function.body, returns_value).is_empty()
    }

    /// One knock-out for each of `texts`, which is put before the function's first statement.
    pub(super) fn start_with(&self, function: &Function, texts: impl IntoIterator<Item = String>) -> Vec<Vec<Edit>> {
        let Some(&first) = self.language.statements(self, function).first() else { return Vec::new() };
        texts.into_iter().map(|text| vec![Edit::insert(first.start_byte(), text)]).collect()
    }

    /// The text after edits that do not overlap. New lines get the file's line ending.
    pub(super) fn edited(&self, mut edits: Vec<Edit>) -> String {
        let has_crlf = self.text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let mut text = String::with_capacity(self.text.len());
        let mut done = 0;
        for edit in edits {
            text.push_str(self.text.get(done..edit.range.start).unwrap_or_default());
            text.push_str(&edit.text.replace("\r\n", "\n").replace('\n', if has_crlf { "\r\n" } else { "\n" }));
            done = done.max(edit.range.end);
        }
        text + &self.text[done..]
    }
}

/// Visits `root` and the nodes below it in order, without recursion. `visit` says whether to enter a node.
pub(super) fn walk<'t>(root: Node<'t>, mut visit: impl FnMut(Node<'t>) -> bool) {
    let mut cursor = root.walk();
    loop {
        if visit(cursor.node()) && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}

/// The named children of a node, without comments.
pub(super) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

pub(super) fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment") || node.kind() == "line_continuation"
}

fn is_string(node: Node) -> bool {
    let kind = node.kind();
    kind.ends_with("string_literal") || ["string", "template_string", "heredoc_body"].contains(&kind)
}
