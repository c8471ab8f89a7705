//! Reads checks as they are written in a configuration or a graph, fills in their defaults, and gives each a unique
//! name.

use super::{
    command::{Command, command_or_table},
    scalar::{self, Duration, Env, Folder, RepoPath},
};
use crate::reader::{de::Spanned, diagnostics::Diagnostics};
use greenrail_types::{
    check::{Argv, Check, Need},
    lookalike::quoted,
};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{self, IntoDeserializer, SeqAccess, Visitor, value::SeqAccessDeserializer},
};
use std::{collections::HashMap, fmt};

/// A command, or a table with a command and its options.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged, rename = "Check")]
pub(crate) enum CheckEntry {
    Command(Command),
    Table(Box<CheckTable>),
}

impl CheckEntry {
    pub(crate) fn in_folder(command: Argv, cwd: Option<String>) -> Self {
        let table = CheckTable { command: Some(Command(command)), cwd: Some(Folder(cwd)), ..CheckTable::default() };
        Self::Table(Box::new(table))
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["command"]))]
pub(crate) struct CheckTable {
    /// Passes if it exits with 0.
    #[schemars(required)]
    command: Option<Command>,
    /// Further arguments, taken as they are.
    args: Vec<String>,
    /// The folder in which it runs. By default the root of the repository.
    cwd: Option<Folder>,
    /// By default, the command.
    name: Option<String>,
    /// A check that runs for longer is red. By default 30 minutes.
    #[serde(alias = "timeout_seconds")]
    timeout: Option<Duration>,
    /// Variables for this check.
    env: Env,
    /// A car runs the check only if one of these changed.
    paths: Vec<RepoPath>,
    /// The JUnit or TAP files that it writes, from its own folder.
    results: Option<Paths>,
    /// `final` runs it only in the final gate.
    when: Option<When>,
    /// Never two of it at once.
    exclusive: bool,
    /// False keeps a task's check to that task's own car.
    recheck: Option<bool>,
    /// Leaves a check of the repository out of a run if it does not pass on the base.
    optional: bool,
}

/// One path pattern, or a list of them.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged)]
enum Paths {
    One(RepoPath),
    List(Vec<RepoPath>),
}

impl Paths {
    fn into_list(self) -> Vec<RepoPath> {
        match self {
            Self::One(path) => vec![path],
            Self::List(paths) => paths,
        }
    }
}

impl<'de> Deserialize<'de> for Paths {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PathsVisitor)
    }
}

struct PathsVisitor;

impl<'de> Visitor<'de> for PathsVisitor {
    type Value = Paths;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a path, or a list of paths")
    }

    fn visit_str<E: de::Error>(self, path: &str) -> Result<Paths, E> {
        RepoPath::deserialize(path.into_deserializer()).map(Paths::One)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, paths: A) -> Result<Paths, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(paths)).map(Paths::List)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum When {
    Always,
    Final,
}

impl<'de> Deserialize<'de> for CheckEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        command_or_table(deserializer, Self::Command, Self::Table)
    }
}

/// Turns entries into checks, in the same order. Explicit names are assigned first, and a duplicate among them is a
/// problem. The other checks are named after their commands.
pub(crate) fn resolve(entries: Vec<Spanned<CheckEntry>>, diagnostics: &mut Diagnostics) -> Vec<Check> {
    let mut checks = CheckList::default();
    let mut unnamed = Vec::new();
    for (index, Spanned { place, value }) in entries.into_iter().enumerate() {
        let table = match value {
            CheckEntry::Command(command) => CheckTable { command: Some(command), ..CheckTable::default() },
            CheckEntry::Table(table) => *table,
        };
        let Some(Command(mut command)) = table.command else {
            diagnostics.add_missing_key(place, "command", "this check has no `command`; add one");
            continue;
        };
        command.0.extend(table.args);
        let check = Check {
            timeout: table.timeout.map_or(Check::DEFAULT_TIMEOUT, |timeout| timeout.0),
            env: table.env.resolve(),
            paths: scalar::paths(table.paths),
            results: scalar::paths(table.results.map(Paths::into_list).unwrap_or_default()),
            final_only: table.when == Some(When::Final),
            exclusive: table.exclusive,
            recheck: table.recheck.unwrap_or(true),
            need: if table.optional { Need::IfGreenOnBase } else { Need::Always },
            ..Check::in_folder(command, table.cwd.and_then(|folder| folder.0))
        };
        if check.is_optional() && check.final_only {
            diagnostics.add(
                place,
                "an `optional` check has to run on the base, and a final one does not; drop `optional` or `when`",
            );
        }
        match table.name {
            None => unnamed.push((index, check)),
            Some(name) if name.trim().is_empty() || name.contains(char::is_control) => {
                diagnostics.add(place, "a check's `name` must be one line of text; change it or leave it out");
            }
            Some(name) if checks.by_name.contains_key(&name) => {
                diagnostics.add(place, format!("two checks are named {}; rename one", quoted(&name)));
            }
            Some(name) => {
                checks.by_name.insert(name.clone(), (index, Check { name, ..check }));
            }
        }
    }
    for (index, check) in unnamed {
        checks.add_numbered(index, check);
    }
    checks.by_name.sort_by_cached_key(|_, (index, _)| *index);
    checks.by_name.into_values().map(|(_, check)| check).collect()
}

#[derive(Default)]
struct CheckList {
    /// Each check with its position in the file.
    by_name: IndexMap<String, (usize, Check)>,
    /// For each name that was taken, the last number that was added to it.
    last_number: HashMap<String, usize>,
}

impl CheckList {
    /// Adds a check that is named after its command. Such names are cut short, so two may be equal. The second then
    /// becomes `name (2)`.
    fn add_numbered(&mut self, index: usize, mut check: Check) {
        let stem = check.name.clone();
        while self.by_name.contains_key(&check.name) {
            let number = self.last_number.entry(stem.clone()).or_insert(1);
            *number += 1;
            check.name = format!("{stem} ({number})");
        }
        self.by_name.insert(check.name.clone(), (index, check));
    }
}
