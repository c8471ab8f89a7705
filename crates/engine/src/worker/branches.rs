//! The jobs that need no workspace: merging in memory, and moving the run branch and the user's.

use super::{
    WorkerInner, checkout,
    control::JobControl,
    error::{JobError, Result},
    migrations,
};
use crate::{
    files::{path_text, short_digest},
    threads::lock,
};
use greenrail_core::{
    brief::CommitRange,
    cause::{LandingObstacle, Problem},
    job::{
        AdvanceOutcome, Carried, Companion, Intent, LandOutcome, MergeOutcome, Merged, NewCommit, StageJob,
        StageOutcome,
    },
};
use greenrail_git::{Blocked, BranchMove, LandResult, Merge, Replayed, Repo, Sign};
use greenrail_types::{
    config::OnConflict,
    ids::{JobId, Oid},
};
use std::{
    fs::{self, File},
    path::Path,
    process,
};

/// The lock that lets only one run at a time land on a branch.
pub(super) struct LandingLock {
    branch: String,
    _lock: File,
}

impl WorkerInner {
    pub(super) fn merge(
        &self,
        job: JobId,
        onto: &Oid,
        changes: &[CommitRange],
        on_conflict: OnConflict,
    ) -> Result<MergeOutcome> {
        let merge = match on_conflict {
            OnConflict::Correct => Repo::merge,
            OnConflict::Fail => Repo::merge_as_git,
        };
        let mut tip = onto.clone();
        let mut merged = Vec::new();
        let mut conflict = None;
        let mut clashes = Vec::new();
        for change in changes {
            let tree = match merge(&self.repo, &change.from, &change.to, &tip)? {
                Merge::Clean { tree } => tree,
                Merge::Conflicted { paths, .. } => {
                    conflict = Some(paths.iter().map(path_text).collect());
                    break;
                }
            };
            let commit = self.repo.private_commit(&tree, &tip, "A candidate, merged for its checks")?;
            clashes = migrations::clashes_between(&self.repo, &tip, &commit)?;
            if !clashes.is_empty() {
                conflict = Some(clashes.iter().map(|clash| clash.path.clone()).collect());
                break;
            }
            let patch_id = self.repo.patch_id(&tip, &commit)?;
            merged.push(Merged { commit: commit.clone(), tree, patch_id });
            tip = commit;
        }
        if !merged.is_empty() {
            self.repo.set_refs(&[(&self.run.pin(format_args!("car-{job}")), &tip)])?;
        }
        Ok(MergeOutcome { merged, conflict, clashes })
    }

    pub(super) fn advance(&self, from: &Oid, parent: &Oid, wanted: &[NewCommit], sign: Sign) -> Result<AdvanceOutcome> {
        let branch = self.run.branch();

        let moved_away =
            |now: &Oid| Problem::RunBranchMoved { branch: branch.clone(), expected: from.clone(), found: now.clone() };
        let ahead = fast_forward(&self.repo, parent, wanted)?;
        let found_at = |tip: &Oid| {
            if ahead.as_ref() == Some(tip) {
                return Ok(AdvanceOutcome { commits: vec![tip.clone()] });
            }
            let commits = made_before(&self.repo, parent, tip, wanted)?.ok_or_else(|| moved_away(tip))?;
            Ok(AdvanceOutcome { commits })
        };
        // If this job was done before, moving the branch would show that too. But by then the user would have been
        // asked to sign the commits again.
        if self.repo.signs_commits()
            && let Some(tip) = self.repo.branch_tip(&branch)?.filter(|tip| tip != from)
        {
            return found_at(&tip);
        }
        let mut last = parent.clone();
        let mut commits = Vec::new();
        for NewCommit { tree, message, merges } in wanted {
            let parents: Vec<&Oid> = [&last].into_iter().chain(merges).collect();
            last = match &ahead {
                Some(ahead) => ahead.clone(),
                None => self.repo.commit(tree, &parents, message, sign)?,
            };
            commits.push(last.clone());
        }
        match self.repo.advance_branch(&branch, from, &last, &self.run.commit_pin(&last))? {
            BranchMove::Done => Ok(AdvanceOutcome { commits }),
            // An earlier try of this job may have got there first.
            BranchMove::Elsewhere { now: Some(tip) } => found_at(&tip),
            BranchMove::Elsewhere { now: None } => Err(Problem::RunBranchDeleted { branch }.into()),
            BranchMove::CheckedOut { worktree } => {
                Err(Problem::RunBranchCheckedOut { branch, worktree: path_text(worktree) }.into())
            }
        }
    }

