//! The reasons why a landing cannot go on until the user does something, and the message for each.

use std::fmt;
use std::path::PathBuf;

use super::operation::Operation;

/// Why the user's branch was not moved. Its `Display` names the cause and the next step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocked {
    /// The move would overwrite the user's uncommitted files.
    LocalFiles { worktree: PathBuf, files: Vec<LocalFile> },
    /// The user is in the middle of a merge, a rebase or the like.
    InProgress { operation: Operation, worktree: PathBuf },
    /// The branch was deleted or renamed.
    BranchGone { branch: String, renamed_to: Option<String> },
    /// One of git's lock files is in the checkout. It may belong to another program, so only the user may remove it.
    Locked { lock: PathBuf, half_checked_out: Vec<PathBuf> },
    /// Git failed while it wrote the files. The next try completes the move.
    CheckoutFailed { git_message: String, half_checked_out: Vec<PathBuf> },
    /// Git wrote the files, and then could not move the branch, as when a hook objects.
    RefRefused { git_message: String, staged: Vec<PathBuf> },
}

/// A file of the user's that a landing would overwrite.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LocalFile {
    pub path: PathBuf,
    pub state: LocalState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LocalState {
    Staged,
    Unstaged,
    Untracked,
    Ignored,
}

impl fmt::Display for LocalState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            LocalState::Staged => "staged",
            LocalState::Unstaged => "unstaged",
            LocalState::Untracked => "untracked",
            LocalState::Ignored => "ignored",
        })
    }
}

impl fmt::Display for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Blocked::LocalFiles { worktree, files } => {
                let files = short_list(files.iter().map(|file| format!("{:?} ({})", file.path, file.state)));
                write!(f, "local files in {worktree:?} would be overwritten: {files}; commit, stash or move them")
            }
            Blocked::InProgress { operation, worktree } => {
                write!(f, "a {operation} is in progress in {worktree:?}; finish or abort it")
            }
            Blocked::BranchGone { branch, renamed_to: Some(new) } => {
                write!(f, "the branch {branch} was renamed to {new}; give it its old name, or merge the run by hand")
            }
            Blocked::BranchGone { branch, renamed_to: None } => {
                write!(f, "the branch {branch} is gone; create it again, or merge the run by hand")
            }
            Blocked::CheckoutFailed { git_message, half_checked_out } => {
                let files = short_list(half_checked_out.iter().map(|path| format!("{path:?}")));
                write!(f, "git failed half way through the checkout ({git_message}), and has changed {files}; ")?;
                f.write_str("see whether the disk is full, then resume to complete it")
            }
            Blocked::RefRefused { git_message, staged } => {
                let files = short_list(staged.iter().map(|path| format!("{path:?}")));
                write!(f, "git did not move the branch ({git_message}), and has left {files} changed and staged; ")?;
                f.write_str("fix the cause and resume, or put them back with `git restore --staged --worktree FILE`")
            }
            Blocked::Locked { lock, half_checked_out } => {
                write!(f, "git's lock {lock:?} is in the way")?;
                if !half_checked_out.is_empty() {
                    let files = short_list(half_checked_out.iter().map(|path| format!("{path:?}")));
                    write!(f, ", and an interrupted landing has already changed {files}")?;
                }
                f.write_str("; if no git is running there, remove the lock")
            }
        }
    }
}

/// Joins the first few names with commas, and says how many more there are.
fn short_list(names: impl ExactSizeIterator<Item = String>) -> String {
    const MAX_SHOWN: usize = 20;
    let hidden = names.len().saturating_sub(MAX_SHOWN);
    let shown = names.take(MAX_SHOWN).collect::<Vec<_>>().join(", ");
    if hidden == 0 { shown } else { format!("{shown} and {hidden} more") }
}
