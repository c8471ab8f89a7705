//! Laying one file over another: tables merge, checks replace by name, and anything else replaces.

use super::{
    ConfigSources,
    file::{Agent, Named},
    trust::{self, SensitiveSettings},
    validate::read_layer,
};
use crate::{
    problem::printable,
    reader::{
        de,
        diagnostics::Diagnostics,
        parse::SourceFile,
        tree::{Node, Value},
    },
};
use greenrail_types::check::Check;
use indexmap::IndexMap;

pub(super) struct Layers {
    pub merged: Node,
    pub checks: IndexMap<String, Check>,
    pub untrusted: Option<SensitiveSettings>,
    /// The agents that the repository's file declares, if they were left out for want of trust.
    pub untrusted_agents: Named<Agent>,
    pub warnings: Vec<String>,
    /// Whether some file could not be read at all.
    pub broken: bool,
}

impl Layers {
    pub(super) fn of(inputs: &ConfigSources, diagnostics: &mut Diagnostics) -> Self {
        let mut layers = Self {
            merged: Node::empty_table(),
            checks: IndexMap::new(),
            untrusted: None,
            untrusted_agents: Named::new(),
            warnings: Vec::new(),
            broken: false,
        };
        if let Some(user) = inputs.user {
            layers.add(user, diagnostics, |_, root| root);
        }
        if let Some(repository) = inputs.repository {
            layers.add(repository, diagnostics, |layers, root| layers.trusted_part(root, repository.name, inputs));
        }
        if let Some(extra) = inputs.extra {
            layers.add(extra, diagnostics, |_, root| root);
        }
        layers
    }

    /// `admit` gives the part of the file that counts.
    fn add(&mut self, source: SourceFile, diagnostics: &mut Diagnostics, admit: impl FnOnce(&mut Self, Node) -> Node) {
        let Some((root, checks)) = read_layer(source, diagnostics) else {
            self.broken = true;
            return;
        };
        let root = admit(self, root);
        self.add_checks(checks);
        overlay(&mut self.merged, root);
    }

    fn trusted_part(&mut self, root: Node, file_name: &str, inputs: &ConfigSources) -> Node {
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
        let agents = root.get("agents").and_then(|agents| de::read(agents, &mut Diagnostics::default()));
        self.untrusted_agents = agents.unwrap_or_default();
        allowed
    }

    pub(super) fn add_checks(&mut self, checks: Vec<Check>) {
        self.checks.extend(checks.into_iter().map(|check| (check.name.clone(), check)));
    }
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
