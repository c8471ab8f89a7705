//! Recovers work that an agent put aside with `git stash` and never took back. The next reset would destroy it,
//! together with the workspace's `.git`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::Workspace;
use crate::{
    Error, Result,
    error::IoContext,
    git_text::{bytes_of, path_from, quoted},
    index, listing,
    object_types::ModeAndOid,
};
use greenrail_types::ids::Oid;

const STASH_LOG: &str = ".git/logs/refs/stash";

impl Workspace {
    /// Adds the stashed files to `tree`, a snapshot based on `base`, and returns their paths. A file that the agent
    /// wrote again after stashing it keeps that later version.
    ///
    /// It fails if a stash cannot be copied, so that the caller keeps the workspace.
    pub fn unstash(&self, base: &Oid, tree: &mut Oid) -> Result<Vec<PathBuf>> {
        let stashes = self.stashes()?;
        if stashes.is_empty() {
            return Ok(Vec::new());
        }
        let now = self.repo.tracked_files(tree)?;
        let entry_now = |path: &Path| listing::find(&now, path).map(|entry| (entry.mode, entry.oid.clone()));
        let mut edits: BTreeMap<Vec<u8>, Option<ModeAndOid>> = BTreeMap::new();
        // Oldest first, so that the newest stash of a file wins.
        for stash in &stashes {
            self.import(stash, base).map_err(|error| self.not_saved(error))?;
            let parents = self.repo.read_commit(stash)?.parents;
            let Some(head) = parents.first() else { continue };
            for change in self.repo.differences(head, stash)? {
                if entry_now(&change.path) == change.old {
                    edits.insert(bytes_of(&change.path).to_vec(), change.new);
                }
            }
            // `git stash -u` keeps new files in a third parent.
            let Some(third) = parents.get(2) else { continue };
            let untracked = self.repo.tracked_files(third)?;
            let paths: Vec<_> = untracked.iter().map(|file| file.path.clone()).collect();
            let ignored = index::ignored(self.git(&self.lock()?, &self.index()), &paths)?;
            for file in untracked.iter() {
                let is_provided = self.configured.copies(&file.path)
                    || self.configured.keeps(&file.path)
                    || self.is_layered(&file.path);
                if !is_provided && !ignored.contains(&file.path) && entry_now(&file.path).is_none() {
                    edits.insert(bytes_of(&file.path).to_vec(), Some((file.mode, file.oid.clone())));
                }
            }
        }
        let sorted: Vec<_> = edits.iter().map(|(path, entry)| (path.as_slice(), entry.clone())).collect();
        *tree = self.repo.edit_tree(tree, &sorted)?;
        Ok(edits.keys().map(|path| path_from(path)).collect())
    }

    fn not_saved(&self, error: Error) -> Error {
        match error {
            Error::Git { detail, .. } => Error::StashNotSaved { log: self.dir.join(STASH_LOG), detail },
            other => other,
        }
    }

    /// The commits of the workspace's stashes, oldest first.
    fn stashes(&self) -> Result<Vec<Oid>> {
        if self.inspect_git_file(STASH_LOG).is_none() {
            return Ok(Vec::new());
        }
        let path = self.dir.join(STASH_LOG);
        let log = std::fs::read(&path).cannot("read", &path)?;
        Ok(String::from_utf8_lossy(&log).lines().filter_map(|line| line.split(' ').nth(1)?.parse().ok()).collect())
    }

    /// Copies a stash's objects into the user's repository. Git reads only the workspace's objects for this, and none
    /// of its settings.
    fn import(&self, stash: &Oid, base: &Oid) -> Result<()> {
        let objects = path_from(&quoted(bytes_of(&self.dir.join(".git/objects"))));
        let pack = self.repo.git().env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects);
        let pack = pack.args(["pack-objects", "--quiet", "--revs", "--stdout"]).input(format!("{stash}\n^{base}\n"));
        self.repo.git().args(["unpack-objects", "-q"]).input(pack.run()?).run().map(drop)
    }
}
