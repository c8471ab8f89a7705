//! Fills plain serde structs from a tree, and notes every problem on the way.
//!
//! Serde stops at its first error. So the value at fault is marked as refused and the nearest [`Spanned`] around it is read
//! again without it, until the rest reads or the notebook is full.

use super::{
    diagnostics::{Diagnostics, Place},
    layout::LazyLayout,
    tree::{Node, Value},
};
use crate::suggest::{nearest, suggestion};
use greenrail_types::lookalike::quoted;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{
    self, Deserialize, DeserializeOwned, DeserializeSeed, IntoDeserializer, Unexpected, Visitor, value::SeqDeserializer,
};
use std::{borrow::Cow, cell::RefCell, fmt, marker::PhantomData, ops::Deref};

/// Asks for a value's place, and then the value.
const WITH_PLACE: &str = "$with_place";
/// Asks for a table as a newtype's content, and for any other value as what it is.
pub(crate) const TABLE_OR_SHORTHAND: &str = "$table_or_shorthand";

/// As much of the tree as is right. `None` if that is nothing, or if there are too many problems to go on.
pub(crate) fn read<T: DeserializeOwned>(root: &Node, diagnostics: &mut Diagnostics) -> Option<T> {
    read_from(root, KeyPath::Root, None, diagnostics)
}

/// The same for a file whose keys may be in the wrong table.
pub(crate) fn read_file<T: DeserializeOwned>(
    root: &Node,
    layout: LazyLayout,
    diagnostics: &mut Diagnostics,
) -> Option<T> {
    read_from(root, KeyPath::Root, Some(layout), diagnostics)
}

