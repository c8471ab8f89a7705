//! Compares a run with the user's branches as they are now, in order to show the run or to check a request to land.

use super::merged::may_be_merged;
use crate::{
    branch_changes::{BranchInspector, tip_of},
    error::{Error, Kind, Result},
    log::OrLog,
    service::Service,
};
use greenrail_core::{
    cause::Warning,
    run::{BranchChanges, Run, rules},
};
use greenrail_git::Repo;
use greenrail_messages::NextStep;
use greenrail_types::ids::{Oid, RunId};
use greenrail_view::{Report, RunView};
use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    path::Path,
};

impl Service {
    /// The run as the next command will find it: with the user's commits, and without a landing that they reset away.
    pub(crate) fn load_with_branch_changes(&self, id: &RunId) -> Result<Run> {
        let run = self.load(id)?;
        let Some(repo) = self.repo_of(&run).or_log("find the run's repository") else { return Ok(run) };
        let changes = self.branch_changes_of(&run, &repo)?;
        Ok(rules::reconciled(run, changes))
    }

    /// The user's changes to the run's branches. An active run reports none, because its branch may move between
    /// reading the journal and reading git.
    pub(crate) fn branch_changes_of(&self, run: &Run, repo: &Repo) -> Result<BranchChanges> {
        if !run.lifecycle().is_at_rest() {
            return Ok(BranchChanges::default());
        }
        BranchInspector::of(run, repo, &*self.store()?).changes()
    }

    /// Updates the listed runs whose landing is no longer in the history of their branch, and those that the user has
    /// merged. This takes a git process or two for each branch, however many runs it has.
    pub(crate) fn compare_with_branches(&self, views: &mut [RunView]) {
        let mut by_branch: HashMap<(String, String), Vec<&mut RunView>> = HashMap::new();
        for view in views.iter_mut().filter(|view| (view.base_moved && view.landed.is_some()) || may_be_merged(view)) {
            let branch = (view.repository.clone(), view.target.clone().unwrap_or_default());
            by_branch.entry(branch).or_default().push(view);
        }
        for ((checkout, branch), mut views) in by_branch {
            // The list is still useful if a repository cannot be read, and `status` names the cause.
            self.correct_on_branch(Path::new(&checkout), &branch, &mut views).or_log("compare runs with their branch");
        }
    }

    fn correct_on_branch(&self, checkout: &Path, branch: &str, views: &mut [&mut RunView]) -> Result<()> {
        let repo = Repo::discover(checkout)?;
        let Some(tip) = tip_of(&repo, branch)? else { return Ok(()) };
        let mut unlanded: Vec<_> = views.iter_mut().filter(|view| may_be_merged(view)).collect();
        let are_merged = self.are_merged(&repo, &tip, &unlanded.iter().map(|view| &***view).collect::<Vec<_>>())?;
        for (view, _) in unlanded.iter_mut().zip(are_merged).filter(|(_, is_merged)| *is_merged) {
            view.mark_merged();
        }
        let landed = views.iter().filter_map(|view| view.landed.as_deref());
        let landed = landed.map(|commit| commit.parse::<Oid>().map_err(Error::internal)).collect::<Result<Vec<_>>>()?;
        let missing = if landed.is_empty() { Vec::new() } else { repo.not_in_history(&tip, &landed)? };
        let missing: HashSet<_> = missing.iter().map(Oid::as_str).collect();
        for view in views.iter_mut().filter(|view| view.landed.as_deref().is_some_and(|it| missing.contains(it))) {
            **view = self.report(&RunId::new(&view.id))?.run;
        }
        Ok(())
    }

    pub(crate) fn validate_landing_target(&self, id: &RunId, onto: Option<&str>) -> Result<()> {
        let Some(onto) = onto else { return Ok(()) };
        let run = self.load_with_branch_changes(id)?;
        let repo = self.repo_of(&run)?;
        // A misspelt branch would otherwise become the run's target, and the run would wait for it.
        let tip = repo.branch_tip(onto).map_err(Error::before_any_change)?;
        let tip = tip.ok_or_else(|| {
            Error::refused(
                Kind::UnknownRevision,
                format!("there is no branch {onto:?}; name one that `git branch` lists"),
            )
        })?;
        // Only the part that has not landed yet would land, so the other branch must already have the earlier landing.
        match run.delivery().landings().last().map(|landing| (&landing.branch, &landing.moved.to)) {
            Some((branch, landed)) if branch != onto && !has_in_history(&repo, &tip, landed)? => Err(Error::refused(
                Kind::Refused,
                format!(
                    "{id} has landed on {branch} as {}, which {onto} lacks; merge that first, or take the whole run with \
                 `git merge {}`",
                    landed.short(),
                    id.branch()
                ),
            )),
            _ => Ok(()),
        }
    }
}

/// The run without the landings that are lost. The user's commits are left out: they are not verified yet.
pub(crate) fn without_lost_landings<'a>(run: &'a Run, changes: &BranchChanges) -> Cow<'a, Run> {
    match changes.lost_landings {
        0 => Cow::Borrowed(run),
        lost_landings => Cow::Owned(rules::reconciled(run.clone(), BranchChanges { lost_landings, own_commits: None })),
    }
}

pub(crate) fn warn_of_user_commits(report: &mut Report, id: &RunId, changes: &BranchChanges) {
    let Some(commits) = &changes.own_commits else { return };
    report.add_warnings(&[Warning::UnverifiedCommits { branch: id.branch(), tip: commits.tip.clone() }]);
    report.amend(|view, _| {
        if view.next.is_empty() {
            view.next.push(NextStep::Land.command(id));
        }
    });
}

/// Names a landing that its branch no longer holds, as after a reset or a rebase.
pub(crate) fn lost_landing(repo: &Repo, run: &Run) -> Result<Option<String>> {
    for landing in run.delivery().landings() {
        let branch = &landing.branch;
        let landed = &landing.moved.to;
        let tip = tip_of(repo, branch)?;
        // A branch that is gone has most likely been merged into the one that is checked out.
        let tip = tip.or_else(|| repo.head().ok());
        if !tip.map_or(Ok(false), |tip| has_in_history(repo, &tip, landed))? {
            return Ok(Some(format!("{branch} no longer has {}, as which {} landed", landed.short(), run.spec().id)));
        }
    }
    Ok(None)
}

/// Whether `commit` is in the history of `tip`. It is not if `git gc` has removed it.
fn has_in_history(repo: &Repo, tip: &Oid, commit: &Oid) -> Result<bool> {
    Ok(repo.find_commit(commit.as_str())?.map_or(Ok(false), |commit| repo.is_ancestor(&commit, tip))?)
}
