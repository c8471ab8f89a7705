//! x

use super::{
    diagnostics::{Diagnostics, Place},
    tree::{Node, Value},
};
use greenrail_types::lookalike::{self, quoted};
use indexmap::IndexMap;
use jsonc_parser::{ast, common::Ranged};
use std::collections::HashSet;
use toml::de::{DeTable, DeValue};

/// The largest file that is read. A caller need read no more than one byte past it.
pub const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 32;

/// A file as it was saved.
#[derive(Clone, Copy, Debug)]
pub struct SourceFile<'a> {
    /// Shown in problems. Its extension tells the format; without one, JSON is known by its opening brace.
    pub name: &'a str,
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of_name(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "json" | "jsonc" => Some(Self::Json),
            "toml" => Some(Self::Toml),
            _ => None,
        }
    }
}

/// A file's text, and its start in the notebook.
pub(crate) fn decode(source: SourceFile, diagnostics: &mut Diagnostics) -> Option<(String, Place)> {
    if source.bytes.len() > MAX_BYTES {
        let file = diagnostics.open(source.name, None);
        diagnostics.add(file, format!("the file is over the limit of {} MiB; split it", MAX_BYTES >> 20));
        return None;
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(source.bytes);
    let text = text.replace("\r\n", "\n");
    let start = diagnostics.open(source.name, Some(&text));
    if let Some(offset) = text.find(|c| c == '\0' || malformed && c == char::REPLACEMENT_CHARACTER) {
        let message = "this is not UTF-8, nor UTF-16 with a byte-order mark; save the file as UTF-8";
        diagnostics.add(Place { offset, ..start }, message);
        return None;
    }
    Some((text, start))
}

/// `None` if the file is too broken to say more about.
pub(crate) fn parse_file(source: SourceFile, diagnostics: &mut Diagnostics) -> Option<Node> {
    let (text, start) = decode(source, diagnostics)?;
    let by_content = if text.trim_start().starts_with(['{', '/']) { Format::Json } else { Format::Toml };
    if by_content == Format::Toml && [".yaml", ".yml"].iter().any(|ending| source.name.to_lowercase().ends_with(ending))
    {
        diagnostics.add(start, "YAML is not read; write this as JSON or TOML");
        return None;
    }
    let mut builder = Builder { start, diagnostics };
    match Format::of_name(source.name).unwrap_or(by_content) {
        Format::Json => builder.json_file(&text),
        Format::Toml => builder.toml_file(&text),
    }
}

/// A value that came from no file. Its places only tell its parts apart.
pub(crate) fn tree_from_json(value: &serde_json::Value, start: Place) -> Node {
    fn build(value: &serde_json::Value, next: &mut Place, depth: usize) -> Node {
        use serde_json::Value as Json;
        next.offset += 1;
        let place = *next;
        let mut child = |value| build(value, next, depth + 1);
        let value = match value {
            _ if depth > MAX_DEPTH => Value::Null,
            Json::Null => Value::Null,
            Json::Bool(flag) => Value::Bool(*flag),
            Json::Number(number) => number_of(&number.to_string()),
            Json::String(text) => Value::Text(text.clone()),
            Json::Array(items) => Value::List(items.iter().map(child).collect()),
            Json::Object(map) => Value::Table(Box::new(map.iter().map(|(k, v)| (k.clone(), child(v))).collect())),
        };
        Node::new(place, value)
    }
    build(value, &mut { start }, 0)
}

/// JSON with comments and trailing commas, but with nothing that could be read in two ways.
pub(crate) fn json_options() -> jsonc_parser::ParseOptions {
    jsonc_parser::ParseOptions { allow_missing_commas: false, allow_hexadecimal_numbers: false, ..Default::default() }
}

fn number_of(digits: &str) -> Value {
    digits.parse().map_or_else(|_| Value::Float(digits.parse().unwrap_or(f64::NAN)), Value::Integer)
}

struct Builder<'a> {
    start: Place,
    diagnostics: &'a mut Diagnostics,
}