/// The same for a part of a tree, whose problems then name its `key`.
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
    reader.give(PhantomData::<Spanned<T>>).ok().map(|read| read.value)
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
        struct Parts<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Parts<T> {
            type Value = Spanned<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a value with its place")
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, mut parts: A) -> Result<Spanned<T>, A::Error> {
                let refused = || de::Error::custom("the value was refused");
                let (file, offset) = parts.next_element()?.ok_or_else(refused)?;
                loop {
                    if let Ok(value) = parts.next_element() {
                        return Ok(Spanned { place: Place { file, offset }, value: value.ok_or_else(refused)? });
                    }
                }
            }
        }

        deserializer.deserialize_newtype_struct(WITH_PLACE, Parts(PhantomData))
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

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0}")]
    New(String),
    #[error("already noted")]
    Noted,
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::New(message.to_string())
    }

    fn invalid_type(found: Unexpected, expected: &dyn de::Expected) -> Self {
        let is_quoted_number = matches!(found, Unexpected::Str(text) if text.trim().parse::<f64>().is_ok());
        let wants_number =
            matches!(&*expected.to_string(), "u8" | "u16" | "u32" | "u64" | "usize" | "i32" | "i64" | "f64");
        if is_quoted_number && wants_number {
            return Self::New("this number is written as text; take its quotes away".into());
        }
        if found == Unexpected::Map && expected.to_string() == "a sequence" {
            return Self::New(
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
        Self::New(format!("expected {expected}, found {found}"))
    }

    fn invalid_value(found: Unexpected, expected: &dyn de::Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        Self::New(format!("unknown value {}; {}", quoted(word), suggestion(word, known.iter().copied())))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::New(format!("`{key}` is missing; add it"))
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self::New(format!("`{key}` is given twice, in two spellings; keep one"))
    }
}

/// The way from the root to a value, as in `tasks[2].checks`.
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

#[derive(Clone, Copy)]
struct Reader<'a, 'n> {
    node: &'a Node,
    key_path: KeyPath<'a>,
    layout: Option<LazyLayout>,
    diagnostics: &'a RefCell<&'n mut Diagnostics>,
}

impl<'n> Reader<'_, 'n> {
    fn under<'b>(&'b self, key: &'b str, node: &'b Node) -> Reader<'b, 'n> {
        Reader { node, key_path: KeyPath::Key(&self.key_path, key), ..*self }
    }

    fn give<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self).map_err(|error| self.blame(error))
    }

    fn is_hopeless(self) -> bool {
        self.node.refused.get() || self.diagnostics.borrow().is_full()
    }

    /// Refuses this value, unless the error was already laid on one inside it.
    fn blame(self, error: Error) -> Error {
        if let Error::New(message) = error
            && !self.node.refused.get()
        {
            self.refuse(self.node, &message);
        }
        Error::Noted
    }

    fn refuse(self, node: &Node, message: &str) {
        node.refused.set(true);
        let colon = if matches!(self.key_path, KeyPath::Root) { "" } else { ": " };
        self.diagnostics.borrow_mut().add(node.place, format!("{}{colon}{message}", self.key_path));
    }

    fn refuse_unknown_keys(self, known: &[&str]) {
        for (key, node) in self.node.entries() {
            if node.refused.get() || known.contains(&key.as_str()) || self.diagnostics.borrow().is_full() {
                continue;
            }
            let hint = self.hint_for(key, node, known);
            self.refuse(node, &format!("unknown key {}; {hint}", quoted(key)));
        }
    }

    /// What to do about an unknown key. The keys that it explains the absence of are spoiled.
    fn hint_for(self, key: &String, node: &Node, known: &[&str]) -> String {
        let suppress = |meant: &str| self.diagnostics.borrow_mut().suppress(self.node.place, meant);
        // Camel-case spellings are there for other tools' files, and suggested only to those.
        let camel = |key: &str| key.chars().skip(1).any(char::is_uppercase);
        let nearest = nearest(key, known.iter().copied().filter(|known| camel(key) || !camel(known)));
        // `[model.x]` is a slip for `[models.x]`, though another table has a key `model`.
        let is_singular = known.iter().any(|known| known.strip_suffix('s') == Some(key));
        let home = self.layout.filter(|_| !is_singular).and_then(|layout| layout.home_of(key));
        let heading = match self.key_path {
            KeyPath::Key(KeyPath::Key(KeyPath::Root, table), name) => {
                self.layout.and_then(|layout| layout.dotted_heading(table, name, (key, node)))
            }
            _ => None,
        };
        match (home, nearest, heading) {
            (Some(home), ..) => format!("it belongs {home}"),
            (_, Some((meant, true)), _) => {
                suppress(meant);
                format!("did you mean `{meant}`?")
            }
            (.., Some(heading)) => {
                known.iter().copied().for_each(suppress);
                format!("a name with a dot needs quotes: {heading}")
            }
            (_, Some((nearest, false)), _) => format!("remove it (the nearest known key is `{nearest}`)"),
            (_, None, _) => "remove it".to_owned(),
        }
    }

    fn table<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let rest = self.node.entries().filter(|(_, node)| node.counts());
        let mut entries = Entries { table: self, rest, pending: None };
        visitor.visit_map(&mut entries).map_err(|error| match entries.pending {
            Some((key, node)) => self.under(key, node).blame(error),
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
                Err(Error::New("this number is out of range; give a smaller one".into()))
            }
            // Some programs write every number with a decimal point.
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => visitor.visit_i64(*number as i64),
            Value::Float(number) => visitor.visit_f64(*number),
            Value::Text(text) if text.contains('\0') => Err(Error::New("text cannot hold a NUL; remove it".into())),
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
            WITH_PLACE => visitor.visit_seq(Tries { place: Some(self.node.place), value: self }),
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
        self.refuse_unknown_keys(keys);
        self.deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        if self.node.items().len() != length {
            return Err(Error::New(format!("expected a list of {length} values")));
        }
        // Without one of its items the rest would shift.
        self.deserialize_any(visitor).inspect_err(|_| self.node.refused.set(true))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        values: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Value::Text(word) = &self.node.value else {
            return Err(Error::New(format!("expected one of these, in quotes: {}", values.join(", "))));
        };
        let plain = word.trim().replace('-', "_");
        let meant = values.iter().find(|value| value.eq_ignore_ascii_case(&plain));
        visitor.visit_enum(meant.map_or(word.as_str(), |value| *value).into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct seq
        tuple_struct map identifier ignored_any
    }
}

/// What `Spanned` reads: the place, and then the value, again and again for as long as that can help.
struct Tries<'a, 'n> {
    place: Option<Place>,
    value: Reader<'a, 'n>,
}

impl<'de> de::SeqAccess<'de> for Tries<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        match self.place.take() {
            Some(Place { file, offset }) => {
                seed.deserialize(SeqDeserializer::new([file, offset].into_iter())).map(Some)
            }
            None if self.value.is_hopeless() => Ok(None),
            None => self.value.give(seed).map(Some),
        }
    }
}

struct Items<'a, 'n, I> {
    list: Reader<'a, 'n>,
    rest: I,
}

impl<'de, 'a, I: Iterator<Item = (usize, &'a Node)>> de::SeqAccess<'de> for Items<'a, '_, I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        let Some((index, node)) = self.rest.find(|(_, node)| !node.refused.get()) else { return Ok(None) };
        Reader { node, key_path: KeyPath::Index(&self.list.key_path, index), ..self.list }.give(seed).map(Some)
    }
}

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
        let (key, node) = self.pending.take().ok_or_else(|| Error::New("a value has no key".into()))?;
        let before = self.table.diagnostics.borrow().count();
        let value = self.table.under(key, node).give(seed);
        let mut diagnostics = self.table.diagnostics.borrow_mut();
        if diagnostics.count() > before {
            diagnostics.suppress(self.table.node.place, key);
        }
        value
    }
}
