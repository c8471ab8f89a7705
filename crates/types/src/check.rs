//! Checks, which are the commands that verify a change, and the path patterns that say when they run.

use crate::time::Millis;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

/// A program and its arguments, run without a shell. Never empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Argv(pub Vec<String>);

impl fmt::Display for Argv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.0.iter().map(String::as_str);
        f.pad(&shlex::Quoter::new().allow_nul(true).join(words).map_err(|_| fmt::Error)?)
    }
}

/// A command as a person would type it at the repository's root.
pub fn command_line(command: &Argv, cwd: Option<&str>) -> String {
    match cwd {
        Some(cwd) => format!("{} && {command}", Argv(vec!["cd".into(), cwd.into()])),
        None => command.to_string(),
    }
}

/// A command of `setup`, or the `teardown`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredCommand", into = "StoredCommand")]
pub struct WorkspaceCommand {
    pub command: Argv,
    /// The folder of the tree in which it runs. `None` is the root.
    pub cwd: Option<String>,
}

/// A command that runs at the root is stored as a plain list of arguments.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredCommand {
    AtRoot(Argv),
    InFolder { command: Argv, cwd: String },
}

impl From<StoredCommand> for WorkspaceCommand {
    fn from(stored: StoredCommand) -> Self {
        match stored {
            StoredCommand::AtRoot(command) => command.into(),
            StoredCommand::InFolder { command, cwd } => Self { command, cwd: Some(cwd) },
        }
    }
}

impl From<WorkspaceCommand> for StoredCommand {
    fn from(WorkspaceCommand { command, cwd }: WorkspaceCommand) -> Self {
        match cwd {
            None => Self::AtRoot(command),
            Some(cwd) => Self::InFolder { command, cwd },
        }
    }
}

impl From<Argv> for WorkspaceCommand {
    fn from(command: Argv) -> Self {
        Self { command, cwd: None }
    }
}

impl fmt::Display for WorkspaceCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&command_line(&self.command, self.cwd.as_deref()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub command: Argv,
    /// The folder of the tree in which it runs. `None` is the root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    pub timeout: Millis,
    pub env: BTreeMap<String, String>,
    /// Path patterns. A car of the merge train runs the check only if it changes one of them. Empty means always.
    pub paths: Vec<String>,
    /// `when = "final"`: only the final gate runs it.
    pub final_only: bool,
    /// Whether only one run of this check may be under way at a time.
    pub exclusive: bool,
    /// Whether a task's check runs again on later work. If not, it runs only for that task.
    pub recheck: bool,
    #[serde(default, skip_serializing_if = "Need::is_always")]
    pub need: Need,
    /// Path patterns for the code that an inferred test suite tests. Work that changes such code is never verified
    /// without the suite.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tested_paths: Vec<String>,
    /// Path patterns of the JUnit or TAP files that the check writes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<String>,
}

/// Whether a run may leave one of the repository's checks out, going by how it does on the base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    #[default]
    Always,
    /// An inferred test suite. If it is red on the base it still counts, since the goal may be to fix it.
    IfItRuns,
    /// `optional = true`, as for an inferred linter.
    IfGreenOnBase,
}

impl Need {
    fn is_always(&self) -> bool {
        *self == Self::Always
    }
}

/// What a check does: its command, environment and folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckKey(Vec<String>, BTreeMap<String, String>, Option<String>);

impl Check {
    pub const DEFAULT_TIMEOUT: Millis = Millis::minutes(30);

    /// A check with every option at its default, named after its command.
    pub fn new(command: Argv) -> Self {
        Self::in_folder(command, None)
    }

    /// Like [`Self::new`], for a check that may run in another folder than the root.
    pub fn in_folder(command: Argv, cwd: Option<String>) -> Self {
        Self {
            name: crate::text::headline(&command_line(&command, cwd.as_deref()), 60),
            command,
            cwd,
            timeout: Self::DEFAULT_TIMEOUT,
            env: BTreeMap::new(),
            paths: Vec::new(),
            final_only: false,
            exclusive: false,
            recheck: true,
            need: Need::Always,
            tested_paths: Vec::new(),
            results: Vec::new(),
        }
    }

    pub fn is_optional(&self) -> bool {
        self.need == Need::IfGreenOnBase
    }

    /// The command as a person would type it at the repository's root.
    pub fn command_line(&self) -> String {
        command_line(&self.command, self.cwd.as_deref())
    }

    /// The checks without duplicates. Of those with the same key, the first is kept.
    pub fn distinct<'a>(checks: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut seen = std::collections::HashSet::new();
        checks.into_iter().filter(|check| seen.insert((&check.command.0, &check.env, &check.cwd))).cloned().collect()
    }

    /// Two checks with the same key do the same thing, even if their names differ.
    pub fn key(&self) -> CheckKey {
        CheckKey(self.command.0.clone(), self.env.clone(), self.cwd.clone())
    }
}

/// Patterns over paths in the repository. `*` does not match `/`, and a pattern that matches a folder covers all files
/// in it.
#[derive(Clone, Debug)]
pub struct PathSet(GlobSet);

impl PathSet {
    pub fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            let pattern = match pattern.trim_start_matches("./").trim_end_matches('/') {
                "" | "." => "**",
                pattern => pattern,
            };
            // In a name such as `app/[id]/page.tsx`, the brackets may be literal or a character class. Match both.
            for pattern in [pattern.to_owned(), globset::escape(pattern)] {
                set.add(GlobBuilder::new(&pattern).literal_separator(true).build()?);
                set.add(GlobBuilder::new(&format!("{pattern}/**")).literal_separator(true).build()?);
            }
        }
        set.build().map(Self)
    }

    /// For patterns that validation has already accepted. An invalid one would match nothing.
    pub fn validated(patterns: &[String]) -> Self {
        Self::new(patterns).unwrap_or_else(|_| Self(GlobSet::empty()))
    }

    pub fn contains(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}
