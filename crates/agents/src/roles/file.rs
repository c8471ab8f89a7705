//! One role file: YAML front matter, then instructions.

use greenrail_input::{
    front_matter::{self, FrontMatterEntries, FrontMatterEntry, FrontMatterError},
    suggestion,
};
use greenrail_types::{
    ids::Tier,
    lookalike,
    role::{Access, McpServer, Role},
    text,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use std::collections::BTreeMap;

const KEYS: &[&str] =
    &["name", "description", "tier", "effort", "ladder", "access", "tools", "skills", "extensions", "mcp_servers"];
const ACCESS_KEYS: &[&str] = &["filesystem", "shell", "git", "network"];
const SERVER_KEYS: &[&str] = &["command", "args", "env", "url"];

/// Sets what the file gives, and leaves the rest of `role` as it is.
pub(super) fn apply(text: &str, role: &mut Role) -> Vec<FrontMatterError> {
    let parts = match front_matter::split(text) {
        Ok(parts) => parts,
        Err(error) => return vec![error],
    };
    let mut errors = set_all(&parts, role).unwrap_or_else(|error| vec![error]);
    if !parts.body.is_empty() {
        role.instructions = parts.body;
    } else if role.instructions.is_empty() {
        let message = "a new role needs instructions; write them below the front matter".into();
        errors.push(FrontMatterError { line: parts.closing_line, message });
    }
    errors
}

fn set_all(parts: &front_matter::FrontMatterFile, role: &mut Role) -> Result<Vec<FrontMatterError>, FrontMatterError> {
    #[derive(Deserialize)]
    struct Nested {
        access: FrontMatterEntries,
    }

    let mut errors = Vec::new();
    for FrontMatterEntry { line, key, value } in parts.entries()? {
        if key == "access" && value.is_object() {
            // Read again, for the lines of its own keys.
            for FrontMatterEntry { line, key, value } in parts.read::<Nested>()?.access.0 {
                errors.extend(set_access(&mut role.access, &key, value).err().map(|cause| error(line, &key, &cause)));
            }
        } else {
            errors.extend(set(role, &key, value).err().map(|cause| error(line, &key, &cause)));
        }
    }
    Ok(errors)
}

fn error(line: usize, key: &str, cause: &str) -> FrontMatterError {
    FrontMatterError { line, message: format!("`{}`: {}", text::head(key, 60), text::head(cause, 300)) }
}

fn set(role: &mut Role, key: &str, value: Value) -> Result<(), String> {
    // YAML takes a curly quote for a letter, so it would become part of a name.
    if let Some(found) = lookalike::around_a_value(&value).filter(|_| !matches!(key, "description" | "access")) {
        return Err(format!("this has {found}"));
    }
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
