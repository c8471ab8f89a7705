//! Landing: moving the user's branch to a new commit, and updating the checkout that has that branch.
//!
//! The user's uncommitted files are never overwritten. Before git touches any file, the move is recorded in an *intent
//! file*. If the move is interrupted, the next try finds that file, and knows that half-written files are git's own.

mod blocked;
mod local_files;
mod operation;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

pub use blocked::{Blocked, LocalFile};
pub use greenrail_types::checkout::{LocalState, Operation};

use crate::{
    Error, Repo, Result,
    files::{self, FileLock},
    process::GitOutput,
    refs::branch_ref,
};
use greenrail_types::ids::Oid;
use local_files::LastTry;
use tracing::debug;

/// How a call of [`Repo::land`] ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum LandResult {
    Landed,
    /// The branch already contains `to`, because an earlier call succeeded.
    AlreadyThere,
    /// The branch is no longer at `from`. Nothing was changed.
    Moved {
        now: Oid,
    },
    /// The user must act first; then call again.
    Blocked(Blocked),
}

/// One move of one branch, under the landing lock.
struct LandingMove<'a> {
    branch: &'a str,
    from: &'a Oid,
    to: &'a Oid,
    /// True for an undo: `to` is an ancestor of `from`.
    backward: bool,
    state_dir: &'a Path,
    lock: FileLock,
}

/// Whether the user's checkout can follow the move.
enum Readiness {
    /// It can, once these files, which an interrupted try left behind, are removed.
    Ready {
        half_checked_out: Vec<PathBuf>,
    },
    Blocked(Blocked),
}

impl Repo {
    /// Moves `branch` from `from` to `to`, which is a descendant or, for an undo, an ancestor. The worktree that has
    /// the branch is updated too, and none of its local files is overwritten. The user's hooks run as they would for
    /// the user's own merge.
    ///
    /// `state_dir` must be the same directory for every call on one repository. Calls use it to take turns, to wait for
    /// a git that outlived its caller, and to complete a landing that was interrupted.
    pub fn land(&self, branch: &str, from: &Oid, to: &Oid, state_dir: &Path) -> Result<LandResult> {
        let backward = !self.is_ancestor(from, to)?;
        if backward && !self.is_ancestor(to, from)? {
            return Err(Error::Diverged { from: from.short().to_owned(), to: to.short().to_owned() });
        }
        let lock = FileLock::wait_for(state_dir, "landing.lock")?;
        let result = LandingMove { branch, from, to, backward, state_dir, lock }.run(self)?;
        debug!(branch, %from, %to, ?result, "tried to move the user's branch");
        Ok(result)
    }
}

