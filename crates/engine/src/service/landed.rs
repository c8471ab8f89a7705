//! Holding a request to land, and a landing on record, against the user's branches as they are now.

use super::{Service, to_git};
use crate::error::{Error, Result};
use greenrail_core::{ids::RunId, run::Run};
use greenrail_git::Repo;

impl Service {
    pub(super) fn require_place_to_land(&self, id: &RunId, onto: Option<&str>) -> Result<()> {
        let run = self.load(id)?;
        let repo = self.repo_of(&run)?;
        // A misspelt branch would otherwise become the run's target, and the run would wait for it.
        if let Some(branch) = onto
            && repo.branch_tip(branch).map_err(Error::refused)?.is_none()
        {
            return Err(Error::Refused(format!("there is no branch {branch:?}; name one that `git branch` lists")));
        }
        // With nothing left to move, the command would report that landing as if it still stood.
        if !run.has_unlanded_commits()
            && let Some(lost) = lost_landing(&repo, &run)?
        {
            let branch = id.branch();
            return Err(Error::Refused(format!(
                "{lost}; if its work is gone too, get it back with `git merge {branch}`"
            )));
        }
        Ok(())
    }
}

/// Says so if the branch no longer holds the run's last landing, as after a reset or a rebase.
pub(super) fn lost_landing(repo: &Repo, run: &Run) -> Result<Option<String>> {
    let Some((branch, landed)) = run.last_landing() else { return Ok(None) };
    let tip = match repo.branch_tip(branch)? {
        None => repo.renamed_branch(branch)?.map(|renamed| repo.branch_tip(&renamed)).transpose()?.flatten(),
        tip => tip,
    };
    let holds = match tip.zip(repo.find_commit(to_git(landed)?.as_str())?) {
        Some((tip, landed)) => repo.is_ancestor(&landed, &tip)?,
        None => false,
    };
    Ok((!holds).then(|| format!("{branch} no longer has {}, as which {} landed", landed.short(), run.spec().id)))
}
