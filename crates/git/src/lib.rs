//! Workspaces, merges and landing for greenrail, built on the `git` program.
//!
//! Start with [`Repo`], the user's repository. Most files add a group of methods to it. A [`Workspace`] is a folder of
//! files in which an agent or a check works. To *land* is to move the user's branch to the result of a run. Every git
//! process is started in `process.rs`.
//!
//! This crate knows how to do things with git; the engine decides what to do. Every operation is safe to repeat after a
//! kill. Paths inside a repository are relative to its root, and need not be UTF-8.

mod changelog;
mod checkout;
mod commit;
mod config;
mod contents;
mod diff;
mod error;
mod exchange;
mod files;
mod git_text;
mod globs;
mod history;
mod hooks;
mod index;
mod index_file;
mod instruction_files;
mod invocation;
mod land;
mod listing;
mod merge;
mod object_types;
mod objects;
mod parallel;
mod preflight;
mod process;
mod process_pool;
mod refs;
mod remote;
mod replay;
mod repo;
mod submodule;
mod tracked_files;
mod trees;
mod unchanged;
mod user_refs;
mod worker_repo;
mod workspace;

pub use commit::{Author, Commit, Sign};
pub use diff::{FileChange, FileChangeStatus, FileKind, LineCount, Patch, PatchOptions};
pub use error::{Error, Result};
pub use exchange::Exchange;
pub use files::remove as remove_all;
pub use hooks::{CommitHooks, Hooks};
pub use land::{Blocked, LandResult, LocalFile, LocalState, Operation};
pub use listing::Listing;
pub use merge::Merge;
pub use object_types::{Blob, Mode, TreeEntry};
pub use parallel::in_parallel;
pub use process::Confine;
pub use refs::{BranchMove, PRIVATE_REFS, RUN_BRANCHES, branch_ref};
pub use remote::{Pushed, Remote, RemoteBranches};
pub use replay::Replayed;
pub use repo::{Prompts, Repo, ResolvedRevision, git_version};
pub use workspace::{
    CheckoutAlias, ResetResult, SetupTraces, ShowChangesAs, Workspace, WorkspaceOptions, WorkspaceSnapshot,
};
