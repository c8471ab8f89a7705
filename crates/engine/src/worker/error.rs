//! Why a job ends before its result.

use std::{fmt, path::Path};

#[derive(Debug)]
pub(crate) enum Halt {
    /// On request, or with a lost supervisor.
    Stopped,
    /// Names the cause and the next step.
    Failed(String),
}

pub(super) type Result<T> = std::result::Result<T, Halt>;

impl<E: std::error::Error> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(crate::with_advice_on_open_files(error.to_string()))
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stopped => "it was stopped before it had finished; try again",
            Self::Failed(reason) => reason,
        })
    }
}

pub(super) fn path_text(path: impl AsRef<Path>) -> String {
    path.as_ref().to_string_lossy().into_owned()
}
