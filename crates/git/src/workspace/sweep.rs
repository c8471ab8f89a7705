//! Clearing a workspace of all that a tree does not hold.
//!
//! `git clean` would stop at a read-only directory, and leave a `.git` inside a tracked one.

use std::fs;
use std::path::{Path, PathBuf};

use super::patterns::Patterns;
use crate::error::IoContext;
use crate::{Mode, Result, TreeEntry, files, listing};

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    File,
    Directory,
    Submodule,
}

/// Leaves a directory at `root` with only `.git`, tracked paths and `keep` paths in it, and returns the latter.
/// `is_settled` is true of directories that are known to hold nothing else.
pub(super) fn sweep(
    root: &Path,
    tracked: &[TreeEntry],
    patterns: &Patterns,
    is_settled: impl Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>> {
    if !files::inspect(root)?.is_some_and(|found| found.is_dir()) {
        files::remove(root)?;
        fs::create_dir_all(root).cannot("create", root)?;
        return Ok(Vec::new());
    }
    let mut kept = Vec::new();
    let mut shelters = Vec::new();
    let mut pending = vec![PathBuf::new()];
    while let Some(dir) = pending.pop() {
        let on_disk = root.join(&dir);
        files::open_up(&on_disk, &on_disk.symlink_metadata().cannot("inspect", &on_disk)?)?;
        for entry in files::entries(&on_disk)? {
            let path = dir.join(entry.file_name());
            let kind = entry.file_type().cannot("inspect", &on_disk)?;
            match wanted(tracked, &path) {
                Some(Wanted::File) if kind.is_file() || kind.is_symlink() => {}
                Some(Wanted::Submodule) if kind.is_dir() => {}
                Some(Wanted::Directory) if kind.is_dir() => pending.extend(Some(path).filter(|dir| !is_settled(dir))),
                None if path == Path::new(".git") => {}
                None if can_be_kept(&path, kind) && patterns.keeps(&path) => kept.push(path),
                None if kind.is_dir() && can_be_kept(&path, kind) && patterns.keeps_something_under(&path) => {
                    shelters.push(entry.path());
                    pending.push(path);
                }
                _ => files::remove(&entry.path())?,
            }
        }
    }
    for shelter in shelters.iter().rev() {
        // Fails, as it should, for one that holds something kept.
        let _ = fs::remove_dir(shelter);
    }
    Ok(kept)
}

/// A link would let the next user write outside, and a rule file would outvote the tree's own.
fn can_be_kept(path: &Path, kind: fs::FileType) -> bool {
    (kind.is_dir() || kind.is_file())
        && ![".git", ".gitignore", ".gitattributes"].iter().any(|name| path.ends_with(name))
}

fn wanted(tracked: &[TreeEntry], path: &Path) -> Option<Wanted> {
    match listing::find(tracked, path) {
        Some(file) if file.mode == Mode::Gitlink => Some(Wanted::Submodule),
        Some(_) => Some(Wanted::File),
        None => listing::has_directory(tracked, path).then_some(Wanted::Directory),
    }
}
