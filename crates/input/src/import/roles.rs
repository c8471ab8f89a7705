//! Another system's role, as a file of greenrail's.

use super::{RoleFile, builder::ImportBuilder, field::Field, files::ForeignRole};
use crate::{graph::write::without_blanks, reader::diagnostics::Place};
use greenrail_types::{
    ids::{RoleName, Tier, is_valid_id},
    lookalike,
    role::{Access, Filesystem},
};
use serde_json::{Value, json};

/// What pi's tools let an agent do.
pub(super) fn access_by(tools: &[String]) -> Access {
    let has = |names: [&str; 2]| tools.iter().any(|tool| names.iter().any(|name| tool.eq_ignore_ascii_case(name)));
    let filesystem = if has(["edit", "write"]) { Filesystem::Write } else { Filesystem::Read };
    Access { filesystem, shell: has(["bash", "powershell"]), git: false, network: false }
}

impl ImportBuilder<'_> {
    /// `API Expert` becomes `api-expert`.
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

    /// A list, or `a, b`.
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

    /// A role on a tier with no model would stop every run that used it.
    pub(super) fn role_tier(&mut self, field: &Field, tier: Tier) -> Option<Tier> {
        if !self.serves(&tier) {
            self.drop(field, "no model is given for it, so the role starts on its usual tier");
            return None;
        }
        Some(tier)
    }

    /// `keys` is the front matter. An empty `body` leaves a built-in role its own instructions.
    pub(super) fn add_role(&mut self, from: &Field, name: RoleName, keys: Value, body: &str) {
        // No tools at all is not the same as the usual ones.
        let no_tools = (keys["tools"] == json!([])).then(|| "tools: []\n".to_owned());
        let keys = without_blanks(keys);
        // JSON is YAML too, and keeps any text on one line.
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
