//! The errors of this crate, and a helper that adds the action and the path to an I/O error.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation on a repository failed. Each message names the cause and, where there is one, the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git is not on PATH; install git 2.39 or newer")]
    GitMissing,
    #[error("{found} is too old; install git 2.39 or newer")]
    GitTooOld { found: String },
    #[error("{dir:?} is not in a git checkout; change to one, or run `git init` and commit")]
    NotARepository { dir: PathBuf },
    #[error("{dir:?} is a bare repository, which has no files to work on; run greenrail in a clone of it")]
    Bare { dir: PathBuf },
    #[error("the repository has no commit yet; make one first (`git commit --allow-empty -m init` will do)")]
    NoCommit,
    #[error("git does not know whose name to commit in; set user.name and user.email with `git config`")]
    NoIdentity,
    #[error("{rev:?} names no commit in this repository; check the spelling, or fetch it")]
    UnknownRevision { rev: String },
    #[error(transparent)]
    InvalidOid(#[from] greenrail_types::ids::InvalidOid),
    #[error("{name:?} is not one of greenrail's refs; give a name under refs/greenrail/")]
    ForeignRef { name: String },
    #[error("the path pattern {pattern:?} cannot be used: {reason}; give a glob relative to the repository's root")]
    InvalidPattern { pattern: String, reason: String },
    #[error(
        "the submodule {path:?} lacks commit {commit}, so a workspace would be incomplete; \
         run `git submodule update --init --recursive`"
    )]
    SubmoduleMissing { path: PathBuf, commit: String },
    #[error(
        "the repository keeps files in Git LFS, which is not set up here, so a workspace would hold only pointers; \
         run `git lfs install` and `git lfs pull`"
    )]
    LfsMissing,
    #[error(
        "this partial clone lacks files of {commit} and cannot fetch them ({detail}); \
         make its remote reachable, or use a full clone"
    )]
    PartialClone { commit: String, detail: String },
    #[error("the workspace {dir:?} is gone or was not fully reset, so it holds no work to save; reset it first")]
    WorkspaceNotReady { dir: PathBuf },
    #[error("the workspace {dir:?} overlaps the repository or its own state; choose a folder apart from both")]
    WorkspaceMisplaced { dir: PathBuf },
    #[error(
        "signing a commit took more than {timeout:?}, and the signer was stopped; \
         unlock your key so that `git commit -S` asks nothing, or turn off commit.gpgSign"
    )]
    SigningTimedOut { timeout: Duration },
    #[error("git could not sign a commit ({detail}); make `git commit -S` work, or turn off commit.gpgSign")]
    SigningFailed { detail: String },
    #[error("neither of {from} and {to} descends from the other; replay the commits on the branch first")]
    Diverged { from: String, to: String },
    #[error(
        "git cannot reach {remote} ({detail}); see that `git ls-remote {remote}` works. Only greenrail publish at a terminal can ask for a password or a passphrase"
    )]
    Unreachable { remote: String, detail: String },
    #[error("git cannot use the exchange {address} ({detail}); check `exchange` in [store], and your access to it")]
    Exchange { address: String, detail: String },
    #[error("a stash cannot be saved ({detail}); fix that, or delete {log:?} to give it up")]
    StashNotSaved { log: PathBuf, detail: String },
    #[error("`git {subcommand}` failed ({detail}); {FIX_AND_RETRY}")]
    Git {
        subcommand: String,
        /// The whole command, without credentials. It is for the log; the message names only the subcommand.
        command_line: String,
        detail: String,
        /// Set if greenrail could not start git, talk to it or wait for it.
        source: Option<io::Error>,
    },
    #[error("`git {subcommand}` failed (it printed {output:?}, which was not expected); {FIX_AND_RETRY}")]
    UnexpectedOutput { subcommand: &'static str, output: String },
    #[error("`git hash-object` failed ({name} would be a file and a directory); {FIX_AND_RETRY}")]
    FileAndDirectory { name: String },
    #[error("cannot {action} {path:?}: {cause}; {}", if is_out_of_descriptors(cause) { RAISE_FILE_LIMIT } else { CHECK_PATH })]
    Io {
        action: &'static str,
        path: PathBuf,
        #[source]
        cause: io::Error,
    },
}

const FIX_AND_RETRY: &str = "fix what git names, and try again";
const CHECK_PATH: &str = "check that path, its permissions and the free disk space";
const RAISE_FILE_LIMIT: &str = "raise `ulimit -n` or the system's limit on open files, or lower `parallel`";

pub(crate) fn is_out_of_descriptors(cause: &io::Error) -> bool {
    use rustix::io::Errno;
    matches!(Errno::from_io_error(cause), Some(Errno::MFILE | Errno::NFILE))
}

impl Error {
    /// The error for output of `git SUBCOMMAND` that cannot be parsed. It keeps only the start of the output.
    pub(crate) fn unexpected(subcommand: &'static str, output: &[u8]) -> Error {
        let output = String::from_utf8_lossy(&output[..output.len().min(200)]).into_owned();
        Error::UnexpectedOutput { subcommand, output }
    }
}

pub(crate) trait IoContext<T> {
    /// Turns an I/O error into one that reads "cannot ACTION PATH".
    fn cannot(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause })
    }
}
