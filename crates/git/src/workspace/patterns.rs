//! The `copy` and `keep` patterns.

use std::path::Path;

use globset::GlobSet;

use crate::Result;
use crate::objects::{bare_pattern, covers, glob_set};

#[derive(Default)]
pub(super) struct Patterns {
    copy: GlobSet,
    /// Where git has to look for the `copy` files: each pattern up to its first wildcard.
    pub(super) copy_roots: Vec<String>,
    keep_anywhere: GlobSet,
    keep_rooted: GlobSet,
    /// The directories above `keep_rooted` paths.
    keep_parents: GlobSet,
}

impl Patterns {
    pub(super) fn new(copy: &[String], keep: &[String]) -> Result<Patterns> {
        glob_set(keep)?;
        let (rooted, anywhere): (Vec<_>, Vec<_>) = keep.iter().partition(|it| it.trim_end_matches('/').contains('/'));
        let anywhere: Vec<String> = anywhere.iter().map(|name| format!("**/{name}")).collect();
        let parents: Vec<&str> = rooted
            .iter()
            .map(|pattern| bare_pattern(pattern))
            .flat_map(|pattern| pattern.match_indices('/').map(|(at, _)| &pattern[..at]))
            .filter(|parent| !parent.contains("**") && parent.matches('{').count() == parent.matches('}').count())
            .collect();
        Ok(Patterns {
            copy: glob_set(copy)?,
            copy_roots: copy.iter().map(|pattern| pathspec_around(bare_pattern(pattern))).collect(),
            keep_anywhere: glob_set(&anywhere)?,
            keep_rooted: glob_set(&rooted)?,
            keep_parents: glob_set(&parents)?,
        })
    }

    pub(super) fn for_submodule(&self) -> Patterns {
        Patterns { keep_anywhere: self.keep_anywhere.clone(), ..Patterns::default() }
    }

    pub(super) fn copies(&self, path: &Path) -> bool {
        covers(&self.copy, path)
    }

    pub(super) fn keeps(&self, path: &Path) -> bool {
        covers(&self.keep_anywhere, path) || covers(&self.keep_rooted, path)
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
