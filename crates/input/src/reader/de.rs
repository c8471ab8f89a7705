//! A serde deserializer that reads from a [`Node`] tree and reports every problem in it, not only the first.
//!
//! serde stops at its first error, but a user wants to see all mistakes at once. So this module reads again after each
//! error:
//!
//! 1. When a value fails, [`Reader::report`] records the problem and marks the value's node as excluded. From then on,
//!    tables and lists skip that node.
//! 2. The error travels up, as [`Error::Reported`], to the nearest [`Spanned`] around the value. The root is always
//!    read as a `Spanned`, so there is one.
//! 3. That `Spanned` reads its value again, now without the bad node. This repeats until the value can be read, until
//!    the value itself is excluded, or until there are too many problems.
//!
//! Each pass excludes another node, so the loop ends. Wrapping the items of a long list in `Spanned` keeps it fast,
//! since only one item is read again, and not the whole file.
//!
//! serde has no way to ask a deserializer for a position, or to ask it to try again. So `Spanned` asks for a newtype
//! struct with the special name [`WITH_PLACE`], and the deserializer answers with a sequence: first the place, and then
//! the value as often as it is asked for ([`PlaceThenValue`]). `toml::Spanned` uses a special name in the same way.
//!
//! The module also rewords serde's messages for users, and reports unknown keys with a hint.

use super::{
    diagnostics::{Diagnostics, Place},
    layout::LazyLayout,
    tree::{Node, Value},
};
use crate::suggest::{Nearest, nearest, suggestion};
use greenrail_types::lookalike::quoted;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{
    self, Deserialize, DeserializeOwned, DeserializeSeed, IntoDeserializer, Unexpected, Visitor, value::SeqDeserializer,
};
use std::{borrow::Cow, cell::RefCell, fmt, marker::PhantomData, ops::Deref};

/// The name of a newtype struct by which [`Spanned`] asks for a value's place, and then the value.
const WITH_PLACE: &str = "$with_place";
/// The name of a newtype struct for a type that is written as a table or in a short form, such as a check. The
/// deserializer passes a table to `visit_newtype_struct`, and any other value to its usual `visit_` method.
/// `#[serde(untagged)]` would lose the places and the errors inside the table.
pub(crate) const TABLE_OR_SHORTHAND: &str = "$table_or_shorthand";

/// Reads `T` from the valid parts of the tree, and reports the others. `None` if no `T` can be made of them, or if
/// there are too many problems to go on.
pub(crate) fn read<T: DeserializeOwned>(root: &Node, diagnostics: &mut Diagnostics) -> Option<T> {
    read_from(root, KeyPath::Root, None, diagnostics)
}

/// Like [`read`], for a whole file. With the file's `layout`, the error for a misplaced key says where it belongs.
pub(crate) fn read_file<T: DeserializeOwned>(
    root: &Node,
    layout: LazyLayout,
    diagnostics: &mut Diagnostics,
) -> Option<T> {
    read_from(root, KeyPath::Root, Some(layout), diagnostics)
}

/// Like [`read`], for one value of a larger tree. Its problems name `key`.
pub(crate) fn read_part<T: DeserializeOwned>(key: &str, node: &Node, diagnostics: &mut Diagnostics) -> Option<T> {
    read_from(node, KeyPath::Key(&KeyPath::Root, key), None, diagnostics)
}

fn read_from<T: DeserializeOwned>(
    node: &Node,
    key_path: KeyPath,
    layout: Option<LazyLayout>,
    diagnostics: &mut Diagnostics,
) -> Option<T> {
    let diagnostics = RefCell::new(diagnostics);
    let reader = Reader { node, key_path, layout, diagnostics: &diagnostics };
    reader.read_into(PhantomData::<Spanned<T>>).ok().map(|read| read.value)
}

