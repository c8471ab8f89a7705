//! Holding the user's index and files against a move, without changing either.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use super::{LocalFile, LocalState};
use crate::{
    Error, Mode, Repo, Result,
    diff::Difference,
    files,
    index::{self, Entry},
    process::{bytes_of, path_from, records, split_once},
};
use greenrail_types::ids::Oid;

pub(super) struct Survey {
    pub(super) in_the_way: Vec<LocalFile>,
    /// What an interrupted move wrote or removed before git could record it in the index.
    pub(super) half_checked_out: Vec<PathBuf>,
}

struct Staged {
    entry: Entry,
    unmerged: bool,
    /// Outside a sparse checkout, so rightly absent.
    skipped: bool,
}

pub(super) fn survey(checkout: &Repo, from: &Oid, to: &Oid, interrupted: bool) -> Result<Survey> {
    let root = checkout.root();
    let differences = checkout.differences(from, to)?;
    let changed: HashSet<&Path> = differences.iter().map(|diff| &*diff.path).collect();
    let index = read_index(checkout)?;
    let as_old = on_disk_as(checkout, &differences, |diff| diff.old.as_ref())?;
    let as_new =
        if interrupted { on_disk_as(checkout, &differences, |diff| diff.new.as_ref())? } else { HashSet::new() };
    // Where case is folded, the new name of a file renamed only in case seems taken.
    let folded = |path: &Path| bytes_of(path).to_ascii_lowercase();
    let folds_case = checkout.config().flag("core.ignorecase") == Some(true);
    let vacated: HashSet<Vec<u8>> = as_old.iter().filter(|_| folds_case).map(|path| folded(path)).collect();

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
        let is_gitlink = |side: &Option<Entry>| matches!(side, Some((Mode::Gitlink, _)));

        let state = if entry == new.as_ref() {
            // Git leaves such a path alone, unless it is to remove a file that the user took out of the index.
            (new.is_none() && file.is_some()).then_some(LocalState::Untracked)
        } else if entry != old.as_ref() {
            Some(LocalState::Staged)
        } else {
            let untouched = match file {
                Some(_) => as_old.contains(&**path) || (old.is_none() && vacated.contains(&folded(path))),
                None => old.is_none() || is_gitlink(old) || staged.is_some_and(|staged| staged.skipped),
            };
            let is_gits = || match file {
                Some(file) if file.len() > 0 && !as_new.contains(&**path) => is_start_of(checkout, path, file, new),
                _ => Ok(true),
            };
            if untouched {
                None
            } else if interrupted && is_gits()? {
                half_checked_out.push(path.clone());
                None
            } else if old.is_none() {
                Some(LocalState::Untracked)
            } else {
                (file.is_some() || new.is_some()).then_some(LocalState::Unstaged)
            }
        };
        in_the_way.extend(state.map(|state| (path.clone(), state)));

        // A file where a directory must go, or a directory where a file must.
        let mut displaced = Vec::new();
        if new.is_some() {
            displaced.extend(files::blocking_parent(root, path)?.map(Path::to_owned));
        }
        if new.is_some() && !is_gitlink(new) && found.is_some_and(|found| found.is_dir()) {
            files::walk(&root.join(path), |inner, found| {
                displaced.extend(inner.strip_prefix(root).ok().filter(|_| !found.is_dir()).map(Path::to_owned));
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
    Ok(Survey { in_the_way: in_the_way.into_iter().map(local_file).collect(), half_checked_out })
}

/// The paths of a move that the index already has as they are to be.
pub(super) fn staged_as_new(checkout: &Repo, from: &Oid, to: &Oid) -> Result<Vec<PathBuf>> {
    let index = read_index(checkout)?;
    let is_new = |diff: &Difference| index.get(&diff.path).map(|staged| &staged.entry) == diff.new.as_ref();
    Ok(checkout.differences(from, to)?.into_iter().filter(is_new).map(|diff| diff.path).collect())
}

/// Whether the file holds the first bytes of `entry` and no others, as when the disk filled up while git wrote it.
fn is_start_of(checkout: &Repo, path: &Path, file: &Metadata, entry: &Option<Entry>) -> Result<bool> {
    let Some((_, oid)) = entry.as_ref().filter(|(mode, _)| *mode != Mode::Gitlink && file.is_file()) else {
        return Ok(false);
    };
    Ok(match checkout.read_blobs([oid], file.len())?.pop().flatten() {
        Some(blob) if !blob.is_whole() => files::read_if_there(&checkout.root().join(path))? == Some(blob.content),
        _ => false,
    })
}

fn read_index(checkout: &Repo) -> Result<HashMap<PathBuf, Staged>> {
    let parse = |record: &[u8]| {
        let (head, path) = split_once(record, b'\t')?;
        let [tag, mode, oid, stage] = head.split(|&byte| byte == b' ').collect::<Vec<_>>()[..] else { return None };
        let entry = (Mode::parse(mode)?, Oid::from_output(oid).ok()?);
        Some((path_from(path), Staged { entry, unmerged: stage != b"0", skipped: tag == b"S" }))
    };
    let listing = checkout.git().args(["ls-files", "-z", "-t", "--stage"]).run()?;
    records(&listing).map(|record| parse(record).ok_or_else(|| Error::unexpected("ls-files", record))).collect()
}

/// The paths whose file is what one side has. A fresh index has no file times and no assume-unchanged bits, so git
/// compares content, through the user's filters.
fn on_disk_as<'a>(
    checkout: &Repo,
    differences: &'a [Difference],
    side: impl Fn(&Difference) -> Option<&Entry>,
) -> Result<HashSet<&'a Path>> {
    let entries = || differences.iter().filter_map(|diff| Some((&*diff.path, side(diff)?)));
    let scratch = files::scratch_dir()?;
    let git = || checkout.git_in(checkout.root(), &scratch.path().join("index"));
    index::put_entries(git(), entries())?;
    let modified = git().args(["ls-files", "-z", "--modified"]).run()?;
    let modified: HashSet<PathBuf> = records(&modified).map(path_from).collect();
    Ok(entries().map(|(path, _)| path).filter(|path| !modified.contains(*path)).collect())
}
