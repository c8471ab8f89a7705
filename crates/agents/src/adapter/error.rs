//! Why an agent cannot be launched.

use greenrail_core::cause::AgentProblem;
use greenrail_messages::Describe;
use std::{
    io,
    path::{Path, PathBuf},
};
use tracing::debug;

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("cannot {action} {}: {cause}; {}", path.display(), greenrail_types::io_advice::next_step(cause))]
    File {
        action: &'static str,
        path: PathBuf,
        #[source]
        cause: io::Error,
    },
    #[error("{}", .0.in_english())]
    Agent(AgentProblem),
}

impl LaunchError {
    /// `detail` must be only the parser's message. Its whole error may quote a line of the file, which may hold a key.
    pub(super) fn settings(path: &Path, detail: impl ToString) -> Self {
        Self::Agent(AgentProblem::UnreadableSettings { path: path.display().to_string(), detail: detail.to_string() })
    }
}

/// Adds to an I/O error what was being done (a verb such as `read`), and to which file.
pub(super) trait FileContext<T> {
    fn file_context(self, action: &'static str, path: &Path) -> Result<T, LaunchError>;
}

impl<T> FileContext<T> for io::Result<T> {
    fn file_context(self, action: &'static str, path: &Path) -> Result<T, LaunchError> {
        self.map_err(|cause| LaunchError::File { action, path: path.to_owned(), cause })
    }
}

/// For callers that only ask something about the agent's settings, and can go on without them. The user gets the error
/// when the agent is launched.
pub(super) fn if_readable<T>(settings: Result<T, LaunchError>) -> Option<T> {
    settings.inspect_err(|error| debug!(%error, "going on without the agent's settings")).ok()
}
