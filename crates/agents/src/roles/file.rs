//! Applies one role file to a role. The file has YAML front matter with the role's settings, and then its instructions.

use greenrail_input::{
    front_matter::{self, FrontMatterEntries, FrontMatterEntry, FrontMatterError},
    suggestion,
};
use greenrail_types::{
    ids::{RoleName, Tier},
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

/// What is wrong with one key of the front matter.
#[derive(Debug, thiserror::Error)]
enum KeyError {
    #[error("unknown key; {suggestion}")]
    Unknown { suggestion: String },
    #[error(transparent)]
    WrongType(#[from] serde_json::Error),
    /// The value has a character that only looks like punctuation, such as a curly quote.
    #[error("this has {0}")]
    Lookalike(String),
    #[error("the file names the role `{0}`; rename it, or remove this key")]
    NameDiffers(RoleName),
    #[error("must be a table with any of {}", ACCESS_KEYS.join(", "))]
    AccessIsNoTable,
    #[error("`{server}.{key}`: {source}")]
    InServer { server: String, key: String, source: Box<KeyError> },
    #[error("`{0}` needs either `url`, or `command` with any `args` and `env`; quote numbers")]
    InvalidServer(String),
}

/// Sets what the file gives, and leaves the rest of `role` as it is.
pub(super) fn apply(text: &str, role: &mut Role) -> Vec<FrontMatterError> {
    let file = match front_matter::split(text) {
        Ok(file) => file,
        Err(error) => return vec![error],
    };
    let mut errors = set_all(&file, role).unwrap_or_else(|error| vec![error]);
    if !file.body.is_empty() {
        role.instructions = file.body;
    } else if role.instructions.is_empty() {
        let message = "a new role needs instructions; write them below the front matter".into();
        errors.push(FrontMatterError { line: file.closing_line, message });
    }
    errors
}

fn set_all(file: &front_matter::FrontMatterFile, role: &mut Role) -> Result<Vec<FrontMatterError>, FrontMatterError> {
    #[derive(Deserialize)]
    struct Nested {
        access: FrontMatterEntries,
    }

    let mut errors = Vec::new();
    for FrontMatterEntry { line, key, value } in file.entries()? {
        if key == "access" && value.is_object() {
            // Read the table again as entries, to get the line of each of its keys.
            for FrontMatterEntry { line, key, value } in file.read::<Nested>()?.access.0 {
                if let Err(cause) = set_access(&mut role.access, &key, value) {
                    errors.push(at_line(line, &key, &cause));
                }
            }
        } else if let Err(cause) = set(role, &key, value) {
            errors.push(at_line(line, &key, &cause));
        }
    }
    Ok(errors)
}

fn at_line(line: usize, key: &str, cause: &KeyError) -> FrontMatterError {
    FrontMatterError { line, message: format!("`{}`: {}", text::head(key, 60), text::head(&cause.to_string(), 300)) }
}

fn set(role: &mut Role, key: &str, value: Value) -> Result<(), KeyError> {
    // YAML takes a curly quote for a letter, so it would become part of a name.
    if !matches!(key, "description" | "access")
        && let Some(found) = lookalike::around_a_value(&value)
    {
        return Err(KeyError::Lookalike(found.to_string()));
    }
    match key {
        "name" if value == role.name.as_str() => {}
        "name" => return Err(KeyError::NameDiffers(role.name.clone())),
        "description" => role.description = from_json(value)?,
        "tier" => role.tier = word(value)?,
        "effort" => role.effort = word(value)?,
        "ladder" => role.ladder = list(value)?.iter().map(|tier| Tier::new(tier.to_lowercase())).collect(),
        "access" => return Err(KeyError::AccessIsNoTable),
        "tools" if value.is_null() => role.tools = None,
        "tools" => role.tools = Some(list(value)?),
        "skills" => role.skills = list(value)?,
        "extensions" => role.extensions = list(value)?,
        "mcp_servers" => role.mcp_servers = servers(value)?,
        _ => return Err(unknown(key, KEYS)),
    }
    Ok(())
}

fn set_access(access: &mut Access, key: &str, value: Value) -> Result<(), KeyError> {
    match key {
        "filesystem" => access.filesystem = word(value)?,
        "shell" => access.shell = from_json(value)?,
        "git" => access.git = from_json(value)?,
        "network" => access.network = from_json(value)?,
        _ => return Err(unknown(key, ACCESS_KEYS)),
    }
    Ok(())
}

fn servers(value: Value) -> Result<BTreeMap<String, McpServer>, KeyError> {
    let server = |(name, keys): (String, serde_json::Map<String, Value>)| {
        if let Some(key) = keys.keys().find(|key| !SERVER_KEYS.contains(&key.as_str())) {
            let source = Box::new(unknown(key, SERVER_KEYS));
            return Err(KeyError::InServer { server: name, key: key.clone(), source });
        }
        let is_mixed = keys.contains_key("url") && keys.len() > 1;
        match from_json(keys.into()) {
            Ok(server) if !is_mixed => Ok((name, server)),
            _ => Err(KeyError::InvalidServer(name)),
        }
    };
    from_json::<BTreeMap<_, _>>(value)?.into_iter().map(server).collect()
}

fn unknown(key: &str, known: &[&str]) -> KeyError {
    KeyError::Unknown { suggestion: suggestion(key, known.iter().copied()) }
}

fn from_json<T: DeserializeOwned>(value: Value) -> Result<T, KeyError> {
    Ok(serde_json::from_value(value)?)
}

/// A name in any letter case.
fn word<T: DeserializeOwned>(value: Value) -> Result<T, KeyError> {
    from_json(value.as_str().map(|word| word.to_lowercase().into()).unwrap_or(value))
}

/// A YAML list, or `a, b` as agents' own role files have it.
fn list(value: Value) -> Result<Vec<String>, KeyError> {
    match value.as_str() {
        Some(items) => Ok(items.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()),
        None => from_json(value),
    }
}
