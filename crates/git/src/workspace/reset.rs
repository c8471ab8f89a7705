//! Bringing a workspace to a commit.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{
    Workspace, caches, copies, index_file::IndexFile, mend::Mending, record::Record, survey::Survey, sweep, view,
};
use crate::{
    Mode, Result, TreeEntry,
    error::IoContext,
    files::{self, Lock},
    index,
    process::bytes_of,
};
use greenrail_types::ids::Oid;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResetResult {
    /// The `keep` paths that survived, sorted. All else that set-up once made here is gone.
    pub kept: Vec<PathBuf>,
    /// The `copy` files that were brought over, sorted.
    pub copied: Vec<PathBuf>,
}

/// How git inside a workspace shows what the files have beyond HEAD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShowChangesAs {
    /// As a commit hook expects it.
    Staged,
    /// As an agent left it, so that `git diff` shows it and `git restore` takes it back.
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
        let tracked = self.repo.listing(files)?;
        let gitlinks: Vec<TreeEntry> = tracked.iter().filter(|file| file.mode == Mode::Gitlink).cloned().collect();
        let submodules = self.repo.submodules(files, &gitlinks)?;
        let mut record = Record::new(files.clone(), self.conversion(&tracked)?, gitlinks);

        // Git rewrites no file just because its line endings or filter changed; with no index it rewrites them all.
        if Record::load(&self.state_dir)?.is_none_or(|last| last.conversion != record.conversion) {
            files::remove(&self.index())?;
        }
        Record::forget(&self.state_dir)?;

        // The filter would make this itself, but not from inside the sandbox.
        if let Some(storage) = self.repo.lfs_storage().filter(|storage| !storage.exists())
            && self.repo.uses_lfs(&tracked)?
        {
            fs::create_dir_all(&storage).cannot("create", &storage)?;
        }

        let index = IndexFile::read(&self.index(), files);
        let mending = index.as_ref().and_then(|index| Mending::plan(Survey::take(&self.dir, index)?, &tracked));
        let is_settled = |dir: &Path| mending.as_ref().is_some_and(|mending| !mending.unsettled.contains(dir));
        let candidates = sweep::sweep(&self.dir, &tracked, &self.patterns, is_settled)?;
        view::empty(&self.dir.join(".git"))?;
        caches::outdate(&self.dir, &candidates)?;
        // However far a failed mending got, git resets the whole from there, or says why it cannot.
        if mending.is_none_or(|mending| self.mend(&lock, &mending).is_err()) {
            self.check_out(&lock, files)?;
        }
        let mut kept = self.keep_ignored(&lock, candidates)?;

        for submodule in submodules {
            let dir = self.dir.join(&submodule.path);
            if let Some(repo) = submodule.repo {
                let inner = self.nested(&submodule.path, repo).reset(&submodule.commit)?;
                kept.extend(inner.kept.iter().map(|path| submodule.path.join(path)));
            } else {
                files::remove(&dir)?;
                fs::create_dir(&dir).cannot("create", &dir)?;
            }
        }
        record.left_out = copies::copy_in(&self.repo, &self.dir, &tracked, &self.patterns)?;
        view::fill(&self.repo, &self.dir.join(".git"), head, &self.index())?;
        if shown == ShowChangesAs::Unstaged && head != files {
            self.unstage(&lock, head, files)?;
        }
        record.save(&self.state_dir)?;
        kept.sort();
        Ok(ResetResult { kept, copied: record.left_out.into_iter().collect() })
    }

    fn check_out(&self, lock: &Lock, files: &Oid) -> Result<()> {
        let read_tree = || self.git(lock, &self.index()).args(["read-tree", "-u", "--reset"]).arg(files).run();
        if let Err(error) = read_tree() {
            // The index may be what is broken.
            files::inspect(&self.index())?.ok_or(error)?;
            files::remove(&self.index())?;
            read_tree()?;
        }
        Ok(())
    }

    /// A `keep` path that is not ignored would pass for the next agent's work, or be built by the next check.
    fn keep_ignored(&self, lock: &Lock, candidates: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let ignored = index::ignored(self.git(lock, &self.index()), &candidates)?;
        let (kept, dropped): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|path| ignored.contains(path));
        dropped.iter().try_for_each(|path| files::remove_with_empty_parents(&self.dir, path))?;
        Ok(kept)
    }

    fn conversion(&self, tracked: &[TreeEntry]) -> Result<String> {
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
