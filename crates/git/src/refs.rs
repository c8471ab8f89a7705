//! Reads and changes refs: greenrail's private refs, which keep commits from being pruned, and the branch of a run. The
//! user's hooks never run for these changes. The user's own branch is moved in `land`.

use std::{collections::HashSet, fs, path::PathBuf, time::Duration};

use crate::{
    Error, Repo, Result, files,
    git_text::{line, nul_records, path_from},
    process_pool::expect_line,
    repo::branch_of,
};
use greenrail_types::ids::Oid;
use tracing::{debug, warn};

/// Every private ref starts with this.
pub const PRIVATE_REFS: &str = "refs/greenrail/";

pub const RUN_BRANCHES: &str = "refs/heads/greenrail/";

/// Git holds a ref's lock for milliseconds. A lock file this old, on one of greenrail's refs, was left by a git that
/// was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(4);
const WAIT_FOR_LOCKS: &[&str] =
    &["core.filesRefLockTimeout=5000", "core.packedRefsTimeout=5000", "reftable.lockTimeout=5000"];

/// The result of creating, moving or deleting a branch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum BranchMove {
    /// The branch is in the requested state, because of this call or an earlier one.
    Done,
    /// The branch is not at the expected commit. `now` is `None` if the branch is gone.
    Elsewhere { now: Option<Oid> },
    /// This worktree has the branch checked out. If the branch moved, the worktree would show the reverse of the move
    /// as staged changes.
    CheckedOut { worktree: PathBuf },
}

pub(crate) struct BranchState {
    pub(crate) tip: Oid,
    pub(crate) worktree: Option<PathBuf>,
}

impl Repo {
    /// Sets private refs, all or none.
    pub fn set_refs(&self, refs: &[(&str, &Oid)]) -> Result<()> {
        let update = |(name, oid): &(&str, &Oid)| Ok(format!("update {}\0{oid}\0\0", require_private_ref(name)?));
        let script = refs.iter().map(update).collect::<Result<String>>()?;
        self.run_ref_transaction(&script, refs.iter().map(|(name, _)| *name))
    }

    /// Deletes private refs, all or none. One that is already gone is no error.
    pub fn delete_refs(&self, names: &[impl AsRef<str>]) -> Result<()> {
        let delete = |name: &str| Ok(format!("delete {}\0\0", require_private_ref(name)?));
        let script = names.iter().map(AsRef::as_ref).map(delete).collect::<Result<String>>()?;
        self.run_ref_transaction(&script, names.iter().map(AsRef::as_ref))
    }

    /// The refs at or under `prefix`, by whole names: `refs/greenrail/a` does not cover `refs/greenrail/ab`.
    pub fn list_refs(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        let listing = self.git().args(["for-each-ref", "--format=%(objectname) %(refname)", "--", prefix]).run()?;
        let listing = String::from_utf8_lossy(&listing);
        let entries = listing.lines().filter_map(|entry| entry.split_once(' '));
        entries.map(|(oid, name)| Ok((name.to_owned(), oid.parse()?))).collect()
    }

    /// Those of `commits` that exist, and that cannot be reached from any ref under `prefix`. The prefix ends with a
    /// `/`.
    pub fn not_reached_from(&self, prefix: &str, commits: &[Oid]) -> Result<Vec<Oid>> {
        self.not_reachable(&format!("--glob={prefix}*"), commits)
    }

    /// Those of `commits` that exist, and are not in the history of `tip`.
    pub fn not_in_history(&self, tip: &Oid, commits: &[Oid]) -> Result<Vec<Oid>> {
        self.not_reachable(tip.as_str(), commits)
    }

    fn not_reachable(&self, tips: &str, commits: &[Oid]) -> Result<Vec<Oid>> {
        let input: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
        let walk = self.git().args(["rev-list", "--ignore-missing", "--stdin", "--not", tips]);
        let listing = walk.input(input).run()?;
        let unreachable: HashSet<&[u8]> = listing.split(|&byte| byte == b'\n').collect();
        Ok(commits.iter().filter(|commit| unreachable.contains(commit.as_str().as_bytes())).cloned().collect())
    }

    /// The commit that a local branch points to, or `None` if there is no such branch.
    pub fn branch_tip(&self, branch: &str) -> Result<Option<Oid>> {
        // A listing reads every branch in the folder, but only it tells a missing branch from a failure.
        match self.git().args(["show-ref", "--verify", "--hash", &branch_ref(branch)]).output()?.success() {
            Ok(tip) => Ok(Some(Oid::from_output(line(&tip))?)),
            Err(_) => Ok(self.branch_state(branch)?.map(|state| state.tip)),
        }
    }

