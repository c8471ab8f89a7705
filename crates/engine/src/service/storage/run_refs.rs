//! The branches and private refs of runs, and removing those of one run.

use crate::{error::Result, options::Effect};
use greenrail_core::run::{Run, rules};
use greenrail_git::{BranchMove, PRIVATE_REFS, RUN_BRANCHES, Repo, branch_ref};
use greenrail_types::ids::{Oid, RunId};
use std::collections::BTreeMap;

/// As they were when they were listed.
pub(super) struct RunRefs(BTreeMap<String, Oid>);

#[derive(Default)]
pub(super) struct Removal {
    pub refs: Vec<String>,
    /// What is left alone, and why.
    pub kept: Vec<String>,
}

impl RunRefs {
    /// To list any of them, git reads the folder that holds all. So many runs share one listing.
    pub(super) fn of_all_runs(repo: &Repo) -> Result<Self> {
        Self::under(repo, [RUN_BRANCHES, PRIVATE_REFS])
    }

    pub(super) fn of(repo: &Repo, id: &RunId) -> Result<Self> {
        Self::under(repo, [&branch_ref(&id.branch()), &id.refs()])
    }

    fn under(repo: &Repo, [branches, private]: [&str; 2]) -> Result<Self> {
        Ok(Self(repo.list_refs(branches)?.into_iter().chain(repo.list_refs(private)?).collect()))
    }

    pub(super) fn remove(&self, repo: &Repo, run: &Run, effect: Effect) -> Result<Removal> {
        let mut removal = Removal::default();
        let id = run.id();
        let branch = id.branch();
        match self.0.get(&branch_ref(&branch)) {
            None => {}
            Some(tip) if tip != run.head() || rules::has_unlanded_own_commits(run) => {
                removal.kept.push(format!("the branch {branch}, which has commits that are not the run's"))
            }
            Some(_) if repo.is_checked_out(&branch)? => {
                removal.kept.push(format!("the branch {branch}, which is checked out"))
            }
            Some(tip) if effect == Effect::Apply && repo.delete_branch(&branch, tip)? != BranchMove::Done => {
                removal.kept.push(format!("the branch {branch}, which came into use just now"))
            }
            Some(_) => removal.refs.push(branch_ref(&branch)),
        }
        let prefix = id.refs();
        let names = self.0.range(prefix.clone()..).map(|(name, _)| name.clone());
        let private: Vec<_> = names.take_while(|name| name.starts_with(&prefix)).collect();
        if effect == Effect::Apply {
            repo.delete_refs(&private)?;
        }
        removal.refs.extend(private);
        Ok(removal)
    }
}
