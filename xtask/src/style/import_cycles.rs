//! Sibling modules must not import each other in a circle, at any depth of a crate.
//!
//! An import is a `crate::` or `super::` path, and counts for every module that it leaves: if `a::x` names `crate::b::y`,
//! then `a` imports `b`. A module may use its parent's items, and code under `#[cfg(test)]` may use anything.

use super::{inside, is_symbol, is_word, read_tokens};
use crate::{process::root, scripts::files_under};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// The names that lead from a crate's root to a module or an item.
type ItemPath = Vec<String>;

/// For each module, the siblings that it imports, each with the place of the first such import.
type ImportGraph = BTreeMap<ItemPath, BTreeMap<ItemPath, String>>;

#[derive(Default)]
struct Crate {
    modules: BTreeSet<ItemPath>,
    imports: Vec<Import>,
}

struct Import {
    from: ItemPath,
    target: ItemPath,
    /// `FILE:LINE`.
    place: String,
}

impl Crate {
    /// Reads `lib.rs` or `main.rs`, and every module below it.
    fn read(root_file: &Path) -> Self {
        let mut this = Self::default();
        this.scan(read_tokens(root_file), &[], root_file, root_file.parent().unwrap());
        this
    }

    /// Collects the modules and imports in some tokens of `module`. The files of its child modules are in `dir`.
    fn scan(&mut self, stream: TokenStream, module: &[String], file: &Path, dir: &Path) {
        let tokens: Vec<_> = stream.into_iter().collect();
        let mut rest = &tokens[..];
        loop {
            rest = match rest {
                [] => return,
                [hash, attribute, item @ ..] if is_symbol(hash, '#') && is_cfg_test(attribute) => skip_item(item),
                [keyword, TokenTree::Ident(name), body, after @ ..] if is_word(keyword, "mod") => {
                    let child = [module, &[name.to_string()]].concat();
                    let child_dir = dir.join(name.to_string());
                    if let TokenTree::Group(body) = body {
                        self.scan(body.stream(), &child, file, &child_dir);
                    } else {
                        let child_file = module_file(&child_dir);
                        self.scan(read_tokens(&child_file), &child, &child_file, &child_dir);
                    }
                    self.modules.insert(child);
                    after
                }
                [first, ..] if is_word(first, "crate") || is_word(first, "super") => {
                    let place = format!("{}:{}", file.display(), first.span().start().line);
                    let mut targets = Vec::new();
                    let after = read_path(rest, module.to_vec(), &mut targets);
                    for target in targets {
                        self.imports.push(Import { from: module.to_vec(), target, place: place.clone() });
                    }
                    after
                }
                [token, after @ ..] => {
                    if let TokenTree::Group(group) = token {
                        self.scan(group.stream(), module, file, dir);
                    }
                    after
                }
            };
        }
    }

    fn import_graph(&self) -> ImportGraph {
        let mut graph = ImportGraph::new();
        for Import { from, target, place } in &self.imports {
            let shared = from.iter().zip(target).take_while(|(a, b)| a == b).count();
            if let (Some(importer), Some(imported)) = (from.get(..=shared), target.get(..=shared))
                && self.modules.contains(imported)
            {
                graph.entry(importer.to_vec()).or_default().entry(imported.to_vec()).or_insert_with(|| place.clone());
            }
        }
        graph
    }

    /// Describes each import that is part of a circle.
    fn imports_in_circles(&self) -> Vec<String> {
        let graph = self.import_graph();
        let mut found = Vec::new();
        for (importer, imports) in &graph {
            for (imported, place) in imports {
                if leads_to(&graph, imported, importer) {
                    found.push(format!("{place}: {} imports {}", importer.join("::"), imported.join("::")));
                }
            }
        }
        found
    }
}

fn is_cfg_test(attribute: &TokenTree) -> bool {
    attribute.to_string().replace(' ', "") == "[cfg(test)]"
}