    /// Whether a worktree has the branch, or is rebasing or bisecting it.
    pub fn is_checked_out(&self, branch: &str) -> Result<bool> {
        let is_current = !self.is_surely_not_checked_out(branch)
            && self.branch_state(branch)?.is_some_and(|state| state.worktree.is_some());
        Ok(is_current || self.detached_operation(branch)?.is_some())
    }

    /// Creates a branch if it is absent. One that exists at another commit is left alone.
    pub fn create_branch(&self, branch: &str, at: &Oid) -> Result<BranchMove> {
        self.compare_and_swap(branch, &format!("create {}\0{at}\0", branch_ref(branch)), None, Some(at), None)
    }

    /// Moves a branch to `to`, but only if it is still at `from`.
    pub fn move_branch(&self, branch: &str, from: &Oid, to: &Oid) -> Result<BranchMove> {
        self.change_branch(branch, &format!("update {}\0{to}\0{from}\0", branch_ref(branch)), from, Some(to), None)
    }

    /// Like [`Repo::move_branch`], and sets the private ref `pin` to `to` in the same transaction. A branch that is
    /// gone is made again.
    pub fn advance_branch(&self, branch: &str, from: &Oid, to: &Oid, pin: &str) -> Result<BranchMove> {
        let name = branch_ref(branch);
        let set_pin = format!("update {}\0{to}\0\0", require_private_ref(pin)?);
        let update = format!("{set_pin}update {name}\0{to}\0{from}\0");
        match self.change_branch(branch, &update, from, Some(to), Some(pin))? {
            BranchMove::Elsewhere { now: None } => {
                self.compare_and_swap(branch, &format!("{set_pin}create {name}\0{to}\0"), None, Some(to), Some(pin))
            }
            moved => Ok(moved),
        }
    }

    /// Deletes a branch if it is still at `at`.
    pub fn delete_branch(&self, branch: &str, at: &Oid) -> Result<BranchMove> {
        self.change_branch(branch, &format!("delete {}\0{at}\0", branch_ref(branch)), at, None, None)
    }

    /// The new name of a branch that was renamed with `git branch -m`, if the reflogs show it.
    pub fn renamed_branch(&self, old: &str) -> Result<Option<String>> {
        let search = format!("--grep-reflog=renamed {} to ", branch_ref(old));
        let log = self.git().args(["log", "-g", "-z", "--no-show-signature", "--format=%gD", "-F", &search]);
        let found = log.args(["--branches", "--"]).run()?;
        let names = nul_records(&found).filter_map(|selector| {
            let selector = branch_of(selector).unwrap_or_else(|| String::from_utf8_lossy(selector).into_owned());
            selector.rsplit_once("@{").map(|(name, _)| name.to_owned())
        });
        let mut names: Vec<String> = names.filter(|name| name != old).collect();
        names.sort();
        names.dedup();
        // `git branch -c` copies a reflog too. With several matches, we cannot tell which one is the renamed branch.
        Ok(if names.len() == 1 { names.pop() } else { None })
    }

    pub(crate) fn branch_state(&self, branch: &str) -> Result<Option<BranchState>> {
        let name = branch_ref(branch);
        let format = "--format=%(refname)%00%(objectname)%00%(worktreepath)";
        let output = self.git().args(["for-each-ref", "--count=1", format, &name]).run()?;
        match line(&output).split(|&byte| byte == 0).collect::<Vec<_>>()[..] {
            [found, tip, worktree] if found == name.as_bytes() => Ok(Some(BranchState {
                tip: Oid::from_output(tip)?,
                worktree: Some(path_from(worktree)).filter(|worktree| worktree.exists()),
            })),
            _ => Ok(None),
        }
    }

    /// Runs the `git update-ref` script that moves `branch` from `from` to `to` (`None` deletes it), unless a worktree
    /// is using the branch.
    fn change_branch(
        &self,
        branch: &str,
        script: &str,
        from: &Oid,
        to: Option<&Oid>,
        pin: Option<&str>,
    ) -> Result<BranchMove> {
        if self.is_surely_not_checked_out(branch) && self.detached_operation(branch)?.is_none() {
            return self.compare_and_swap(branch, script, Some(from), to, pin);
        }
        let state = self.branch_state(branch)?;
        if state.as_ref().map(|state| &state.tip) == to {
            return Ok(BranchMove::Done);
        }
        match state {
            Some(BranchState { tip, worktree }) if tip == *from => {
                match worktree.or(self.detached_operation(branch)?.map(|(_, worktree)| worktree)) {
                    Some(worktree) => Ok(BranchMove::CheckedOut { worktree }),
                    None => self.compare_and_swap(branch, script, Some(from), to, pin),
                }
            }
            other => Ok(BranchMove::Elsewhere { now: other.map(|state| state.tip) }),
        }
    }

