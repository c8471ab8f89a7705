//! Matches paths in a repository against the glob patterns that users write in the configuration.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobSet};

use crate::{Error, Result};

/// Removes the leading `./` and the leading and trailing `/` that people often put around a pattern.
pub(crate) fn bare_pattern(pattern: &str) -> &str {
    pattern.trim_start_matches("./").trim_matches('/')
}

/// Compiles patterns that start at the repository's root. Refuses one that leads outside it, or into `.git`.
pub(crate) fn glob_set(patterns: &[impl AsRef<str>]) -> Result<GlobSet> {
    let invalid = |pattern: &str, reason: String| Error::InvalidPattern { pattern: pattern.to_owned(), reason };
    let glob = |pattern: &str| -> Result<Glob> {
        let bare = bare_pattern(pattern);
        if bare.split('/').any(|name| matches!(name, "" | "." | ".." | ".git")) {
            return Err(invalid(pattern, "it names no path inside the checkout".to_owned()));
        }
        let built = GlobBuilder::new(bare).literal_separator(true).build();
        built.map_err(|error| invalid(pattern, error.kind().to_string()))
    };
    let globs = patterns.iter().map(|pattern| glob(pattern.as_ref())).collect::<Result<Vec<_>>>()?;
    GlobSet::new(globs).map_err(|error| invalid(error.glob().unwrap_or_default(), error.kind().to_string()))
}

/// Whether `path`, or a directory above it, matches.
pub(crate) fn matches_path_or_parent(globs: &GlobSet, path: &Path) -> bool {
    path.ancestors().any(|part| part != Path::new("") && globs.is_match(part))
}

/// The pattern that matches only this path, in the syntax of both the configuration and `.gitignore`.
pub(crate) fn literal_pattern(path: &str) -> String {
    let mut pattern = String::new();
    for character in path.chars() {
        if r"\*?[]{}".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}

/// The path that a pattern names, if it has no wildcard.
pub(crate) fn literal_path(pattern: &str) -> Option<String> {
    let mut path = String::new();
    let mut characters = bare_pattern(pattern).chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => path.push(characters.next()?),
            '*' | '?' | '[' | '{' => return None,
            _ => path.push(character),
        }
    }
    Some(path)
}
