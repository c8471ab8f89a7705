//! What the service tells a front end when it cannot do what was asked.

use greenrail_core::{failure::next_step, run::Refused};
use greenrail_input::Problems;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Every message names the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Nothing was created, changed or spent.
    #[error("{0}")]
    Refused(String),
    /// A refusal of files or flags, with every problem in them.
    #[error("{0}")]
    Invalid(Problems),
    #[error("{0}")]
    Failed(String),
    /// One run's journal is from a newer greenrail. The store and its other runs can still be used.
    #[error("{0}")]
    Newer(String),
    /// The same for a journal that is damaged.
    #[error("{0}")]
    Damaged(String),
}

impl Error {
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused(_) | Self::Invalid(_))
    }

    pub(crate) fn refused(cause: impl ToString) -> Self {
        Self::Refused(cause.to_string())
    }

    pub(crate) fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }

    pub(crate) fn file(path: &std::path::Path, cause: &std::io::Error) -> Self {
        Self::Failed(format!("cannot use {}: {cause}; {}", path.display(), next_step(cause)))
    }
}

impl From<Problems> for Error {
    fn from(problems: Problems) -> Self {
        Self::Invalid(problems)
    }
}

impl From<Refused> for Error {
    fn from(refused: Refused) -> Self {
        Self::Refused(refused.0)
    }
}

impl From<greenrail_store::Error> for Error {
    fn from(error: greenrail_store::Error) -> Self {
        use greenrail_store::Error::{Address, EntryGone, IdInUse, InvalidId, NoSuchRun};
        match error {
            Address { .. } | EntryGone(_) | IdInUse(_) | InvalidId(_) | NoSuchRun(_) => Self::refused(error),
            _ => Self::failed(error),
        }
    }
}

impl From<greenrail_git::Error> for Error {
    fn from(error: greenrail_git::Error) -> Self {
        Self::failed(error)
    }
}

impl From<greenrail_hosted::Error> for Error {
    fn from(error: greenrail_hosted::Error) -> Self {
        if error.is_refusal() { Self::refused(error) } else { Self::failed(error) }
    }
}
