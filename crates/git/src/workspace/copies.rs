//! Copies the `copy` files into a workspace. These are ignored files of the user's checkout, such as `.env`, that the
//! configuration's `copy` patterns name.

use crate::{
    Repo, Result, TreeEntry,
    error::IoContext,
    files,
    git_text::{nul_records, path_from},
};
use std::{
    collections::{BTreeSet, HashSet},
    fs,
    path::{Path, PathBuf},
};

use super::patterns::Patterns;

impl Repo {
    /// The ignored files of the user's checkout that match these `copy` patterns.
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
    let files = nul_records(&listing).filter(|path| !path.ends_with(b"/")).map(path_from);
    Ok(files.filter(|path| patterns.copies(path)).collect())
}

/// Copies the files into the workspace at `root`, and returns their paths. A tracked file is never overwritten.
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
    // A link whose target was not copied would dangle. Replace it with a copy of the target.
    for (source, copy) in links.iter().filter(|(_, copy)| !copy.exists()) {
        files::remove(copy)?;
        copy_content(source, copy)?;
    }
    Ok(copied)
}

/// Copies the content of `source`, following links. A link that leads outside the workspace thus becomes a file, so
/// that writing to it cannot change the user's file.
fn copy_content(source: &Path, copy: &Path) -> Result<()> {
    if source.is_file() {
        fs::copy(source, copy).cannot("copy", source)?;
    }
    Ok(())
}
