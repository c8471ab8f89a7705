//! The error of a job that ends without a result.

use crate::open_files::with_advice_on_open_files;
use std::fmt;

#[derive(Debug)]
pub(crate) enum JobError {
    /// The job was asked to stop, or its supervisor was lost.
    Stopped,
    /// The text names the cause and the next step.
    Failed(String),
}

pub(super) type Result<T> = std::result::Result<T, JobError>;

impl<E: std::error::Error> From<E> for JobError {
    fn from(error: E) -> Self {
        Self::Failed(with_advice_on_open_files(error.to_string()))
    }
}

impl fmt::Display for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stopped => "it was stopped before it had finished; try again",
            Self::Failed(reason) => reason,
        })
    }
}
