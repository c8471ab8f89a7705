//! Collects the result of an import: the settings, models, checks and roles so far, and the list of settings that are
//! left out. It also has the helpers by which each importer reads a value.

use super::{
    field::Field,
    imported::{DroppedSetting, ImportedSettings, RoleFile},
};
use crate::{
    config,
    graph::write::{duration, without_empty_values},
    problem::{Problems, printable},
    reader::{
        de,
        diagnostics::{Diagnostics, Place},
        parse,
        tree::Value as NodeValue,
    },
    values::scalar::{Usd, parse_duration},
};
use greenrail_types::{
    check::Check,
    config::{AgentKind, Effort},
    ids::{RoleName, Tier},
    lookalike,
};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

/// Keys that set nothing, and so are not listed as left out.
const COMMENT_KEYS: [&str; 5] = ["$comment", "$schema", "version", "description", "note"];

/// How a setting's value is written in the other system.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    /// As in greenrail.
    Same,
    Dollars,
    /// A bare number has this unit.
    Time(&'static str),
}

/// A setting that is copied: the other system's key, greenrail's key, and the unit.
pub(super) type Mapping = (&'static str, &'static str, Unit);
/// Settings that are left out: prefixes of the other system's keys, separated by spaces, and the reason to show.
pub(super) type DropReason = (&'static str, &'static str);

pub(super) struct ImportBuilder<'a> {
    pub diagnostics: Diagnostics,
    pub is_secret: &'a dyn Fn(&str, &str) -> bool,
    pub checks: IndexMap<String, Check>,
    pub roles: IndexMap<RoleName, RoleFile>,
    settings: Value,
    /// For each of greenrail's settings, the other system's key that it came from.
    origins: IndexMap<String, String>,
    models: Map<String, Value>,
    tiers: IndexMap<Tier, IndexSet<String>>,
    dropped: Vec<DroppedSetting>,
}

impl<'a> ImportBuilder<'a> {
    pub(super) fn new(is_secret: &'a dyn Fn(&str, &str) -> bool) -> Self {
        Self {
            diagnostics: Diagnostics::default(),
            is_secret,
            checks: IndexMap::new(),
            roles: IndexMap::new(),
            settings: json!({}),
            origins: IndexMap::new(),
            models: Map::new(),
            tiers: IndexMap::new(),
            dropped: Vec::new(),
        }
    }

    /// Reads a field and marks it as handled. `None` means that a problem has been reported.
    pub(super) fn read<T: DeserializeOwned>(&mut self, field: &Field) -> Option<T> {
        if let NodeValue::Text(text) = &field.node.value
            && field.key != "description"
            && let Some(found) = lookalike::opening_quote(text)
        {
            return self.refuse(field, &format!("this has {found}"));
        }
        let value = de::read_part(&field.key, field.node, &mut self.diagnostics);
        field.mark_handled();
        value
    }

    pub(super) fn read_at<T: DeserializeOwned>(&mut self, table: &Field, key: &str) -> Option<T> {
        self.read(&table.get(key)?)
    }

    /// Reads any value. Text that is a number becomes a number, since a `.env` file has only text.
    pub(super) fn value(&mut self, field: &Field) -> Option<Value> {
        let value: Value = self.read(field)?;
        if let Some(found) = lookalike::around_a_value(&value) {
            return self.refuse(field, &format!("this has {found}"));
        }
        let number = value.as_str().and_then(|text| text.trim().replace('_', "").parse().ok());
        Some(number.map_or(value, Value::Number))
    }

    /// Reads the name of a model or a provider. It will go on a command line, so it must be one plain word.
    pub(super) fn identifier(&mut self, field: &Field) -> Option<String> {
        let word = self.read::<String>(field)?.trim().to_owned();
        match lookalike::first_in(&word) {
            Some(found) => self.refuse(field, &format!("this has {found}")),
            None if word.is_empty() || word.starts_with('-') || word.contains(|c| c <= ' ' || "\"'$".contains(c)) => {
                self.refuse(field, "expected a name, with no space, stray quote or variable in it")
            }
            None => Some(word),
        }
    }

