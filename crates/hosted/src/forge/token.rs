//! Each token belongs to one host, which only the user can name: never a remote's address, a ticket or a server.

use super::address::{ForgeLocator, NetworkAddress, same_origin};
use greenrail_types::{
    config::ForgeKind,
    publication::{Project, TokenSource},
};

const GITHUB: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const GITHUB_ENTERPRISE: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const GITLAB: [&str; 1] = ["GITLAB_TOKEN"];

/// `gh` would hand these out for any host, so it is not shown them.
pub fn github_variables() -> impl Iterator<Item = &'static str> {
    GITHUB.into_iter().chain(GITHUB_ENTERPRISE)
}

pub(super) fn source(kind: ForgeKind, api_url: &str, around: &ForgeLocator) -> Option<TokenSource> {
    let set = |names: &[&str]| names.iter().find(|name| (around.variable)(name).is_some()).map(|name| name.to_string());
    let configured = around.configured_api();
    let configured = configured.filter(|_| around.configured_kind().is_ok_and(|its| its.is_none_or(|its| its == kind)));
    let named = configured.or_else(|| around.named_host(kind).map(|host| host.api_url(kind)));
    let public = match kind {
        ForgeKind::GitHub => "https://api.github.com",
        ForgeKind::GitLab => "https://gitlab.com",
    };
    let named = named.filter(|named| !same_origin(named, public));
    let is_named = named.as_ref().is_some_and(|it| same_origin(it, api_url));
    let is_public = same_origin(public, api_url);
    let variable = match (kind, set(&GITHUB_ENTERPRISE)) {
        // With a token for each, the ordinary one is github.com's.
        (ForgeKind::GitHub, Some(enterprise)) if is_named => Some(enterprise),
        (ForgeKind::GitHub, Some(_)) => set(&GITHUB).filter(|_| is_public),
        (ForgeKind::GitHub, None) => set(&GITHUB).filter(|_| is_named || (is_public && named.is_none())),
        (ForgeKind::GitLab, _) => set(&GITLAB).filter(|_| is_named || (is_public && named.is_none())),
    };
    // `gh` knows a host by its name alone, which says enough only for HTTPS on the usual port.
    let api = NetworkAddress::parse(api_url).filter(|api| is_named || api.origin == format!("https://{}", api.host));
    let stored = api.filter(|_| kind == ForgeKind::GitHub).map(|api| TokenSource::Gh { host: api.site().to_owned() });
    variable.map(TokenSource::Variable).or(stored)
}

/// What to do when there is no token for this project.
pub fn how_to_sign_in(project: &Project) -> String {
    let host = NetworkAddress::parse(&project.api_url).map(|api| api.site().to_owned()).unwrap_or_default();
    let (variable, other_way) = match project.kind {
        ForgeKind::GitHub => ("GH_TOKEN", format!(", or sign in with `gh auth login --hostname {host}`")),
        ForgeKind::GitLab => ("GITLAB_TOKEN", String::new()),
    };
    format!(
        "no token belongs to {host}; set {variable}{other_way} (a token in a variable goes only to the \
             `api_url` in [forge] or, with none, to {}.com)",
        project.kind
    )
}
