//! Finds out what the user has done to a run's branches with git: commits on the run branch, and landings reset away.

use crate::{
    error::{Error, Kind, Result},
    worker::{RunConfig, Source, Worker},
};
use greenrail_core::{
    brief::CommitRange,
    run::{BranchChanges, OwnCommits, Run, rules},
};
use greenrail_git::{Commit, Merge, Repo};
use greenrail_store::Store;
use greenrail_types::{ids::Oid, text};

/// Compares a run's journal with the branches in one clone.
pub(crate) struct BranchInspector<'a> {
    repo: &'a Repo,
    run: &'a Run,
    /// With a shared store, the run may have landed in another clone.
    is_shared: bool,
    /// The branch that the run is to land on.
    target: Option<&'a str>,
}

impl<'a> BranchInspector<'a> {
    pub(crate) fn of(run: &'a Run, repo: &'a Repo, store: &dyn Store) -> Self {
        Self { repo, run, is_shared: store.queue().is_some(), target: run.delivery().target() }
    }

    pub(crate) fn landing_on(self, branch: Option<&'a str>) -> Self {
        Self { target: branch.or(self.target), ..self }
    }

    /// What the user has changed with git since the journal was last written. This changes no ref.
    pub(crate) fn changes(&self) -> Result<BranchChanges> {
        if !rules::can_reconcile(self.run) {
            return Ok(BranchChanges::default());
        }
        Ok(BranchChanges { lost_landings: self.lost_landings()?, own_commits: self.own_commits()?.map(Box::new) })
    }

    /// Saves and pins the user's commits, before the journal names them.
    pub(crate) fn save_commits(&self, commits: &mut OwnCommits, worker: &Worker, run_config: &RunConfig) -> Result<()> {
        let id = &self.run.spec().id;
        let source = Source::Commit(commits.tip.clone());
        let (save_as, inspection) = rules::submission_of_own_commits(self.run);
        let work = worker
            .capture(source, self.run.head(), &save_as, &inspection, run_config)
            .map_err(|why| Error::failed(Kind::Failed, why))?;
        if !work.with_secrets.is_empty() {
            return Err(Error::refused(
                Kind::Refused,
                format!(
                    "your commits on {} put a secret in {}; take it out with `git commit --amend` or `git rebase`, and try again",
                    id.branch(),
                    text::list(&work.with_secrets)
                ),
            ));
        }
        for commit in [&commits.tip].into_iter().chain(&commits.upstream) {
            self.repo.set_refs(&[(&id.commit_pin(commit), commit)])?;
        }
        commits.work = Some(work);
        Ok(())
    }

    fn own_commits(&self) -> Result<Option<OwnCommits>> {
        let branch = self.run.spec().id.branch();
        let head = self.run.head().clone();
        let Some(tip) = self.repo.branch_tip(&branch)?.filter(|tip| *tip != head) else { return Ok(None) };
        // The branch may also be out of date through no act of the user: another clone took the run over, or the power
        // failed.
        if self.repo.was_last_moved_by_us(&branch)? || self.repo.find_commit(head.as_str())?.is_none() {
            return Ok(None);
        }
        let dropped = self.repo.commits_between(&tip, &head)?;
        Ok(Some(OwnCommits {
            tree: self.repo.tree_of(&tip)?,
            dropped: dropped.iter().map(|commit| commit.id.clone()).collect(),
            upstream: self.upstream(&head, &tip)?,
            tip,
            work: None,
        }))
    }

    /// The commit from which the run branch has yet to land, if the user's commits have changed that.
    fn upstream(&self, head: &Oid, tip: &Oid) -> Result<Option<Oid>> {
        let target = self.target.map(|name| tip_of(self.repo, name)).transpose()?.flatten();
        let Some(shared) = self.repo.merge_base(tip, target.as_ref().unwrap_or(head))? else {
            let branch = self.run.spec().id.branch();
            return Err(Error::refused(
                Kind::Refused,
                format!(
                    "{branch} no longer shares any history with your branch; put it back with `git branch -f {branch} {head}`"
                ),
            ));
        };
        let mut start = None;
        for known in [&self.run.own_change().from, &self.run.spec().base] {
            if start.is_none() && self.repo.is_ancestor(known, tip)? {
                start = Some(known.clone());
            }
        }
        if start.is_some() && (shared == *tip || self.repo.is_ancestor(&shared, head)?) {
            return Ok(None);
        }
        // A rebase makes a copy of the commit that holds the uncommitted changes.
        if start.is_none() && self.run.spec().options.dirty_base {
            let commits = self.repo.commits_between(&shared, tip)?;
            start = commits.into_iter().find(Commit::is_private).map(|commit| commit.id);
        }
        match start {
            Some(start) => Ok(Some(self.with_start(&shared, &start)?)),
            None => Ok(Some(shared)),
        }
    }

    /// Returns `shared` with the run's starting point merged in. The starting point may hold things that the user's
    /// branch lacks, such as uncommitted changes or a commit that they have since amended. Those must not land, so they
    /// are treated as if the branch had them.
    fn with_start(&self, shared: &Oid, start: &Oid) -> Result<Oid> {
        let Some(fork) = self.repo.merge_base(start, shared)?.filter(|fork| fork != start) else {
            return Ok(shared.clone());
        };
        let tree = match self.repo.merge(&fork, start, shared)? {
            Merge::Clean { tree } => tree,
            Merge::Conflicted { .. } => self.repo.tree_of(shared)?,
        };
        Ok(self.repo.private_commit(&tree, shared, "The user's branch, with what the run started from")?)
    }

    fn lost_landings(&self) -> Result<usize> {
        let mut lost = 0;
        for landing in self.run.delivery().landings().iter().rev() {
            if !self.is_lost(&landing.branch, &landing.moved)? {
                break;
            }
            lost += 1;
        }
        Ok(lost)
    }

    /// Whether the user has removed a landing from its branch. It still counts if the branch has it in any form: as it
    /// landed, rebased, or squashed into another commit.
    fn is_lost(&self, branch: &str, moved: &CommitRange) -> Result<bool> {
        // A branch that is gone has most likely been merged somewhere.
        let Some(tip) = tip_of(self.repo, branch)? else { return Ok(false) };
        let CommitRange { from, to } = moved;
        if tip == *to || (self.is_shared && !self.repo.has_been_at(branch, to)?) {
            return Ok(false);
        }
        if self.repo.find_commit(to.as_str())?.is_none() {
            return Ok(true);
        }
        if self.repo.is_ancestor(to, &tip)? || self.repo.has_copy_of(to, from, &tip)? {
            return Ok(false);
        }
        Ok(self.repo.merge(from, to, &tip)? != Merge::Clean { tree: self.repo.tree_of(&tip)? })
    }
}

/// The tip of a branch, under its new name if the user has renamed it.
pub(crate) fn tip_of(repo: &Repo, branch: &str) -> Result<Option<Oid>> {
    if let Some(tip) = repo.branch_tip(branch)? {
        return Ok(Some(tip));
    }
    Ok(repo.renamed_branch(branch)?.map(|renamed| repo.branch_tip(&renamed)).transpose()?.flatten())
}
