//! Helpers for converting another system's role into one of greenrail's role files.

use super::{builder::ImportBuilder, field::Field, files::ForeignRole, imported::RoleFile};
use crate::{graph::write::without_empty_values, reader::diagnostics::Place};
use greenrail_types::{
    ids::{RoleName, Tier, is_valid_id},
    lookalike,
    role::{Access, Filesystem},
};
use serde_json::{Value, json};

/// What pi's tools let an agent do.
pub(super) fn access_from_tools(tools: &[String]) -> Access {
    let has = |names: [&str; 2]| tools.iter().any(|tool| names.iter().any(|name| tool.eq_ignore_ascii_case(name)));
    let filesystem = if has(["edit", "write"]) { Filesystem::Write } else { Filesystem::Read };
    Access { filesystem, shell: has(["bash", "powershell"]), git: false, network: false }
}

impl ImportBuilder<'_> {
    /// The role's name as a valid id: `API Expert` becomes `api-expert`.
    pub(super) fn role_name(&mut self, role: &ForeignRole) -> Option<RoleName> {
        let Some(field) = Field::root(&role.front).get("name") else {
            self.diagnostics.add(role.front.place, "this role has no `name`; add one");
            return None;
        };
        let name = self.read::<String>(&field)?.trim().to_lowercase().replace([' ', '_', '.'], "-");
        match lookalike::first_in(&name) {
            Some(found) => self.refuse(&field, &format!("this has {found}")),
            None if !is_valid_id(&name) || name == "readme" => {
                self.refuse(&field, "a role is named after its file; rename it with letters, digits and hyphens")
            }
            None if role.body.is_empty() => self.refuse(&field, "this role has no instructions; write them below"),
            None => Some(RoleName::new(name)),
        }
    }

    /// Reads a list of names, given as a list or as text with commas.
    pub(super) fn names(&mut self, table: &Field, key: &str) -> Option<Vec<String>> {
        let field = table.get(key)?;
        let names = match self.value(&field)? {
            Value::String(line) => Ok(line.split(',').map(|name| name.trim().to_owned()).collect()),
            list => serde_json::from_value::<Vec<String>>(list),
        };
        match names {
            Ok(names) => Some(names.into_iter().filter(|name| !name.is_empty()).collect()),
            Err(_) => self.refuse(&field, "expected a list of names"),
        }
    }

    /// `tier`, unless it has no model. A role on such a tier would stop every run that used it.
    pub(super) fn role_tier(&mut self, field: &Field, tier: Tier) -> Option<Tier> {
        if !self.has_model_for(&tier) {
            self.drop_field(field, "no model is given for it, so the role starts on its usual tier");
            return None;
        }
        Some(tier)
    }

    /// Adds a role file with `keys` as its front matter. With an empty `body`, a built-in role keeps its own
    /// instructions.
    pub(super) fn add_role(&mut self, from: &Field, name: RoleName, keys: Value, body: &str) {
        // An empty list of tools must be written out, since leaving the key out would mean the default tools.
        let no_tools = (keys["tools"] == json!([])).then(|| "tools: []\n".to_owned());
        let keys = without_empty_values(keys);
        // Values are written as JSON, which is valid YAML and keeps any text on one line.
        let lines = keys.as_object().into_iter().flatten().map(|(key, value)| format!("{key}: {value}\n"));
        let front: String = lines.chain(no_tools).collect();
        let content = format!("---\n{front}---\n{body}").trim_end().to_owned() + "\n";
        let what = if from.key.is_empty() { "the role" } else { &from.key };
        if (self.is_secret)("", &content) {
            self.drop_at(from.place(), what, "it may hold a secret; take that out, and import again");
        } else if let Some(first) = self.roles.get(&name) {
            let first = self.diagnostics.file_name(Place { file: first.source, offset: 0 });
            self.drop_at(from.place(), what, &format!("the role {name} comes from {first}"));
        } else {
            self.roles.insert(name.clone(), RoleFile { name, content, source: from.place().file });
        }
    }
}
