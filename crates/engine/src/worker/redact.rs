//! Removes secrets from a tree before any commit is made of it.
//!
//! Snapshots are pinned, and pushed to a cluster's exchange, so not even a refused one may hold a secret. The work is
//! kept, with [`REMOVED_SECRET`] in place of each value. That word is searched for like a secret, so the file stays
//! refused, through any number of calls, until somebody has dealt with it.

use super::error::Result;
use crate::files::path_text;
use greenrail_exec::{Masker, SecretFinder};
use greenrail_git::{FileChange, FileKind, Mode, Repo, TreeEntry};
use greenrail_types::{ids::Oid, snapshot::REMOVED_SECRET};
use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

/// How many files of a base are read before asking whether all that is sought has been found.
const FILES_AT_ONCE: usize = 256;

pub(super) struct Redacted {
    pub(super) tree: Oid,
    /// The files that had a secret in their name or content, as they are called in `tree`.
    pub(super) paths: Vec<String>,
}

/// Replaces the secrets that `changes`, which result in `tree`, have added. A secret that any of `bases` has already
/// does not count. Returns `None` if there is nothing to replace.
pub(super) fn redact(
    repo: &Repo,
    secrets: &[String],
    bases: &[Oid],
    tree: &Oid,
    changes: &[FileChange],
) -> Result<Option<Redacted>> {
    let finder = SecretFinder::new(secrets.iter().map(String::as_str).chain([REMOVED_SECRET]));
    let found = secrets_by_file(repo, &finder, changes)?;
    let mut new: BTreeSet<&str> = found.values().flatten().copied().collect();
    if new.is_empty() {
        return Ok(None);
    }
    // Usually the secrets were in the old versions of the same files, and then the rest of the base need not be read.
    let edited = changes.iter().filter(|change| change.kind != FileKind::Gitlink && found.contains_key(&*change.path));
    drop_held(repo, &finder, &mut new, &edited.flat_map(|change| &change.old_blob).collect::<Vec<_>>())?;
    for base in bases {
        drop_held_in_tree(repo, &finder, &mut new, base)?;
    }
    if new.is_empty() {
        return Ok(None);
    }

    let files = repo.tracked_files(tree)?;
    let mut taken: BTreeSet<PathBuf> = files.iter().map(|file| file.path.clone()).collect();
    let masker = Masker::new(new.iter().filter(|secret| **secret != REMOVED_SECRET)).with_mask(REMOVED_SECRET);
    let mut replacements = Vec::new();
    for file in files.iter() {
        if found.get(&*file.path).is_none_or(|secrets| secrets.is_disjoint(&new)) {
            continue;
        }
        let path = free_name(&file.path, &masker, &taken);
        taken.insert(path.clone());
        let oid = match file.mode {
            Mode::Gitlink => file.oid.clone(),
            _ => repo.rewrite_content(&file.oid, |content, out| masker.copy(content, out))?,
        };
        replacements.push((file.path.clone(), TreeEntry { path, mode: file.mode, oid }));
    }
    let paths = replacements.iter().map(|(_, file)| path_text(&file.path)).collect();
    Ok(Some(Redacted { tree: repo.replace_files(tree, &replacements)?, paths }))
}

/// The secrets in the name and the content of each file that is written. A link's content is its target.
fn secrets_by_file<'a>(
    repo: &Repo,
    finder: &'a SecretFinder,
    changes: &'a [FileChange],
) -> Result<BTreeMap<&'a Path, BTreeSet<&'a str>>> {
    let written = || changes.iter().filter(|change| change.new_blob.is_some());
    let mut found: BTreeMap<_, _> =
        written().map(|change| (&*change.path, finder.in_bytes(change.path.as_os_str().as_bytes()))).collect();
    let files = || written().filter(|change| change.kind != FileKind::Gitlink);
    let in_contents = repo.scan_contents(files().flat_map(|file| &file.new_blob), |blob| finder.in_stream(blob))?;
    for (file, secrets) in files().zip(in_contents) {
        found.entry(&file.path).or_default().extend(secrets.unwrap_or_default());
    }
    found.retain(|_, secrets| !secrets.is_empty());
    Ok(found)
}

fn drop_held_in_tree(repo: &Repo, finder: &SecretFinder, sought: &mut BTreeSet<&str>, commit: &Oid) -> Result<()> {
    if sought.is_empty() {
        return Ok(());
    }
    let files = repo.tracked_files(commit)?;
    for secret in files.iter().flat_map(|file| finder.in_bytes(file.path.as_os_str().as_bytes())) {
        sought.remove(secret);
    }
    let blobs: Vec<&Oid> = files.iter().filter(|file| file.mode != Mode::Gitlink).map(|file| &file.oid).collect();
    drop_held(repo, finder, sought, &blobs)
}

/// Takes out of `sought` the secrets that any of these blobs holds.
fn drop_held(repo: &Repo, finder: &SecretFinder, sought: &mut BTreeSet<&str>, blobs: &[&Oid]) -> Result<()> {
    for blobs in blobs.chunks(FILES_AT_ONCE) {
        if sought.is_empty() {
            break;
        }
        let held = repo.scan_contents(blobs.iter().copied(), |blob| finder.in_stream(blob))?;
        for secret in held.into_iter().flatten().flatten() {
            sought.remove(secret);
        }
    }
    Ok(())
}

/// The path without its secrets. Two paths can come to the same, so a number is added where one is in the way.
fn free_name(path: &Path, masker: &Masker, taken: &BTreeSet<PathBuf>) -> PathBuf {
    let masked = |masker: &Masker| PathBuf::from(OsString::from_vec(masker.mask_bytes(path.as_os_str().as_bytes())));
    let is_in_the_way = |name: &PathBuf| {
        name.ancestors().any(|part| taken.contains(part))
            || taken.range(name.clone()..).next().is_some_and(|next| next.starts_with(name))
    };
    let mut name = masked(masker);
    let mut number = 1;
    while name != path && is_in_the_way(&name) {
        number += 1;
        name = masked(&masker.clone().with_mask(&format!("{REMOVED_SECRET}_{number}")));
    }
    name
}
