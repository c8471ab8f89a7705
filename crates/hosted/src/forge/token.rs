//! Decides which token may be sent to a forge's API.
//!
//! Each token belongs to one host: the public forge, or a server that the user has named in the configuration or the
//! environment. A remote's address, a ticket or a server's answer can never direct a token elsewhere.

use crate::{
    address::{NetworkAddress, same_origin},
    error::Error,
};
use greenrail_types::{
    config::ForgeKind,
    publication::{Project, TokenSource},
};

const GITHUB: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const GITHUB_ENTERPRISE: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const GITLAB: [&str; 1] = ["GITLAB_TOKEN"];

/// All the environment variables that may hold a token for GitHub.
pub(super) fn github_variables() -> impl Iterator<Item = &'static str> {
    GITHUB.into_iter().chain(GITHUB_ENTERPRISE)
}

/// Where the token for `api_url` is, if any token belongs to it. `users_api_url` is the server of this kind that the
/// user has named, and `variable` reads an environment variable.
pub(super) fn source(
    kind: ForgeKind,
    api_url: &str,
    users_api_url: Option<&str>,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Option<TokenSource> {
    let first_set = |names: &[&'static str]| names.iter().copied().find(|name| variable(name).is_some());
    let public_api_url = match kind {
        ForgeKind::GitHub => "https://api.github.com",
        ForgeKind::GitLab => "https://gitlab.com",
    };
    let own_server = users_api_url.filter(|url| !same_origin(url, public_api_url));
    let is_own_server = own_server.is_some_and(|url| same_origin(url, api_url));
    let is_public = same_origin(public_api_url, api_url);
    // A single token belongs to the user's own server if they have one, and otherwise to the public forge.
    let owns_single_token = is_own_server || (is_public && own_server.is_none());
    let name = match (kind, first_set(&GITHUB_ENTERPRISE)) {
        (ForgeKind::GitHub, Some(enterprise)) if is_own_server => Some(enterprise),
        // Beside an enterprise token, the ordinary token belongs to github.com.
        (ForgeKind::GitHub, Some(_)) if is_public => first_set(&GITHUB),
        (ForgeKind::GitHub, None) if owns_single_token => first_set(&GITHUB),
        (ForgeKind::GitLab, _) if owns_single_token => first_set(&GITLAB),
        (ForgeKind::GitHub | ForgeKind::GitLab, _) => None,
    };
    if let Some(name) = name {
        return Some(TokenSource::Variable(name.to_owned()));
    }
    // `gh` stores tokens by host name alone. Unless the user named the server, that is exact enough only for HTTPS on
    // its usual port.
    let api = NetworkAddress::parse(api_url)?;
    if kind == ForgeKind::GitHub && (is_own_server || api.origin == format!("https://{}", api.host)) {
        Some(TokenSource::Gh { host: api.site().to_owned() })
    } else {
        None
    }
}

pub(super) fn no_token_error(project: &Project) -> Error {
    let host = NetworkAddress::parse(&project.api_url).map(|api| api.site().to_owned()).unwrap_or_default();
    Error::NoForgeToken { kind: project.kind, host }
}
