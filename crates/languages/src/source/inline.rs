//! Finds the tests that share a file with code, and swaps them for those of another version of the file.

use super::{
    languages::parse,
    syntax::{Documentation, Edit, File},
};
use std::collections::{BTreeMap, HashMap, HashSet};
use tree_sitter::Node;

/// What identifies an item in two versions of a file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    scope: Vec<String>,
    name: String,
    /// How many items before it have the same scope and name.
    repeat: usize,
}

#[derive(Default)]
pub(super) struct InlineTests<'t> {
    /// The outermost items that are test code, in order.
    pub(super) items: Vec<(Key, Node<'t>)>,
    /// The documentation of every other item that can have doctests.
    pub(super) documentation: BTreeMap<Key, Documentation>,
    /// Where tests can be added to each scope.
    ends: HashMap<Vec<String>, usize>,
}

impl<'t> InlineTests<'t> {
    pub(super) fn of(file: &'t File) -> Self {
        let mut found = Self::default();
        let mut counts: HashMap<_, usize> = HashMap::new();
        let mut key = |node: Node, scope: &[String]| {
            let named = node.child_by_field_name("definition").unwrap_or(node);
            let names = ["name", "trait", "type", "argument"].iter().find_map(|field| file.field(named, field));
            let name = format!("{} {}", named.kind(), names.unwrap_or_default());
            let count = counts.entry((scope.to_vec(), name.clone())).or_default();
            *count += 1;
            Key { scope: scope.to_vec(), name, repeat: *count - 1 }
        };
        file.walk_scopes(|node, scope| {
            if file.language.is_inline_test(file, node) {
                found.items.push((key(node, scope), node));
                return false;
            }
            if !file.text.is_empty()
                && let Some(documentation) = file.language.documentation(file, node)
            {
                found.documentation.insert(key(node, scope), documentation);
            }
            let name = file.language.scope(file, node);
            if (name.is_some() || node == file.root())
                && let Some(end) = file.language.end_of_scope(file, node)
            {
                found.ends.entry(scope.iter().cloned().chain(name.map(String::from)).collect()).or_insert(end);
            }
            true
        });
        found
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty() && self.documentation.values().all(|it| it.examples.is_empty())
    }
}

/// Whether a file has inline tests or doctests.
pub(crate) fn has_inline_tests(path: &str, text: &str) -> bool {
    parse(path, text).is_some_and(|file| !InlineTests::of(&file).is_empty())
}

/// `code` with its inline tests replaced by those of `tests`, which is another version of the same file. A version that
/// does not exist is `""`. `None` if that changes nothing, or if either cannot be parsed.
///
/// Doctests are replaced where both versions have the documented item, and nested tests where both have their module.
pub fn with_inline_tests_of(path: &str, code: &str, tests: &str) -> Option<String> {
    with_tests_of(path, code, tests).filter(|text| text != code)
}

/// As [`with_inline_tests_of`], but also if that changes nothing.
pub(crate) fn with_tests_of(path: &str, code: &str, tests: &str) -> Option<String> {
    let code = parse(path, code).filter(File::is_readable)?;
    let tests = parse(path, tests).filter(File::is_readable)?;
    Some(swapped(&code, &tests))
}

pub(super) fn swapped(code: &File, tests: &File) -> String {
    let own = InlineTests::of(code);
    let other = InlineTests::of(tests);
    let mut edits = Vec::new();
    for (key, old) in &own.documentation {
        let Some(new) = other.documentation.get(key).filter(|new| new.examples != old.examples) else { continue };
        let text = if new.range.is_empty() { old.placeholder } else { &tests.text[new.range.clone()] };
        let separator = if old.range.is_empty() { old.separator.as_str() } else { "" };
        edits.push(Edit { range: old.range.clone(), text: format!("{text}{separator}") });
    }
    edits.extend(swap_items(code, &own, tests, &other));
    code.edited(edits)
}

/// An item that both versions have is replaced where it stands. Any other keeps its place before the next such item,
/// since a macro or a base class has to come before its use.
fn swap_items(code: &File, own: &InlineTests, tests: &File, other: &InlineTests) -> Vec<Edit> {
    let mut places: HashMap<_, _> = own.items.iter().map(|(key, node)| (key, code.extent(*node))).collect();
    let known: HashSet<_> = code.language.test_imports(code).into_iter().collect();
    let mut imports = tests.language.test_imports(tests);
    imports.retain(|import| !known.contains(import) && !other.items.is_empty());

    let mut edits = Vec::new();
    let mut waiting: BTreeMap<&[String], String> = BTreeMap::new();
    if !imports.is_empty() {
        waiting.insert(&[], imports.join("\n") + "\n");
    }
    for (key, node) in &other.items {
        let text = &tests.text[tests.extent(*node)];
        match places.remove(key) {
            Some(range) => edits.push(Edit { range, text: waiting.remove(&*key.scope).unwrap_or_default() + text }),
            None => waiting.entry(&key.scope).or_default().extend([text, "\n"]),
        }
    }
    edits.extend(places.into_values().map(|range| Edit { range, text: String::new() }));
    for (scope, text) in waiting {
        edits.extend(own.ends.get(scope).map(|end| Edit::insert(*end, format!("\n{text}"))));
    }
    edits
}
