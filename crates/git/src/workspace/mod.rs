//! A workspace: a directory of files in which an agent or a check works.
//!
//! A *reset* (`reset.rs`) makes the directory hold the files of a commit. A *snapshot* (`snapshot.rs`) saves its files
//! as a tree. Both use an index that greenrail keeps outside the directory, so they work whatever an agent did to the
//! `.git` inside it.

mod borrowed;
mod caches;
mod clean;
mod clean_folders;
mod copies;
mod dot_git;
mod external_dir;
mod fast_reset;
mod last_reset;
mod letter_case;
mod patterns;
mod reset;
mod setup;
mod snapshot;
mod staged;
mod stash;
mod status_scan;
mod verbatim;

use crate::{
    Error, Repo, Result,
    error::IoContext,
    files::{self, FileLock},
    git_text::bytes_of,
    process::{Confine, Git},
};
use std::{
    fs::Metadata,
    path::{Path, PathBuf},
    sync::Arc,
};

use sha2::{Digest, Sha256};
use tracing::debug;

pub use borrowed::CheckoutAlias;
pub use reset::{ResetResult, ShowChangesAs};
pub use setup::SetupTraces;
pub use snapshot::WorkspaceSnapshot;

use patterns::Patterns;

#[derive(Clone, Default)]
pub struct WorkspaceOptions {
    /// Ignored files to copy from the user's checkout: globs from the root.
    pub copy: Vec<String>,
    /// Ignored paths that survive a reset. As in `.gitignore`, one with no `/` before its end matches at any depth.
    pub keep: Vec<String>,
    /// Patterns for the files that the set-up command made. They work like `keep`, except that they survive a reset even
    /// if git does not ignore them, and that an agent can still add such a file to its work with `git add -f`.
    pub setup_products: Vec<String>,
    /// Those products of which the directory holds only what programs have changed. Nothing in them is ever work.
    pub layered: Vec<PathBuf>,
    /// The sandbox for git. It is used if content filters are configured, because a filter may run a file that the
    /// agent wrote.
    pub confine: Option<Confine>,
}

/// A handle to a workspace. All state is on disk, so another process can make its own handle and carry on. A lock makes
/// calls take turns.
#[derive(Clone)]
pub struct Workspace {
    repo: Repo,
    dir: PathBuf,
    state_dir: PathBuf,
    patterns: Arc<Patterns>,
    /// Like `patterns`, but only what the user configured, without [`WorkspaceOptions::setup_products`].
    configured: Arc<Patterns>,
    /// Only [`WorkspaceOptions::setup_products`].
    products: Arc<Patterns>,
    layered: Vec<PathBuf>,
    confine: Option<Confine>,
    alias: CheckoutAlias,
}

impl Workspace {
    /// Makes a handle, and changes nothing on disk. `dir` will hold the files, and the first reset removes whatever is
    /// there. `state_dir` is for greenrail alone; no agent may be able to write there.
    pub fn new(repo: &Repo, dir: &Path, state_dir: &Path, options: WorkspaceOptions) -> Result<Workspace> {
        let dir = std::path::absolute(dir).cannot("find", dir)?;
        let state_dir = std::path::absolute(state_dir).cannot("find", state_dir)?;
        let holds_repo = |dir: &Path| {
            // This fails if the folder does not exist yet, which is normal.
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

    /// Like [`Workspace::new`], without the checks on where the folders are.
    fn at(repo: &Repo, dir: PathBuf, state_dir: PathBuf, options: WorkspaceOptions) -> Result<Workspace> {
        let WorkspaceOptions { copy, keep, setup_products, layered, confine } = options;
        let products = Arc::new(Patterns::new(&[], &setup_products)?);
        let configured = Arc::new(Patterns::new(&copy, &keep)?);
        let patterns = if setup_products.is_empty() {
            configured.clone()
        } else {
            Arc::new(Patterns::new(&copy, &[keep, setup_products].concat())?)
        };
        let alias = CheckoutAlias::new(repo, &state_dir);
        Ok(Workspace { repo: repo.clone(), dir, state_dir, patterns, configured, products, layered, confine, alias })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Removes the files and the state. Links are removed, never followed.
    pub fn remove(&self) -> Result<()> {
        let _lock = self.lock()?;
        last_reset::LastReset::delete(&self.state_dir)?;
        files::remove(&self.dir)?;
        files::remove(&self.state_dir)
    }

    /// Takes the workspace's lock. This also waits for any git that an earlier holder left running. After that, git's
    /// lock files on our indexes must be stale, so they are removed.
    fn lock(&self) -> Result<FileLock> {
        let lock = FileLock::wait_for(&self.state_dir, "lock")?;
        for index in [self.index(), self.draft_index()] {
            files::remove(&index.with_extension("lock"))?;
        }
        Ok(lock)
    }

    /// The index that describes what the last reset wrote. Only a reset changes it, so the next reset rewrites every
    /// file that was touched since.
    fn index(&self) -> PathBuf {
        self.state_dir.join("index")
    }

    /// A temporary index, in which a snapshot is put together.
    fn draft_index(&self) -> PathBuf {
        self.state_dir.join("draft")
    }

    /// A git command on this workspace's files and on `index`, which holds the workspace's lock while it runs.
    fn git<'a>(&'a self, lock: &'a FileLock, index: &Path) -> Git<'a> {
        let git = self.repo.git_in(&self.dir, index).holding_lock(lock);
        if !self.repo.has_filters() {
            return git;
        }
        let Some(confine) = &self.confine else { return git.without_terminal() };
        let mut writable = vec![self.dir.clone(), self.state_dir.clone(), self.repo.objects_dir()];
        writable.extend(self.repo.lfs_storage().filter(|lfs| lfs.is_dir()));
        git.without_terminal().confined(confine, writable)
    }

    /// The metadata of a regular file in the workspace's own `.git`. An agent may have done anything to that folder, so
    /// a file that cannot be inspected counts as missing.
    fn inspect_git_file(&self, path: &str) -> Option<Metadata> {
        match files::inspect_within(&self.dir, Path::new(path)) {
            Ok(found) => found.filter(Metadata::is_file),
            Err(error) => {
                debug!(%error, "could not inspect a file in the workspace's .git; treating it as missing");
                None
            }
        }
    }

    fn is_layered(&self, path: &Path) -> bool {
        self.layered.iter().any(|folder| path.starts_with(folder))
    }

    /// The workspace of the submodule at `path`.
    fn nested(&self, path: &Path, repo: Repo) -> Workspace {
        Workspace {
            repo,
            dir: self.dir.join(path),
            state_dir: self.state_dir.join("modules").join(format!("{:x}", Sha256::digest(bytes_of(path)))),
            patterns: Arc::new(self.patterns.for_submodule()),
            configured: Arc::new(self.configured.for_submodule()),
            products: Arc::default(),
            layered: Vec::new(),
            confine: self.confine.clone(),
            alias: self.alias.clone(),
        }
    }
}
