use std::io;
use std::path::{Path, PathBuf};

/// Why a call could not be started, read or ended. What the program itself did is an [`ProcessOutcome`](crate::ProcessOutcome).
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}; {}", path.display(), crate::open_files::next_step(cause))]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("the supervisor for {} ended before it took the call: {said}; try again", dir.display())]
    Launch { dir: PathBuf, said: String },
    #[error("the call in {} has not been started; try again", .0.display())]
    NotStarted(PathBuf),
    #[error("the call in {} is still running; stop it first", .0.display())]
    Running(PathBuf),
    #[error("processes {0:?} outlived SIGKILL; end them yourself, then try again")]
    Survivors(Vec<i32>),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) trait Doing<T> {
    /// Says what was being done, and to which file.
    fn doing(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> Doing<T> for std::result::Result<T, E> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause: cause.into() })
    }
}