/// A value, and where it was written.
#[derive(Clone, Debug)]
pub(crate) struct Spanned<T> {
    pub place: Place,
    pub value: T,
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct SpannedVisitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for SpannedVisitor<T> {
            type Value = Spanned<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a value with its place")
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, mut parts: A) -> Result<Spanned<T>, A::Error> {
                let refused = || de::Error::custom("the value was refused");
                let (file, offset) = parts.next_element()?.ok_or_else(refused)?;
                // An error means that a node inside the value has been excluded, so try again. `Ok(None)` means that no
                // further try can help.
                loop {
                    if let Ok(value) = parts.next_element() {
                        return Ok(Spanned { place: Place { file, offset }, value: value.ok_or_else(refused)? });
                    }
                }
            }
        }

        deserializer.deserialize_newtype_struct(WITH_PLACE, SpannedVisitor(PhantomData))
    }
}

impl<T: JsonSchema> JsonSchema for Spanned<T> {
    fn inline_schema() -> bool {
        T::inline_schema()
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        T::schema_id()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

/// Why a value could not be read.
#[derive(Debug, thiserror::Error)]
enum Error {
    /// A problem that is not in the diagnostics yet.
    #[error("{0}")]
    Unreported(String),
    /// The problem is in the diagnostics, and its node is excluded.
    #[error("already reported")]
    Reported,
}

/// Rewords serde's errors for users. serde gives what it expected only as English text, so that text is matched.
impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Unreported(message.to_string())
    }

    fn invalid_type(found: Unexpected, expected: &dyn de::Expected) -> Self {
        let is_quoted_number = matches!(found, Unexpected::Str(text) if text.trim().parse::<f64>().is_ok());
        let wants_number =
            matches!(&*expected.to_string(), "u8" | "u16" | "u32" | "u64" | "usize" | "i32" | "i64" | "f64");
        if is_quoted_number && wants_number {
            return Self::Unreported("this number is written as text; take its quotes away".into());
        }
        if found == Unexpected::Map && expected.to_string() == "a sequence" {
            return Self::Unreported(
                "expected a list, found a table; in TOML, double the brackets of its heading, as in [[checks]]".into(),
            );
        }
        let found = match found {
            Unexpected::Str(text) => format!("the text {}", quoted(text)),
            Unexpected::Signed(number) => number.to_string(),
            Unexpected::Float(number) => number.to_string(),
            Unexpected::Bool(flag) => flag.to_string(),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a table".to_owned(),
            Unexpected::Unit => "null".to_owned(),
            other => other.to_string(),
        };
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number that is neither negative nor huge",
            "i32" | "i64" => "a whole number",
            "f32" | "f64" => "a number",
            "a boolean" => "true or false",
            "a string" => "text in quotes",
            "a sequence" => "a list in [brackets]",
            other if other == "a map" || other.starts_with("struct ") => "a table of keys and values",
            other => other,
        };
        Self::Unreported(format!("expected {expected}, found {found}"))
    }

    fn invalid_value(found: Unexpected, expected: &dyn de::Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        Self::Unreported(format!("unknown value {}; {}", quoted(word), suggestion(word, known.iter().copied())))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::Unreported(format!("`{key}` is missing; add it"))
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self::Unreported(format!("`{key}` is given twice, in two spellings; keep one"))
    }
}

/// The path from the root to a value, shown as `tasks[2].checks`. Each step borrows its parent, so nothing is allocated
/// unless there is a problem to report.
#[derive(Clone, Copy)]
enum KeyPath<'a> {
    Root,
    Key(&'a KeyPath<'a>, &'a str),
    Index(&'a KeyPath<'a>, usize),
}

