//! Finds the user's local changes that a landing would overwrite. It changes neither the user's index nor any file.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs::Metadata,
    path::{Path, PathBuf},
};

use super::{LocalFile, LocalState};
use crate::{
    Error, Mode, Repo, Result,
    diff::Difference,
    files,
    git_text::{bytes_of, nul_records, path_from, split_once},
    index,
    object_types::ModeAndOid,
};
use greenrail_types::ids::Oid;

/// Whether an earlier try at the same move was interrupted, and so may have written some of the files.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LastTry {
    NotInterrupted,
    Interrupted,
}

pub(super) struct LocalFileScan {
    /// The user's files that the move would overwrite.
    pub(super) in_the_way: Vec<LocalFile>,
    /// What an interrupted move wrote or removed before git could record it in the index.
    pub(super) half_checked_out: Vec<PathBuf>,
}

/// One entry of the user's index.
struct StagedEntry {
    entry: ModeAndOid,
    unmerged: bool,
    /// The file is outside a sparse checkout, so it is correct that it is not on disk.
    skipped: bool,
}

/// Compares the checkout with each path that differs between `from` and `to`.
pub(super) fn scan(checkout: &Repo, from: &Oid, to: &Oid, last_try: LastTry) -> Result<LocalFileScan> {
    let interrupted = last_try == LastTry::Interrupted;
    let root = checkout.root();
    let differences = checkout.differences(from, to)?;
    let changed: HashSet<&Path> = differences.iter().map(|diff| &*diff.path).collect();
    let index = read_index(checkout)?;
    let matching_old = paths_matching_disk(checkout, &differences, |diff| diff.old.as_ref())?;
    let matching_new = if interrupted {
        paths_matching_disk(checkout, &differences, |diff| diff.new.as_ref())?
    } else {
        HashSet::new()
    };
    // On a file system that ignores case, a rename from `a` to `A` makes the new name look taken already. `vacated`
    // holds the old names, so that such a file is not reported.
    let folded = |path: &Path| bytes_of(path).to_ascii_lowercase();
    let folds_case = checkout.config().flag("core.ignorecase") == Some(true);
    let vacated: HashSet<Vec<u8>> =
        if folds_case { matching_old.iter().map(|path| folded(path)).collect() } else { HashSet::new() };

    let mut in_the_way: BTreeMap<PathBuf, LocalState> = index
        .iter()
        .filter(|(_, staged)| staged.unmerged)
        .map(|(path, _)| (path.clone(), LocalState::Staged))
        .collect();
    let mut half_checked_out = Vec::new();
    for Difference { path, old, new, .. } in &differences {
        let staged = index.get(path);
        let entry = staged.map(|staged| &staged.entry);
        let found = files::inspect_within(root, path)?;
        let file = found.as_ref().filter(|found| !found.is_dir());
        let is_gitlink = |side: &Option<ModeAndOid>| matches!(side, Some((Mode::Gitlink, _)));

        let state = if entry == new.as_ref() {
            // The index already has the new version, so git leaves the path alone. The exception is a file that the
            // user removed only from the index: git would delete it.
            if new.is_none() && file.is_some() { Some(LocalState::Untracked) } else { None }
        } else if entry != old.as_ref() {
            Some(LocalState::Staged)
        } else {
            let untouched = match file {
                Some(_) => matching_old.contains(&**path) || (old.is_none() && vacated.contains(&folded(path))),
                None => old.is_none() || is_gitlink(old) || staged.is_some_and(|staged| staged.skipped),
            };
            let was_written_by_git = || match file {
                Some(file) if file.len() > 0 && !matching_new.contains(&**path) => {
                    is_partly_written(checkout, path, file, new)
                }
                _ => Ok(true),
            };
            if untouched {
                None
            } else if interrupted && was_written_by_git()? {
                half_checked_out.push(path.clone());
                None
            } else if old.is_none() {
                Some(LocalState::Untracked)
            } else if file.is_some() || new.is_some() {
                Some(LocalState::Unstaged)
            } else {
                None
            }
        };
        if let Some(state) = state {
            in_the_way.insert(path.clone(), state);
        }

        // Also find a file that is where the move needs a directory, and the files of a directory that is where it
        // needs a file.
        let mut displaced = Vec::new();
        if new.is_some() {
            displaced.extend(files::blocking_parent(root, path)?.map(Path::to_owned));
        }
        if new.is_some() && !is_gitlink(new) && found.is_some_and(|found| found.is_dir()) {
            files::walk(&root.join(path), |inner, found| {
                if !found.is_dir()
                    && let Ok(relative) = inner.strip_prefix(root)
                {
                    displaced.push(relative.to_owned());
                }
                Ok(())
            })?;
        }
        for path in displaced.into_iter().filter(|path| !changed.contains(&**path)) {
            let state = if index.contains_key(&path) { LocalState::Staged } else { LocalState::Untracked };
            in_the_way.insert(path, state);
        }
    }

    let untracked = in_the_way.iter().filter(|(_, state)| **state == LocalState::Untracked).map(|(path, _)| path);
    let ignored = index::ignored(checkout.git(), untracked)?;
    let local_file =
        |(path, state)| LocalFile { state: if ignored.contains(&path) { LocalState::Ignored } else { state }, path };
    Ok(LocalFileScan { in_the_way: in_the_way.into_iter().map(local_file).collect(), half_checked_out })
}

