//! Clearing a workspace of all that a tree does not hold.
//!
//! `git clean` would stop at a read-only directory, and leave a `.git` inside a tracked one.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::patterns::Patterns;
use crate::error::IoContext;
use crate::process::bytes_of;
use crate::{Mode, Result, TreeEntry, files};

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    File,
    Directory,
    Submodule,
}

/// Leaves a directory at `root` with only tracked paths and `keep` paths in it, and returns the latter.
pub(super) fn sweep(root: &Path, tracked: &[TreeEntry], patterns: &Patterns) -> Result<Vec<PathBuf>> {
    if !files::inspect(root)?.is_some_and(|found| found.is_dir()) {
        files::remove(root)?;
        fs::create_dir_all(root).cannot("create", root)?;
        return Ok(Vec::new());
    }
    let wanted = wanted_paths(tracked);
    let (mut kept, mut shelters) = (Vec::new(), Vec::new());
    let mut pending = vec![PathBuf::new()];
    while let Some(dir) = pending.pop() {
        let on_disk = root.join(&dir);
        files::open_up(&on_disk, &on_disk.symlink_metadata().cannot("inspect", &on_disk)?)?;
        for entry in files::entries(&on_disk)? {
            let path = dir.join(entry.file_name());
            let kind = entry.file_type().cannot("inspect", &on_disk)?;
            match wanted.get(bytes_of(&path)) {
                Some(Wanted::File) if kind.is_file() || kind.is_symlink() => {}
                Some(Wanted::Submodule) if kind.is_dir() => {}
                Some(Wanted::Directory) if kind.is_dir() => pending.push(path),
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

fn wanted_paths(tracked: &[TreeEntry]) -> HashMap<&[u8], Wanted> {
    let mut wanted = HashMap::with_capacity(tracked.len() * 2);
    for file in tracked {
        wanted.insert(bytes_of(&file.path), if file.mode == Mode::Gitlink { Wanted::Submodule } else { Wanted::File });
        for parent in file.path.ancestors().skip(1) {
            if wanted.insert(bytes_of(parent), Wanted::Directory).is_some() {
                break;
            }
        }
    }
    wanted
}
