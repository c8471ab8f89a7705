//! The errors of this crate, and a helper that adds the action and the path to an I/O error.

use std::{
    io,
    path::{Path, PathBuf},
};

/// Why a call could not be started, read or ended. A failure of the supervised program itself is not an error; it is a
/// [`ProcessOutcome`](crate::ProcessOutcome).
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}; {}", path.display(), next_step(cause))]
    Io {
        action: &'static str,
        path: PathBuf,
        #[source]
        cause: io::Error,
    },
    #[error("the supervisor for {} ended before it took the call: {message}; try again", dir.display())]
    Launch { dir: PathBuf, message: String },
    #[error("the call in {} has not been started; try again", .0.display())]
    NotStarted(PathBuf),
    #[error("the call in {} is still running; stop it first", .0.display())]
    Running(PathBuf),
    #[error("processes {0:?} outlived SIGKILL; end them yourself, then try again")]
    Survivors(Vec<i32>),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) trait IoContext<T> {
    /// Turns an I/O error into one that reads "cannot ACTION PATH".
    fn cannot(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for std::result::Result<T, E> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause: cause.into() })
    }
}

/// The advice to give for an I/O error.
fn next_step(cause: &io::Error) -> &'static str {
    match cause.raw_os_error() {
        Some(libc::EMFILE) => "raise `ulimit -n`, or lower `parallel`",
        Some(libc::ENFILE) => "close other programs, or raise the system's limit on open files",
        _ => "check its permissions and the free space",
    }
}
