//! What the service tells a front end when it cannot do what was asked.

use greenrail_core::cause::Refused;
use greenrail_input::Problems;
use greenrail_messages::describe_refusal;
use greenrail_types::{ids::RunId, io_advice::next_step};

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

/// Words a rule's refusal. Its message suggests commands, so it needs the id of the run.
pub trait OrRefuse<T> {
    fn or_refuse(self, run: &RunId) -> Result<T>;
}

impl<T> OrRefuse<T> for Result<T, Refused> {
    fn or_refuse(self, run: &RunId) -> Result<T> {
        self.map_err(|refused| Error::Refused(describe_refusal(&refused, run)))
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
