//! Merges the configuration files in order. Tables are merged key by key, a check replaces an earlier one of the same
//! name, and any other value replaces the earlier value.

use super::{
    file::{Agent, Named},
    sources::ConfigSources,
    trust::{self, SensitiveSettings},
    validate::read_layer,
};
use crate::reader::{
    de,
    diagnostics::Diagnostics,
    parse::SourceFile,
    tree::{Node, Value},
};
use greenrail_types::check::Check;
use indexmap::IndexMap;

/// The result of merging the files.
pub(super) struct Layers {
    pub merged: Node,
    pub checks: IndexMap<String, Check>,
    /// The repository's settings that were left out because they are not trusted.
    pub untrusted: Option<SensitiveSettings>,
    /// The agents that the repository's file declares, if they were left out because they are not trusted.
    pub untrusted_agents: Named<Agent>,
    /// Whether some file could not be read at all.
    pub has_unreadable_file: bool,
}

impl Layers {
    pub(super) fn of(sources: &ConfigSources, diagnostics: &mut Diagnostics) -> Self {
        let mut layers = Self {
            merged: Node::empty_table(),
            checks: IndexMap::new(),
            untrusted: None,
            untrusted_agents: Named::new(),
            has_unreadable_file: false,
        };
        if let Some(user) = sources.user {
            layers.add(user, diagnostics, |_, root| root);
        }
        if let Some(repository) = sources.repository {
            layers.add(repository, diagnostics, |layers, root| layers.trusted_part(root, sources));
        }
        if let Some(extra) = sources.extra {
            layers.add(extra, diagnostics, |_, root| root);
        }
        layers
    }

    /// Validates a file and merges it in. `select` gives the part of the file that may be used.
    fn add(&mut self, source: SourceFile, diagnostics: &mut Diagnostics, select: impl FnOnce(&mut Self, Node) -> Node) {
        let Some((root, checks)) = read_layer(source, diagnostics) else {
            self.has_unreadable_file = true;
            return;
        };
        let root = select(self, root);
        self.add_checks(checks);
        overlay(&mut self.merged, root);
    }

    /// All of the repository's file if the user has trusted it. Otherwise only its allowed part.
    fn trusted_part(&mut self, root: Node, sources: &ConfigSources) -> Node {
        let (allowed, Some(sensitive)) = trust::split(&root, sources.user) else { return root };
        if sources.trusted.contains(&sensitive.digest) {
            return root;
        }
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
            for (key, node) in entries.into_iter().filter(|(_, node)| node.is_present()) {
                // A price replaces the earlier one as a whole. A mix of two prices would be wrong for any model.
                let is_price = node.get("input").is_some() && node.get("output").is_some();
                // So does a teardown, whose folder belongs to its command.
                let is_whole = is_price || (key == "teardown" && node.get("command").is_some());
                match table.get_mut(&key).filter(|old| old.is_present() && !is_whole) {
                    Some(old) => overlay(old, node),
                    None => {
                        table.insert(key, node);
                    }
                }
            }
        }
        (_, value) => *under = Node::new(over.place, value),
    }
}
