//! The services that hold pull requests and issues. They hold no rule: each only speaks its own API.

pub mod address;
mod github;
mod gitlab;
pub mod proposal;
mod pull_request;
pub mod review;
#[cfg(test)]
mod tests;
pub mod token;

pub use address::ForgeLocator;
pub use proposal::{PullRequestContent, pull_request_content};
pub use pull_request::{ExistingPullRequest, PullState, pull_request_to_update};
pub use review::sanitize_remark;

use crate::{
    api::{self, Api, Fault},
    ticket::TrackerItem,
};
use greenrail_types::{
    config::ForgeKind,
    publication::{Project, PullRequest, Remark, TokenSource},
};
use std::process::{Command, Stdio};

/// One repository on a forge.
pub trait Forge {
    /// Those from this branch, in any state.
    fn pull_requests(&self, branch: &str) -> api::Result<Vec<ExistingPullRequest>>;

    /// Is never tried again here, since that could open a second.
    fn open_draft(&self, branch: &str, proposal: &PullRequestContent) -> api::Result<PullRequest>;

    /// Sends only what differs, and leaves it a draft or not, as it is.
    fn update(&self, pull: &ExistingPullRequest, proposal: &PullRequestContent) -> api::Result<()>;

    /// Unresolved threads, then the jobs that failed on its latest commit.
    fn remarks(&self, pull: &ExistingPullRequest) -> api::Result<Vec<Remark>>;

    fn issue(&self, number: u64) -> api::Result<TrackerItem>;
}

/// Without a token it can read what is public.
pub fn connect(project: &Project, token: Option<String>) -> Box<dyn Forge> {
    let api = |rights: &str| {
        let holder = match &project.token {
            Some(TokenSource::Variable(name)) => name.as_str(),
            _ => "the token that gh holds",
        };
        let access = match token {
            Some(_) => format!("see that {holder} is valid for {}, with {rights}", project.repo),
            None => format!("note that {}", token::how_to_sign_in(project)),
        };
        Api::new(project.kind.name(), &project.api_url, token.clone(), access)
    };
    match project.kind {
        ForgeKind::GitHub => Box::new(github::GitHub { api: api(github::RIGHTS), project: project.clone() }),
        ForgeKind::GitLab => Box::new(gitlab::GitLab { api: api(gitlab::RIGHTS), project: project.clone() }),
    }
}

/// The value of a variable of this process, unless it is blank.
pub fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn find_token(project: &Project) -> api::Result<String> {
    let found = match &project.token {
        Some(TokenSource::Variable(name)) => variable(name),
        Some(TokenSource::Gh { host }) => stored_by_gh(host),
        None => None,
    };
    found.ok_or_else(|| Fault::new(token::how_to_sign_in(project)))
}

fn stored_by_gh(host: &str) -> Option<String> {
    let mut gh = Command::new("gh");
    token::github_variables().fold(&mut gh, Command::env_remove);
    let output = gh.args(["auth", "token"]).arg(format!("--hostname={host}")).stdin(Stdio::null()).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        .filter(|it| output.status.success() && !it.is_empty())
}

/// The fields of an update, under a forge's own names for the title, the body and the target.
fn differences(pull: &ExistingPullRequest, proposal: &PullRequestContent, names: [&str; 3]) -> serde_json::Value {
    let pairs = [(&pull.title, &proposal.title), (&pull.body, &proposal.body), (&pull.target, &proposal.target)];
    names
        .into_iter()
        .zip(pairs)
        .filter(|(_, (old, new))| old != new)
        .map(|(name, (_, new))| (name, new.as_str()))
        .collect()
}
