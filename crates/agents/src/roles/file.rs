//! One role file: YAML front matter, then instructions.

use greenrail_core::{
    ids::Tier,
    input::suggestion,
    role::{Access, McpServer, Role},
    text,
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::{Spanned, UserMessageFormatter};
use std::{collections::BTreeMap, fmt};

const KEYS: &[&str] =
    &["name", "description", "tier", "effort", "ladder", "access", "tools", "skills", "extensions", "mcp_servers"];
const ACCESS_KEYS: &[&str] = &["filesystem", "shell", "git", "network"];
const SERVER_KEYS: &[&str] = &["command", "args", "env", "url"];

#[derive(Debug)]
pub(super) struct Fault {
    pub(super) line: u64,
    pub(super) message: String,
}

/// Sets what the file gives, and leaves the rest of `role` as it is.
pub(super) fn apply(text: &str, role: &mut Role) -> Vec<Fault> {
    let lines: Vec<&str> = text.lines().collect();
    let mut rules = (0..lines.len()).filter(|&at| lines[at].trim_end() == "---");
    let (Some(0), Some(close)) = (rules.next(), rules.next()) else {
        let message = "a role starts with its front matter, between two lines of `---`".into();
        return vec![Fault { line: 1, message }];
    };
    // The opening rule stays, so that YAML's line numbers are the file's.
    let mut faults = front_matter(&lines[..close].join("\n"), role).unwrap_or_else(|error| {
        let line = error.location().map_or(1, |location| location.line());
        let cause = error.without_snippet().render_with_formatter(&UserMessageFormatter);
        vec![Fault { line, message: format!("the front matter is not valid YAML: {}", text::headline(&cause, 200)) }]
    });
    match lines[close + 1..].join("\n").trim() {
        "" if role.instructions.is_empty() => {
            let message = "a new role needs instructions; write them below the front matter".into();
            faults.push(Fault { line: close as u64 + 1, message });
        }
        "" => {}
        body => role.instructions = body.to_owned(),
    }
    faults
}

fn front_matter(yaml: &str, role: &mut Role) -> Result<Vec<Fault>, serde_saphyr::Error> {
    #[derive(Deserialize)]
    struct Nested {
        access: Entries,
    }

    let mut faults = Vec::new();
    for (key, value) in serde_saphyr::from_str::<Option<Entries>>(yaml)?.unwrap_or_default().0 {
        if key.value == "access" && value.is_object() {
            // Read again, for the lines of its own keys.
            for (key, value) in serde_saphyr::from_str::<Nested>(yaml)?.access.0 {
                faults.extend(set_access(&mut role.access, &key.value, value).err().map(|cause| fault(&key, &cause)));
            }
        } else {
            faults.extend(set(role, &key.value, value).err().map(|cause| fault(&key, &cause)));
        }
    }
    Ok(faults)
}

fn fault(key: &Spanned<String>, cause: &str) -> Fault {
    let message = format!("`{}`: {}", text::head(&key.value, 60), text::head(cause, 300));
    Fault { line: key.referenced.line(), message }
}

fn set(role: &mut Role, key: &str, value: Value) -> Result<(), String> {
    match key {
        "name" if value == role.name.as_str() => {}
        "name" => return Err(format!("the file names the role `{}`; rename it, or remove this key", role.name)),
        "description" => role.description = typed(value)?,
        "tier" => role.tier = word(value)?,
        "effort" => role.effort = word(value)?,
        "ladder" => role.ladder = list(value)?.iter().map(|tier| Tier::new(tier.to_lowercase())).collect(),
        "access" => return Err(format!("must be a table with any of {}", ACCESS_KEYS.join(", "))),
        "tools" if value.is_null() => role.tools = None,
        "tools" => role.tools = Some(list(value)?),
        "skills" => role.skills = list(value)?,
        "extensions" => role.extensions = list(value)?,
        "mcp_servers" => role.mcp_servers = servers(value)?,
        _ => return Err(unknown(key, KEYS)),
    }
    Ok(())
}

fn set_access(access: &mut Access, key: &str, value: Value) -> Result<(), String> {
    match key {
        "filesystem" => access.filesystem = word(value)?,
        "shell" => access.shell = typed(value)?,
        "git" => access.git = typed(value)?,
        "network" => access.network = typed(value)?,
        _ => return Err(unknown(key, ACCESS_KEYS)),
    }
    Ok(())
}

fn servers(value: Value) -> Result<BTreeMap<String, McpServer>, String> {
    let server = |(name, keys): (String, serde_json::Map<String, Value>)| {
        if let Some(key) = keys.keys().find(|key| !SERVER_KEYS.contains(&key.as_str())) {
            return Err(format!("`{name}.{key}`: {}", unknown(key, SERVER_KEYS)));
        }
        let is_mixed = keys.contains_key("url") && keys.len() > 1;
        match typed(keys.into()) {
            Ok(server) if !is_mixed => Ok((name, server)),
            _ => Err(format!("`{name}` needs either `url`, or `command` with any `args` and `env`; quote numbers")),
        }
    };
    typed::<BTreeMap<_, _>>(value)?.into_iter().map(server).collect()
}

fn unknown(key: &str, known: &[&str]) -> String {
    format!("unknown key; {}", suggestion(key, known.iter().copied()))
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| error.to_string())
}

/// A name in any letter case.
fn word<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    typed(value.as_str().map(|word| word.to_lowercase().into()).unwrap_or(value))
}

/// A YAML list, or `a, b` as agents' own role files have it.
fn list(value: Value) -> Result<Vec<String>, String> {
    match value.as_str() {
        Some(items) => Ok(items.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()),
        None => typed(value),
    }
}

/// A table with the place of each key, so that one bad entry does not hide the next.
#[derive(Default)]
struct Entries(Vec<(Spanned<String>, Value)>);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("lines of `key: value`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
