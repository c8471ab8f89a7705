//! Parses the bytes of a JSON or TOML file into a tree, and reports wrong encodings, syntax errors and duplicate keys.

use super::{
    diagnostics::{Diagnostics, Place},
    tree::{Node, Value},
};
use greenrail_types::lookalike::{self, quoted};
use indexmap::IndexMap;
use jsonc_parser::{ast, common::Ranged};
use std::collections::HashSet;
use toml::de::{DeTable, DeValue};

/// The size of the largest file that is accepted. A caller needs to read only one byte more to have a larger one
/// refused.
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

/// Decodes a file and registers it with `diagnostics`. Gives its text, with `\r` removed from line endings, and the
/// place of its start.
pub(crate) fn decode(source: SourceFile, diagnostics: &mut Diagnostics) -> Option<(String, Place)> {
    if source.bytes.len() > MAX_BYTES {
        let file = diagnostics.add_source(source.name, None);
        diagnostics.add(file, format!("the file is over the limit of {} MiB; split it", MAX_BYTES >> 20));
        return None;
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(source.bytes);
    let text = text.replace("\r\n", "\n");
    let start = diagnostics.add_source(source.name, Some(&text));
    if let Some(offset) = text.find(|c| c == '\0' || malformed && c == char::REPLACEMENT_CHARACTER) {
        let message = "this is not UTF-8, nor UTF-16 with a byte-order mark; save the file as UTF-8";
        diagnostics.add(Place { offset, ..start }, message);
        return None;
    }
    Some((text, start))
}

/// The text of a file of prose, with `\r` removed from line endings.
pub fn read_text(source: SourceFile) -> Result<String, crate::Problems> {
    let mut diagnostics = Diagnostics::default();
    let text = decode(source, &mut diagnostics).map(|(text, _)| text);
    diagnostics.finish(text)
}

/// Gives `None`, after reporting why, if the file is too broken to have a tree.
pub(crate) fn parse_file(source: SourceFile, diagnostics: &mut Diagnostics) -> Option<Node> {
    let (text, start) = decode(source, diagnostics)?;
    let by_content = if text.trim_start().starts_with(['{', '/']) { Format::Json } else { Format::Toml };
    if by_content == Format::Toml && [".yaml", ".yml"].iter().any(|ending| source.name.to_lowercase().ends_with(ending))
    {
        diagnostics.add(start, "YAML is not read; write this as JSON or TOML");
        return None;
    }
    let mut builder = TreeBuilder { start, diagnostics };
    match Format::of_name(source.name).unwrap_or(by_content) {
        Format::Json => builder.json_file(&text),
        Format::Toml => builder.toml_file(&text),
    }
}

/// A tree for a value that came from no file. Its places are made up: each node gets the next offset after `start`, so
/// that places still tell nodes apart.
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
    let mut next = start;
    build(value, &mut next, 0)
}

/// Allows comments and trailing commas, but nothing that could be read in two ways.
pub(crate) fn json_options() -> jsonc_parser::ParseOptions {
    jsonc_parser::ParseOptions { allow_missing_commas: false, allow_hexadecimal_numbers: false, ..Default::default() }
}

fn number_of(digits: &str) -> Value {
    digits.parse().map_or_else(|_| Value::Float(digits.parse().unwrap_or(f64::NAN)), Value::Integer)
}

/// Converts the syntax tree of the JSON or the TOML parser into [`Node`]s.
struct TreeBuilder<'a> {
    start: Place,
    diagnostics: &'a mut Diagnostics,
}

impl TreeBuilder<'_> {
    fn place(&self, offset: usize) -> Place {
        Place { offset, ..self.start }
    }

    fn report(&mut self, offset: usize, message: impl AsRef<str>) {
        self.diagnostics.add(self.place(offset), message);
    }

    fn bad_syntax(&mut self, text: &str, offset: usize, message: String) {
        let after = text.get(offset..).unwrap_or_default();
        let remedy = match lookalike::near(text, offset) {
            _ if text.starts_with("```") => "take out the ``` lines of the Markdown fence".to_owned(),
            Some(found) => format!("the line has {found}"),
            None if after.starts_with('$') || after.starts_with(char::is_alphanumeric) => {
                "fix the syntax, and put text such as \"90s\" or \"$5\" in quotes".to_owned()
            }
            None => "fix the syntax".to_owned(),
        };
        self.report(offset, format!("{message}; {remedy}"));
    }

    fn too_deep(&mut self, offset: usize) -> Value {
        self.report(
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
                        self.report(offset, duplicate_key_message(&key));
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
        let mut is_usable = true;
        let mut reported_lines = HashSet::new();
        for error in errors {
            let span = error.span().unwrap_or_default();
            let is_duplicate = error.message().starts_with("duplicate key");
            // After a duplicate key, the rest of the tree is still right and can be checked.
            is_usable &= is_duplicate;
            // Report one error for each line. The parser's further errors on that line have the same cause.
            if self.diagnostics.is_full() || !reported_lines.insert(self.diagnostics.line(self.place(span.start))) {
                continue;
            }
            match text.get(span.clone()) {
                Some(key) if is_duplicate => self.report(span.start, duplicate_key_message(key)),
                _ => self.bad_syntax(text, span.start, format!("not valid TOML ({})", error.message())),
            }
        }
        let root = DeValue::Table(root.into_inner());
        if !is_usable {
            drop_without_recursion(root);
            return None;
        }
        Some(self.toml(0, root, 0))
    }

    fn toml(&mut self, offset: usize, value: DeValue, depth: usize) -> Node {
        let value = match value {
            deep if depth > MAX_DEPTH => {
                drop_without_recursion(deep);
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
                // Keep the keys in the order of the file: models are tried in the order in which they are declared.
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

/// Dotted keys inside inline tables can nest thousands of levels deep. The ordinary recursive drop would overflow the
/// stack.
fn drop_without_recursion(value: DeValue) {
    let mut rest = vec![value];
    while let Some(value) = rest.pop() {
        match value {
            DeValue::Array(items) => rest.extend(items.into_iter().map(|item| item.into_inner())),
            DeValue::Table(table) => rest.extend(table.into_iter().map(|(_, item)| item.into_inner())),
            _ => {}
        }
    }
}

fn duplicate_key_message(key: &str) -> String {
    format!("duplicate key {}; keep one", quoted(key))
}
