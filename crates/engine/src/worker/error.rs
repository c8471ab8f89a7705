//! Why a job ends before its result.

use crate::open_files::with_advice_on_open_files;
use std::fmt;

#[derive(Debug)]
pub(crate) enum JobError {
    /// On request, or with a lost supervisor.
    Stopped,
    /// Names the cause and the next step.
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
