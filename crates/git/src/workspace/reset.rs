//! Resets a workspace: makes its directory hold the files of a commit, and removes what the last user left there.

use std::{
    fs,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

use super::{
    Workspace, borrowed, caches, clean, copies, dot_git, fast_reset::ResetPlan, last_reset::LastReset,
    status_scan::StatusScan,
};
use crate::{
    Mode, Result, TreeEntry,
    error::IoContext,
    files::{self, FileLock},
    git_text::bytes_of,
    index,
    index_file::IndexFile,
};
use greenrail_types::ids::Oid;
use tracing::{debug, warn};

/// What a workspace holds after a reset, besides the files of the commit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResetResult {
    /// The `keep` paths that survived, sorted. Everything else that set-up made earlier is gone.
    pub kept: Vec<PathBuf>,
    /// Whether git does not ignore some of those. Call [`Workspace::record_setup`] then, or a snapshot takes them for work.
    pub has_unignored: bool,
    /// The `copy` files that were brought over, sorted.
    pub copied: Vec<PathBuf>,
    /// The folders of the user's repository that git reads from inside the workspace. See [`super::CheckoutAlias`].
    pub borrowed: Vec<PathBuf>,
}

/// How git inside a workspace shows the difference between HEAD and the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShowChangesAs {
    /// As staged changes, which is what a commit hook expects.
    Staged,
    /// As unstaged changes, like an agent's own edits: `git diff` shows them, and `git restore` takes them back.
    Unstaged,
}

impl Workspace {
    /// Makes the workspace hold `commit`, the `copy` files, the `keep` paths, a new `.git`, and nothing else.
    /// It is created on first use.
    pub fn reset(&self, commit: &Oid) -> Result<ResetResult> {
        self.reset_with_change(commit, commit, ShowChangesAs::Staged)
    }

    /// Like [`Workspace::reset`] to `files`, a tree or a commit; but git inside the workspace sees `head` as HEAD.
    pub fn reset_with_change(&self, head: &Oid, files: &Oid, shown: ShowChangesAs) -> Result<ResetResult> {
        let lock = self.lock()?;
        let tracked = self.repo.tracked_files(files)?;
        let gitlinks: Vec<TreeEntry> = tracked.iter().filter(|file| file.mode == Mode::Gitlink).cloned().collect();
        let submodules = self.repo.submodules(files, &gitlinks)?;
        let mut record = LastReset::new(files.clone(), self.conversion_hash(&tracked)?, gitlinks);

        // Git does not rewrite a file just because its line endings or its filter changed. Without an index, it
        // rewrites every file.
        if LastReset::load(&self.state_dir)?.is_none_or(|last| last.conversion != record.conversion) {
            files::remove(&self.index())?;
        }
        LastReset::delete(&self.state_dir)?;

        // Create Git LFS's storage folder. The LFS filter would create it itself, but cannot from inside the sandbox.
        if let Some(storage) = self.repo.lfs_storage().filter(|storage| !storage.exists())
            && self.repo.uses_lfs(&tracked)?
        {
            fs::create_dir_all(&storage).cannot("create", &storage)?;
        }

        let index = IndexFile::read(&self.index(), files);
        let plan = index.as_ref().and_then(|index| ResetPlan::new(StatusScan::run(self, index)?, &tracked));
        let is_clean = |dir: &Path| plan.as_ref().is_some_and(|plan| !plan.dirty_dirs.contains(dir));
        let keep_paths = clean::remove_untracked(&self.dir, &tracked, &self.patterns, is_clean)?;
        dot_git::empty(&self.dir.join(".git"))?;
        caches::make_older_than_new_files(&self.dir, &keep_paths)?;
        let fast_result = plan.map(|plan| self.apply_reset_plan(&lock, &plan));
        match fast_result {
            Some(Ok(())) => debug!(dir = ?self.dir, %files, "reset a workspace by writing only the files that differ"),
            // However far the fast reset got, a full checkout completes it, or says why it cannot.
            Some(Err(error)) => {
                warn!(dir = ?self.dir, %error, "the fast reset failed; checking out the whole tree");
                self.check_out(&lock, files)?;
            }
            None => {
                debug!(dir = ?self.dir, %files, "no fast reset is possible; checking out the whole tree");
                self.check_out(&lock, files)?;
            }
        }
        let (mut kept, unignored) = self.drop_unignored(&lock, keep_paths)?;
        let has_unignored = !unignored.is_empty();
        kept.extend(unignored);

        let mut borrowed = borrowed::folders(&self.repo);
        for submodule in submodules {
            let dir = self.dir.join(&submodule.path);
            if let Some(repo) = submodule.repo {
                let inner = self.nested(&submodule.path, repo).reset(&submodule.commit)?;
                kept.extend(inner.kept.iter().map(|path| submodule.path.join(path)));
                borrowed.extend(inner.borrowed);
            } else {
                files::remove(&dir)?;
                fs::create_dir(&dir).cannot("create", &dir)?;
            }
        }
        record.left_out = copies::copy_in(&self.repo, &self.dir, &tracked, &self.patterns)?;
        self.alias.make_link()?;
        dot_git::fill(&self.repo, &self.alias, &self.dir.join(".git"), head, &self.index(), &record.left_out)?;
        if shown == ShowChangesAs::Unstaged && head != files {
            self.unstage(&lock, head, files)?;
        }
        record.save(&self.state_dir)?;
        kept.sort();
        Ok(ResetResult { kept, has_unignored, copied: record.left_out.into_iter().collect(), borrowed })
    }

