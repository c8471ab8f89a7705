//! What git finds in a user's checkout: the states that block a landing, and the refs that a workspace shows.

use crate::ids::Oid;
use serde::{Deserialize, Serialize};

/// How a file differs from the commit that is checked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LocalState {
    Staged,
    Unstaged,
    Untracked,
    Ignored,
}

/// A git operation that the user has begun and not finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Merge,
    Rebase,
    ApplyMailbox,
    CherryPick,
    Revert,
    Bisect,
}

/// The user's tags, branches and remotes, as git inside a workspace sees them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserRefs {
    /// Each ref's full name, and its object.
    pub direct: Vec<(String, Oid)>,
    /// Each symbolic ref, such as `refs/remotes/origin/HEAD`, and the ref that it stands for.
    pub symbolic: Vec<(String, String)>,
    pub remotes: Vec<UserRemote>,
    /// The branch that is checked out.
    pub current: Option<String>,
    /// What `@{upstream}` means on that branch.
    pub upstream: Option<Upstream>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserRemote {
    pub name: String,
    /// It holds no password or token.
    pub url: String,
    /// The refspecs that say where its branches are tracked.
    pub fetch: Vec<String>,
}

/// The values of `branch.NAME.remote` and `branch.NAME.merge`, and the ref that they lead to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upstream {
    pub remote: String,
    pub merge: String,
    pub tracking_ref: String,
}
