//! Finds the settings in a repository's file that are not on the allow-list. They take effect only after `greenrail
//! trust` has accepted exactly these settings.

use super::{allowed::AllowList, sources::ConfigSources, validate::read_layer};
use crate::{
    problem::{Problems, printable},
    reader::{
        diagnostics::Diagnostics,
        parse::{self, SourceFile},
        tree::{Node, Value},
    },
};
use sha2::{Digest, Sha256};
use std::fmt;

/// The settings of one file that need trust. `Display` lists them one to a line.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct SensitiveSettings {
    /// The SHA-256 of `settings`. The file's formatting, the order of its keys and its other keys do not change it.
    pub digest: String,
    /// Dotted keys, as in `agents.mine.command`.
    pub keys: Vec<String>,
    /// `key = value`, sorted, and safe to print.
    pub settings: Vec<String>,
}

impl fmt::Display for SensitiveSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.settings.join("\n"))
    }
}

/// What `greenrail trust` would accept in the repository's file. `None` if it has nothing that needs trust.
pub fn sensitive(sources: &ConfigSources) -> Result<Option<SensitiveSettings>, Problems> {
    let Some(repository) = sources.repository else { return Ok(None) };
    let mut diagnostics = Diagnostics::default();
    let found = read_layer(repository, &mut diagnostics).map(|(root, _)| split(&root, sources.user).1);
    diagnostics.finish(found)
}

/// Splits a repository's file into the tree that is allowed without trust, and the settings that need trust. `user` is
/// the user's own file.
pub(super) fn split(root: &Node, user: Option<SourceFile>) -> (Node, Option<SensitiveSettings>) {
    let user = user.and_then(|user| parse::parse_file(user, &mut Diagnostics::default()));
    let allowed = AllowList::new(root, &user.unwrap_or_else(Node::empty_table));
    let mut found = Vec::new();
    let kept = allowed_part(root, &[], &allowed, &mut found).unwrap_or_else(Node::empty_table);
    found.sort();
    let settings: Vec<_> = found.iter().map(|(key, value)| printable(&format!("{key} = {value}"))).collect();
    let digest = format!("{:x}", Sha256::digest(settings.join("\n")));
    let keys = found.iter().map(|(key, _)| printable(key)).collect();
    (kept, (!found.is_empty()).then_some(SensitiveSettings { digest, keys, settings }))
}

/// The allowed part of `node`. Each key that is left out is added to `found`, with its value. A table that ends up
/// empty is left out too, since even an empty `[agents.pi]` declares an agent.
fn allowed_part(node: &Node, path: &[&str], allowed: &AllowList, found: &mut Vec<(String, String)>) -> Option<Node> {
    let entries: Vec<_> = node.entries().filter(|(_, inner)| inner.is_present()).collect();
    if !entries.is_empty() {
        let kept = entries.into_iter().filter_map(|(key, inner)| {
            let path = [path, &[key.as_str()]].concat();
            Some((key.clone(), allowed_part(inner, &path, allowed, found)?))
        });
        let kept: indexmap::IndexMap<_, _> = kept.collect();
        return (!kept.is_empty()).then(|| Node::new(node.place, Value::Table(Box::new(kept))));
    }
    if allowed.allows(path) {
        return Some(node.clone());
    }
    let is_bare_heading = matches!(node.value, Value::Table(_)) && path.len() < 2;
    if !is_bare_heading {
        found.push((path.iter().fold(String::new(), |dotted_path, key| dotted(&dotted_path, key)), literal(node)));
    }
    None
}

/// A value as the user is shown it, and as it goes into the digest.
fn literal(node: &Node) -> String {
    match &node.value {
        Value::Bool(flag) => flag.to_string(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Text(text) => serde_json::Value::from(text.as_str()).to_string(),
        Value::List(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", ")),
        // An empty table. No list that needs trust holds a table, so a file with one is refused anyway.
        Value::Null | Value::Table(_) => "{}".to_owned(),
    }
}

/// Appends `key` to a dotted path. A key with a dot or another special character is quoted, so that it cannot pass for
/// several keys.
fn dotted(path: &str, key: &str) -> String {
    let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let key = if is_bare { key.to_owned() } else { serde_json::Value::from(key).to_string() };
    if path.is_empty() { key } else { format!("{path}.{key}") }
}
