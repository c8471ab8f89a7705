//! Knows which table of a file takes which key, so that an error can say where a misplaced key belongs. It learns that
//! from the file's JSON Schema.

use super::tree::{Node, Value};
use serde_json::Value as Schema;
use std::sync::LazyLock;

/// Building a layout is slow, so it is put off until some key is unknown.
pub(crate) type LazyLayout = &'static LazyLock<Layout>;

pub(crate) struct Layout {
    top_keys: Vec<String>,
    /// The tables just under the top: each one's heading, as in `[run]`, and its keys.
    tables: Vec<(String, Vec<String>)>,
}

impl Layout {
    pub(crate) fn of(root: &Schema) -> Self {
        let tables = properties(root).flat_map(|(name, schema)| {
            [
                (format!("[{name}]"), keys(schema, root)),
                (format!("[[{name}]]"), keys(&schema["items"], root)),
                (named_heading(name), keys(&schema["additionalProperties"], root)),
            ]
        });
        Self { top_keys: keys(root, root), tables: tables.filter(|(_, keys)| !keys.is_empty()).collect() }
    }

    /// Where `key` would be valid, as a phrase such as `in [run] or in [agents.NAME]`. `None` if it is valid nowhere.
    pub(crate) fn tables_with_key(&self, key: &str) -> Option<String> {
        let has_key = |keys: &[String]| keys.iter().any(|known| known == key);
        let top = has_key(&self.top_keys).then(|| "at the top level (in TOML, move it above the first table)".into());
        let tables = self.tables.iter().filter(|(_, keys)| has_key(keys)).map(|(heading, _)| format!("in {heading}"));
        let places: Vec<String> = top.into_iter().chain(tables).collect();
        (!places.is_empty()).then(|| places.join(" or "))
    }

    /// TOML reads `[models.gpt-5.6]` as a table `6` in the model `gpt-5`. This gives the heading that was meant, if
    /// the unknown `key` in `table.name` could be the rest of a name.
    pub(crate) fn dotted_heading(&self, table: &str, name: &str, (key, node): (&String, &Node)) -> Option<String> {
        let (_, known) = self.tables.iter().find(|(heading, _)| *heading == named_heading(table))?;
        let is_part = |(key, node): &(&String, &Node)| matches!(node.value, Value::Table(_)) && !known.contains(key);
        let parts =
            std::iter::successors(Some((key, node)).filter(is_part), |(_, node)| node.entries().next().filter(is_part));
        let rest: String = parts.map(|(part, _)| format!(".{part:.80}")).collect();
        (!rest.is_empty()).then(|| format!("[{table}.\"{name:.80}{rest}\"]"))
    }
}

fn named_heading(table: &str) -> String {
    format!("[{table}.NAME]")
}

fn properties(schema: &Schema) -> impl Iterator<Item = (&String, &Schema)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// The keys that a table's schema allows, following `$ref` and `anyOf`.
fn keys(schema: &Schema, root: &Schema) -> Vec<String> {
    let named = schema["$ref"].as_str().and_then(|name| root.pointer(name.trim_start_matches('#')));
    let forms = named.into_iter().chain(schema["anyOf"].as_array().into_iter().flatten());
    properties(schema).map(|(key, _)| key.clone()).chain(forms.flat_map(|form| keys(form, root))).collect()
}
