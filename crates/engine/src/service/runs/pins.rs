//! Keeping a run's commits from `git gc`, and its branch in place. The journal is the truth; the branch is a copy.

use crate::error::Result;
use greenrail_core::run::Run;
use greenrail_git::{Repo, in_parallel};
use greenrail_types::ids::Oid;
use tracing::debug;

/// Pins what a new run starts from, and makes its branch.
pub(crate) fn create_run_branch(repo: &Repo, run: &Run) -> Result<()> {
    let spec = run.spec();
    let base = spec.base.clone();
    repo.set_refs(&[(&spec.id.pin("base"), &base)])?;
    if let Some(tip) = spec.target_tip.as_ref().filter(|tip| **tip != spec.base) {
        repo.set_refs(&[(&spec.id.commit_pin(tip), tip)])?;
    }
    let created = repo.create_branch(&spec.id.branch(), &base)?;
    debug!(?created, "created the run branch");
    Ok(())
}

/// Pins the commits of the run that none of its refs holds, and makes its branch again if that is gone. Jobs pin what
/// they make, so this finds the commits that came from elsewhere, and those of a run that an older release stored.
pub(crate) fn restore(repo: &Repo, run: &Run) -> Result<()> {
    let id = &run.spec().id;
    let commits = run.commits().into_iter().cloned().collect::<Vec<Oid>>();
    let (unpinned, tip) = in_parallel(|| repo.not_reached_from(&id.refs(), &commits), || repo.branch_tip(&id.branch()));
    let unpinned = unpinned?;
    let names: Vec<String> = unpinned.iter().map(|commit| id.commit_pin(commit)).collect();
    repo.set_refs(&names.iter().map(String::as_str).zip(&unpinned).collect::<Vec<_>>())?;
    if tip?.is_none() {
        // A branch that cannot be made must not keep the run from being aborted or undone. The next car names the cause.
        let created = repo.create_branch(&id.branch(), run.head());
        debug!(?created, "the run branch was missing, and is created again");
    }
    Ok(())
}