impl fmt::Display for KeyPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Key(Self::Root, key) => write!(f, "{key:.80}"),
            Self::Key(parent, key) => write!(f, "{parent}.{key:.80}"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// The deserializer for one node.
#[derive(Clone, Copy)]
struct Reader<'a, 'n> {
    node: &'a Node,
    key_path: KeyPath<'a>,
    layout: Option<LazyLayout>,
    diagnostics: &'a RefCell<&'n mut Diagnostics>,
}

impl<'n> Reader<'_, 'n> {
    fn child<'b>(&'b self, key: &'b str, node: &'b Node) -> Reader<'b, 'n> {
        Reader { node, key_path: KeyPath::Key(&self.key_path, key), ..*self }
    }

    /// Deserializes this node into `seed`, and reports an error that is not reported yet.
    fn read_into<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self).map_err(|error| self.report(error))
    }

    /// Whether reading this node again would be of no use.
    fn should_give_up(self) -> bool {
        self.node.excluded.get() || self.diagnostics.borrow().is_full()
    }

    /// Reports a new error as this node's fault. An error that a node inside it has reported is only passed on.
    fn report(self, error: Error) -> Error {
        if let Error::Unreported(message) = error
            && !self.node.excluded.get()
        {
            self.reject(self.node, &message);
        }
        Error::Reported
    }

    fn reject(self, node: &Node, message: &str) {
        node.excluded.set(true);
        let colon = if matches!(self.key_path, KeyPath::Root) { "" } else { ": " };
        self.diagnostics.borrow_mut().add(node.place, format!("{}{colon}{message}", self.key_path));
    }

    fn reject_unknown_keys(self, known: &[&str]) {
        for (key, node) in self.node.entries() {
            if node.excluded.get() || known.contains(&key.as_str()) || self.diagnostics.borrow().is_full() {
                continue;
            }
            let hint = self.hint_for(key, node, known);
            self.reject(node, &format!("unknown key {}; {hint}", quoted(key)));
        }
    }

    /// The advice for an unknown key. If the key is a misspelling of a known one, that known key is not also reported
    /// as missing.
    fn hint_for(self, key: &String, node: &Node, known: &[&str]) -> String {
        let suppress = |meant: &str| self.diagnostics.borrow_mut().suppress(self.node.place, meant);
        // Camel-case keys exist for files from other tools. Suggest them only for a key that is in camel case itself.
        let camel = |key: &str| key.chars().skip(1).any(char::is_uppercase);
        let nearest = nearest(key, known.iter().copied().filter(|known| camel(key) || !camel(known)));
        // `[model.x]` is a typo for `[models.x]`. Do not say that it belongs in the table that has a key `model`.
        let is_singular = known.iter().any(|known| known.strip_suffix('s') == Some(key));
        let proper_place = if is_singular { None } else { self.layout.and_then(|layout| layout.tables_with_key(key)) };
        let heading = match self.key_path {
            KeyPath::Key(KeyPath::Key(KeyPath::Root, table), name) => {
                self.layout.and_then(|layout| layout.dotted_heading(table, name, (key, node)))
            }
            _ => None,
        };
        match (proper_place, nearest, heading) {
            (Some(proper_place), ..) => format!("it belongs {proper_place}"),
            (_, Some(Nearest { word: meant, is_close: true }), _) => {
                suppress(meant);
                format!("did you mean `{meant}`?")
            }
            (.., Some(heading)) => {
                for key in known {
                    suppress(key);
                }
                format!("a name with a dot needs quotes: {heading}")
            }
            (_, Some(Nearest { word: nearest, is_close: false }), _) => {
                format!("remove it (the nearest known key is `{nearest}`)")
            }
            (_, None, _) => "remove it".to_owned(),
        }
    }

    /// Visits the entries of this node. An error between a key and its value, such as an invalid or duplicate key, is
    /// that entry's fault, and not the whole table's.
    fn table<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let rest = self.node.entries().filter(|(_, node)| node.is_present());
        let mut entries = Entries { table: self, rest, pending: None };
        visitor.visit_map(&mut entries).map_err(|error| match entries.pending {
            Some((key, node)) => self.child(key, node).report(error),
            None => error,
        })
    }
}

