//! Moving the user's branch, and the checkout that holds it.

mod blocked;
mod operation;
mod survey;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use blocked::{Blocked, LocalFile, LocalState};
pub use operation::Operation;

use crate::{
    Error, Repo, Result,
    files::{self, Lock},
    process::Finished,
    refs::branch_ref,
};
use greenrail_types::ids::Oid;

#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum LandResult {
    Landed,
    /// The branch already holds `to`: an earlier call got through.
    AlreadyThere,
    /// The branch is no longer at `from`. Nothing was changed.
    Moved {
        now: Oid,
    },
    /// The user must act first; then call again.
    Blocked(Blocked),
}

/// One move of one branch, under the landing lock.
struct Move<'a> {
    branch: &'a str,
    from: &'a Oid,
    to: &'a Oid,
    backward: bool,
    state_dir: &'a Path,
    lock: Lock,
}

impl Repo {
    /// Moves `branch` from `from` to `to`, which is a descendant or, to undo, an ancestor. The worktree that holds
    /// the branch follows, and none of its local files is overwritten. The user's hooks run as for their own merge.
    ///
    /// `state_dir` is one lasting directory for each repository. Calls take turns through it, wait for a git that
    /// outlived its caller, and complete a landing that was interrupted.
    pub fn land(&self, branch: &str, from: &Oid, to: &Oid, state_dir: &Path) -> Result<LandResult> {
        let backward = !self.is_ancestor(from, to)?;
        if backward && !self.is_ancestor(to, from)? {
            return Err(Error::Diverged { from: from.short().to_owned(), to: to.short().to_owned() });
        }
        let lock = Lock::wait_for(state_dir, "landing.lock")?;
        Move { branch, from, to, backward, state_dir, lock }.make(self)
    }
}

