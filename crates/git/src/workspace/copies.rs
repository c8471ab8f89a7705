//! Copies the `copy` files into a workspace. These are ignored files of the user's checkout, such as `.env`, that the
//! configuration's `copy` patterns name, and its uncommitted instructions for agents.

use crate::{
    Repo, Result, TreeEntry,
    error::IoContext,
    files,
    git_text::{nul_records, path_from},
    globs::literal_pattern,
    instruction_files::{INSTRUCTION_FILES, is_instruction_file},
};
use std::{
    collections::{BTreeSet, HashSet},
    fs,
    path::{Path, PathBuf},
};

use super::patterns::Patterns;

/// The file in which a project lists, as in `.gitignore`, the ignored files that each new working copy needs.
const WORKTREE_INCLUDE: &str = ".worktreeinclude";

impl Repo {
    /// The `copy` patterns that need no configuration: one for each instruction file that git does not track, and one
    /// for each path that `.worktreeinclude` names.
    pub fn implied_copy_patterns(&self) -> Result<Vec<String>> {
        // With `--directory`, git does not enter a folder that holds no tracked file, such as `node_modules`.
        let untracked = self.git().args(["ls-files", "-z", "--others", "--directory"]).run()?;
        let mut paths = BTreeSet::new();
        for entry in nul_records(&untracked).map(path_from) {
            let in_settings_folder = INSTRUCTION_FILES.iter().filter_map(|name| {
                let (folder, file) = name.split_once('/')?;
                entry.ends_with(folder).then(|| entry.join(file))
            });
            let found = in_settings_folder.chain([entry.clone()]);
            paths.extend(found.filter(|path| is_instruction_file(path) && self.root().join(path).is_file()));
        }
        if self.root().join(WORKTREE_INCLUDE).is_file() {
            let list =
                || self.git().args(["ls-files", "-z", "--others", "--ignored", "--exclude-from", WORKTREE_INCLUDE]);
            // A whole folder becomes one pattern. That listing misses the files in a folder that matches only in part.
            paths.extend(nul_records(&list().args(["--directory", "--no-empty-directory"]).run()?).map(path_from));
            for file in nul_records(&list().run()?).map(path_from) {
                if !file.ancestors().any(|folder| paths.contains(folder)) {
                    paths.insert(file);
                }
            }
        }
        Ok(paths.iter().filter_map(|path| path.to_str()).map(literal_pattern).collect())
    }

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
    let mut wanted = matching(repo, patterns)?;
    wanted.extend(patterns.instruction_files.iter().filter(|path| repo.root().join(path).is_file()).cloned());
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
