//! What was staged inside a workspace. Only the names in its index are read; the content always comes from the disk.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use super::{Workspace, record::Record};
use crate::{
    Result,
    files::{self, Lock},
    index, listing,
    process::{path_from, records},
};
use greenrail_types::ids::Oid;

const INNER_INDEX: &str = ".git/index";

impl Workspace {
    /// Until the next reset, snapshots leave out the new files that are there now and were not staged inside the
    /// workspace, as `git commit` leaves out what a hook merely drops.
    pub fn leave_out_unstaged(&self) -> Result<()> {
        let lock = self.lock()?;
        let mut record = self.ready()?;
        let mut new = self.edits(&lock, &record, None)?.untracked;
        if new.is_empty() {
            return Ok(());
        }
        let Some(staged) = self.staged_additions(&lock, &record)? else { return Ok(()) };
        new.retain(|path| !staged.contains(path));
        record.left_out.extend(new);
        record.save(&self.state_dir)
    }

    /// Gives the workspace's own index the entries of `head`. An ignored file stays added or removed there, as after
    /// `git add -f` or `git rm --cached`: nothing else would show that it is, or is not, part of the work.
    pub(super) fn unstage(&self, lock: &Lock, head: &Oid, files: &Oid) -> Result<()> {
        let mut changes = self.repo.differences(head, files)?;
        let added_or_removed = changes.iter().filter(|change| change.old.is_none() || change.new.is_none());
        let added_or_removed: Vec<_> = added_or_removed.map(|change| change.path.clone()).collect();
        let ignored = index::ignored(self.git(lock, &self.index()), &added_or_removed)?;
        changes.retain(|change| !ignored.contains(&change.path));
        let inner = || self.git(lock, &self.dir.join(INNER_INDEX));
        index::drop_entries(inner(), changes.iter().filter(|change| change.old.is_none()).map(|change| &change.path))?;
        index::put_entries(inner(), changes.iter().filter_map(|change| Some((&*change.path, change.old.as_ref()?))))
    }

    /// The ignored files that are work all the same, as after `git add -f`. `untracked` are the new files that are not
    /// ignored.
    pub(super) fn forced_files(&self, lock: &Lock, record: &Record, untracked: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut wanted = self.staged_additions(lock, record)?.unwrap_or_default();
        wanted.extend(record.earlier_additions.iter().cloned());
        for path in untracked {
            wanted.remove(path);
        }
        let mut forced = Vec::new();
        for path in wanted {
            let is_provided =
                record.left_out.contains(&path) || self.configured.copies(&path) || self.configured.keeps(&path);
            let is_in_tree = path.components().all(|part| matches!(part, Component::Normal(_)))
                && !record.gitlinks.iter().any(|gitlink| path.starts_with(&gitlink.path));
            if !is_provided
                && is_in_tree
                && files::inspect_within(&self.dir, &path)?.is_some_and(|found| files::is_file_or_link(&found))
            {
                forced.push(path);
            }
        }
        Ok(forced)
    }

    /// The paths that the workspace's own index has gained since the reset. `None` if that index is gone or broken.
    fn staged_additions(&self, lock: &Lock, record: &Record) -> Result<Option<HashSet<PathBuf>>> {
        let inner = files::inspect_within(&self.dir, Path::new(INNER_INDEX)).ok().flatten();
        let Some(inner) = inner.filter(|found| found.is_file()) else { return Ok(None) };
        // The reset made it as a copy of ours, with the same date.
        let ours = files::inspect(&self.index())?;
        if ours.is_some_and(|ours| ours.len() == inner.len() && ours.modified().ok() == inner.modified().ok()) {
            return Ok(Some(HashSet::new()));
        }
        let listed = self.git(lock, &self.dir.join(INNER_INDEX)).args(["ls-files", "-z"]).attempt()?;
        let (Ok(listed), Ok(tracked)) = (listed.success(), self.repo.listing(&record.files)) else { return Ok(None) };
        Ok(Some(records(&listed).map(path_from).filter(|path| listing::find(&tracked, path).is_none()).collect()))
    }
}
