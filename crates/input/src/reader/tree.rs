//! One tree type for JSON and TOML, in which every value knows where it was written.

use super::diagnostics::Place;
use indexmap::IndexMap;
use std::cell::Cell;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// For a value in a table, the place of its key.
    pub place: Place,
    pub value: Value,
    /// An excluded value counts as absent. The deserializer excludes a value once it has reported a problem with it,
    /// and the importers exclude each value that they have handled.
    pub excluded: Cell<bool>,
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
        Self { place, value, excluded: Cell::new(false) }
    }

    pub(crate) fn empty_table() -> Self {
        Self::new(Place::default(), Value::Table(Box::default()))
    }

    /// False for an excluded value, and for a null, which means the same as leaving the key out.
    pub(crate) fn is_present(&self) -> bool {
        !self.excluded.get() && !matches!(self.value, Value::Null)
    }

    /// The entries of a table. Any other value has none.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&String, &Node)> {
        let table = if let Value::Table(table) = &self.value { Some(table.iter()) } else { None };
        table.into_iter().flatten()
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        if let Value::Table(table) = &self.value { table.get(key) } else { None }
    }

    /// The same value, with all its parts at one place.
    pub(crate) fn with_place(self, place: Place) -> Self {
        let value = match self.value {
            Value::List(items) => Value::List(items.into_iter().map(|item| item.with_place(place)).collect()),
            Value::Table(table) => {
                Value::Table(Box::new(table.into_iter().map(|(key, node)| (key, node.with_place(place))).collect()))
            }
            value => value,
        };
        Self::new(place, value)
    }

    /// The items of a list. Any other value has none.
    pub(crate) fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }
}