impl<'de> de::Deserializer<'de> for Reader<'_, '_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.node.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Integer(number) => visitor.visit_i64(*number),
            Value::Float(number) if !number.is_finite() => {
                Err(Error::Unreported("this number is out of range; give a smaller one".into()))
            }
            // Some programs write every number with a decimal point.
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => visitor.visit_i64(*number as i64),
            Value::Float(number) => visitor.visit_f64(*number),
            Value::Text(text) if text.contains('\0') => {
                Err(Error::Unreported("text cannot hold a NUL; remove it".into()))
            }
            Value::Text(text) => visitor.visit_str(text),
            Value::List(items) => visitor.visit_seq(Items { list: self, rest: items.iter().enumerate() }),
            Value::Table(_) => self.table(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Error> {
        match name {
            WITH_PLACE => visitor.visit_seq(PlaceThenValue { place: Some(self.node.place), value: self }),
            TABLE_OR_SHORTHAND if !matches!(self.node.value, Value::Table(_)) => self.deserialize_any(visitor),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        // Serde would fill a struct from a list, by position.
        if matches!(self.node.value, Value::List(_)) {
            return Err(de::Error::invalid_type(Unexpected::Seq, &visitor));
        }
        self.reject_unknown_keys(keys);
        self.deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        if self.node.items().len() != length {
            return Err(Error::Unreported(format!("expected a list of {length} values")));
        }
        // If one item were excluded, the others would shift to wrong positions. So exclude the whole tuple.
        self.deserialize_any(visitor).inspect_err(|_| self.node.excluded.set(true))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        values: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Value::Text(word) = &self.node.value else {
            return Err(Error::Unreported(format!("expected one of these, in quotes: {}", values.join(", "))));
        };
        // Letter case does not matter, and `-` may stand for `_`.
        let plain = word.trim().replace('-', "_");
        let meant = values.iter().find(|value| value.eq_ignore_ascii_case(&plain));
        visitor.visit_enum(meant.map_or(word.as_str(), |value| *value).into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct seq
        tuple_struct map identifier ignored_any
    }
}

/// The sequence that [`Spanned`] reads: first the place, then the value, as many times as a further try can help.
struct PlaceThenValue<'a, 'n> {
    place: Option<Place>,
    value: Reader<'a, 'n>,
}

impl<'de> de::SeqAccess<'de> for PlaceThenValue<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        match self.place.take() {
            Some(Place { file, offset }) => {
                seed.deserialize(SeqDeserializer::new([file, offset].into_iter())).map(Some)
            }
            None if self.value.should_give_up() => Ok(None),
            None => self.value.read_into(seed).map(Some),
        }
    }
}

/// The items of a list, without the excluded ones.
struct Items<'a, 'n, I> {
    list: Reader<'a, 'n>,
    rest: I,
}

impl<'de, 'a, I: Iterator<Item = (usize, &'a Node)>> de::SeqAccess<'de> for Items<'a, '_, I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        let Some((index, node)) = self.rest.find(|(_, node)| !node.excluded.get()) else { return Ok(None) };
        Reader { node, key_path: KeyPath::Index(&self.list.key_path, index), ..self.list }.read_into(seed).map(Some)
    }
}

/// The entries of a table, without the excluded and null ones.
struct Entries<'a, 'n, I> {
    table: Reader<'a, 'n>,
    rest: I,
    /// The entry whose key was handed out and whose value was not.
    pending: Option<(&'a String, &'a Node)>,
}

impl<'de, 'a, I: Iterator<Item = (&'a String, &'a Node)>> de::MapAccess<'de> for Entries<'a, '_, I> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.pending = self.rest.next();
        let key = |(key, node): (&String, &Node)| {
            seed.deserialize(Reader { node: &Node::new(node.place, Value::Text(key.clone())), ..self.table })
        };
        self.pending.map(key).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let (key, node) = self.pending.take().ok_or_else(|| Error::Unreported("a value has no key".into()))?;
        let before = self.table.diagnostics.borrow().count();
        let value = self.table.child(key, node).read_into(seed);
        let mut diagnostics = self.table.diagnostics.borrow_mut();
        // The value had a problem, so it may be absent on the next pass. Do not also report its key as missing.
        if diagnostics.count() > before {
            diagnostics.suppress(self.table.node.place, key);
        }
        value
    }
}
