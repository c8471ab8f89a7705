//! Work that an agent stashed and never took back. The next reset would wipe it out with the workspace's `.git`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Workspace;
use crate::{
    Result,
    error::IoContext,
    files,
    index::{self, Entry},
    listing,
    process::{bytes_of, path_from, quoted},
};
use greenrail_types::ids::Oid;

const STASH_LOG: &str = ".git/logs/refs/stash";

impl Workspace {
    /// Puts back into `tree`, a snapshot on `base`, each stashed file that is still as the stash left it, and names
    /// those. A file that was written again since is the agent's later word.
    pub fn unstash(&self, base: &Oid, tree: &mut Oid) -> Result<Vec<PathBuf>> {
        let stashes = self.stashes()?;
        if stashes.is_empty() {
            return Ok(Vec::new());
        }
        let now = self.repo.listing(tree)?;
        let entry_now = |path: &Path| listing::find(&now, path).map(|entry| (entry.mode, entry.oid.clone()));
        let mut edits: BTreeMap<Vec<u8>, Option<Entry>> = BTreeMap::new();
        // Oldest first, so that the newest stash of a file wins.
        for stash in stashes.iter().filter(|stash| self.import(stash, base).is_ok()) {
            let parents = self.repo.read_commit(stash)?.parents;
            let Some(head) = parents.first() else { continue };
            for change in self.repo.differences(head, stash)? {
                if entry_now(&change.path) == change.old {
                    edits.insert(bytes_of(&change.path).to_vec(), change.new);
                }
            }
            // `git stash -u` keeps new files in a third parent.
            let untracked = parents.get(2).map(|commit| self.repo.tracked_files(commit)).transpose()?;
            let untracked = untracked.unwrap_or_default();
            let paths: Vec<_> = untracked.iter().map(|file| file.path.clone()).collect();
            let ignored = index::ignored(self.git(&self.lock()?, &self.index()), &paths)?;
            for file in untracked {
                let is_provided = self.configured.copies(&file.path) || self.configured.keeps(&file.path);
                if !is_provided && !ignored.contains(&file.path) && entry_now(&file.path).is_none() {
                    edits.insert(bytes_of(&file.path).to_vec(), Some((file.mode, file.oid)));
                }
            }
        }
        let sorted: Vec<_> = edits.iter().map(|(path, entry)| (path.as_slice(), entry.clone())).collect();
        *tree = self.repo.edit_tree(tree, &sorted)?;
        Ok(edits.keys().map(|path| path_from(path)).collect())
    }

    fn stashes(&self) -> Result<Vec<Oid>> {
        let found = files::inspect_within(&self.dir, Path::new(STASH_LOG)).ok().flatten();
        if !found.is_some_and(|found| found.is_file()) {
            return Ok(Vec::new());
        }
        let path = self.dir.join(STASH_LOG);
        let log = std::fs::read(&path).cannot("read", &path)?;
        Ok(String::from_utf8_lossy(&log).lines().filter_map(|line| line.split(' ').nth(1)?.parse().ok()).collect())
    }

    /// Copies a stash's objects into the repository. Git reads none of the workspace's settings for that.
    fn import(&self, stash: &Oid, base: &Oid) -> Result<()> {
        let objects = path_from(&quoted(bytes_of(&self.dir.join(".git/objects"))));
        let pack = self.repo.git().env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects);
        let pack = pack.args(["pack-objects", "--quiet", "--revs", "--stdout"]).input(format!("{stash}\n^{base}\n"));
        self.repo.git().args(["unpack-objects", "-q"]).input(pack.run()?).run().map(drop)
    }
}