impl Builder<'_> {
    fn place(&self, offset: usize) -> Place {
        Place { offset, ..self.start }
    }

    fn refuse(&mut self, offset: usize, message: impl AsRef<str>) {
        self.diagnostics.add(self.place(offset), message);
    }

    fn bad_syntax(&mut self, text: &str, offset: usize, message: String) {
        let after = text.get(offset..).unwrap_or_default();
        let remedy = match lookalike::near(text, offset) {
            _ if text.starts_with("```") => "take out the ``` lines of the Markdown fence".to_owned(),
            Some(found) => format!("the line has {found}"),
            None if after.starts_with('$') || after.starts_with(char::is_alphanumeric) => {
                "mend the syntax, and put text such as \"90s\" or \"$5\" in quotes".to_owned()
            }
            None => "mend the syntax".to_owned(),
        };
        self.refuse(offset, format!("{message}; {remedy}"));
    }

    fn too_deep(&mut self, offset: usize) -> Value {
        self.refuse(
            offset,
            format!("values are nested more than {MAX_DEPTH} deep, which no setting needs; flatten them"),
        );
        Value::Null
    }

    fn json_file(&mut self, text: &str) -> Option<Node> {
        match jsonc_parser::parse_to_ast(text, &Default::default(), &json_options()).map(|parsed| parsed.value) {
            Ok(Some(root)) => Some(self.json(root.start(), root, 0)),
            Ok(None) => Some(Node::new(self.start, Value::Table(Box::default()))),
            Err(error) => {
                self.bad_syntax(text, error.range().start, format!("not valid JSON ({})", error.kind()));
                None
            }
        }
    }

    fn json(&mut self, offset: usize, value: ast::Value, depth: usize) -> Node {
        let value = match value {
            _ if depth > MAX_DEPTH => self.too_deep(offset),
            ast::Value::NullKeyword(_) => Value::Null,
            ast::Value::BooleanLit(flag) => Value::Bool(flag.value),
            ast::Value::NumberLit(number) => number_of(number.value),
            ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
            ast::Value::Array(list) => {
                Value::List(list.elements.into_iter().map(|item| self.json(item.start(), item, depth + 1)).collect())
            }
            ast::Value::Object(object) => {
                let mut table = IndexMap::with_capacity(object.properties.len());
                for property in object.properties {
                    let offset = property.range.start;
                    let key = property.name.into_string();
                    if table.contains_key(&key) {
                        self.refuse(offset, duplicate(&key));
                    } else {
                        table.insert(key, self.json(offset, property.value, depth + 1));
                    }
                }
                Value::Table(Box::new(table))
            }
        };
        Node::new(self.place(offset), value)
    }

    fn toml_file(&mut self, text: &str) -> Option<Node> {
        let (root, errors) = DeTable::parse_recoverable(text);
        let mut whole = true;
        let mut lines = HashSet::new();
        for error in errors {
            let span = error.span().unwrap_or_default();
            let is_duplicate = error.message().starts_with("duplicate key");
            whole &= is_duplicate;
            // After its first error on a line, the parser only stumbles over the same thing.
            if self.diagnostics.is_full() || !lines.insert(self.diagnostics.line(self.place(span.start))) {
                continue;
            }
            match text.get(span.clone()).filter(|_| is_duplicate) {
                Some(key) => self.refuse(span.start, duplicate(key)),
                None => self.bad_syntax(text, span.start, format!("not valid TOML ({})", error.message())),
            }
        }
        let root = DeValue::Table(root.into_inner());
        if !whole {
            discard(root);
            return None;
        }
        Some(self.toml(0, root, 0))
    }

    fn toml(&mut self, offset: usize, value: DeValue, depth: usize) -> Node {
        let value = match value {
            deep if depth > MAX_DEPTH => {
                discard(deep);
                self.too_deep(offset)
            }
            DeValue::Boolean(flag) => Value::Bool(flag),
            DeValue::Integer(number) => {
                i64::from_str_radix(number.as_str(), number.radix()).map_or(Value::Float(f64::INFINITY), Value::Integer)
            }
            DeValue::Float(number) => number_of(number.as_str()),
            DeValue::String(text) => Value::Text(text.into_owned()),
            DeValue::Datetime(moment) => Value::Text(moment.to_string()),
            DeValue::Array(items) => Value::List(
                items.into_iter().map(|item| self.toml(item.span().start, item.into_inner(), depth + 1)).collect(),
            ),
            DeValue::Table(table) => {
                let mut entries: Vec<_> = table.into_iter().collect();
                // The order of models is the order in which they are tried.
                entries.sort_by_key(|(key, _)| key.span().start);
                let entries = entries.into_iter().map(|(key, value)| {
                    let node = self.toml(key.span().start, value.into_inner(), depth + 1);
                    (key.into_inner().into_owned(), node)
                });
                Value::Table(Box::new(entries.collect()))
            }
        };
        Node::new(self.place(offset), value)
    }
}

/// Dotted keys inside inline tables nest thousands deep, and dropping that would recurse as far.
fn discard(value: DeValue) {
    let mut rest = vec![value];
    while let Some(value) = rest.pop() {
        match value {
            DeValue::Array(items) => rest.extend(items.into_iter().map(|item| item.into_inner())),
            DeValue::Table(table) => rest.extend(table.into_iter().map(|(_, item)| item.into_inner())),
            _ => {}
        }
    }
}

fn duplicate(key: &str) -> String {
    format!("duplicate key {}; keep one", quoted(key))
}
