//! The reasons why a landing cannot go on until the user does something.

use std::path::PathBuf;

use greenrail_types::checkout::{LocalState, Operation};

/// Why the user's branch was not moved.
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
