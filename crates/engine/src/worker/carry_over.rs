//! Decides how long the caches of a workspace may be used.
//!
//! Whatever runs an agent's code may leave anything in a cache. So from then on the workspace's caches serve only that
//! run. The next run gets them from a [`Seed`], which only work on the user's own commits writes.

use super::{
    error::Result,
    runner::{HomeChanges, WorkspaceRunner},
};
use crate::{
    confinement::Confinement,
    files::{changed_at, link_once, path_text, read_json, remove, write_atomically},
    log::OrLog,
    pool::{Extras, Kind, Seed, SeedContents, share_downloads},
};
use greenrail_exec::sandbox::UserCaches;
use greenrail_languages::products::Product;
use greenrail_types::ids::Oid;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use tracing::debug;

/// What a workspace's caches have seen.
#[derive(Serialize, Deserialize)]
struct CacheHistory {
    /// The workspace's path for the programs that wrote them. Many caches work at no other.
    path: String,
    /// The [mark](WorkspaceRunner::run_mark) of the run whose agents' code has run here.
    used_by: Option<String>,
}

/// What has become of the caches before a reset.
pub(super) enum Caches {
    CarriedOn,
    /// Only these paths of the workspace may stay, and they are as in the seed.
    Renewed(Vec<PathBuf>),
}

