//! The cleaning step of a reset: removes from a workspace every file that is neither tracked nor kept.
//!
//! `git clean` is not enough. It stops at a read-only directory, and leaves a `.git` inside a tracked directory.

use crate::{Mode, Result, TreeEntry, error::IoContext, files, listing};
use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use tracing::debug;

use super::patterns::Patterns;

/// What the target tree has at a path.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    File,
    Directory,
    Submodule,
}

/// Makes `root` a directory that holds only `.git`, tracked paths and `keep` paths, and returns the `keep` paths. A
/// directory for which `is_clean` is true is known to hold nothing else, and is skipped.
pub(super) fn remove_untracked(
    root: &Path,
    tracked: &[TreeEntry],
    patterns: &Patterns,
    is_clean: impl Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>> {
    if !files::inspect(root)?.is_some_and(|found| found.is_dir()) {
        files::remove(root)?;
        fs::create_dir_all(root).cannot("create", root)?;
        return Ok(Vec::new());
    }
    let mut kept = Vec::new();
    let mut possible_keep_parents = Vec::new();
    let mut pending = vec![PathBuf::new()];
    while let Some(dir) = pending.pop() {
        let on_disk = root.join(&dir);
        files::grant_owner_access(&on_disk, &on_disk.symlink_metadata().cannot("inspect", &on_disk)?)?;
        for entry in files::entries(&on_disk)? {
            let path = dir.join(entry.file_name());
            let kind = entry.file_type().cannot("inspect", &on_disk)?;
            match wanted(tracked, &path) {
                Some(Wanted::File) if kind.is_file() || kind.is_symlink() => {}
                Some(Wanted::Submodule) if kind.is_dir() => {}
                Some(Wanted::Directory) if kind.is_dir() => {
                    if !is_clean(&path) {
                        pending.push(path);
                    }
                }
                None if path == Path::new(".git") => {}
                None if can_be_kept(&path, kind) && patterns.keeps(&path) => kept.push(path),
                None if kind.is_dir() && can_be_kept(&path, kind) && patterns.keeps_something_under(&path) => {
                    possible_keep_parents.push(entry.path());
                    pending.push(path);
                }
                _ => files::remove(&entry.path())?,
            }
        }
    }
    for dir in possible_keep_parents.iter().rev() {
        // Remove the directory only if it is empty, which means that nothing in it was kept.
        if let Err(error) = fs::remove_dir(dir)
            && error.kind() != ErrorKind::DirectoryNotEmpty
        {
            debug!(dir = ?dir, %error, "could not remove an untracked directory");
        }
    }
    Ok(kept)
}

/// Whether a `keep` pattern may apply to this path. A link would let the workspace's next user write outside it, and a
/// leftover `.gitignore` or `.gitattributes` would override the tree's own rules.
fn can_be_kept(path: &Path, kind: fs::FileType) -> bool {
    (kind.is_dir() || kind.is_file())
        && ![".git", ".gitignore", ".gitattributes"].iter().any(|name| path.ends_with(name))
}

fn wanted(tracked: &[TreeEntry], path: &Path) -> Option<Wanted> {
    match listing::find(tracked, path) {
        Some(file) if file.mode == Mode::Gitlink => Some(Wanted::Submodule),
        Some(_) => Some(Wanted::File),
        None if listing::has_directory(tracked, path) => Some(Wanted::Directory),
        None => None,
    }
}
