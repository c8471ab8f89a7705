//! Forges: the services that hold pull requests and issues, which are GitHub and GitLab.
//!
//! [`ForgeLocator`] works out which project to talk to, [`find_token`] fetches its token, and [`connect`] gives a
//! [`Forge`] to send requests with. The other functions decide what to send, and do no I/O.

mod client;
mod content;
mod credentials;
mod github;
mod gitlab;
mod locator;
mod pull_request;
mod review;
#[cfg(test)]
mod tests;
mod token;

pub use client::Forge;
pub use content::{PullRequestContent, pull_request_content};
pub use credentials::find_token;
pub use locator::ForgeLocator;
pub use pull_request::{ExistingPullRequest, PullState, pull_request_to_update};
pub use review::sanitize_remark;

use crate::api::Api;
use greenrail_types::{
    config::ForgeKind,
    publication::{Project, TokenSource},
};

/// A client for one project. Without a token it can read only what is public.
pub fn connect(project: &Project, token: Option<String>) -> Box<dyn Forge> {
    let api = |permissions: &str| {
        let token_source = match &project.token {
            Some(TokenSource::Variable(name)) => name.as_str(),
            // The only other source of a token is GitHub's own program.
            _ => "the token that gh holds",
        };
        let access_advice = match token {
            Some(_) => format!("see that {token_source} is valid for {}, with {permissions}", project.repo),
            None => format!("note that {}", token::no_token_error(project)),
        };
        Api::new(project.kind.name(), &project.api_url, token.clone(), access_advice)
    };
    match project.kind {
        ForgeKind::GitHub => Box::new(github::GitHub { api: api(github::RIGHTS), project: project.clone() }),
        ForgeKind::GitLab => Box::new(gitlab::GitLab { api: api(gitlab::RIGHTS), project: project.clone() }),
    }
}
