//! A value in another system's file, together with its dotted key for messages.

use crate::reader::{diagnostics::Place, tree::Node};
use greenrail_types::text;

/// A field that has been handled counts as absent. So whatever is still present in the end was not imported.
#[derive(Clone)]
pub(super) struct Field<'a> {
    /// The dotted key, from the file's root.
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

    pub(super) fn mark_handled(&self) {
        self.node.excluded.set(true);
    }

    fn inner(&self, name: &str, node: &'a Node) -> Option<Self> {
        let dot = if self.key.is_empty() { "" } else { "." };
        node.is_present().then(|| Self { key: format!("{}{dot}{}", self.key, text::head(name, 80)), node })
    }
}
