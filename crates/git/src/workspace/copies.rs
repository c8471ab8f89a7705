//! Bringing the `copy` files over from the user's checkout.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::patterns::Patterns;
use crate::error::IoContext;
use crate::process::{path_from, records};
use crate::{Repo, Result, TreeEntry, files};

impl Repo {
    /// The ignored files of the user's checkout that these `copy` patterns take.
    pub fn files_to_copy(&self, patterns: &[String]) -> Result<Vec<PathBuf>> {
        matching(self, &Patterns::new(patterns, &[])?)
    }
}

fn matching(repo: &Repo, patterns: &Patterns) -> Result<Vec<PathBuf>> {
    if patterns.copy_roots.is_empty() {
        return Ok(Vec::new());
    }
    let list = repo.git().args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"]);
    let listing = list.args(&patterns.copy_roots).run()?;
    let files = records(&listing).filter(|path| !path.ends_with(b"/")).map(path_from);
    Ok(files.filter(|path| patterns.copies(path)).collect())
}

/// Returns what it copied. A tracked file always wins over a copy.
pub(super) fn copy_in(
    repo: &Repo,
    root: &Path,
    tracked: &[TreeEntry],
    patterns: &Patterns,
) -> Result<BTreeSet<PathBuf>> {
    let wanted = matching(repo, patterns)?;
    if wanted.is_empty() {
        return Ok(BTreeSet::new());
    }
    let tracked: HashSet<&Path> = tracked.iter().map(|file| &*file.path).collect();
    let mut copied = BTreeSet::new();
    let mut links = Vec::new();
    for path in wanted {
        let source = repo.root().join(&path);
        let copy = root.join(&path);
        if tracked.contains(&*path) || files::blocking_parent(root, &path)?.is_some() {
            continue;
        }
        if files::inspect(&copy)?.is_some_and(|found| found.is_dir()) {
            continue;
        }
        files::remove(&copy)?;
        files::create_parent(&copy)?;
        match fs::read_link(&source) {
            Ok(target) if !files::link_leaves_tree(&path, &target) => {
                std::os::unix::fs::symlink(target, &copy).cannot("create", &copy)?;
                links.push((source, copy));
            }
            _ => copy_content(&source, &copy)?,
        }
        copied.insert(path);
    }
    // A link to something that did not come along.
    for (source, copy) in links.iter().filter(|(_, copy)| !copy.exists()) {
        files::remove(copy)?;
        copy_content(source, copy)?;
    }
    Ok(copied)
}

/// A link that leads outside becomes a file, so that nothing written to it reaches the user's.
fn copy_content(source: &Path, copy: &Path) -> Result<()> {
    if source.is_file() {
        fs::copy(source, copy).cannot("copy", source)?;
    }
    Ok(())
}
