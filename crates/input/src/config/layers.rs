//! Laying one file over another: tables merge, checks replace by name, and anything else replaces.

use super::{
    Inputs,
    file::{Agent, ConfigFile, Named},
    ranges,
    trust::{self, Sensitive},
};
use crate::{
    checks, de, layout,
    problem::{Notebook, printable},
    tree::{self, Node, Source, Value},
};
use greenrail_types::check::Check;
use indexmap::IndexMap;

pub(super) struct Layers {
    pub merged: Node,
    pub checks: IndexMap<String, Check>,
    pub untrusted: Option<Sensitive>,
    /// The agents that the repository's file declares, if they were left out for want of trust.
    pub untrusted_agents: Named<Agent>,
    pub warnings: Vec<String>,
    /// Whether some file could not be read at all.
    pub broken: bool,
}

impl Layers {
    pub(super) fn of(inputs: &Inputs, notebook: &mut Notebook) -> Self {
        let mut layers = Self {
            merged: Node::empty_table(),
            checks: IndexMap::new(),
            untrusted: None,
            untrusted_agents: Named::new(),
            warnings: Vec::new(),
            broken: false,
        };
        if let Some(user) = inputs.user {
            layers.add(user, notebook, |_, root| root);
        }
        if let Some(repository) = inputs.repository {
            layers.add(repository, notebook, |layers, root| layers.trusted_part(root, repository.name, inputs));
        }
        if let Some(extra) = inputs.extra {
            layers.add(extra, notebook, |_, root| root);
        }
        layers
    }

    /// `admit` gives the part of the file that counts.
    fn add(&mut self, source: Source, notebook: &mut Notebook, admit: impl FnOnce(&mut Self, Node) -> Node) {
        let Some((root, checks)) = read(source, notebook) else {
            self.broken = true;
            return;
        };
        let root = admit(self, root);
        self.add_checks(checks);
        overlay(&mut self.merged, root);
    }

    fn trusted_part(&mut self, root: Node, file_name: &str, inputs: &Inputs) -> Node {
        let (allowed, Some(sensitive)) = trust::split(&root, inputs.user) else { return root };
        if inputs.trusted.contains(&sensitive.digest) {
            return root;
        }
        self.warnings.push(format!(
            "{}: left out until you trust them: {}; see and accept them with greenrail trust",
            printable(file_name),
            greenrail_types::text::list(sensitive.keys.iter().map(|key| greenrail_types::text::head(key, 100))),
        ));
        self.untrusted = Some(sensitive);
        let agents = root.get("agents").and_then(|agents| de::read(agents, &mut Notebook::default()));
        self.untrusted_agents = agents.unwrap_or_default();
        allowed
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
pub(crate) fn examine(root: &Node, notebook: &mut Notebook) -> Option<Vec<Check>> {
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
