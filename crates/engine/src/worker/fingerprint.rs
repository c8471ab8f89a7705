//! Notices any change to the files that set-up installed. It goes by the time at which each file's inode last changed,
//! which no program can set.

use crate::files::{changed_at, entries, remove};
use greenrail_languages::products::Product;
use serde::{Deserialize, Serialize};
use std::{
    collections::HashMap,
    fs::Metadata,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};
use tracing::debug;

/// A hash of each path, with a hash of that file's state.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Fingerprint(HashMap<u64, u64>);

/// What becomes of the caches that tools add among installed files, such as `node_modules/.cache`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AddedCaches {
    Kept,
    Removed,
}

impl Fingerprint {
    pub(super) fn of(roots: &[PathBuf]) -> Self {
        let mut states = HashMap::new();
        let mut pending = roots.to_vec();
        while let Some(path) = pending.pop() {
            let Ok(found) = path.symlink_metadata() else { continue };
            states.insert(hash(&path), state(&path, &found));
            if found.is_dir() {
                pending.extend(entries(&path));
            }
        }
        Self(states)
    }

    /// Removes what has been added under `roots`. Returns whether they are then as they were.
    pub(super) fn restore(&self, roots: &[PathBuf], caches: AddedCaches) -> io::Result<bool> {
        let mut unchanged = 0;
        let mut pending = roots.to_vec();
        while let Some(path) = pending.pop() {
            let Ok(found) = path.symlink_metadata() else { continue };
            match self.0.get(&hash(&path)) {
                Some(known) if *known == state(&path, &found) => unchanged += 1,
                Some(_) => {
                    debug!(?path, "a file that set-up installed has changed");
                    return Ok(false);
                }
                None if caches == AddedCaches::Kept && is_cache_of_a_tool(&path) => continue,
                None => {
                    remove(&path)?;
                    continue;
                }
            }
            if found.is_dir() {
                pending.extend(entries(&path));
            }
        }
        Ok(unchanged == self.0.len())
    }
}

/// Python's bytecode does not count, because Python would run it in place of the installed code.
fn is_cache_of_a_tool(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') && Product::at(&name) == Product::Cache
}

/// A folder's times change with every file that is added to it, so they are left out.
fn state(path: &Path, found: &Metadata) -> u64 {
    if found.is_dir() {
        hash((found.mode(), greenrail_os::hides_what_is_beneath(path)))
    } else {
        hash((changed_at(found), found.len(), found.ino()))
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
