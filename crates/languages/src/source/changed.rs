//! Finds the functions that a change touches, and writes the file with each one knocked out.

use super::{
    hollow::{Substance, substance},
    languages::parse,
    syntax::{Edit, File, Function},
};
use std::{collections::HashMap, ops::RangeInclusive};

/// Each knock-out is a copy of the file, so their number is limited.
const MAX_FUNCTIONS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFunction {
    /// With its class or module, such as `Parser.parse`.
    pub name: String,
    /// Where it starts after the change, counted from 1.
    pub line: usize,
    /// One or two whole texts of the file in which the function returns at once, in the order to try. `None` if it
    /// does nothing as it is.
    pub knock_outs: Option<Vec<String>>,
}

/// The functions of `after` that are new or have other tokens than in `before`, leaving out inline tests. A change
/// belongs to the innermost named function around it. Only the first 200 are returned.
pub fn changed_functions(path: &str, before: &str, after: &str) -> Vec<ChangedFunction> {
    let Some(before) = parse(path, before) else { return Vec::new() };
    let Some(after) = parse(path, after) else { return Vec::new() };
    let mut old = functions(&before);
    let mut new = functions(&after);
    drop_pairs(&mut old, &mut new, |found| &found.full_name);
    // What is left may have moved to another class or module.
    drop_pairs(&mut old, &mut new, |found| &found.function.name);
    let changed = new.into_iter().take(MAX_FUNCTIONS).map(|Found { full_name, function, .. }| ChangedFunction {
        name: full_name,
        line: function.node.child_by_field_name("definition").unwrap_or(function.node).start_position().row + 1,
        knock_outs: knock_outs(&after, &function),
    });
    changed.collect()
}

/// The first and the last line of the function with this name. Of several, it is the one that starts nearest to `line`.
pub fn lines_of_function(path: &str, text: &str, name: &str, line: usize) -> Option<RangeInclusive<usize>> {
    let file = parse(path, text)?;
    let nodes = functions(&file).into_iter().filter(|found| found.full_name == name).map(|found| found.function.node);
    let lines = nodes.map(|node| node.start_position().row + 1..=node.end_position().row + 1);
    lines.min_by_key(|lines| lines.start().abs_diff(line))
}

/// Whether two different texts of a file have the same code.
pub fn differs_only_in_comments(path: &str, before: &str, after: &str) -> bool {
    let files = parse(path, before).zip(parse(path, after));
    before != after && files.is_some_and(|(old, new)| old.tokens(old.root()) == new.tokens(new.root()))
}

struct Found<'t> {
    full_name: String,
    function: Function<'t>,
    /// Its tokens, without those of the named functions inside it.
    tokens: Vec<&'t str>,
}

fn functions<'t>(file: &'t File) -> Vec<Found<'t>> {
    let mut found = Vec::new();
    file.walk_scopes(|node, scopes| {
        if file.language.is_inline_test(file, node) {
            return false;
        }
        if let Some(function) = file.language.function(file, node) {
            let tokens =
                file.tokens_without(node, |inner| inner != node && file.language.function(file, inner).is_some());
            let full_name = scopes.iter().chain([&function.name]).map(String::as_str).collect::<Vec<_>>().join(".");
            found.push(Found { full_name, function, tokens });
        }
        true
    });
    found
}

/// Removes from both lists the functions that have the same `name` and tokens in the other.
fn drop_pairs<'t>(old: &mut Vec<Found<'t>>, new: &mut Vec<Found<'t>>, name: for<'a> fn(&'a Found<'t>) -> &'a String) {
    let mut unpaired: HashMap<_, Vec<Found>> = HashMap::new();
    for found in old.drain(..) {
        unpaired.entry((name(&found).clone(), found.tokens.clone())).or_default().push(found);
    }
    new.retain(|found| unpaired.get_mut(&(name(found).clone(), found.tokens.clone())).and_then(Vec::pop).is_none());
    old.extend(unpaired.into_values().flatten());
}

fn knock_outs(file: &File, function: &Function) -> Option<Vec<String>> {
    let count = match substance(file, function) {
        Substance::Hollow => return None,
        Substance::Constant => 1,
        Substance::Real => 2,
    };
    let text = |mut edits: Vec<Edit>| {
        edits.extend(file.language.silence_linters(file, function));
        file.edited(edits)
    };
    Some(file.language.knock_outs(file, function).into_iter().take(count).map(text).collect())
}
