//! Everything that can go wrong with a hosted service. Each message names the cause and the next step, and never holds
//! a token.

use crate::http;
use greenrail_types::config::ForgeKind;
use std::{fmt, io, time::Duration};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    // A request failed.
    #[error("cannot reach {service} at {api_url}: {}; check the network, and try again", http::cause(source))]
    NoAnswer { service: &'static str, api_url: String, source: ureq::Error },
    /// Status 401. `advice` says which token to check, and which rights it needs.
    #[error("{response}; {advice}")]
    Unauthorized { response: ErrorResponse, advice: String },
    /// Status 403, unless that stands for a rate limit.
    #[error("{response}; {advice}")]
    Forbidden { response: ErrorResponse, advice: String },
    /// Status 404, which services also send for what the token may not see.
    #[error("{response}; check the name, and {advice}")]
    Missing { response: ErrorResponse, advice: String },
    #[error("{0}; it was deleted or turned off, so name another")]
    Gone(ErrorResponse),
    /// A redirect that is not safe to follow, or a method that the address does not take.
    #[error("{0}; it may have moved, so check its address")]
    Moved(ErrorResponse),
    #[error("{0}; try again later; nothing is done twice")]
    ServerFailed(ErrorResponse),
    #[error("{0}; fix that, and try again")]
    AlreadyExists(ErrorResponse),
    /// Any other error status.
    #[error("{0}; fix that, and try again")]
    Rejected(ErrorResponse),
    #[error("{service} limits the rate of requests; try again in {} s", wait.as_secs())]
    RateLimited { service: &'static str, wait: Duration },
    /// The JSON parser's error may quote a token from the answer. So only its masked text is kept, and not the error.
    #[error("{api_url} does not answer as {service}'s API does ({detail}); check `api_url`")]
    UnexpectedAnswer { service: &'static str, api_url: String, detail: String },
    #[error(
        "{service} has more than {limit} pages of one list, which is more than greenrail reads; shorten that list there"
    )]
    TooManyPages { service: &'static str, limit: usize },
    /// The download of a CI job's log broke off.
    #[error("{0}")]
    LogDownload(#[source] io::Error),

    // A token or a setting is missing or wrong.
    #[error("{}", no_forge_token(*kind, host))]
    NoForgeToken { kind: ForgeKind, host: String },
    #[error("there is no token for Asana; set ASANA_TOKEN to a personal access token")]
    NoAsanaToken,
    #[error(
        "no Asana project is named; set `project` in [asana] to the number in its address, in quotes (in a \
         repository's file, that counts only after greenrail trust)"
    )]
    NoAsanaProject,
    #[error("its address does not tell whether it is GitHub or GitLab; set `kind` in [forge]")]
    UnknownForgeKind,
    #[error("its address names no host; set `api_url` in [forge]")]
    UnknownForgeHost,
    #[error("its address names no repository; set `repo` in [forge]")]
    UnknownRepository,
    #[error("{name:?} is not the name of a repository; set `repo = \"OWNER/NAME\"` in [forge]")]
    InvalidRepository { name: String },
    #[error("[forge] has `kind = \"{configured}\"`, but its `api_url` is {}'s; change one", of_api_url.name())]
    ForgeKindMismatch { configured: ForgeKind, of_api_url: ForgeKind },

    // A pull request cannot be opened, read or added to.
    #[error("{url} has been merged, and takes no more; start a new run for further work")]
    PullRequestMerged { url: String },
    #[error("{url} was closed, and no second one is opened; reopen it, and try again")]
    PullRequestClosed { url: String },
    #[error(
        "{repo} cannot have draft pull requests, and greenrail opens no other kind; open one yourself, and publishing \
         will keep it up to date"
    )]
    DraftsNotSupported { repo: String },
    #[error("GitHub gave no review threads ({detail}); the token needs {rights}")]
    NoReviewThreads { detail: String, rights: &'static str },

    // A ticket cannot become the goal of a run.
    #[error("{url} is a pull request; give the address of an issue")]
    NotAnIssue { url: String },
    #[error("{url} is over {limit} characters; shorten it, or give a goal of your own")]
    TicketTooLarge { url: String, limit: usize },
    #[error("{url} is empty but for its title; describe the work there, or give a goal: greenrail run \"GOAL\"")]
    TicketEmpty { url: String },
    #[error("{url} lists {count} things to do, and a run takes {limit}; split it")]
    TooManyCriteria { url: String, count: usize, limit: usize },
}

impl Error {
    /// Whether the service answered well, and greenrail itself declines to go on with that pull request or ticket.
    pub fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::PullRequestMerged { .. }
                | Self::PullRequestClosed { .. }
                | Self::TicketTooLarge { .. }
                | Self::TicketEmpty { .. }
                | Self::TooManyCriteria { .. }
        )
    }

    /// Whether the service answered 404.
    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Missing { .. })
    }
}

/// A service's answer with an error status.
#[derive(Debug)]
pub struct ErrorResponse {
    pub service: &'static str,
    pub status: u16,
    /// The service's own explanation, masked and cut to one line.
    pub message: String,
}

impl fmt::Display for ErrorResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} answered {} ({})", self.service, self.status, self.message)
    }
}

fn no_forge_token(kind: ForgeKind, host: &str) -> String {
    let remedy = match kind {
        ForgeKind::GitHub => format!("set GH_TOKEN, or sign in with `gh auth login --hostname {host}`"),
        ForgeKind::GitLab => "set GITLAB_TOKEN".to_owned(),
    };
    format!(
        "no token belongs to {host}; {remedy} (a token in a variable goes only to the `api_url` in [forge] or, with \
         none, to {kind}.com)"
    )
}
