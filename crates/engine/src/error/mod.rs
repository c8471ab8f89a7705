//! What the service tells a front end when it cannot do what was asked.

mod kind;

pub use kind::Kind;

use greenrail_core::cause::Refused;
use greenrail_input::Problems;
use greenrail_messages::{code_of_refusal, describe_refusal};
use greenrail_types::{ids::RunId, io_advice::next_step};
use std::{
    io,
    path::{Path, PathBuf},
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

type Source = Box<dyn std::error::Error + Send + Sync>;

/// Every message names the cause and the next step. So a front end shows only the message, and logs the sources.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// One of the run's rules refuses a command.
    #[error("{}", describe_refusal(refused, run))]
    Rule { run: RunId, refused: Refused },
    /// A refusal of files or flags, with every problem in them.
    #[error(transparent)]
    Invalid(#[from] Problems),
    /// The service's own refusal.
    #[error("{message}")]
    Refused { kind: Kind, message: String, source: Option<Source> },
    /// An error that counts as a refusal, because it came before anything was done.
    #[error(transparent)]
    BeforeAnyChange(Box<Error>),
    /// A refusal by the process that holds the run. That may be a newer greenrail, with codes that this one lacks.
    #[error("{message}")]
    FromHolder { code: String, message: String },
    /// The service's own failure.
    #[error("{message}")]
    Failed { kind: Kind, message: String, source: Option<Source> },
    /// One run's journal is from a newer greenrail. The store and its other runs can still be used.
    #[error("{run} was written by a newer greenrail ({detail}); upgrade greenrail")]
    Newer { run: RunId, detail: String },
    /// The same for a journal that is damaged.
    #[error(
        "the journal of {run} is damaged ({detail}); restore the store from a backup, or take its work from the branch \
         {} and the refs under {}, and remove it with greenrail delete {run}",
        run.branch(),
        run.refs()
    )]
    Damaged { run: RunId, detail: String },
    #[error("cannot use {}: {source}; {}", path.display(), next_step(source))]
    File { path: PathBuf, source: io::Error },
    /// An error from work on many files, such as the removal of a run's workspaces.
    #[error(transparent)]
    Files(io::Error),
    #[error(transparent)]
    Git(#[from] greenrail_git::Error),
    #[error(transparent)]
    Store(#[from] greenrail_store::Error),
    #[error(transparent)]
    Hosted(#[from] greenrail_hosted::Error),
    #[error(transparent)]
    Exec(#[from] greenrail_exec::Error),
}

impl Error {
    pub fn refused(kind: Kind, message: impl Into<String>) -> Self {
        Self::Refused { kind, message: message.into(), source: None }
    }

    pub fn failed(kind: Kind, message: impl Into<String>) -> Self {
        Self::Failed { kind, message: message.into(), source: None }
    }

    pub fn refused_because(kind: Kind, message: impl Into<String>, source: impl Into<Source>) -> Self {
        Self::Refused { kind, message: message.into(), source: Some(source.into()) }
    }

    pub fn failed_because(kind: Kind, message: impl Into<String>, source: impl Into<Source>) -> Self {
        Self::Failed { kind, message: message.into(), source: Some(source.into()) }
    }

    /// A failure that only a bug in greenrail can cause.
    pub fn internal(source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::failed_because(Kind::Internal, format!("greenrail failed: {source}; report this as a bug"), source)
    }

    pub fn signals(source: io::Error) -> Self {
        Self::failed_because(Kind::Failed, format!("cannot listen for signals: {source}; try again"), source)
    }

    pub(crate) fn before_any_change(error: impl Into<Self>) -> Self {
        Self::BeforeAnyChange(Box::new(error.into()))
    }

    pub(crate) fn file(path: &Path, source: io::Error) -> Self {
        Self::File { path: path.to_owned(), source }
    }

    /// Whether nothing was created, changed or spent.
    pub fn is_refusal(&self) -> bool {
        use greenrail_store::Error::{Address, EntryGone, IdInUse, InvalidId, NoSuchRun};
        match self {
            Self::Rule { .. }
            | Self::Invalid(_)
            | Self::Refused { .. }
            | Self::BeforeAnyChange(_)
            | Self::FromHolder { .. } => true,
            Self::Store(error) => {
                matches!(error, Address { .. } | EntryGone(_) | IdInUse(_) | InvalidId(_) | NoSuchRun(_))
            }
            Self::Hosted(error) => error.is_refusal(),
            Self::Failed { .. }
            | Self::Newer { .. }
            | Self::Damaged { .. }
            | Self::File { .. }
            | Self::Files(_)
            | Self::Git(_)
            | Self::Exec(_) => false,
        }
    }

    /// For a refusal by a rule or by the run's holder, [`Self::code`] says more.
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Rule { .. } | Self::FromHolder { .. } => Kind::Refused,
            Self::Invalid(problems) => Kind::of_problems(problems),
            Self::Refused { kind, .. } | Self::Failed { kind, .. } => *kind,
            Self::BeforeAnyChange(error) => error.kind(),
            Self::Newer { .. } => Kind::NewerFormat,
            Self::Damaged { .. } => Kind::DamagedJournal,
            Self::File { .. } | Self::Files(_) => Kind::File,
            Self::Git(error) => Kind::of_git(error),
            Self::Store(error) => Kind::of_store(error),
            Self::Hosted(_) => Kind::HostedService,
            Self::Exec(error) => Kind::of_exec(error),
        }
    }

    /// The `code` of the JSON error.
    pub fn code(&self) -> String {
        match self {
            Self::Rule { refused, .. } => code_of_refusal(refused),
            Self::FromHolder { code, .. } => code.clone(),
            Self::BeforeAnyChange(error) => error.code(),
            other => other.kind().code(),
        }
    }

    /// Writes the error to the log with its sources. A front end calls this when the error ends a command.
    pub fn log(&self) {
        let sources = std::iter::successors(std::error::Error::source(self), |error| error.source());
        let sources: Vec<_> = sources.map(ToString::to_string).collect();
        tracing::info!(code = self.code(), error = %self, ?sources, "the command failed");
    }
}

/// Turns a rule's refusal into an error. Its message suggests commands, so it needs the id of the run.
pub trait OrRefuse<T> {
    fn or_refuse(self, run: &RunId) -> Result<T>;
}

impl<T> OrRefuse<T> for Result<T, Refused> {
    fn or_refuse(self, run: &RunId) -> Result<T> {
        self.map_err(|refused| Error::Rule { run: run.clone(), refused })
    }
}
