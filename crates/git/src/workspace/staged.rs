//! Reads and prepares the index in the workspace's own `.git`, where an agent or a hook stages files. A snapshot takes
//! only file names from that index; the content always comes from the disk.

use std::{
    collections::HashSet,
    path::{Component, PathBuf},
};

use super::{Workspace, last_reset::LastReset};
use crate::{
    Result,
    files::{self, FileLock},
    git_text::{nul_records, path_from},
    index, listing,
};
use greenrail_types::ids::Oid;
use tracing::warn;

const INNER_INDEX: &str = ".git/index";

impl Workspace {
    /// Makes snapshots, until the next reset, leave out the new files that exist now and are not staged inside the
    /// workspace. `git commit` does the same with files that a hook creates but does not add.
    pub fn leave_out_unstaged(&self) -> Result<()> {
        let lock = self.lock()?;
        let mut record = self.require_ready()?;
        let mut new = self.edits(&lock, &record, None)?.untracked;
        if new.is_empty() {
            return Ok(());
        }
        let Some(staged) = self.staged_additions(&lock, &record)? else { return Ok(()) };
        new.retain(|path| !staged.contains(path));
        record.left_out.extend(new);
        record.save(&self.state_dir)
    }

    /// Sets the workspace's own index back to `head`, so that the changes in `files` show as unstaged.
    ///
    /// An ignored file stays added or removed in that index, as after `git add -f` or `git rm --cached`. Nothing else
    /// would show whether it is part of the work.
    pub(super) fn unstage(&self, lock: &FileLock, head: &Oid, files: &Oid) -> Result<()> {
        let mut changes = self.repo.differences(head, files)?;
        let added_or_removed = changes.iter().filter(|change| change.old.is_none() || change.new.is_none());
        let added_or_removed: Vec<_> = added_or_removed.map(|change| change.path.clone()).collect();
        let ignored = index::ignored(self.git(lock, &self.index()), &added_or_removed)?;
        changes.retain(|change| !ignored.contains(&change.path));
        let inner = || self.git(lock, &self.dir.join(INNER_INDEX));
        index::drop_entries(inner(), changes.iter().filter(|change| change.old.is_none()).map(|change| &change.path))?;
        index::put_entries(inner(), changes.iter().filter_map(|change| Some((&*change.path, change.old.as_ref()?))))
    }

    /// The ignored files that still count as work, because they were added with `git add -f` or by an earlier version
    /// of the work. `untracked` are the new files that are not ignored.
    pub(super) fn forced_files(
        &self,
        lock: &FileLock,
        record: &LastReset,
        untracked: &[PathBuf],
    ) -> Result<Vec<PathBuf>> {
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
    fn staged_additions(&self, lock: &FileLock, record: &LastReset) -> Result<Option<HashSet<PathBuf>>> {
        let Some(inner) = self.inspect_git_file(INNER_INDEX) else { return Ok(None) };
        // The reset made that index as a copy of ours, with the same date. If size and date still match, nothing was
        // staged.
        let ours = files::inspect(&self.index())?;
        if ours.is_some_and(|ours| ours.len() == inner.len() && ours.modified().ok() == inner.modified().ok()) {
            return Ok(Some(HashSet::new()));
        }
        let listed = self.git(lock, &self.dir.join(INNER_INDEX)).args(["ls-files", "-z"]).output()?;
        let (listed, tracked) = match (listed.success(), self.repo.tracked_files(&record.files)) {
            (Ok(listed), Ok(tracked)) => (listed, tracked),
            (Err(error), _) | (_, Err(error)) => {
                warn!(dir = ?self.dir, %error, "could not read what was staged in the workspace; ignoring it");
                return Ok(None);
            }
        };
        Ok(Some(nul_records(&listed).map(path_from).filter(|path| listing::find(&tracked, path).is_none()).collect()))
    }
}
