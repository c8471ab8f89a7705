//! Keeps a run's commits safe from `git gc` with refs, called pins, and keeps its branch in place. The journal says
//! where the run is, and the branch only reflects that.

use crate::error::Result;
use greenrail_core::run::Run;
use greenrail_git::{Repo, in_parallel};
use greenrail_types::ids::Oid;
use tracing::debug;

/// Pins what a new run starts from, and makes its branch.
pub(crate) fn create_run_branch(repo: &Repo, run: &Run) -> Result<()> {
    let spec = run.spec();
    let base = &spec.base;
    repo.set_refs(&[(&spec.id.pin("base"), base)])?;
    if let Some(tip) = spec.target_tip.as_ref().filter(|tip| **tip != spec.base) {
        repo.set_refs(&[(&spec.id.commit_pin(tip), tip)])?;
    }
    let created = repo.create_branch(&spec.id.branch(), base)?;
    debug!(?created, "created the run branch");
    Ok(())
}

/// Pins the run's commits that none of its refs holds, and creates its branch again if that is gone. Jobs pin the
/// commits that they make, so this only finds commits that came from elsewhere, or from a run of an older release.
pub(crate) fn restore(repo: &Repo, run: &Run) -> Result<()> {
    let id = &run.spec().id;
    let commits = run.commits().into_iter().cloned().collect::<Vec<Oid>>();
    let (unpinned, tip) = in_parallel(|| repo.not_reached_from(&id.refs(), &commits), || repo.branch_tip(&id.branch()));
    let unpinned = unpinned?;
    let names: Vec<String> = unpinned.iter().map(|commit| id.commit_pin(commit)).collect();
    repo.set_refs(&names.iter().map(String::as_str).zip(&unpinned).collect::<Vec<_>>())?;
    if tip?.is_none() {
        // If the branch cannot be created, the run must still be able to abort or undo. The next merge reports the
        // cause.
        let created = repo.create_branch(&id.branch(), run.head());
        debug!(?created, "the run branch was missing, and is created again");
    }
    Ok(())
}