    /// Makes the next reset write every file, so that all are newer than the kept caches.
    pub fn rewrite_all_at_next_reset(&self) -> Result<()> {
        let _lock = self.lock()?;
        files::remove(&self.index())
    }

    /// Has git check out the whole tree.
    fn check_out(&self, lock: &FileLock, files: &Oid) -> Result<()> {
        let read_tree = || self.git(lock, &self.index()).args(["read-tree", "-u", "--reset"]).arg(files).run();
        if let Err(error) = read_tree() {
            // A broken index may be the cause. If there is one, try again without it.
            if files::inspect(&self.index())?.is_none() {
                return Err(error);
            }
            warn!(dir = ?self.dir, %error, "the checkout failed; trying again without the old index");
            files::remove(&self.index())?;
            read_tree()?;
        }
        Ok(())
    }

    /// Removes the `keep` paths that git does not ignore, unless they are whole products of set-up. Such a path would be
    /// taken for the next agent's work, or be built by the next check. Returns the ignored paths, and those products.
    fn drop_unignored(&self, lock: &FileLock, keep_paths: Vec<PathBuf>) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let ignored = index::ignored(self.git(lock, &self.index()), &keep_paths)?;
        let (kept, unignored): (Vec<_>, Vec<_>) = keep_paths.into_iter().partition(|path| ignored.contains(path));
        let is_product = |path: &PathBuf| {
            self.products.keeps(path) && !path.parent().is_some_and(|folder| self.products.keeps(folder))
        };
        let (products, dropped): (Vec<_>, Vec<_>) = unignored.into_iter().partition(is_product);
        for path in &dropped {
            files::remove_with_empty_parents(&self.dir, path)?;
        }
        Ok((kept, products))
    }

    /// A hash of the settings and attributes that decide how git converts blobs to files.
    fn conversion_hash(&self, tracked: &[TreeEntry]) -> Result<String> {
        let mut hash = Sha256::new();
        for file in tracked.iter().filter(|file| file.is_rule_file(".gitattributes")) {
            hash.update([bytes_of(&file.path), file.oid.as_str().as_bytes()].concat());
        }
        let config = self.repo.config();
        let settings = ["core.autocrlf", "core.eol", "core.symlinks"].map(|key| config.get(key));
        hash.update(format!("{settings:?} {:?}", config.filters().collect::<Vec<_>>()));
        hash.update(files::read_if_there(&self.repo.common_dir().join("info/attributes"))?.unwrap_or_default());
        Ok(format!("{:x}", hash.finalize()))
    }
}