impl LandingMove<'_> {
    fn run(&self, repo: &Repo) -> Result<LandResult> {
        let Some(state) = repo.branch_state(self.branch)? else {
            let renamed_to = repo.renamed_branch(self.branch)?;
            return Ok(LandResult::Blocked(Blocked::BranchGone { branch: self.branch.to_owned(), renamed_to }));
        };
        if state.tip == *self.to || state.tip != *self.from {
            self.remove_intent()?;
            let is_there = state.tip == *self.to || (!self.backward && repo.is_ancestor(self.to, &state.tip)?);
            return Ok(if is_there { LandResult::AlreadyThere } else { LandResult::Moved { now: state.tip } });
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
                self.remove_intent()?;
                let landed = tip == *self.to || (!self.backward && repo.is_ancestor(self.to, &tip)?);
                Ok(if landed { LandResult::Landed } else { LandResult::Moved { now: tip } })
            }
            _ => {
                if let Some(checkout) = &checkout
                    && let Some(blocked) = self.explain_failure(checkout, &finished)?
                {
                    return Ok(LandResult::Blocked(blocked));
                }
                Err(finished.error())
            }
        }
    }

    /// Finds out why git did not move the branch: it was killed, a hook refused, or the user changed something
    /// meanwhile. `None` if the checkout shows no cause.
    fn explain_failure(&self, checkout: &Repo, finished: &GitOutput) -> Result<Option<Blocked>> {
        let git_message = finished.stderr_line();
        Ok(match self.check_readiness(checkout)? {
            Readiness::Blocked(blocked) => Some(blocked),
            Readiness::Ready { half_checked_out } if !half_checked_out.is_empty() => {
                Some(Blocked::CheckoutFailed { git_message, half_checked_out })
            }
            Readiness::Ready { .. } => {
                let staged = local_files::staged_as_new(checkout, self.from, self.to)?;
                if staged.is_empty() { None } else { Some(Blocked::RefRefused { git_message, staged }) }
            }
        })
    }

    fn check_readiness(&self, checkout: &Repo) -> Result<Readiness> {
        let worktree = checkout.root().to_owned();
        if let Some(operation) = operation::in_progress(checkout.git_dir()) {
            return Ok(Readiness::Blocked(Blocked::InProgress { operation, worktree }));
        }
        let lock = self.persistent_lock(checkout);
        let scan = local_files::scan(checkout, self.from, self.to, self.last_try()?)?;
        Ok(match lock {
            Some(lock) => Readiness::Blocked(Blocked::Locked { lock, half_checked_out: scan.half_checked_out }),
            None if scan.in_the_way.is_empty() => Readiness::Ready { half_checked_out: scan.half_checked_out },
            None => Readiness::Blocked(Blocked::LocalFiles { worktree, files: scan.in_the_way }),
        })
    }

    /// Makes the checkout ready for the move, or returns what blocks it.
    fn prepare(&self, checkout: &Repo) -> Result<Option<Blocked>> {
        let half_checked_out = match self.check_readiness(checkout)? {
            Readiness::Ready { half_checked_out } => half_checked_out,
            Readiness::Blocked(blocked) => return Ok(Some(blocked)),
        };
        files::write_atomically(&self.intent_path(), self.intent())?;
        // Git would mistake the files of an interrupted try for local edits. Removing them loses nothing, because git
        // writes the same content again.
        for path in &half_checked_out {
            if files::inspect_within(checkout.root(), path)?.is_some_and(|found| files::is_file_or_link(&found)) {
                files::remove_with_empty_parents(checkout.root(), path)?;
            }
        }
        Ok(None)
    }

    /// Moves the branch together with the files of the checkout that has it.
    fn check_out(&self, checkout: &Repo) -> Result<GitOutput> {
        if !self.backward {
            let safe_options = ["--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash"];
            return self
                .git(checkout, &[&["merge", "-q", "--no-verify-signatures"], &safe_options[..], &[self.to.as_str()]]);
        }
        // An undo is done step by step. `reset --keep` would drop what the user has staged, and `checkout -B` would
        // drop a commit that the user makes at this very moment.
        self.git(checkout, &[&["update-index", "-q", "--refresh"]])?;
        let moved = self.git(checkout, &[&["read-tree", "-m", "-u", self.from.as_str(), self.to.as_str()]])?;
        if moved.status.success() { self.swap_ref(checkout) } else { Ok(moved) }
    }

    /// Moves only the branch's ref, and only if it is still at `from`.
    fn swap_ref(&self, repo: &Repo) -> Result<GitOutput> {
        let swap = [&branch_ref(self.branch), self.to.as_str(), self.from.as_str()];
        self.git(repo, &[&["update-ref", "-m", self.reflog_message()], &swap])
    }

    /// Runs git so that it finishes even if greenrail is killed. Git holds the landing lock, so the next landing waits
    /// for it.
    fn git(&self, repo: &Repo, args: &[&[&str]]) -> Result<GitOutput> {
        let git = repo
            .git_with_hooks()
            .env("GIT_REFLOG_ACTION", self.reflog_message())
            .without_terminal()
            .holding_lock(&self.lock);
        git.args(args.concat()).output_to_file(&self.state_dir.join("landing.log"))
    }

    fn reflog_message(&self) -> &'static str {
        if self.backward { "greenrail undo" } else { "greenrail land" }
    }

    /// A lock file of git's that is still there after one second. An editor's `git status` holds one for a moment, so
    /// it is worth waiting.
    fn persistent_lock(&self, checkout: &Repo) -> Option<PathBuf> {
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

    /// The content of the intent file.
    fn intent(&self) -> String {
        format!("{} {} {}\n", self.from, self.to, self.branch)
    }

    /// Each move has its own intent file, so that another run's landing does not erase it.
    fn intent_path(&self) -> PathBuf {
        self.state_dir.join(format!("landing-{}-{}", self.from.short(), self.to.short()))
    }

    fn last_try(&self) -> Result<LastTry> {
        let stored = files::read_if_there(&self.intent_path())?;
        if stored.is_some_and(|intent| intent == self.intent().as_bytes()) {
            debug!(branch = self.branch, "found an earlier try at this landing that did not finish");
            Ok(LastTry::Interrupted)
        } else {
            Ok(LastTry::NotInterrupted)
        }
    }

    fn remove_intent(&self) -> Result<()> {
        files::remove(&self.intent_path())
    }
}
