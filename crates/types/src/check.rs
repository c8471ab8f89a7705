//! Commands that prove a tree, and the path patterns that scope them.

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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub command: Argv,
    pub timeout: Millis,
    pub env: BTreeMap<String, String>,
    /// A car runs the check only if one of these changed. Empty means always.
    pub paths: Vec<String>,
    /// `when = "final"`: only the final gate runs it.
    pub final_only: bool,
    /// Never two of it at once.
    pub exclusive: bool,
    /// False keeps a task's check to that task's own car.
    pub recheck: bool,
}

/// What a check does: its command and environment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckKey(Vec<String>, BTreeMap<String, String>);

impl Check {
    pub const DEFAULT_TIMEOUT: Millis = Millis::minutes(30);

    /// A check with every option at its default, named after its command.
    pub fn new(command: Argv) -> Self {
        Self {
            name: crate::text::headline(&command.to_string(), 60),
            command,
            timeout: Self::DEFAULT_TIMEOUT,
            env: BTreeMap::new(),
            paths: Vec::new(),
            final_only: false,
            exclusive: false,
            recheck: true,
        }
    }

    /// The first of each set of checks that do the same thing.
    pub fn distinct<'a>(checks: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut seen = std::collections::HashSet::new();
        checks.into_iter().filter(|check| seen.insert((&check.command.0, &check.env))).cloned().collect()
    }

    /// Two checks with one key do the same thing, whatever they are called.
    pub fn key(&self) -> CheckKey {
        CheckKey(self.command.0.clone(), self.env.clone())
    }
}

/// Patterns over paths in the repository. `*` stays inside a folder, and a pattern covers all below what it names.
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
            // A name such as `app/[id]/page.tsx` is as likely to be meant literally as it is to be a class.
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
