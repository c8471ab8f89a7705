//! Matches paths against a workspace's `copy` patterns (ignored files to copy from the user's checkout) and `keep`
//! patterns (ignored files that survive a reset).

use std::path::{Path, PathBuf};

use globset::GlobSet;

use crate::{
    Result,
    globs::{bare_pattern, glob_set, literal_path, matches_path_or_parent},
    instruction_files::is_instruction_file,
};

#[derive(Default)]
pub(super) struct Patterns {
    copy: GlobSet,
    /// Where git has to look for the `copy` files: each pattern up to its first wildcard.
    pub(super) copy_roots: Vec<String>,
    /// The instruction files that `copy` names in full. They need not be ignored, so git is not asked for them.
    pub(super) instruction_files: Vec<PathBuf>,
    /// The `keep` patterns with no `/` inside, which match at any depth.
    keep_anywhere: GlobSet,
    /// The other `keep` patterns, which start at the root.
    keep_rooted: GlobSet,
    /// The directories above `keep_rooted` paths.
    keep_parents: GlobSet,
}

impl Patterns {
    pub(super) fn new(copy: &[String], keep: &[String]) -> Result<Patterns> {
        // An error should show a pattern as the user wrote it.
        Self::compile(copy, keep).map_err(|error| glob_set(keep).err().unwrap_or(error))
    }

    fn compile(copy: &[String], keep: &[String]) -> Result<Patterns> {
        let (rooted, anywhere): (Vec<_>, Vec<_>) = keep.iter().partition(|it| it.trim_end_matches('/').contains('/'));
        let anywhere: Vec<String> = anywhere.iter().map(|name| format!("**/{name}")).collect();
        let parents: Vec<&str> = rooted
            .iter()
            .map(|pattern| bare_pattern(pattern))
            .flat_map(|pattern| pattern.match_indices('/').map(|(at, _)| &pattern[..at]))
            .filter(|parent| !parent.contains("**") && parent.matches('{').count() == parent.matches('}').count())
            .collect();
        let mut instruction_files = Vec::new();
        let mut copy_roots = Vec::new();
        for pattern in copy {
            match literal_path(pattern).map(PathBuf::from) {
                Some(path) if is_instruction_file(&path) => instruction_files.push(path),
                _ => copy_roots.push(pathspec_around(bare_pattern(pattern))),
            }
        }
        Ok(Patterns {
            copy: glob_set(copy)?,
            copy_roots,
            instruction_files,
            keep_anywhere: glob_set(&anywhere)?,
            keep_rooted: glob_set(&rooted)?,
            keep_parents: glob_set(&parents)?,
        })
    }

    /// The patterns that also apply inside a submodule: only those that match at any depth.
    pub(super) fn for_submodule(&self) -> Patterns {
        Patterns { keep_anywhere: self.keep_anywhere.clone(), ..Patterns::default() }
    }

    pub(super) fn copies(&self, path: &Path) -> bool {
        matches_path_or_parent(&self.copy, path)
    }

    pub(super) fn keeps(&self, path: &Path) -> bool {
        matches_path_or_parent(&self.keep_anywhere, path) || matches_path_or_parent(&self.keep_rooted, path)
    }

    pub(super) fn keeps_something_under(&self, dir: &Path) -> bool {
        self.keep_parents.is_match(dir)
    }
}

/// A pathspec that finds at least what the glob matches, and lets git skip the rest of the checkout.
fn pathspec_around(glob: &str) -> String {
    match glob.find(['*', '?', '[', '{', '\\']) {
        Some(at) => format!(":(top){}*", &glob[..at]),
        None => format!(":(top,literal){glob}"),
    }
}
