//! The kinds of error that a program can tell apart, and the kind of each error of the lower crates.

use greenrail_input::{ProblemKind, Problems};
use serde::{Deserialize, Serialize};

/// What went wrong. Its name is the `code` of a JSON error, so a kind is never renamed, and docs/commands.md lists
/// each one. It does not say whether the error is a refusal or a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    // What was asked for.
    InvalidArgument,
    /// Problems in a configuration, a graph, a role or the flags that override them.
    InvalidInput,
    /// A setting or a variable does not allow what was asked for.
    InvalidConfiguration,
    NoAgent,
    NoChecks,
    UnknownRun,
    AmbiguousRun,
    AlreadyExists,

    // The repository.
    NotARepository,
    UnknownRepository,
    /// The repository of a run, or a registered one, is not where it was.
    RepositoryMissing,
    UnknownRevision,

    // Other processes, and the user.
    RunIsHeld,
    HolderIsSuspended,
    InsideARun,
    NotConfirmed,
    Interrupted,
    Unauthorized,
    Forbidden,

    // What greenrail depends on.
    NewerFormat,
    DamagedJournal,
    StoreUnreachable,
    StoreFailed,
    GitFailed,
    HostedService,
    File,

    /// A bug in greenrail.
    Internal,
    /// A refusal of no other kind.
    Refused,
    /// A failure of no other kind.
    Failed,
}

impl Kind {
    /// The `code` of a JSON error of this kind.
    pub fn code(self) -> String {
        let name = serde_json::to_value(self).unwrap_or_default();
        name.as_str().unwrap_or_default().to_owned()
    }

    /// A mistake comes first, since it may be the reason why an agent or a check is missing.
    pub(super) fn of_problems(problems: &Problems) -> Self {
        match problems.0.iter().map(|problem| problem.kind).min() {
            Some(ProblemKind::NoAgent) => Self::NoAgent,
            Some(ProblemKind::NoChecks) => Self::NoChecks,
            Some(ProblemKind::Mistake) | None => Self::InvalidInput,
        }
    }

    pub(super) fn of_git(error: &greenrail_git::Error) -> Self {
        use greenrail_git::Error;
        match error {
            Error::NotARepository { .. } | Error::Bare { .. } => Self::NotARepository,
            Error::UnknownRevision { .. } | Error::NoCommit => Self::UnknownRevision,
            Error::Io { .. } => Self::File,
            _ => Self::GitFailed,
        }
    }

    pub(super) fn of_store(error: &greenrail_store::Error) -> Self {
        use greenrail_store::Error;
        match error {
            Error::IdInUse(_) => Self::AlreadyExists,
            Error::InvalidId(_) => Self::InvalidArgument,
            Error::NoSuchRun(_) => Self::UnknownRun,
            Error::Stale { .. } | Error::Lost(_) => Self::RunIsHeld,
            Error::EntryGone(_) => Self::Refused,
            Error::Newer { .. } => Self::NewerFormat,
            Error::Address { .. } => Self::InvalidConfiguration,
            Error::Unreachable { .. } => Self::StoreUnreachable,
            Error::File { .. } => Self::File,
            Error::Locked { .. }
            | Error::DiskFull { .. }
            | Error::Corrupt { .. }
            | Error::Unusable { .. }
            | Error::Rejected { .. } => Self::StoreFailed,
        }
    }

    pub(super) fn of_exec(error: &greenrail_exec::Error) -> Self {
        if matches!(error, greenrail_exec::Error::Io { .. }) { Self::File } else { Self::Failed }
    }
}
