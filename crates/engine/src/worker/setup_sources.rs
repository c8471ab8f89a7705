//! Finds the tracked files, besides `setup_inputs`, that went into what set-up installed. Another tree may use the
//! installed files only if it has the same.

use crate::files::{entries, path_text, read_regular};
use greenrail_git::TreeEntry;
use greenrail_languages::products::named_by_manifest;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsStr,
    path::{Path, PathBuf},
};

/// Only so much of a file is read.
const LARGEST_FILE: u64 = 4 << 20;

/// Some files and folders of a tree, and a hash of what the tree has there.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct TreePart {
    paths: BTreeSet<String>,
    digest: String,
}

impl TreePart {
    pub(super) fn of(paths: BTreeSet<String>, tree: &[TreeEntry]) -> Self {
        Self { digest: digest(&paths, tree), paths }
    }

    pub(super) fn is_same_in(&self, tree: &[TreeEntry]) -> bool {
        self.paths.is_empty() || digest(&self.paths, tree) == self.digest
    }
}

fn digest(paths: &BTreeSet<String>, tree: &[TreeEntry]) -> String {
    let mut digest = Sha256::new();
    for file in tree {
        if file.path.ancestors().any(|path| paths.contains(path.to_string_lossy().as_ref())) {
            digest.update(format!("{:?}\0{:?}\0{}\0", file.path, file.mode, file.oid));
        }
    }
    format!("{:x}", digest.finalize())
}

/// The paths at which two trees differ.
pub(super) fn differences(one: &[TreeEntry], other: &[TreeEntry]) -> BTreeSet<String> {
    let mut unmatched: HashMap<&Path, &TreeEntry> = one.iter().map(|file| (file.path.as_path(), file)).collect();
    let mut paths = BTreeSet::new();
    for file in other {
        if unmatched.remove(file.path.as_path()) != Some(file) {
            paths.insert(path_text(&file.path));
        }
    }
    paths.extend(unmatched.into_keys().map(path_text));
    paths
}

/// The files of the workspace `root` that set-up's inputs name, and those that these name in turn.
pub(super) fn named_files(root: &Path, tree: &[TreeEntry], is_input: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let tracked: HashSet<String> = tree.iter().map(|file| path_text(&file.path)).collect();
    let mut pending: Vec<String> = tracked.iter().filter(|path| is_input(path)).cloned().collect();
    let mut named = BTreeSet::new();
    while let Some(path) = pending.pop() {
        let read = || String::from_utf8_lossy(&content(&root.join(&path))).into_owned();
        for other in named_by_manifest(&path, read) {
            if tracked.contains(&other) && named.insert(other.clone()) {
                pending.push(other);
            }
        }
    }
    named
}

/// The files of the workspace `root` that have a copy under `installed`, as those of a local package do. If most of a
/// folder's own files have one, the whole folder counts, so that a new or an empty file in it does too.
pub(super) fn copied_files(root: &Path, tree: &[TreeEntry], installed: &[PathBuf]) -> BTreeSet<String> {
    let mut by_name_and_size: HashMap<(&OsStr, u64), Vec<&Path>> = HashMap::new();
    for TreeEntry { path, .. } in tree {
        let size = root.join(path).symlink_metadata().map_or(0, |found| found.len());
        if let Some(name) = path.file_name()
            && size > 0
        {
            by_name_and_size.entry((name, size)).or_default().push(path);
        }
    }

    let mut copied = BTreeSet::new();
    let mut pending = installed.to_vec();
    while let Some(path) = pending.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        if found.is_dir() {
            pending.extend(entries(&path));
        } else if found.is_file()
            && let Some(alike) = by_name_and_size.get(&(path.file_name().unwrap_or_default(), found.len()))
        {
            let copy = content(&path);
            copied.extend(alike.iter().filter(|original| content(&root.join(original)) == copy).map(path_text));
        }
    }

    let mut lead_of_copies: HashMap<&Path, i64> = HashMap::new();
    for path in by_name_and_size.into_values().flatten() {
        if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty()) {
            *lead_of_copies.entry(folder).or_default() += if copied.contains(&path_text(path)) { 1 } else { -1 };
        }
    }
    copied.extend(lead_of_copies.into_iter().filter(|(_, lead)| *lead > 0).map(|(folder, _)| path_text(folder)));
    copied
}

fn content(file: &Path) -> Vec<u8> {
    read_regular(file, LARGEST_FILE).unwrap_or_default()
}