    pub(super) fn effort(&mut self, field: &Field) -> Option<Effort> {
        #[derive(Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum Level {
            Off,
            None,
            Minimal,
            Low,
            Medium,
            High,
            Xhigh,
            Max,
        }
        Some(match self.read(field)? {
            Level::Off | Level::None | Level::Minimal => Effort::Minimal,
            Level::Low => Effort::Low,
            Level::Medium => Effort::Medium,
            Level::High => Effort::High,
            Level::Xhigh => Effort::Xhigh,
            Level::Max => Effort::Max,
        })
    }

    /// Reports a problem with a field. Always gives `None`, for the caller to return.
    pub(super) fn refuse<T>(&mut self, field: &Field, message: &str) -> Option<T> {
        self.diagnostics.add(field.place(), format!("{}: {message}", field.key));
        field.mark_handled();
        None
    }

    /// Copies each setting in `mappings` that the file has.
    pub(super) fn copy_settings(&mut self, root: &Field, mappings: &[Mapping]) {
        for &(theirs, ours, unit) in mappings {
            if let Some(field) = root.get(theirs)
                && let Some(value) = self.converted(&field, unit)
            {
                self.set(&field, ours, value);
            }
        }
    }

    fn converted(&mut self, field: &Field, unit: Unit) -> Option<Value> {
        match unit {
            Unit::Same => self.value(field),
            Unit::Dollars => Some(json!(self.read::<Usd>(field)?.0.usd())),
            Unit::Time(unit) => {
                let value = self.value(field)?;
                match parse_duration(&value.as_str().map_or_else(|| format!("{value}{unit}"), str::to_owned)) {
                    Ok(span) => Some(duration(span).into()),
                    Err(message) => self.refuse(field, &message),
                }
            }
        }
    }

    /// Sets greenrail's dotted key `ours`, if the value is valid for it. The first value wins, and a later one that
    /// differs is listed as left out.
    pub(super) fn set(&mut self, from: &Field, ours: &str, value: Value) {
        let alone = ours.rsplit('.').fold(value.clone(), |inner, key| json!({ key: inner }));
        if let Some(message) = first_config_problem(&alone) {
            return self.diagnostics.add(from.place(), format!("{} cannot become {message}", from.key));
        }
        let slot = ours.split('.').fold(&mut self.settings, |table, key| &mut table[key]);
        match self.origins.get(ours) {
            None => {
                *slot = value;
                self.origins.insert(ours.to_owned(), from.key.clone());
            }
            Some(_) if *slot == value => {}
            Some(origin) => self.drop_field(from, &format!("`{ours}` has its value from {origin}")),
        }
    }

    /// Declares a model, and gives its name. That is `name`, with a number added if a different model has that name.
    pub(super) fn add_model(&mut self, name: &str, agent: AgentKind, mut keys: Value) -> String {
        keys["agent"] = json!(agent);
        let model = without_empty_values(keys);
        let is_free = |name: &String| self.models.get(name).is_none_or(|other| *other == model);
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let name = [name.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        self.models.insert(name.clone(), model);
        name
    }

    pub(super) fn add_candidate(&mut self, tier: &Tier, model: String) {
        self.tiers.entry(tier.clone()).or_default().insert(model);
    }

    /// Whether a role on this tier would get a model. The three standard tiers always do, since they borrow from each
    /// other.
    pub(super) fn has_model_for(&self, tier: &Tier) -> bool {
        self.tiers.contains_key(tier) || [Tier::fast(), Tier::balanced(), Tier::frontier()].contains(tier)
    }

    /// Lists a field as left out, with the reason.
    pub(super) fn drop_field(&mut self, field: &Field, why: &str) {
        field.mark_handled();
        self.drop_at(field.place(), &field.key, why);
    }

    pub(super) fn drop_at(&mut self, place: Place, key: &str, why: &str) {
        self.dropped.push(DroppedSetting {
            file: self.diagnostics.file_name(place),
            key: printable(key),
            why: printable(why),
        });
    }

    /// Leaves out a limit that still has the other system's default value. greenrail's default is higher on purpose, so
    /// only a value that the user chose is worth copying.
    pub(super) fn drop_if_default(&mut self, root: &Field, key: &str, their_default: i64, why: &str) {
        let is_default = |field: &Field| match &field.node.value {
            NodeValue::Integer(number) => *number == their_default,
            NodeValue::Float(number) => *number == their_default as f64,
            NodeValue::Text(text) => text.trim().replace('_', "").parse() == Ok(their_default as f64),
            _ => false,
        };
        if let Some(field) = root.get(key).filter(is_default) {
            self.drop_field(&field, why);
        }
    }

    /// Lists every field of `table` that has not been handled as left out.
    pub(super) fn drop_remaining(&mut self, table: &Field, reasons: &[DropReason]) {
        for (_, field) in table.entries().filter(|(name, _)| !COMMENT_KEYS.contains(name)) {
            let reason = reasons.iter().find(|(starts, _)| starts.split(' ').any(|start| field.key.starts_with(start)));
            match (&field.node.value, reason) {
                (NodeValue::List(items), _) if items.is_empty() => {}
                (NodeValue::Table(inner), _) if inner.is_empty() => {}
                (_, Some((_, why))) => self.drop_field(&field, why),
                (NodeValue::Table(_), None) => self.drop_remaining(&field, reasons),
                (_, None) => self.drop_field(&field, "greenrail has no such setting"),
            }
        }
    }

    pub(super) fn finish(mut self, systems: Vec<&'static str>) -> Result<ImportedSettings, Problems> {
        let models = self.models.keys().cloned().collect();
        let tiers = [("tiers", json!(self.tiers)), ("models", self.models.into())];
        for (key, table) in tiers.into_iter().filter(|(_, table)| *table != json!({})) {
            self.settings[key] = table;
        }
        let config = toml::to_string(&self.settings).map_err(|cause| {
            self.diagnostics.add(Place::default(), format!("this cannot be written as TOML: {cause}"))
        });
        let checks = self.checks.into_values().collect();
        let roles = self.roles.into_values().collect();
        let imported =
            config.map(|config| ImportedSettings { systems, config, models, checks, roles, dropped: self.dropped });
        self.diagnostics.finish(imported.ok())
    }
}

/// The first problem that greenrail's own validation finds in a configuration, if any.
fn first_config_problem(config: &serde_json::Value) -> Option<String> {
    let mut diagnostics = Diagnostics::default();
    let root = parse::tree_from_json(config, diagnostics.add_source("", None));
    let validated = config::validate_layer(&root, &mut diagnostics);
    diagnostics.finish(validated).err()?.0.into_iter().next().map(|problem| problem.message)
}
