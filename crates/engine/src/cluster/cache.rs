//! Fetches a run's commits from the exchange, into a worker's cache or into another clone.

use super::Cluster;
use crate::{
    error::{Error, Result},
    files::lock_file,
    home::Home,
    log::OrLog,
};
use greenrail_core::run::{Run, rules};
use greenrail_git::{PRIVATE_REFS, Repo};
use greenrail_types::ids::{Oid, RunId};
use std::{fs::File, path::Path};
use tracing::debug;

/// A repository with no checkout, filled from the exchange.
#[derive(Clone)]
pub(crate) struct Cache {
    pub repo: Repo,
}

impl Cache {
    /// Opens the cache for a run's repository. It is named after the checkout's folder, so that the runs of one
    /// repository share objects and workspaces.
    pub(crate) fn open(home: &Home, run: &Run) -> Result<Self> {
        let name = Path::new(&run.spec().repository).file_name().unwrap_or_default().to_string_lossy();
        let plain: String = name.chars().map(|it| if it.is_alphanumeric() || it == '-' { it } else { '_' }).collect();
        let dir = home.root().join("repositories").join(if plain.is_empty() { "_" } else { &plain });
        Ok(Self { repo: Repo::cache_at(&dir, &run.spec().base)? })
    }

    pub(crate) fn fetch(&self, cluster: &Cluster, run: &RunId, commits: &[Oid]) -> Result<()> {
        // Fetch under a lock, so that jobs that start together do not each fetch the whole history.
        let _lock = lock_file(&self.repo.root().join(".fetching"), File::lock).map_err(Error::Files)?;
        if self.repo.has_complete_commits(commits)? {
            return Ok(());
        }
        let refs: Vec<_> = commits.iter().map(|commit| (run.shared_ref(commit), run.shared_ref(commit))).collect();
        Ok(cluster.exchange.fetch(&self.repo, &refs)?)
    }

    /// Fetches all of a run's commits, because a reader may want one that no job has named. Returns whether `wanted`
    /// are here now.
    pub(crate) fn fetch_all(&self, cluster: &Cluster, run: &RunId, wanted: &[Oid]) -> Result<bool> {
        let has_fetched = fetch_all(cluster, &self.repo, run, wanted)?;
        Ok(!has_fetched || self.repo.has_complete_commits(wanted)?)
    }

    /// Drops a run's refs. One commit stays, so that the next run fetches only what is new.
    pub(crate) fn forget(&self, run: &RunId) -> Result<()> {
        let refs = self.repo.list_refs(&run.refs())?;
        if let Some((_, commit)) = refs.first() {
            self.repo.set_refs(&[(&format!("{PRIVATE_REFS}_kept"), commit)])?;
        }
        self.repo.delete_refs(&refs.iter().map(|(name, _)| name).collect::<Vec<_>>())?;
        Ok(self.repo.compact()?)
    }
}

/// Fetches all that the exchange has of a run, unless `wanted` are here already. Says whether it did.
fn fetch_all(cluster: &Cluster, repo: &Repo, run: &RunId, wanted: &[Oid]) -> Result<bool> {
    if repo.has_complete_commits(wanted)? {
        return Ok(false);
    }
    let all = format!("{}*", run.refs());
    cluster.exchange.fetch(repo, &[(all.clone(), all)])?;
    Ok(true)
}

/// Prepares a clone to continue a run that another clone has worked on. It fetches the run's commits, and restores its
/// saved work and its branch.
pub(crate) fn restore(cluster: &Cluster, repo: &Repo, run: &Run) -> Result<()> {
    let id = &run.spec().id;
    let mut wanted: Vec<_> =
        run.tasks().saved_work().map(|(_, work)| &work.commit).chain([run.head()]).cloned().collect();
    let orders: Vec<_> = run.jobs().active_ids().filter_map(|job| rules::order(run, job)).collect();
    wanted.extend(orders.iter().flat_map(|order| order.commits()).cloned());
    if !fetch_all(cluster, repo, id, &wanted)? {
        return Ok(());
    }
    for (_, work) in run.tasks().saved_work() {
        // A fix that the user made on another machine may never have reached the exchange.
        repo.set_refs(&[(&work.saved, &work.commit)]).or_log("restore the ref of saved work");
    }
    let branch = id.branch();
    let head = run.head().clone();
    // A branch that has diverged is left alone. The next merge says what is wrong with it.
    let moved = match repo.branch_tip(&branch)? {
        Some(tip) if repo.is_ancestor(&tip, &head)? => repo.move_branch(&branch, &tip, &head)?,
        _ => repo.create_branch(&branch, &head)?,
    };
    debug!(?moved, "brought the run branch up to date in this clone");
    Ok(())
}
