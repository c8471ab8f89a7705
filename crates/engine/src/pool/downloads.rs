//! The layer that all views of one repository share. It holds what set-up and checks downloaded into the user's caches
//! while they worked on the user's own commits.

use crate::files::{cannot, create_private, entries, lock_file, remove, resolved};
use greenrail_exec::sandbox::{UserCaches, in_layer};
use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{FileTypeExt, PermissionsExt},
    path::{Path, PathBuf},
};

/// Moves what lies in the caches from the layer `from` to the layer `shared`. Other views may have `shared` mounted,
/// so each new folder or file appears in one step, and nothing is ever taken away.
pub(crate) fn share_downloads(from: &Path, shared: &Path, caches: &UserCaches) -> io::Result<()> {
    let in_from = |path: &PathBuf| in_layer(from, &resolved(path));
    let left_behind: Vec<PathBuf> = caches.environments().iter().map(in_from).collect();
    let is_real = |path: &PathBuf| path.canonicalize().is_ok_and(|real| real == *path);
    let mut pending: Vec<PathBuf> = caches.folders().map(in_from).filter(is_real).collect();
    if pending.is_empty() {
        return Ok(());
    }
    create_private(shared)?;
    let _lock = lock_file(&shared.with_extension("lock"), File::lock)?;
    while let Some(path) = pending.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        // A device stands for a file that was deleted.
        if left_behind.contains(&path) || found.file_type().is_char_device() {
            continue;
        }
        let target = shared.join(path.strip_prefix(from).unwrap_or(&path));
        if found.is_dir() {
            // Moving a folder, or anything out of it, needs the right to write to it. Go takes that away.
            let mode = Permissions::from_mode(found.permissions().mode() | 0o700);
            fs::set_permissions(&path, mode).map_err(cannot("change", &path))?;
        }
        let is_there = target.symlink_metadata().is_ok_and(|found| found.is_dir());
        if found.is_dir() && (is_there || left_behind.iter().any(|kept| kept.starts_with(&path))) {
            pending.extend(entries(&path));
            continue;
        }
        let parent = target.parent().unwrap_or(shared);
        create_private(parent)?;
        if found.is_dir() || is_there {
            remove(&target)?;
        }
        fs::set_permissions(parent, Permissions::from_mode(0o755)).map_err(cannot("change", parent))?;
        fs::rename(&path, &target).map_err(cannot("move", &path))?;
    }
    Ok(())
}
