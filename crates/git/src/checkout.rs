//! Reads the uncommitted changes in the user's checkout, without changing its files or its index.

use std::{collections::HashSet, path::PathBuf};

use crate::{
    Repo, Result, files,
    git_text::{nul_records, path_from},
    index,
    index_file::IndexFile,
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

    /// The files that git neither tracks nor ignores.
    pub fn untracked_files(&self) -> Result<Vec<PathBuf>> {
        let listing = self.git().args(["ls-files", "-z", "--others", "--exclude-standard"]).run()?;
        Ok(nul_records(&listing).map(path_from).collect())
    }

    /// Saves the uncommitted changes as a commit on top of HEAD. `None` if there are none. Ignored files, submodules
    /// and nested repositories stay as HEAD has them. No ref points to the commit, so the caller must set one to keep
    /// it.
    pub fn snapshot_checkout(&self) -> Result<Option<Oid>> {
        let head = self.head()?;
        let tree = self.tree_of_checkout(&head)?;
        if tree == self.tree_of(&head)? {
            return Ok(None);
        }
        self.private_commit(&tree, &head, "Uncommitted changes").map(Some)
    }

    /// The tree of HEAD with the uncommitted changes applied. The caller passes HEAD's commit as `head`.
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
            // Drop the files that only look modified (see `unchanged.rs`). Only unstaged files are tested: a staged
            // change is intended, as after `git add --renormalize`.
            let unstaged = status_entries(&status).filter(|(code, _)| *code == b" M").map(|(_, path)| path_from(path));
            let unstaged: Vec<PathBuf> = unstaged.collect();
            let unchanged =
                self.unchanged_files(git(), self.root(), &index, &scratch.path().join("files"), &unstaged)?;
            changed.retain(|path| !unchanged.contains(path));
        }
        index::drop_entries(git(), removed)?;
        index::update_from_disk(git, self.root(), &changed)?;
        git().arg("write-tree").oid()
    }

    fn status(&self, options: &[&str]) -> Result<Vec<u8>> {
        self.git().args(["status", "--porcelain", "-z", "--no-renames"]).args(options).run()
    }
}

/// The two-letter code and the path of each entry.
fn status_entries(status: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    nul_records(status).filter_map(|record| Some((record.get(..2)?, record.get(3..)?)))
}