/// The tokens after an item or a statement, which ends with a semicolon or a block.
fn skip_item(tokens: &[TokenTree]) -> &[TokenTree] {
    let end = tokens.iter().position(|token| is_symbol(token, ';') || inside(token, Delimiter::Brace).is_some());
    end.map_or(&[], |end| &tokens[end + 1..])
}

/// `NAME.rs` or `NAME/mod.rs`.
fn module_file(child_dir: &Path) -> PathBuf {
    let file = child_dir.with_extension("rs");
    if root().join(&file).exists() { file } else { child_dir.join("mod.rs") }
}

/// Reads a path such as `super::a::{b, c::D}` from the module `path`, and adds each thing that it names to `targets`.
/// Returns the tokens after the path.
fn read_path<'a>(tokens: &'a [TokenTree], mut path: ItemPath, targets: &mut Vec<ItemPath>) -> &'a [TokenTree] {
    let [first, rest @ ..] = tokens else { return tokens };
    if let Some(list) = inside(first, Delimiter::Brace) {
        for item in list.split(|token| is_symbol(token, ',')) {
            read_path(item, path.clone(), targets);
        }
        return rest;
    }
    match first.to_string().as_str() {
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        name => path.push(name.to_owned()),
    }
    match rest {
        [a, b, after @ ..] if is_symbol(a, ':') && is_symbol(b, ':') => read_path(after, path, targets),
        _ => {
            targets.push(path);
            rest
        }
    }
}

fn leads_to(graph: &ImportGraph, start: &ItemPath, goal: &ItemPath) -> bool {
    let mut seen = BTreeSet::new();
    let mut to_visit = vec![start];
    while let Some(module) = to_visit.pop() {
        if seen.insert(module) {
            to_visit.extend(graph.get(module).into_iter().flat_map(BTreeMap::keys));
        }
    }
    seen.contains(goal)
}

#[test]
fn no_crate_has_one() {
    let files = ["crates", "xtask"].into_iter().flat_map(|dir| files_under(Path::new(dir)).unwrap());
    let root_files = files.filter(|file| file.ends_with("src/lib.rs") || file.ends_with("src/main.rs"));
    let offences: Vec<_> = root_files.flat_map(|file| Crate::read(&file).imports_in_circles()).collect();
    assert!(
        offences.is_empty(),
        "{} imports are part of a circle; move what the modules share into one that imports none of them:\n{}",
        offences.len(),
        offences.join("\n")
    );
}

fn circles_in(source: &str) -> Vec<String> {
    let mut example = Crate::default();
    example.scan(source.parse().unwrap(), &[], Path::new("lib.rs"), Path::new(""));
    example.imports_in_circles()
}

#[test]
fn circles_are_found_at_any_depth_and_through_any_kind_of_path() {
    let top_level = "mod a { mod deep { use crate::{b::{self, B}, d}; } }
        mod b { fn f() { assert!(super::c::ready()); } }
        mod c { pub(crate) use crate::a as first; }
        mod d {}";
    assert_eq!(circles_in(top_level), ["lib.rs:1: a imports b", "lib.rs:2: b imports c", "lib.rs:3: c imports a"]);

    let nested = "mod p { mod a { use super::b::*; } mod b { mod deep { type T = super::super::a::A; } } }";
    assert_eq!(circles_in(nested), ["lib.rs:1: p::a imports p::b", "lib.rs:1: p::b imports p::a"]);
}

#[test]
fn parents_and_test_code_make_no_circle() {
    let source = "mod a { use crate::{Shared, b::B}; use self::child::C; mod child { use super::A; } }
        mod b {
            use super::Shared;
            #[cfg(test)] use crate::a::A;
            #[cfg(test)] fn helper() { crate::a::f() }
            #[cfg(test)] mod tests { use crate::a::A; }
        }";
    assert_eq!(circles_in(source), [""; 0]);
}
