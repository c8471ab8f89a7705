//! Workspaces, merges and landing for greenrail, on the git program.
//!
//! This crate holds mechanisms, not policy. Every operation is safe to repeat after a kill. Paths inside a
//! repository are relative to its root, and need not be UTF-8.

mod changelog;
mod checkout;
mod commit;
mod config;
mod contents;
mod diff;
mod error;
mod exchange;
mod files;
mod history;
mod hooks;
mod index;
mod land;
mod listing;
mod merge;
mod objects;
mod preflight;
mod process;
mod refs;
mod remote;
mod replay;
mod repo;
mod resident;
mod submodule;
mod trees;
mod unchanged;
mod workspace;

pub use commit::{Author, Commit, Sign};
pub use diff::{FileChange, FileChangeStatus, FileKind, Patch};
pub use error::{Error, Result};
pub use exchange::Exchange;
pub use files::remove as remove_all;
pub use hooks::{CommitHooks, Hooks};
pub use land::{Blocked, LandResult, LocalFile, LocalState, Operation};
pub use merge::Merge;
pub use objects::{Blob, Mode, TreeEntry};
pub use process::in_parallel;
pub use refs::{BranchMove, PRIVATE_REFS};
pub use remote::{Pushed, Remote, RemoteBranches};
pub use replay::Replayed;
pub use repo::{Prompts, Repo, ResolvedRevision, git_version};
pub use workspace::{Confine, ResetResult, SetupTraces, ShowChangesAs, Workspace, WorkspaceOptions, WorkspaceSnapshot};