    pub(super) fn stage(
        &self,
        job: JobId,
        control: &JobControl,
        StageJob { branch, intent, companions }: &StageJob,
        sign: Sign,
    ) -> Result<StageOutcome> {
        let branch = match self.repo.branch_tip(branch)? {
            Some(_) => branch.to_owned(),
            None => self.repo.renamed_branch(branch)?.unwrap_or_else(|| branch.to_owned()),
        };
        let held_lock = self.pool.locks()?.join(format!("turn-{}", short_digest(&branch)));
        if let Some(pid) = suspended_holder(&held_lock) {
            return Ok(StageOutcome::Obstructed { obstacle: LandingObstacle::OtherRunSuspended { branch, pid } });
        }
        self.take_landing_lock(control, &branch, &held_lock)?;
        // Read the tip only after taking the lock, because the run that had the lock before has probably moved the
        // branch.
        let Some(tip) = self.repo.branch_tip(&branch)? else {
            return Ok(StageOutcome::Obstructed { obstacle: LandingObstacle::BranchGone { branch } });
        };
        match new_tip(&self.repo, &tip, intent, sign)? {
            Replayed::Done(own) => {
                let (to, carried) = carry(&self.repo, own, companions, sign)?;
                self.repo.set_refs(&[(&self.run.pin(format_args!("stage-{job}")), &to)])?;
                let tree = self.repo.tree_of(&to)?;
                Ok(StageOutcome::Staged { branch, from: tip, to, tree, carried })
            }
            Replayed::Conflicted { paths } => {
                Ok(StageOutcome::Conflict { tip, paths: paths.iter().map(path_text).collect() })
            }
        }
    }

    pub(super) fn land(&self, branch: &str, from: &Oid, to: &Oid) -> Result<LandOutcome> {
        Ok(match self.repo.land(branch, from, to, &self.pool.locks()?)? {
            LandResult::Landed | LandResult::AlreadyThere => LandOutcome::Landed,
            // If the branch was renamed, the next staging job finds it under its new name.
            LandResult::Moved { .. } | LandResult::Blocked(Blocked::BranchGone { renamed_to: Some(_), .. }) => {
                LandOutcome::BranchMoved
            }
            LandResult::Blocked(blocked) => LandOutcome::Obstructed { obstacle: checkout::obstacle(blocked) },
        })
    }

    fn take_landing_lock(&self, control: &JobControl, branch: &str, path: &Path) -> Result<()> {
        // Release a lock on another branch first, so that two runs can never wait for each other.
        let held = lock(&self.landing_lock).take().filter(|held_lock| held_lock.branch == branch);
        let held_lock = match held {
            Some(held_lock) => held_lock,
            None => {
                let _lock = control.lock_file(path)?;
                fs::write(path, process::id().to_string())?;
                LandingLock { branch: branch.to_owned(), _lock }
            }
        };
        *lock(&self.landing_lock) = Some(held_lock);
        Ok(())
    }
}

/// The process that has the landing lock, if it is suspended. It would keep every other run waiting.
fn suspended_holder(held_lock: &Path) -> Option<i32> {
    let pid = fs::read_to_string(held_lock).ok()?.parse().ok()?;
    (greenrail_exec::is_suspended(pid) && File::open(held_lock).ok()?.try_lock().is_err()).then_some(pid)
}

/// The commit to fast-forward to, if the only wanted commit is a merge that would add nothing to it.
fn fast_forward(repo: &Repo, parent: &Oid, wanted: &[NewCommit]) -> Result<Option<Oid>> {
    let [NewCommit { tree, merges: Some(other), .. }] = wanted else { return Ok(None) };
    let adds_nothing = repo.tree_of(other)? == *tree && repo.is_ancestor(parent, other)?;
    Ok(adds_nothing.then(|| other.clone()))
}

