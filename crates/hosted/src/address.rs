//! Parses web addresses and the addresses of git remotes, and recognises the forges behind them.

use greenrail_types::config::ForgeKind;

/// A web address, or one that git reaches over the network. It keeps no user, password, query or fragment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NetworkAddress {
    /// In lower case.
    pub host: String,
    /// `scheme://host[:port]` of the host's web server.
    pub origin: String,
    /// With no slash at either end.
    pub path: String,
}

impl NetworkAddress {
    /// Takes `scheme://host/path`, or git's short form for SSH, `user@host:path`. `None` for a local path.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().split(['?', '#']).next()?;
        let (scheme, authority, path) = match text.split_once("://") {
            Some((scheme, rest)) => {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                (scheme.to_ascii_lowercase(), authority, path)
            }
            None => text.split_once(':').map(|(authority, path)| ("ssh".to_owned(), authority, path))?,
        };
        let authority = authority.rsplit('@').next()?.to_ascii_lowercase();
        let (host, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.contains(']')) {
            Some((host, port)) => (host, Some(port.parse::<u16>().ok()?)),
            None => (authority.as_str(), None),
        };
        let is_valid_host = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._[]:".contains(c));
        // The public forges have further host names, for SSH and for the web.
        let host = match host {
            "ssh.github.com" | "www.github.com" => "github.com",
            "altssh.gitlab.com" | "www.gitlab.com" => "gitlab.com",
            host => host,
        };
        // An SSH address says nothing of the web server's port, so the usual HTTPS port is assumed.
        let origin = match (scheme.as_str(), port) {
            ("http", None | Some(80)) => format!("http://{host}"),
            ("http" | "https", Some(port)) if (scheme.as_str(), port) != ("https", 443) => {
                format!("{scheme}://{host}:{port}")
            }
            _ => format!("https://{host}"),
        };
        if !is_valid_host || scheme == "file" {
            return None;
        }
        Some(Self { host: host.into(), origin, path: path.trim_matches('/').into() })
    }

    /// A name for the repository that is the same whether it is reached by SSH or on the web.
    pub fn identity(&self) -> String {
        format!("{}/{}", self.host, self.repo().to_lowercase())
    }

    /// The path without `.git`, such as `owner/name`.
    pub(crate) fn repo(&self) -> &str {
        self.path.strip_suffix(".git").unwrap_or(&self.path)
    }

    /// Guesses the kind of forge from the path of its API, or else from the host's name.
    pub(crate) fn kind(&self) -> Option<ForgeKind> {
        let has_label = |name| self.host.split(['.', '-']).any(|label| label == name);
        if self.path.ends_with("api/v4") {
            Some(ForgeKind::GitLab)
        } else if self.path.ends_with("api/v3") || has_label("github") || self.host.ends_with(".ghe.com") {
            Some(ForgeKind::GitHub)
        } else if has_label("gitlab") {
            Some(ForgeKind::GitLab)
        } else {
            None
        }
    }

    /// Where a forge whose pages are on this host has its API.
    pub(crate) fn api_url(&self, kind: ForgeKind) -> String {
        match kind {
            ForgeKind::GitHub if self.host == "github.com" || self.host.ends_with(".ghe.com") => {
                format!("https://api.{}", self.host)
            }
            ForgeKind::GitHub => format!("{}/api/v3", self.origin),
            ForgeKind::GitLab if self.host == "gitlab.com" => "https://gitlab.com/api/v4".into(),
            ForgeKind::GitLab => format!("{}/api/v4", self.origin),
        }
    }

    /// For the address of an API, the host of the forge's pages.
    pub fn site(&self) -> &str {
        self.host.strip_prefix("api.").unwrap_or(&self.host)
    }
}

/// Whether two addresses have the same scheme, host and port.
pub(crate) fn same_origin(one: &str, other: &str) -> bool {
    NetworkAddress::parse(one).zip(NetworkAddress::parse(other)).is_some_and(|(one, other)| one.origin == other.origin)
}
