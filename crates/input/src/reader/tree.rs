//! JSON and TOML as one tree whose every value knows its place.

use super::diagnostics::Place;
use indexmap::IndexMap;
use std::cell::Cell;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// For a value in a table, the place of its key.
    pub place: Place,
    pub value: Value,
    /// Set once a problem with this value is noted. From then on it counts as absent.
    pub refused: Cell<bool>,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(String),
    List(Vec<Node>),
    Table(Box<IndexMap<String, Node>>),
}

impl Node {
    pub(crate) fn new(place: Place, value: Value) -> Self {
        Self { place, value, refused: Cell::new(false) }
    }

    pub(crate) fn empty_table() -> Self {
        Self::new(Place::default(), Value::Table(Box::default()))
    }

    /// A null is as good as leaving the key out.
    pub(crate) fn counts(&self) -> bool {
        !self.refused.get() && !matches!(self.value, Value::Null)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&String, &Node)> {
        let table = if let Value::Table(table) = &self.value { Some(table.iter()) } else { None };
        table.into_iter().flatten()
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        if let Value::Table(table) = &self.value { table.get(key) } else { None }
    }

    /// The same value, with all its parts at one place.
    pub(crate) fn moved_to(self, place: Place) -> Self {
        let value = match self.value {
            Value::List(items) => Value::List(items.into_iter().map(|item| item.moved_to(place)).collect()),
            Value::Table(table) => {
                Value::Table(Box::new(table.into_iter().map(|(key, node)| (key, node.moved_to(place))).collect()))
            }
            value => value,
        };
        Self::new(place, value)
    }

    pub(crate) fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }
}
