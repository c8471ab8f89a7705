//! Turns the errors of the lower crates into the causes that the journal stores.
//!
//! The errors that users meet in ordinary use have causes of their own. The rest are quoted.

use crate::{
    files::{FileError, path_text},
    open_files::with_advice_on_open_files,
};
use greenrail_core::cause::{GitProblem, OsError, Problem, Shortage};
use greenrail_exec as exec;
use greenrail_git as git;
use greenrail_types::ids::InvalidOid;
use rustix::io::Errno;
use std::{io, path::Path};

pub(crate) trait ToProblem {
    fn to_problem(&self) -> Problem;
}

impl ToProblem for git::Error {
    fn to_problem(&self) -> Problem {
        let problem = match self {
            Self::Io { path, cause, .. } => return file_problem(path, cause),
            Self::Git { source: Some(cause), .. } if shortage(cause).is_some() => return cause.to_problem(),
            Self::Git { subcommand, detail, .. } => {
                GitProblem::CommandFailed { subcommand: subcommand.clone(), detail: detail.clone() }
            }
            Self::GitMissing => GitProblem::NotInstalled,
            Self::NoIdentity => GitProblem::NoIdentity,
            Self::SubmoduleMissing { path, commit } => {
                GitProblem::SubmoduleMissing { path: path_text(path), commit: commit.clone() }
            }
            Self::LfsMissing => GitProblem::LfsMissing,
            Self::SigningTimedOut { timeout } => GitProblem::SigningTimedOut { timeout: (*timeout).into() },
            Self::SigningFailed { detail } => GitProblem::SigningFailed { detail: detail.clone() },
            Self::Unreachable { remote, detail } => {
                GitProblem::RemoteUnreachable { remote: remote.clone(), detail: detail.clone() }
            }
            Self::Exchange { address, detail } => {
                GitProblem::ExchangeUnusable { address: address.clone(), detail: detail.clone() }
            }
            Self::StashNotSaved { log, detail } => {
                GitProblem::StashNotSaved { log: path_text(log), detail: detail.clone() }
            }
            rare => GitProblem::Other { detail: diagnostic(rare) },
        };
        Problem::Git { problem }
    }
}

impl ToProblem for exec::Error {
    fn to_problem(&self) -> Problem {
        match self {
            Self::Io { path, cause, .. } => file_problem(path, cause),
            rare => Problem::Supervisor { detail: diagnostic(rare) },
        }
    }
}

impl ToProblem for io::Error {
    fn to_problem(&self) -> Problem {
        // The helpers in `files` wrap errors that know their path.
        let inner = self.get_ref();
        if let Some(FileError { path, cause, .. }) = inner.and_then(|inner| inner.downcast_ref()) {
            file_problem(path, cause)
        } else if let Some(error) = inner.and_then(|inner| inner.downcast_ref::<git::Error>()) {
            error.to_problem()
        } else if self.raw_os_error().is_some() {
            Problem::System { error: os_error(self) }
        } else {
            rare_problem(self)
        }
    }
}

impl ToProblem for serde_json::Error {
    fn to_problem(&self) -> Problem {
        rare_problem(self)
    }
}

impl ToProblem for InvalidOid {
    fn to_problem(&self) -> Problem {
        rare_problem(self)
    }
}

impl ToProblem for greenrail_agents::adapter::LaunchError {
    fn to_problem(&self) -> Problem {
        match self {
            Self::File { path, cause, .. } => file_problem(path, cause),
            Self::Agent(problem) => Problem::Agent { problem: problem.clone() },
        }
    }
}

impl ToProblem for crate::error::Error {
    fn to_problem(&self) -> Problem {
        match self {
            Self::File { path, source } => file_problem(path, source),
            Self::Files(error) => error.to_problem(),
            Self::Git(error) => error.to_problem(),
            Self::Exec(error) => error.to_problem(),
            rare => rare_problem(rare),
        }
    }
}

pub(crate) fn file_problem(path: &Path, cause: &io::Error) -> Problem {
    Problem::File { path: path_text(path), error: os_error(cause) }
}

pub(crate) fn os_error(cause: &io::Error) -> OsError {
    OsError { text: cause.to_string(), shortage: shortage(cause) }
}

fn shortage(cause: &io::Error) -> Option<Shortage> {
    if matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
        return Some(Shortage::DiskSpace);
    }
    match Errno::from_io_error(cause)? {
        Errno::MFILE => Some(Shortage::OpenFilesOfProcess),
        Errno::NFILE => Some(Shortage::OpenFilesOfSystem),
        _ => None,
    }
}

fn rare_problem(error: &dyn std::error::Error) -> Problem {
    Problem::Other { detail: diagnostic(error) }
}

fn diagnostic(error: &dyn std::error::Error) -> String {
    with_advice_on_open_files(error.to_string())
}
