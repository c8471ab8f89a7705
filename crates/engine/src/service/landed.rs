//! Holding a request to land, and a landing on record, against the user's branches as they are now.

use super::{Service, to_git};
use crate::error::{Error, Result};
use greenrail_core::{
    ids::{Oid, RunId},
    run::Run,
};
use greenrail_git::Repo;

impl Service {
    pub(super) fn require_place_to_land(&self, id: &RunId, onto: Option<&str>) -> Result<()> {
        let run = self.load(id)?;
        let repo = self.repo_of(&run)?;
        let (last, by_hand) = (run.landings().last(), format!("`git merge {}`", id.branch()));
        if let Some(onto) = onto {
            // A misspelt branch would otherwise become the run's target, and the run would wait for it.
            let tip = repo.branch_tip(onto).map_err(Error::refused)?.ok_or_else(|| {
                Error::Refused(format!("there is no branch {onto:?}; name one that `git branch` lists"))
            })?;
            // Only what has not landed would land.
            if let Some((branch, landed)) = last.filter(|(branch, _)| *branch != onto) {
                return holds(&repo, &tip, landed)?.then_some(()).ok_or_else(|| {
                    Error::Refused(format!(
                        "{id} has landed on {branch} as {}, which {onto} lacks; merge that first, or take the whole run with {by_hand}",
                        landed.short()
                    ))
                });
            }
        }
        // With nothing left to move, the command would report a landing as if it still stood.
        if !run.has_unlanded_commits()
            && let Some(lost) = lost_landing(&repo, &run)?
        {
            return Err(Error::Refused(format!("{lost}; if its work is gone too, get it back with {by_hand}")));
        }
        Ok(())
    }
}

/// Names a landing that its branch no longer holds, as after a reset or a rebase.
pub(super) fn lost_landing(repo: &Repo, run: &Run) -> Result<Option<String>> {
    for (branch, landed) in run.landings() {
        let tip = match repo.branch_tip(branch)? {
            None => repo.renamed_branch(branch)?.map(|renamed| repo.branch_tip(&renamed)).transpose()?.flatten(),
            tip => tip,
        };
        // A branch that is gone has most likely been merged into the one that is checked out.
        let tip = tip.or_else(|| repo.head().ok());
        if !tip.map_or(Ok(false), |tip| holds(repo, &tip, landed))? {
            return Ok(Some(format!("{branch} no longer has {}, as which {} landed", landed.short(), run.spec().id)));
        }
    }
    Ok(None)
}

/// Git may have collected `commit` by now.
fn holds(repo: &Repo, tip: &greenrail_git::Oid, commit: &Oid) -> Result<bool> {
    Ok(repo.find_commit(to_git(commit)?.as_str())?.map_or(Ok(false), |commit| repo.is_ancestor(&commit, tip))?)
}