/// The commits up to `tip`, if an earlier try of the same job made them.
fn made_before(repo: &Repo, parent: &Oid, tip: &Oid, wanted: &[NewCommit]) -> Result<Option<Vec<Oid>>> {
    let found = repo.commits_between(parent, tip)?;
    let same = found.first().map_or(Some(tip), |first| first.parents.first()) == Some(parent)
        && found.iter().map(|commit| commit.tree.as_str()).eq(wanted.iter().map(|commit| commit.tree.as_str()));
    Ok(same.then(|| found.iter().map(|commit| commit.id.clone()).collect()))
}

/// Puts each companion's work on top of `tip`, unless it conflicts. Gives the last commit, and who has what part in it.
fn carry(repo: &Repo, mut tip: Oid, companions: &[Companion], sign: Sign) -> Result<(Oid, Vec<Carried>)> {
    let mut carried = Vec::new();
    for Companion { run, head, intent, .. } in companions {
        if let Replayed::Done(to) = new_tip(repo, &tip, intent, sign)? {
            let moves = CommitRange { from: std::mem::replace(&mut tip, to.clone()), to };
            carried.push(Carried { run: run.clone(), head: head.clone(), moves });
        }
    }
    Ok((tip, carried))
}

/// The commit that a branch at `tip` should move to. Two migrations with one number count as a conflict.
fn new_tip(repo: &Repo, tip: &Oid, intent: &Intent, sign: Sign) -> Result<Replayed> {
    let replayed = replayed_on(repo, tip, intent, sign)?;
    let clashes = match (&replayed, intent) {
        (Replayed::Done(to), Intent::Deliver { work, .. }) if work.from != *tip => {
            migrations::clashes_between(repo, tip, to)?
        }
        _ => Vec::new(),
    };
    let paths: Vec<_> = clashes.into_iter().flat_map(|clash| [clash.path.into(), clash.other.into()]).collect();
    Ok(if paths.is_empty() { replayed } else { Replayed::Conflicted { paths } })
}

fn replayed_on(repo: &Repo, tip: &Oid, intent: &Intent, sign: Sign) -> Result<Replayed> {
    match intent {
        Intent::Deliver { work, squash, fallback } => {
            let mut from = work.from.clone();
            let to = work.to.clone();
            if (from != *tip || fallback.is_some()) && squash.is_none() && repo.is_ancestor(&to, tip)? {
                return Ok(Replayed::Done(tip.clone()));
            }
            // The work already holds the branch: part of it has landed, or it has merged the branch in.
            if repo.is_ancestor(&from, tip)? && repo.is_ancestor(tip, &to)? {
                from = tip.clone();
            }
            Ok(match (squash, fallback) {
                (Some(message), _) => repo.squash(&from, &to, tip, message, sign)?,
                (None, Some(message)) => replay_or_squash(repo, &from, &to, tip, message, sign)?,
                (None, None) => repo.replay(&from, &to, tip, sign)?,
            })
        }
        Intent::Undo { landed, message } => {
            let CommitRange { from, to } = landed;
            Ok(if tip == to { Replayed::Done(from.clone()) } else { repo.revert(from, to, tip, message, sign)? })
        }
    }
}

/// Replays the commits if that works, and otherwise squashes them. The user's own commits may include a merge, replace
/// what has landed, or resolve a conflict only in the last commit.
fn replay_or_squash(repo: &Repo, from: &Oid, to: &Oid, tip: &Oid, message: &str, sign: Sign) -> Result<Replayed> {
    let is_linear =
        || Ok::<_, JobError>(repo.commits_between(from, to)?.iter().all(|commit| commit.parents.len() == 1));
    if repo.is_ancestor(from, to)?
        && (from == tip || is_linear()?)
        && let Replayed::Done(replayed) = repo.replay(from, to, tip, sign)?
    {
        return Ok(Replayed::Done(replayed));
    }
    Ok(repo.squash(from, to, tip, message, sign)?)
}
