//! Laying one file over another: tables merge, checks replace by name, and anything else replaces.

use super::{
    file::ConfigFile,
    ranges,
    trust::{self, Sensitive},
};
use crate::{
    check::Check,
    input::{
        checks, de, layout,
        problem::{Notebook, Place, printable},
        tree::{self, Node, Source, Value},
    },
};
use indexmap::IndexMap;
use std::collections::BTreeSet;

pub(super) struct Layers {
    pub merged: Node,
    pub checks: IndexMap<String, Check>,
    pub untrusted: Option<Sensitive>,
    pub warnings: Vec<String>,
    /// Whether some file could not be read at all.
    pub broken: bool,
}

impl Default for Layers {
    fn default() -> Self {
        let merged = Node::new(Place::default(), Value::Table(Box::default()));
        Self { merged, checks: IndexMap::new(), untrusted: None, warnings: Vec::new(), broken: false }
    }
}

impl Layers {
    /// `trusted` is given for a file whose sensitive settings need the user's consent.
    pub(super) fn add(&mut self, source: Option<Source>, trusted: Option<&BTreeSet<String>>, notebook: &mut Notebook) {
        let Some(source) = source else { return };
        let Some((root, checks)) = read(source, notebook) else {
            self.broken = true;
            return;
        };
        if let Some(trusted) = trusted
            && let Some(sensitive) = Sensitive::of(&root).filter(|found| !trusted.contains(&found.digest))
        {
            trust::leave_out(&root);
            self.warnings.push(format!(
                "{}: left out until you trust them: {}; see and accept them with greenrail trust",
                printable(source.name),
                crate::text::list(sensitive.keys.iter().map(|key| crate::text::head(key, 100))),
            ));
            self.untrusted = Some(sensitive);
        }
        self.add_checks(checks);
        overlay(&mut self.merged, root);
    }

    pub(super) fn add_checks(&mut self, checks: Vec<Check>) {
        self.checks.extend(checks.into_iter().map(|check| (check.name.clone(), check)));
    }
}

/// One file on its own, so that a mistake is found even where a later layer would hide it.
pub(super) fn read(source: Source, notebook: &mut Notebook) -> Option<(Node, Vec<Check>)> {
    let root = tree::parse(source, notebook)?;
    let checks = examine(&root, notebook)?;
    Some((root, checks))
}

/// Notes every key and value that no layer may have, and gives the layer's checks.
pub(in crate::input) fn examine(root: &Node, notebook: &mut Notebook) -> Option<Vec<Check>> {
    let file: ConfigFile = de::read_file(root, &layout::CONFIG, notebook)?;
    ranges::check_file(root, notebook);
    Some(checks::resolve(file.checks, notebook))
}

fn overlay(under: &mut Node, over: Node) {
    match (&mut under.value, over.value) {
        (Value::Table(table), Value::Table(entries)) => {
            under.place = over.place;
            for (key, node) in entries.into_iter().filter(|(_, node)| node.counts()) {
                // Half of one price and half of another is nobody's price.
                let is_price = node.get("input").is_some() && node.get("output").is_some();
                match table.get_mut(&key).filter(|old| old.counts() && !is_price) {
                    Some(old) => overlay(old, node),
                    None => drop(table.insert(key, node)),
                }
            }
        }
        (_, value) => *under = Node::new(over.place, value),
    }
}
