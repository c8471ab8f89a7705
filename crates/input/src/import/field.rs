//! A value in another system's file.

use crate::reader::{diagnostics::Place, tree::Node};
use greenrail_types::text;

/// Once it is taken it counts as absent, so what is left in the end is what was not carried over.
#[derive(Clone)]
pub(super) struct Field<'a> {
    /// Dotted, from the file's root.
    pub key: String,
    pub node: &'a Node,
}

impl<'a> Field<'a> {
    pub(super) fn root(node: &'a Node) -> Self {
        Self { key: String::new(), node }
    }

    pub(super) fn place(&self) -> Place {
        self.node.place
    }

    pub(super) fn get(&self, dotted: &str) -> Option<Self> {
        dotted.split('.').try_fold(self.clone(), |table, name| table.inner(name, table.node.get(name)?))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&'a str, Self)> {
        self.node.entries().filter_map(|(name, node)| Some((name.as_str(), self.inner(name, node)?)))
    }

    pub(super) fn take(&self) {
        self.node.refused.set(true);
    }

    fn inner(&self, name: &str, node: &'a Node) -> Option<Self> {
        let dot = if self.key.is_empty() { "" } else { "." };
        node.counts().then(|| Self { key: format!("{}{dot}{}", self.key, text::head(name, 80)), node })
    }
}
