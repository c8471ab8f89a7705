//! The errors that both kinds of store return.

use crate::EntryId;
use greenrail_types::{ids::RunId, io_advice::next_step};
use std::{io, path::PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The original error of the SQLite or PostgreSQL library.
type DatabaseError = Box<dyn std::error::Error + Send + Sync>;

/// Why a store operation failed. The write that failed has left nothing behind, except after [`Error::Unreachable`].
/// The field `store` says where the store is, without any password.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is already a run called {0}; name this one with --id, or see that one with greenrail status {0}")]
    IdInUse(RunId),
    #[error("{:?} is no run's id; use lower-case letters, digits and hyphens", .0.as_str())]
    InvalidId(RunId),
    #[error("there is no run called {0}; see greenrail list")]
    NoSuchRun(RunId),
    #[error("another process wrote to the run {id} (it has {actual} records, not {expected}); resume it")]
    Stale { id: RunId, expected: u64, actual: u64 },
    #[error("the command {} was withdrawn or has been answered; see greenrail status", .0.0)]
    EntryGone(EntryId),
    #[error("the store at {store} is locked by another process; close that, and try again")]
    Locked { store: String },
    #[error("the disk that holds the store at {store} is full; free some space, and try again")]
    DiskFull { store: String },
    #[error("the store at {store} is corrupt ({cause}); restore it, or move it aside to start a new one")]
    Corrupt { store: String, cause: String, source: Option<DatabaseError> },
    #[error(
        "the store at {store} is from a newer greenrail (schema {found}, and this one knows {known}); upgrade greenrail"
    )]
    Newer { store: String, found: i64, known: i64 },
    #[error("cannot use the store at {store}: {cause}; check its permissions and the free space")]
    Unusable {
        store: String,
        #[source]
        cause: DatabaseError,
    },
    /// This keeps no source, because the parser's own error may quote the password.
    #[error("cannot use the store's address: {cause}")]
    Address { cause: String },
    /// The only error after which the write may have been committed anyway.
    #[error("cannot reach the store at {store}: {cause}; {advice}")]
    Unreachable { store: String, cause: String, advice: &'static str, source: Option<DatabaseError> },
    #[error("cannot use the store at {store}: {cause}; {advice}")]
    Rejected { store: String, cause: String, advice: &'static str, source: Option<DatabaseError> },
    #[error("another process took over {0} while this one was cut off from the store; see greenrail status {0}")]
    Lost(RunId),
    #[error("cannot use {}: {cause}; {}", path.display(), next_step(cause))]
    File {
        path: PathBuf,
        #[source]
        cause: io::Error,
    },
}