impl Move<'_> {
    fn make(&self, repo: &Repo) -> Result<LandResult> {
        let Some(state) = repo.branch_state(self.branch)? else {
            let renamed_to = repo.renamed_branch(self.branch)?;
            return Ok(LandResult::Blocked(Blocked::BranchGone { branch: self.branch.to_owned(), renamed_to }));
        };
        if state.tip == *self.to || state.tip != *self.from {
            self.forget_intent()?;
            let there = state.tip == *self.to || (!self.backward && repo.is_ancestor(self.to, &state.tip)?);
            return Ok(if there { LandResult::AlreadyThere } else { LandResult::Moved { now: state.tip } });
        }
        if let Some((operation, worktree)) = repo.detached_operation(self.branch)? {
            return Ok(LandResult::Blocked(Blocked::InProgress { operation, worktree }));
        }
        let checkout = match state.worktree {
            Some(_) if repo.current_branch()?.as_deref() == Some(self.branch) => Some(repo.clone()),
            Some(worktree) => Some(Repo::locate(&worktree, repo.version())?),
            None => None,
        };
        let finished = match &checkout {
            Some(checkout) => match self.prepare(checkout)? {
                Some(blocked) => return Ok(LandResult::Blocked(blocked)),
                None => self.check_out(checkout)?,
            },
            None => self.swap_ref(repo)?,
        };
        match repo.branch_tip(self.branch)? {
            Some(tip) if tip != *self.from => {
                self.forget_intent()?;
                let landed = tip == *self.to || (!self.backward && repo.is_ancestor(self.to, &tip)?);
                Ok(if landed { LandResult::Landed } else { LandResult::Moved { now: tip } })
            }
            _ => match checkout.map(|checkout| self.aftermath(&checkout, &finished)).transpose()?.flatten() {
                Some(blocked) => Ok(LandResult::Blocked(blocked)),
                None => Err(finished.error()),
            },
        }
    }

    /// What a try that did not move the branch has left: git was killed or refused, or the user got in between.
    fn aftermath(&self, checkout: &Repo, finished: &Finished) -> Result<Option<Blocked>> {
        let complaint = finished.complaint();
        Ok(match self.obstacle(checkout)? {
            Err(blocked) => Some(blocked),
            Ok(half_checked_out) if !half_checked_out.is_empty() => {
                Some(Blocked::CheckoutFailed { complaint, half_checked_out })
            }
            Ok(_) => {
                let staged = survey::staged_as_new(checkout, self.from, self.to)?;
                (!staged.is_empty()).then_some(Blocked::RefRefused { complaint, staged })
            }
        })
    }

    /// What stands in the way, or else the files that an interrupted try left.
    fn obstacle(&self, checkout: &Repo) -> Result<std::result::Result<Vec<PathBuf>, Blocked>> {
        let worktree = checkout.root().to_owned();
        if let Some(operation) = Operation::under_way(checkout.git_dir()) {
            return Ok(Err(Blocked::InProgress { operation, worktree }));
        }
        let lock = self.lasting_lock(checkout);
        let survey = survey::survey(checkout, self.from, self.to, self.was_interrupted()?)?;
        Ok(match lock {
            Some(lock) => Err(Blocked::Locked { lock, half_checked_out: survey.half_checked_out }),
            None if survey.in_the_way.is_empty() => Ok(survey.half_checked_out),
            None => Err(Blocked::LocalFiles { worktree, files: survey.in_the_way }),
        })
    }

    fn prepare(&self, checkout: &Repo) -> Result<Option<Blocked>> {
        let half_checked_out = match self.obstacle(checkout)? {
            Ok(paths) => paths,
            Err(blocked) => return Ok(Some(blocked)),
        };
        files::write_whole(&self.intent_path(), self.intent())?;
        // Git would take these for local edits. Each holds nothing but what git will write again.
        for path in &half_checked_out {
            if files::inspect_within(checkout.root(), path)?.is_some_and(|found| files::is_file_or_link(&found)) {
                files::remove_with_empty_parents(checkout.root(), path)?;
            }
        }
        Ok(None)
    }

    fn check_out(&self, checkout: &Repo) -> Result<Finished> {
        if !self.backward {
            let safely = ["--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash"];
            return self.git(checkout, &[&["merge", "-q", "--no-verify-signatures"], &safely[..], &[self.to.as_str()]]);
        }
        // `reset --keep` would drop the user's staging, and `checkout -B` a commit made this instant.
        self.git(checkout, &[&["update-index", "-q", "--refresh"]])?;
        let moved = self.git(checkout, &[&["read-tree", "-m", "-u", self.from.as_str(), self.to.as_str()]])?;
        if moved.status.success() { self.swap_ref(checkout) } else { Ok(moved) }
    }

    fn swap_ref(&self, repo: &Repo) -> Result<Finished> {
        let swap = [&branch_ref(self.branch), self.to.as_str(), self.from.as_str()];
        self.git(repo, &[&["update-ref", "-m", self.reason()], &swap])
    }

    /// A call that goes on, and keeps the next landing waiting, if we are killed.
    fn git(&self, repo: &Repo, args: &[&[&str]]) -> Result<Finished> {
        let git = repo.git_with_hooks().env("GIT_REFLOG_ACTION", self.reason()).own_session().holding(&self.lock);
        git.args(args.concat()).attempt_logged(&self.state_dir.join("landing.log"))
    }

    fn reason(&self) -> &'static str {
        if self.backward { "greenrail undo" } else { "greenrail land" }
    }

    /// A lock of git's that stays. An editor's `git status` holds one for a moment, which is worth waiting out.
    fn lasting_lock(&self, checkout: &Repo) -> Option<PathBuf> {
        let mut locks =
            ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"].map(|name| checkout.git_dir().join(name)).to_vec();
        locks.push(checkout.common_dir().join(format!("{}.lock", branch_ref(self.branch))));
        let held = || locks.iter().find(|lock| lock.exists()).cloned();
        for _ in 0..40 {
            held()?;
            std::thread::sleep(Duration::from_millis(25));
        }
        held()
    }

    fn intent(&self) -> String {
        format!("{} {} {}\n", self.from, self.to, self.branch)
    }

    /// One for each move, so that another run's landing does not erase it.
    fn intent_path(&self) -> PathBuf {
        self.state_dir.join(format!("landing-{}-{}", self.from.short(), self.to.short()))
    }

    fn was_interrupted(&self) -> Result<bool> {
        Ok(files::read_if_there(&self.intent_path())?.is_some_and(|intent| intent == self.intent().as_bytes()))
    }

    fn forget_intent(&self) -> Result<()> {
        files::remove(&self.intent_path())
    }
}