    /// A fast check that starts no git: whether each worktree's `HEAD` file shows that it is not on the branch. False
    /// means that git has to be asked.
    fn is_surely_not_checked_out(&self, branch: &str) -> bool {
        let is_symbolic = |name: &str| fs::read(self.common_dir().join(name)).is_ok_and(|it| it.starts_with(b"ref:"));
        let is_elsewhere = |head: String| match head.trim_end().strip_prefix("ref: ") {
            // The worktree's branch may be a symbolic ref to this one.
            Some(name) => name != branch_ref(branch) && !is_symbolic(name),
            None => head.trim_end().parse::<Oid>().is_ok(),
        };
        self.config().get("extensions.refstorage").is_none_or(|storage| storage == "files")
            && self.git_dirs().all(|git_dir| fs::read_to_string(git_dir.join("HEAD")).is_ok_and(is_elsewhere))
    }

    /// The git directory of each worktree.
    pub(crate) fn git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let linked = greenrail_os::entries_if_readable(&self.common_dir().join("worktrees"));
        linked.map(|entry| entry.path()).chain([self.common_dir().to_owned()])
    }

    /// Runs the script. If that fails, it looks at where the branch is now, to tell a real error from a branch that has
    /// moved. `pin` is a private ref that the script sets too.
    fn compare_and_swap(
        &self,
        branch: &str,
        script: &str,
        from: Option<&Oid>,
        to: Option<&Oid>,
        pin: Option<&str>,
    ) -> Result<BranchMove> {
        let Err(error) = self.run_ref_transaction(script, [branch_ref(branch).as_str()].into_iter().chain(pin)) else {
            return Ok(BranchMove::Done);
        };
        debug!(branch, %error, "could not update a branch; checking where it is now");
        match self.branch_tip(branch)? {
            now if now.as_ref() == to => Ok(BranchMove::Done),
            now if now.as_ref() == from => Err(error),
            now => Ok(BranchMove::Elsewhere { now }),
        }
    }

    /// Runs a `git update-ref --stdin` script as one transaction. `names` are the refs that it changes. If a killed git
    /// left a lock on one of them, this removes the lock and tries once more.
    fn run_ref_transaction<'a>(&self, script: &str, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        if script.is_empty() {
            return Ok(());
        }
        let command = || {
            self.git().settings(WAIT_FOR_LOCKS).args(["update-ref", "-m", "greenrail", "--no-deref", "-z", "--stdin"])
        };
        let run = || {
            self.batch_processes().update_refs.request(
                command,
                format!("start\0{script}commit\0").as_bytes(),
                |answer| expect_line(answer, "start: ok").and_then(|()| expect_line(answer, "commit: ok")),
            )
        };
        let Err(error) = run() else { return Ok(()) };
        let abandoned: Vec<PathBuf> = names.into_iter().filter_map(|name| self.abandoned_lock(name)).collect();
        if abandoned.is_empty() {
            return Err(error);
        }
        for lock in &abandoned {
            warn!(?lock, %error, "removing a ref lock that a killed git left, and trying again");
            files::remove(lock)?;
        }
        run()
    }

    fn abandoned_lock(&self, name: &str) -> Option<PathBuf> {
        let ours = (name.starts_with(PRIVATE_REFS) || name.starts_with(RUN_BRANCHES)) && !name.contains("..");
        let lock = self.common_dir().join(format!("{name}.lock"));
        let age = lock.symlink_metadata().ok()?.modified().ok()?.elapsed().ok()?;
        if ours && age > ABANDONED_AFTER { Some(lock) } else { None }
    }
}

pub fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// Returns `name` if it is one of greenrail's private refs, and an error otherwise.
pub(crate) fn require_private_ref(name: &str) -> Result<&str> {
    if name.starts_with(PRIVATE_REFS) && !name.contains('\0') {
        Ok(name)
    } else {
        Err(Error::ForeignRef { name: name.to_owned() })
    }
}
