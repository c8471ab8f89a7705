//! Parses the files to import, and sorts them by the system that they belong to and by their part in it.

use super::builder::ImportBuilder;
use crate::{
    front_matter::{self, FrontMatterEntry, FrontMatterError},
    reader::{
        diagnostics::{Diagnostics, Place},
        parse::{self, SourceFile},
        tree::{Node, Value},
    },
};
use greenrail_types::lookalike;
use indexmap::IndexMap;

/// Parses a `.env` file. It gives each assignment's byte offset, name and value.
pub(super) type ParseDotenv = fn(&str) -> Vec<(usize, &str, &str)>;

#[derive(Default)]
pub(super) struct SortedFiles {
    pub codex: CodexFiles,
    pub ludi: LudiFiles,
    pub pi: PiFiles,
}

#[derive(Default)]
pub(super) struct CodexFiles {
    /// The `ORCH_` variables, in upper case.
    pub variables: Option<Node>,
    pub checks: Vec<Node>,
}

#[derive(Default)]
pub(super) struct LudiFiles {
    pub policy: Option<Node>,
    pub routing: Option<Node>,
    pub bindings: Option<Node>,
    pub agents: Vec<ForeignRole>,
}

#[derive(Default)]
pub(super) struct PiFiles {
    pub profiles: Option<Node>,
    pub limits: Option<Node>,
    pub roles: Vec<ForeignRole>,
}

/// Another system's role file: its front matter, and its instructions.
pub(super) struct ForeignRole {
    pub front: Node,
    pub body: String,
}

/// Whether a file is named like `.env`, `.env.local` or `prod.env`.
pub fn is_dotenv(name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or(name).to_ascii_lowercase();
    name.starts_with(".env") || name.ends_with(".env")
}

pub(super) fn sort_by_system(sources: &[SourceFile], dotenv: ParseDotenv, builder: &mut ImportBuilder) -> SortedFiles {
    let mut files = SortedFiles::default();
    for &source in sources {
        let diagnostics = &mut builder.diagnostics;
        let unrecognised = if is_dotenv(source.name) {
            variables(source, dotenv, diagnostics).and_then(|root| files.add_variables(root))
        } else if source.name.to_ascii_lowercase().ends_with(".md") {
            role(source, diagnostics).and_then(|role| files.add_role(role))
        } else {
            parse::parse_file(source, diagnostics).and_then(|root| files.add_settings(root))
        };
        if let Some(place) = unrecognised {
            builder.drop_at(place, "all of it", "none of the three systems keeps such a file");
        }
    }
    files
}

/// Each method stores a file under its system. If no system has such a file, it returns the file's place.
impl SortedFiles {
    fn add_variables(&mut self, root: Node) -> Option<Place> {
        if root.entries().next().is_none() {
            return Some(root.place);
        }
        merge_file(&mut self.codex.variables, root);
        None
    }

    fn add_role(&mut self, role: ForeignRole) -> Option<Place> {
        match (role.front.get("capability"), role.front.get("name")) {
            (Some(_), _) => self.ludi.agents.push(role),
            (None, Some(_)) => self.pi.roles.push(role),
            (None, None) => return Some(role.front.place),
        }
        None
    }

    fn add_settings(&mut self, root: Node) -> Option<Place> {
        if matches!(root.value, Value::List(_)) {
            self.codex.checks.push(root);
            return None;
        }
        // A file of settings is recognised by any one of these top-level keys.
        let kinds = [
            ("capabilities", &mut self.ludi.routing),
            ("backends", &mut self.ludi.bindings),
            ("decision_policy limits backend_health verification agent_runtime", &mut self.ludi.policy),
            ("profiles", &mut self.pi.profiles),
            ("maxSubagents maxTurns maxTokens maxCorrections timeout", &mut self.pi.limits),
        ];
        let kind = kinds.into_iter().find(|(keys, _)| keys.split(' ').any(|key| root.get(key).is_some()));
        let Some((_, under)) = kind else { return Some(root.place) };
        merge_file(under, root);
        None
    }
}

/// Merges a later file into an earlier one. Unlike in greenrail's own configuration, a null removes the earlier value.
fn merge_file(under: &mut Option<Node>, over: Node) {
    fn merge(under: &mut Node, over: Node) {
        match (&mut under.value, over.value) {
            (Value::Table(table), Value::Table(entries)) => {
                for (key, node) in *entries {
                    merge(table.entry(key).or_insert(Node::new(node.place, Value::Null)), node);
                }
            }
            (_, value) => *under = Node::new(over.place, value),
        }
    }
    merge(under.get_or_insert(Node::new(over.place, Value::Null)), over);
}

/// Reads the `ORCH_` variables of a `.env` file as a table.
fn variables(source: SourceFile, dotenv: ParseDotenv, diagnostics: &mut Diagnostics) -> Option<Node> {
    let (text, start) = parse::decode(source, diagnostics)?;
    let text = lookalike::plain_spaces(&text);
    let mut table = IndexMap::new();
    let mut line = 1;
    let mut counted = 0;
    for (offset, name, value) in dotenv(&text) {
        line += text.get(counted..offset).unwrap_or_default().matches('\n').count();
        counted = offset;
        let name = name.to_ascii_uppercase();
        let place = diagnostics.start_of_line(start, line);
        if !name.starts_with("ORCH_") {
            continue;
        }
        let value = match value.trim() {
            "" => Value::Null,
            // Do not show the value. It has swallowed the following lines, which may hold secrets.
            value if value.contains('\n') => {
                diagnostics.add(place, format!("{name:.80}: a quote is not closed on this line; close it"));
                Value::Null
            }
            value => Value::Text(value.to_owned()),
        };
        table.insert(name, Node::new(place, value));
    }
    Some(Node::new(start, Value::Table(Box::new(table))))
}

fn role(source: SourceFile, diagnostics: &mut Diagnostics) -> Option<ForeignRole> {
    let (text, start) = parse::decode(source, diagnostics)?;
    let read = || {
        // Only half the usual limit, since the front matter may grow when it is rewritten with greenrail's keys.
        let limit = front_matter::MAX_FILE_BYTES / 2;
        if text.len() > limit {
            return Err(FrontMatterError {
                line: 1,
                message: format!("a role to import may be {} KiB; shorten it", limit >> 10),
            });
        }
        let parts = front_matter::split(&text)?;
        Ok((parts.entries()?, parts.body))
    };
    let (entries, body) =
        read().map_err(|error| diagnostics.add(diagnostics.start_of_line(start, error.line), error.message)).ok()?;
    let node = |FrontMatterEntry { line, key, value }| {
        (key, parse::tree_from_json(&value, start).with_place(diagnostics.start_of_line(start, line)))
    };
    let front = Node::new(start, Value::Table(Box::new(entries.into_iter().map(node).collect())));
    Some(ForeignRole { front, body })
}