/// The paths that the move changes, and for which the index already has the new version.
pub(super) fn staged_as_new(checkout: &Repo, from: &Oid, to: &Oid) -> Result<Vec<PathBuf>> {
    let index = read_index(checkout)?;
    let is_new = |diff: &Difference| index.get(&diff.path).map(|staged| &staged.entry) == diff.new.as_ref();
    Ok(checkout.differences(from, to)?.into_iter().filter(is_new).map(|diff| diff.path).collect())
}

/// Whether the file holds only the first part of the blob `entry`, as when the disk filled up while git wrote it.
fn is_partly_written(checkout: &Repo, path: &Path, file: &Metadata, entry: &Option<ModeAndOid>) -> Result<bool> {
    let Some((mode, oid)) = entry else { return Ok(false) };
    if *mode == Mode::Gitlink || !file.is_file() {
        return Ok(false);
    }
    Ok(match checkout.read_blobs([oid], file.len())?.pop().flatten() {
        Some(blob) if !blob.is_whole() => files::read_if_there(&checkout.root().join(path))? == Some(blob.content),
        _ => false,
    })
}

fn read_index(checkout: &Repo) -> Result<HashMap<PathBuf, StagedEntry>> {
    let parse = |record: &[u8]| {
        let (head, path) = split_once(record, b'\t')?;
        let [tag, mode, oid, stage] = head.split(|&byte| byte == b' ').collect::<Vec<_>>()[..] else { return None };
        let entry = (Mode::parse(mode)?, Oid::from_output(oid).ok()?);
        Some((path_from(path), StagedEntry { entry, unmerged: stage != b"0", skipped: tag == b"S" }))
    };
    let listing = checkout.git().args(["ls-files", "-z", "-t", "--stage"]).run()?;
    nul_records(&listing).map(|record| parse(record).ok_or_else(|| Error::unexpected("ls-files", record))).collect()
}

/// The paths whose file on disk matches one side (old or new) of the differences.
///
/// This uses a fresh index, which has no file times and no assume-unchanged bits. So git has to compare the content,
/// through the user's filters.
fn paths_matching_disk<'a>(
    checkout: &Repo,
    differences: &'a [Difference],
    side: impl Fn(&Difference) -> Option<&ModeAndOid>,
) -> Result<HashSet<&'a Path>> {
    let entries = || differences.iter().filter_map(|diff| Some((&*diff.path, side(diff)?)));
    let scratch = files::scratch_dir()?;
    let git = || checkout.git_in(checkout.root(), &scratch.path().join("index"));
    index::put_entries(git(), entries())?;
    let modified = git().args(["ls-files", "-z", "--modified"]).run()?;
    let modified: HashSet<PathBuf> = nul_records(&modified).map(path_from).collect();
    Ok(entries().map(|(path, _)| path).filter(|path| !modified.contains(*path)).collect())
}