impl WorkspaceRunner<'_> {
    /// Tells this run from all others, even from a deleted one of the same name.
    pub(super) fn run_mark(&self) -> Result<String> {
        let shared = self.job.shared;
        let link = shared.home.create_run(&shared.run).map_err(std::io::Error::other)?.join("mark");
        let now = std::time::SystemTime::now().duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        link_once(Path::new(&format!("{}-{}", shared.run, now.as_nanos())), &link)?;
        Ok(path_text(std::fs::read_link(link)?))
    }

    fn history(&self) -> Option<CacheHistory> {
        read_json(&self.slot.cache_history())
    }

    fn write_history(&self, used_by: Option<String>) -> Result<()> {
        let history = CacheHistory { path: path_text(self.workspace_as_seen()?), used_by };
        Ok(write_atomically(&self.slot.cache_history(), &serde_json::to_vec(&history)?)?)
    }

    /// Whether only the user's own code has run here since the caches were renewed.
    pub(super) fn has_clean_caches(&self) -> bool {
        self.history().is_some_and(|history| history.used_by.is_none())
    }

    /// Call this before an agent runs here, or any code that is not in the user's own commit.
    pub(super) fn distrust_caches(&self) -> Result<()> {
        if self.has_clean_caches() { self.write_history(Some(self.run_mark()?)) } else { Ok(()) }
    }

    /// Makes the next reset renew the caches, if an agent's code has run here.
    pub(super) fn ask_for_clean_caches(&self) -> Result<()> {
        if self.has_clean_caches() { Ok(()) } else { Ok(remove(&self.slot.cache_history())?) }
    }

    pub(super) fn is_users_own(&self, files: &Oid) -> bool {
        self.job.run_config.base.as_ref() == Some(files)
    }

    /// When the first untrusted program started here. Without a record of that, every file is suspect.
    fn distrusted_since(&self) -> i128 {
        self.slot.cache_history().metadata().map_or(0, |found| changed_at(&found))
    }

    fn build_seed(&self) -> Result<Seed> {
        Ok(self.job.shared.pool.build_seed(&self.workspace_as_seen()?))
    }

    fn has_own_downloads(&self) -> Result<bool> {
        Ok(matches!(self.confinement()?, Confinement::Limits { .. }) && !self.slot.is_for_a_person())
    }

    /// Replaces the caches if they cannot serve this run. Once the reset has removed the rest, call
    /// [`Self::finish_renewal`].
    pub(super) fn renew_caches(&self) -> Result<Caches> {
        let path = path_text(self.workspace_as_seen()?);
        let mark = self.run_mark()?;
        if self.history().is_some_and(|it| it.path == path && it.used_by.is_none_or(|run| run == mark)) {
            return Ok(Caches::CarriedOn);
        }
        debug!(dir = ?self.slot.files(), "renewing the caches of a workspace");
        if self.has_own_downloads()? {
            let folders = self.slot.cache_folders();
            if self.slot.tools_seed().restore(self.slot.dir(), self.distrusted_since())?.is_none() {
                remove(&folders.tools)?;
                remove(&self.slot.hook_tools_record())?;
            }
            if !self.restore_downloads()? {
                // What set-up installed may refer to them.
                remove(&self.slot.setup_record())?;
                remove(&folders.downloads)?;
            }
        }
        let Some(seed) = self.build_seed()?.restore(&self.slot.files(), self.distrusted_since())? else {
            return Ok(Caches::Renewed(Vec::new()));
        };
        // Build tools go by dates, and those of this workspace's files say nothing about what another one built.
        if seed.slot != self.slot.number() && !seed.paths.is_empty() {
            self.workspace()?.rewrite_all_at_next_reset()?;
        }
        Ok(Caches::Renewed(seed.paths))
    }

    pub(super) fn finish_renewal(&self) -> Result<()> {
        self.write_history(None)
    }

    fn restore_downloads(&self) -> Result<bool> {
        Ok(self.job.shared.pool.download_seed().restore(self.slot.dir(), self.distrusted_since())?.is_some())
    }

    /// Without a view, takes back what earlier checks of this run did to the download caches.
    pub(super) fn undo_changes_to_downloads(&self) -> Result<()> {
        if self.has_own_downloads()? && self.slot.kind() == Some(Kind::Checks) && !self.has_clean_caches() {
            self.restore_downloads()?;
        }
        Ok(())
    }

    /// Offers what the last program downloaded to the repository's other workspaces, if only the user's code ran.
    pub(super) fn keep_downloads(&self, changes: HomeChanges) -> Result<()> {
        let shared = self.job.shared;
        if !self.has_clean_caches() || self.slot.is_for_a_person() {
            return Ok(());
        }
        // A failure costs only the time to download again.
        if self.confinement()? == Confinement::View {
            let layer = if changes == HomeChanges::Kept { self.slot.installed() } else { self.slot.thrown_away() };
            share_downloads(&layer, &shared.pool.shared_downloads(), &UserCaches::of(&shared.user))
                .or_log("share what was downloaded");
        } else if self.has_own_downloads()? {
            let save = |seed: Seed, folder: &Path, extras| {
                let paths = vec![folder.file_name().unwrap_or_default().into()];
                let contents = SeedContents { slot: self.slot.number(), paths };
                seed.save(self.slot.dir(), &contents, extras).or_log("save the downloads");
            };
            let folders = self.slot.cache_folders();
            save(shared.pool.download_seed(), &folders.downloads, Extras::Kept);
            save(self.slot.tools_seed(), &folders.tools, Extras::Removed);
        }
        Ok(())
    }

    /// Saves the build caches for later runs, if only the user's code has written them.
    pub(super) fn keep_builds(&self) -> Result<()> {
        if !self.has_clean_caches() || self.job.run_config.config.workspace.keep.is_empty() {
            return Ok(());
        }
        let mut paths = self.workspace_keeping(&[])?.kept_paths()?;
        let installed = self.installed_paths();
        // If git does not ignore the installed packages, the caches among them are listed one by one.
        let is_installed = |path: &PathBuf| installed.iter().any(|product| path.starts_with(product));
        paths.retain(|path| !is_installed(path) && Product::at(&path_text(path)) != Product::Dependencies);
        let contents = SeedContents { slot: self.slot.number(), paths };
        self.build_seed()?.save(&self.slot.files(), &contents, Extras::Removed).or_log("save the build caches");
        Ok(())
    }
}
