//! Reading the user's checkout without changing it.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::{
    Repo, Result, files, index,
    process::{path_from, records},
    workspace::IndexFile,
};
use greenrail_types::ids::Oid;

impl Repo {
    /// Staged, unstaged and untracked paths. An untracked directory is one path.
    pub fn dirty_paths(&self) -> Result<Vec<PathBuf>> {
        let status = self.status(&["--untracked-files=normal"])?;
        let mut paths: Vec<PathBuf> = status_entries(&status).map(|(_, path)| path_from(path)).collect();
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// A commit on HEAD with the uncommitted changes, or `None` if there are none. Ignored files, submodules and
    /// nested repositories stay as HEAD has them. Pin the commit under a ref.
    pub fn snapshot_checkout(&self) -> Result<Option<Oid>> {
        let head = self.head()?;
        let tree = self.tree_of_checkout(&head)?;
        if tree == self.tree_of(&head)? {
            return Ok(None);
        }
        self.private_commit(&tree, &head, "Uncommitted changes").map(Some)
    }

    /// The tree of `head`, which is HEAD, with the uncommitted changes.
    pub fn tree_of_checkout(&self, head: &Oid) -> Result<Oid> {
        let status = self.status(&["--untracked-files=all", "--ignore-submodules=all"])?;
        let (removed, changed): (Vec<_>, Vec<_>) = status_entries(&status).partition(|(code, _)| *code == b"D ");
        let mut changed: Vec<PathBuf> =
            changed.into_iter().filter(|(_, path)| !path.ends_with(b"/")).map(|(_, path)| path_from(path)).collect();
        let on_disk: HashSet<&PathBuf> = changed.iter().collect();
        let removed = removed.into_iter().map(|(_, path)| path_from(path)).filter(|path| !on_disk.contains(path));
        let removed: Vec<PathBuf> = removed.collect();

        let scratch = files::scratch_dir()?;
        let index_path = scratch.path().join("index");
        let git = || self.git_in(self.root(), &index_path);
        git().arg("read-tree").arg(head).run()?;
        if let Some(index) = IndexFile::read(&index_path, head) {
            // What is staged is meant, as after `git add --renormalize`.
            let unstaged = status_entries(&status).filter(|(code, _)| *code == b" M").map(|(_, path)| path_from(path));
            let unstaged: Vec<PathBuf> = unstaged.collect();
            let unchanged =
                self.unchanged_files(git(), self.root(), &index, &scratch.path().join("files"), &unstaged)?;
            changed.retain(|path| !unchanged.contains(path));
        }
        index::drop_entries(git(), removed)?;
        index::take_from_disk(git, self.root(), &changed)?;
        git().arg("write-tree").oid()
    }

    fn status(&self, options: &[&str]) -> Result<Vec<u8>> {
        self.git().args(["status", "--porcelain", "-z", "--no-renames"]).args(options).run()
    }
}

/// The two-letter code and the path of each entry.
fn status_entries(status: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    records(status).filter_map(|record| Some((record.get(..2)?, record.get(3..)?)))
}
