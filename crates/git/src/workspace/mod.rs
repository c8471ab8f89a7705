//! A directory of files for an agent or a check, tied to the repository only by an index of our own.

mod caches;
mod copies;
mod foreign;
mod index_file;
mod letter_case;
mod mend;
mod patterns;
mod record;
mod reset;
mod setup;
mod snapshot;
mod staged;
mod stash;
mod survey;
mod sweep;
mod view;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use sha2::{Digest, Sha256};

pub(crate) use index_file::IndexFile;
pub use reset::{ResetResult, ShowChangesAs};
pub use setup::SetupTraces;
pub use snapshot::WorkspaceSnapshot;

use crate::error::IoContext;
use crate::files::{self, Lock};
use crate::process::{Git, bytes_of};
use crate::{Error, Repo, Result};
use patterns::Patterns;

/// Puts a git command in a sandbox, given the paths that it must be able to write. It may replace the command with
/// a wrapper that keeps its arguments and environment; standard streams and session are set afterwards.
pub type Confine = Arc<dyn Fn(&mut Command, &[PathBuf]) + Send + Sync>;

#[derive(Clone, Default)]
pub struct WorkspaceOptions {
    /// Ignored files to copy from the user's checkout: globs from the root.
    pub copy: Vec<String>,
    /// Ignored paths that survive a reset. As in `.gitignore`, one with no `/` before its end matches at any depth.
    pub keep: Vec<String>,
    /// Patterns for what set-up made. They are like `keep`, except that a file there can be added with `git add -f`.
    pub setup_products: Vec<String>,
    /// Used where filters are configured, since a filter may run a file that the agent wrote.
    pub confine: Option<Confine>,
}

/// A handle: all state is on disk, so another process can make its own and carry on. Calls take turns.
#[derive(Clone)]
pub struct Workspace {
    repo: Repo,
    dir: PathBuf,
    state_dir: PathBuf,
    patterns: Arc<Patterns>,
    /// The same without the products of set-up.
    configured: Arc<Patterns>,
    confine: Option<Confine>,
}

impl Workspace {
    /// Touches nothing. `dir` will hold the files, and whatever is there is removed by the first reset; `state_dir`
    /// is private, and no agent may write there.
    pub fn new(repo: &Repo, dir: &Path, state_dir: &Path, options: WorkspaceOptions) -> Result<Workspace> {
        let dir = std::path::absolute(dir).cannot("find", dir)?;
        let state_dir = std::path::absolute(state_dir).cannot("find", state_dir)?;
        let holds_repo = |dir: &Path| {
            let dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
            repo.root().starts_with(&dir) || repo.common_dir().starts_with(&dir)
        };
        let is_link = files::inspect(&dir)?.is_some_and(|found| found.is_symlink());
        let nested = state_dir.starts_with(&dir) || dir.starts_with(&state_dir);
        if (!is_link && holds_repo(&dir)) || holds_repo(&state_dir) || nested {
            return Err(Error::WorkspaceMisplaced { dir });
        }
        Workspace::at(repo, dir, state_dir, options)
    }

    fn at(repo: &Repo, dir: PathBuf, state_dir: PathBuf, options: WorkspaceOptions) -> Result<Workspace> {
        let WorkspaceOptions { copy, keep, setup_products, confine } = options;
        let configured = Arc::new(Patterns::new(&copy, &keep)?);
        let patterns = if setup_products.is_empty() {
            configured.clone()
        } else {
            Arc::new(Patterns::new(&copy, &[keep, setup_products].concat())?)
        };
        Ok(Workspace { repo: repo.clone(), dir, state_dir, patterns, configured, confine })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Removes the files and the state. Links are removed, never followed.
    pub fn remove(&self) -> Result<()> {
        let _lock = self.lock()?;
        record::Record::forget(&self.state_dir)?;
        files::remove(&self.dir)?;
        files::remove(&self.state_dir)
    }

    /// Waits for any git that an earlier holder left running. After that, a lock on our index is stale.
    fn lock(&self) -> Result<Lock> {
        let lock = Lock::wait_for(&self.state_dir, "lock")?;
        for index in [self.index(), self.draft_index()] {
            files::remove(&index.with_extension("lock"))?;
        }
        Ok(lock)
    }

    /// What the last reset wrote. Only a reset changes it, so the next one rewrites every file touched since.
    fn index(&self) -> PathBuf {
        self.state_dir.join("index")
    }

    /// Where a snapshot is put together.
    fn draft_index(&self) -> PathBuf {
        self.state_dir.join("draft")
    }

    fn git<'a>(&'a self, lock: &'a Lock, index: &Path) -> Git<'a> {
        let git = self.repo.git_in(&self.dir, index).holding(lock);
        if !self.repo.has_filters() {
            return git;
        }
        let Some(confine) = &self.confine else { return git.own_session() };
        let mut writable = vec![self.dir.clone(), self.state_dir.clone(), self.repo.objects_dir()];
        writable.extend(self.repo.lfs_storage().filter(|lfs| lfs.is_dir()));
        git.own_session().confined(confine, writable)
    }

    /// The workspace of the submodule at `path`.
    fn nested(&self, path: &Path, repo: Repo) -> Workspace {
        Workspace {
            repo,
            dir: self.dir.join(path),
            state_dir: self.state_dir.join("modules").join(format!("{:x}", Sha256::digest(bytes_of(path)))),
            patterns: Arc::new(self.patterns.for_submodule()),
            configured: Arc::new(self.configured.for_submodule()),
            confine: self.confine.clone(),
        }
    }
}
