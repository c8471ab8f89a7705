//! Why an agent cannot be launched.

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
    /// `cause` is only the parser's message. Its whole error may quote a line of the file, which may hold a key.
    #[error("cannot read the agent's settings in {}: {cause}; fix that file", path.display())]
    Settings { path: PathBuf, cause: String },
    #[error("the agent's settings cannot be found without HOME; set it")]
    NoHome,
    #[error("the shell gate has no command that a shell could run, so the agent was not started; report this as a bug")]
    NoGate,
    #[error(
        "Codex takes a role as one argument, and this one is over the limit of 128 KiB; shorten it, or move parts into skills"
    )]
    LongRole,
    #[error("Codex takes its setting `{0}` as one argument, and that is over the limit of 128 KiB; shorten it")]
    LongSetting(&'static str),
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
