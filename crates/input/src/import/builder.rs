//! The configuration as it grows, and the account of what does not get into it.

use super::{DroppedSetting, ImportedSettings, RoleFile, field::Field, objection};
use crate::{
    graph::write::{duration, without_blanks},
    problem::{Problems, printable},
    reader::{
        de,
        diagnostics::{Diagnostics, Place},
        tree::Value as Written,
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

/// Keys that set nothing.
const REMARKS: [&str; 5] = ["$comment", "$schema", "version", "description", "note"];

/// How a setting's value is written in the other system.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    /// As in greenrail.
    Same,
    Dollars,
    /// A bare number has this unit.
    Time(&'static str),
}

/// Their key, greenrail's, and the unit.
pub(super) type Mapping = (&'static str, &'static str, Unit);
/// The starts of their keys, with spaces between, and why those are not carried over.
pub(super) type Reason = (&'static str, &'static str);

pub(super) struct ImportBuilder<'a> {
    pub diagnostics: Diagnostics,
    pub is_secret: &'a dyn Fn(&str, &str) -> bool,
    pub checks: IndexMap<String, Check>,
    pub roles: IndexMap<RoleName, RoleFile>,
    settings: Value,
    /// For each setting, the key that gave it.
    givers: IndexMap<String, String>,
    models: Map<String, Value>,
    tiers: IndexMap<Tier, IndexSet<String>>,
    dropped: Vec<DroppedSetting>,
}

impl<'a> ImportBuilder<'a> {
    pub(super) fn new(is_secret: &'a dyn Fn(&str, &str) -> bool) -> Self {
        let (diagnostics, checks, roles, givers, models, tiers, dropped) = Default::default();
        Self { diagnostics, is_secret, checks, roles, settings: json!({}), givers, models, tiers, dropped }
    }

    /// Takes the field. `None` comes with a problem in the notebook.
    pub(super) fn read<T: DeserializeOwned>(&mut self, field: &Field) -> Option<T> {
        if let Written::Text(text) = &field.node.value
            && let Some(found) = lookalike::opening_quote(text).filter(|_| field.key != "description")
        {
            return self.refuse(field, &format!("this has {found}"));
        }
        let value = de::read_part(&field.key, field.node, &mut self.diagnostics);
        field.take();
        value
    }

    pub(super) fn read_at<T: DeserializeOwned>(&mut self, table: &Field, key: &str) -> Option<T> {
        self.read(&table.get(key)?)
    }

    /// A value in which a number may be written as text, as all are in a `.env` file.
    pub(super) fn value(&mut self, field: &Field) -> Option<Value> {
        let value: Value = self.read(field)?;
        if let Some(found) = lookalike::around_a_value(&value) {
            return self.refuse(field, &format!("this has {found}"));
        }
        let number = value.as_str().and_then(|text| text.trim().replace('_', "").parse().ok());
        Some(number.map_or(value, Value::Number))
    }

    /// The name of a model or a provider, which goes on a command line.
    pub(super) fn word(&mut self, field: &Field) -> Option<String> {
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

    pub(super) fn refuse<T>(&mut self, field: &Field, message: &str) -> Option<T> {
        self.diagnostics.add(field.place(), format!("{}: {message}", field.key));
        field.take();
        None
    }

    pub(super) fn carry(&mut self, root: &Field, mappings: &[Mapping]) {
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

    /// The first to give a setting keeps it.
    pub(super) fn set(&mut self, from: &Field, ours: &str, value: Value) {
        let alone = ours.rsplit('.').fold(value.clone(), |inner, key| json!({ key: inner }));
        if let Some(message) = objection(&alone) {
            return self.diagnostics.add(from.place(), format!("{} cannot become {message}", from.key));
        }
        let slot = ours.split('.').fold(&mut self.settings, |table, key| &mut table[key]);
        match self.givers.get(ours) {
            None => {
                *slot = value;
                self.givers.insert(ours.to_owned(), from.key.clone());
            }
            Some(_) if *slot == value => {}
            Some(giver) => self.drop(from, &format!("`{ours}` has its value from {giver}")),
        }
    }

    /// Gives the name under which the model is declared.
    pub(super) fn add_model(&mut self, name: &str, agent: AgentKind, mut keys: Value) -> String {
        keys["agent"] = json!(agent);
        let model = without_blanks(keys);
        let is_free = |name: &String| self.models.get(name).is_none_or(|other| *other == model);
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let name = [name.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        self.models.insert(name.clone(), model);
        name
    }

    pub(super) fn add_candidate(&mut self, tier: &Tier, model: String) {
        self.tiers.entry(tier.clone()).or_default().insert(model);
    }

    /// The three usual tiers borrow from each other, so they always serve.
    pub(super) fn serves(&self, tier: &Tier) -> bool {
        self.tiers.contains_key(tier) || [Tier::fast(), Tier::balanced(), Tier::frontier()].contains(tier)
    }

    pub(super) fn drop(&mut self, field: &Field, why: &str) {
        field.take();
        self.drop_at(field.place(), &field.key, why);
    }

    pub(super) fn drop_at(&mut self, place: Place, key: &str, why: &str) {
        self.dropped.push(DroppedSetting {
            file: self.diagnostics.file_name(place),
            key: printable(key),
            why: printable(why),
        });
    }

    /// For a limit that greenrail raises on purpose: only one that the user has changed is theirs.
    pub(super) fn drop_if_shipped(&mut self, root: &Field, key: &str, shipped: i64, why: &str) {
        let is_shipped = |field: &Field| match &field.node.value {
            Written::Integer(number) => *number == shipped,
            Written::Float(number) => *number == shipped as f64,
            Written::Text(text) => text.trim().replace('_', "").parse() == Ok(shipped as f64),
            _ => false,
        };
        if let Some(field) = root.get(key).filter(is_shipped) {
            self.drop(&field, why);
        }
    }

    /// Accounts for all that was not taken.
    pub(super) fn drop_rest(&mut self, table: &Field, reasons: &[Reason]) {
        for (_, field) in table.entries().filter(|(name, _)| !REMARKS.contains(name)) {
            let reason = reasons.iter().find(|(starts, _)| starts.split(' ').any(|start| field.key.starts_with(start)));
            match (&field.node.value, reason) {
                (Written::List(items), _) if items.is_empty() => {}
                (Written::Table(inner), _) if inner.is_empty() => {}
                (_, Some((_, why))) => self.drop(&field, why),
                (Written::Table(_), None) => self.drop_rest(&field, reasons),
                (_, None) => self.drop(&field, "greenrail has no such setting"),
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
