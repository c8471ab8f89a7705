//! The settings that a cloned repository must not impose: they run programs, widen the sandbox or send secrets away.

use super::layers;
use crate::input::{
    problem::{Notebook, Problems, printable},
    tree::{Node, Source, Value},
};
use sha2::{Digest, Sha256};
use std::fmt;

/// Variables that say where an agent sends its key, or keeps the state that the sandbox lets it write.
const STEERS_AGENTS: &str = "ANTHROPIC_* CLAUDE_* OPENAI_* CODEX_* PI_* OPENCODE_* GEMINI_* HOME XDG_* *_PROXY *_proxy";

/// Each step lists the keys that it matches, where `*` is any text.
const SENSITIVE: [&[&str]; 9] = [
    &["sandbox"],
    &["store"],
    &["notify"],
    &["forge", "api_url"],
    &["asana"],
    &["workspace", "pass_env"],
    &["workspace", "env", STEERS_AGENTS],
    &["agents", "*", "command"],
    &["agents", "*", "env"],
];

/// The sensitive settings of one file. Shown, it lists them one to a line.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Sensitive {
    /// Of exactly `settings`: formatting, order and other keys do not change it.
    pub digest: String,
    /// Dotted keys, as in `agents.mine.command`.
    pub keys: Vec<String>,
    /// `key = value`, sorted, and safe to print.
    pub settings: Vec<String>,
}

impl fmt::Display for Sensitive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.settings.join("\n"))
    }
}

/// What `greenrail trust` would accept in a repository's file. `None` if it has nothing that needs trust.
pub fn sensitive(repository: Source) -> Result<Option<Sensitive>, Problems> {
    let mut notebook = Notebook::default();
    let found = layers::read(repository, &mut notebook).map(|(root, _)| Sensitive::of(&root));
    notebook.finish(found)
}

impl Sensitive {
    pub(super) fn of(root: &Node) -> Option<Self> {
        let mut found = Vec::new();
        for (key, node) in sensitive_nodes(root) {
            leaves(key, node, &mut found);
        }
        found.sort();
        let settings: Vec<_> = found.iter().map(|(key, value)| printable(&format!("{key} = {value}"))).collect();
        let digest = format!("{:x}", Sha256::digest(settings.join("\n")));
        let keys = found.iter().map(|(key, _)| printable(key)).collect();
        (!found.is_empty()).then_some(Self { digest, keys, settings })
    }

    pub(super) fn has_command_of(&self, agent: &str) -> bool {
        self.keys.contains(&printable(&format!("{}.command", dotted("agents", agent))))
    }
}

pub(super) fn leave_out(root: &Node) {
    sensitive_nodes(root).for_each(|(_, node)| node.refused.set(true));
}

fn sensitive_nodes(root: &Node) -> impl Iterator<Item = (String, &Node)> {
    SENSITIVE.into_iter().flat_map(move |pattern| {
        pattern.iter().fold(vec![(String::new(), root)], |tables, step| {
            let inside = tables.into_iter().flat_map(|(path, table)| {
                let entries = table.entries().filter(move |(key, _)| matches(step, key));
                entries.map(move |(key, node)| (dotted(&path, key), node))
            });
            inside.collect()
        })
    })
}

fn matches(step: &str, key: &str) -> bool {
    step.split(' ').any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => key.starts_with(start) && key.ends_with(end),
        None => key == pattern,
    })
}

fn leaves(path: String, node: &Node, found: &mut Vec<(String, String)>) {
    match &node.value {
        Value::Table(table) => table.iter().for_each(|(key, node)| leaves(dotted(&path, key), node, found)),
        Value::Null => {}
        _ => found.push((path, literal(node))),
    }
}

fn literal(node: &Node) -> String {
    match &node.value {
        Value::Bool(flag) => flag.to_string(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Text(text) => serde_json::Value::from(text.as_str()).to_string(),
        Value::List(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", ")),
        // No sensitive list takes these, so the file is refused anyway.
        Value::Null | Value::Table(_) => "…".to_owned(),
    }
}

/// Quotes a key that could be taken for several.
fn dotted(path: &str, key: &str) -> String {
    let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let key = if is_bare { key.to_owned() } else { serde_json::Value::from(key).to_string() };
    if path.is_empty() { key } else { format!("{path}.{key}") }
}
