//! The fast way to reset a workspace that has been used before: only the files that differ from the target tree are
//! removed and written again. `reset.rs` falls back to a full checkout if this is not possible.

use super::{Workspace, status_scan::StatusScan, verbatim::may_be_special_to_git};
use crate::{
    Mode, Result, TreeEntry,
    error::IoContext,
    files::{self, FileLock},
    git_text::{bytes_of, path_from},
    index_file::{self, FileState, IndexEntry},
};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

/// What has to be removed and written to bring a scanned workspace to a tree.
pub(super) struct ResetPlan<'a> {
    scan: StatusScan<'a>,
    /// For each file of the tree, its index entry if the file can stay as it is.
    unchanged: Vec<Option<&'a [u8]>>,
    /// The files that must be written, each with the index entry from which git checks it out.
    to_write: Vec<(&'a TreeEntry, Vec<u8>)>,
    /// The paths whose current content must be removed.
    to_remove: Vec<PathBuf>,
    /// The directories that hold, at any depth, something outdated or untracked. No other directory needs cleaning.
    pub(super) dirty_dirs: HashSet<PathBuf>,
}

impl<'a> ResetPlan<'a> {
    /// Compares the scan with `tracked`, the files of the target tree. Both are sorted by path. `None` if git has to
    /// reset the whole tree, as when a submodule or a `.gitattributes` changes.
    pub(super) fn new(scan: StatusScan<'a>, tracked: &'a [TreeEntry]) -> Option<Self> {
        let mut unchanged = Vec::with_capacity(tracked.len());
        let mut to_write = Vec::new();
        let mut to_remove = Vec::new();
        let mut old = scan.entries().peekable();
        let removable_path = |entry: &IndexEntry<'_>| match entry.mode() {
            Some(Mode::Gitlink) | None => None,
            Some(_) => Some(path_from(entry.path)),
        };
        for file in tracked {
            let path = bytes_of(&file.path);
            while let Some((entry, _)) = old.next_if(|(entry, _)| entry.path < path) {
                to_remove.push(removable_path(entry)?);
            }
            match old.next_if(|(entry, _)| entry.path == path && entry.holds(file)) {
                Some((entry, FileState::Untouched)) => {
                    unchanged.push(Some(entry.bytes()));
                    continue;
                }
                _ if file.mode == Mode::Gitlink || may_be_special_to_git(path) => return None,
                Some((entry, FileState::NeedsContentCheck)) => to_write.push((file, entry.bytes().to_vec())),
                _ => {
                    to_remove.push(file.path.clone());
                    to_write.push((file, index_file::encode_entry(file, None)));
                }
            }
            unchanged.push(None);
        }
        for (entry, _) in old {
            to_remove.push(removable_path(entry)?);
        }
        let differing = to_remove.iter().chain(&scan.untracked);
        let dirty_dirs = differing.flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
        Some(ResetPlan { scan, unchanged, to_write, to_remove, dirty_dirs })
    }
}

impl Workspace {
    /// Carries out the plan. Untracked files must have been removed already. The files and the index end up as `git
    /// read-tree -u --reset` would leave them.
    pub(super) fn apply_reset_plan(&self, lock: &FileLock, plan: &ResetPlan<'_>) -> Result<()> {
        let ResetPlan { scan: StatusScan { index, .. }, unchanged, to_write, to_remove, .. } = plan;
        if to_write.is_empty() && to_remove.is_empty() {
            return Ok(());
        }
        for path in to_remove {
            if files::inspect_within(&self.dir, path)?.is_some() {
                files::remove_with_empty_parents(&self.dir, path)?;
            }
        }
        let has_link = to_write.iter().any(|(file, _)| file.mode == Mode::Symlink);
        if !has_link && self.are_verbatim(to_write.iter().map(|(file, _)| file.path.as_path()))? {
            to_write.iter().try_for_each(|(file, _)| self.write_verbatim(file))?;
        } else if !to_write.is_empty() {
            index.write_subset_with_old_date(&self.draft_index(), to_write.iter().map(|(_, entry)| &entry[..]))?;
            self.git(lock, &self.draft_index()).args(["checkout-index", "--all", "--force"]).run()?;
        }
        let as_written = |file: &TreeEntry| {
            let path = self.dir.join(&file.path);
            Ok(index_file::encode_entry(file, Some(&path.symlink_metadata().cannot("inspect", &path)?)))
        };
        let written = to_write.iter().map(|(file, _)| as_written(file)).collect::<Result<Vec<_>>>()?;
        let mut written = written.iter().map(Vec::as_slice);
        let entries = unchanged.iter().filter_map(|entry| entry.or_else(|| written.next()));
        index.write_subset(&self.index(), entries).map(drop)
    }
}
