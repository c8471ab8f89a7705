//! Which forge and repository a remote's address or a ticket's stands for.

use super::{Project, token};
use greenrail_types::config::{ForgeKind, ForgeSettings};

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
    /// `None` for a path on this machine.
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
        let is_a_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._[]:".contains(c));
        let host = match host {
            "ssh.github.com" | "www.github.com" => "github.com",
            "altssh.gitlab.com" | "www.gitlab.com" => "gitlab.com",
            host => host,
        };
        let origin = match (scheme.as_str(), port) {
            ("http", None | Some(80)) => format!("http://{host}"),
            ("http" | "https", Some(port)) if (scheme.as_str(), port) != ("https", 443) => {
                format!("{scheme}://{host}:{port}")
            }
            _ => format!("https://{host}"),
        };
        (is_a_name && scheme != "file").then(|| Self { host: host.into(), origin, path: path.trim_matches('/').into() })
    }

    /// Names a repository, whether it is reached by SSH or on the web.
    pub fn identity(&self) -> String {
        format!("{}/{}", self.host, self.repo().to_lowercase())
    }

    fn repo(&self) -> &str {
        self.path.strip_suffix(".git").unwrap_or(&self.path)
    }

    fn kind(&self) -> Option<ForgeKind> {
        let has_label = |name| self.host.split(['.', '-']).any(|label| label == name);
        match () {
            () if self.path.ends_with("api/v4") => Some(ForgeKind::GitLab),
            () if self.path.ends_with("api/v3") || has_label("github") || self.host.ends_with(".ghe.com") => {
                Some(ForgeKind::GitHub)
            }
            () => has_label("gitlab").then_some(ForgeKind::GitLab),
        }
    }

    /// Where a forge whose pages are on this host has its API.
    pub(super) fn api_url(&self, kind: ForgeKind) -> String {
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

pub fn same_origin(one: &str, other: &str) -> bool {
    NetworkAddress::parse(one).zip(NetworkAddress::parse(other)).is_some_and(|(one, other)| one.origin == other.origin)
}

/// All that is known on this machine about where forges are.
#[derive(Clone, Copy)]
pub struct ForgeLocator<'a> {
    pub settings: &'a ForgeSettings,
    pub remote: Option<&'a NetworkAddress>,
    /// The value of an environment variable, unless it is empty.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

impl ForgeLocator<'_> {
    /// The project in which to open a pull request. The error names the setting that is missing.
    pub fn project(&self) -> Result<Project, String> {
        let Self { settings, remote, .. } = *self;
        let kind = self.configured_kind()?.or_else(|| remote.and_then(|remote| self.kind_at(remote)));
        let kind = kind.ok_or("its address does not tell whether it is GitHub or GitLab; set `kind` in [forge]")?;
        let api_url = self.configured_api().or_else(|| remote.map(|remote| remote.api_url(kind)));
        let api_url = api_url.ok_or("its address names no host; set `api_url` in [forge]")?;
        // A server that lives below a path has that path in the addresses of its repositories too.
        let root = NetworkAddress::parse(&api_url).and_then(|api| Some(api.path.strip_suffix("api/v4")?.to_owned()));
        let pushed_to =
            remote.map(NetworkAddress::repo).map(|repo| repo.strip_prefix(&root.unwrap_or_default()).unwrap_or(repo));
        let repo = settings.repo.as_deref().map(|repo| repo.trim().trim_matches('/')).or(pushed_to);
        let repo = repo.ok_or("its address names no repository; set `repo` in [forge]")?;
        if !is_repo(kind, repo) {
            return Err(format!("{repo:?} is not the name of a repository; set `repo = \"OWNER/NAME\"` in [forge]"));
        }
        let is_on_this_forge =
            remote.zip(NetworkAddress::parse(&api_url)).is_some_and(|(it, api)| it.host == api.site());
        let fork = pushed_to.filter(|it| is_on_this_forge && !it.eq_ignore_ascii_case(repo) && is_repo(kind, it));
        Ok(Project { fork: fork.map(str::to_owned), ..self.at(kind, api_url, repo) })
    }

    /// The project and the number of the issue at a web address.
    pub fn issue(&self, page: &NetworkAddress) -> Option<(Project, u64)> {
        let parts: Vec<_> = page.path.split('/').collect();
        let (kind, repo, number) = match parts[..] {
            [ref repo @ .., "-", "issues" | "work_items", number] => (ForgeKind::GitLab, repo.join("/"), number),
            [owner, name, "issues", number] => {
                (self.kind_at(page).unwrap_or(ForgeKind::GitHub), format!("{owner}/{name}"), number)
            }
            _ => return None,
        };
        let configured = self.configured_api().zip(self.configured_kind().ok()).and_then(|(api_url, its_kind)| {
            let api = NetworkAddress::parse(&api_url)?;
            let is_its_page = api.origin.replacen("://api.", "://", 1) == page.origin
                || api.origin == page.origin
                || self.remote.is_some_and(|remote| remote.origin == page.origin)
                || (self.remote.is_none() && self.settings.repo.as_ref() == Some(&repo));
            let root = api.path.strip_suffix("api/v4").unwrap_or_default();
            let repo = repo.strip_prefix(root).unwrap_or(&repo).to_owned();
            (is_its_page && its_kind.is_none_or(|its_kind| its_kind == kind)).then_some((api_url, repo))
        });
        let (api_url, repo) = configured.unwrap_or_else(|| (page.api_url(kind), repo));
        is_repo(kind, &repo).then(|| self.at(kind, api_url, &repo)).zip(number.parse().ok())
    }

    fn at(&self, kind: ForgeKind, api_url: String, repo: &str) -> Project {
        Project { kind, token: token::source(kind, &api_url, self), api_url, repo: repo.to_owned(), fork: None }
    }

    /// Rebuilt from its parts, so that no password in it reaches the journal.
    pub(super) fn configured_api(&self) -> Option<String> {
        let api = NetworkAddress::parse(self.settings.api_url.as_ref()?)?;
        Some(format!("{}/{}", api.origin, api.path).trim_end_matches('/').to_owned())
    }

    /// A repository may set `kind` without trust, and must not thereby send one forge's token to another's address.
    pub(super) fn configured_kind(&self) -> Result<Option<ForgeKind>, String> {
        let by_address = self.settings.api_url.as_deref().and_then(NetworkAddress::parse).and_then(|api| api.kind());
        match (self.settings.kind, by_address) {
            (Some(set), Some(seen)) if set != seen => {
                Err(format!("[forge] has `kind = \"{set}\"`, but its `api_url` is {}'s; change one", seen.name()))
            }
            (set, seen) => Ok(set.or(seen)),
        }
    }

    fn kind_at(&self, address: &NetworkAddress) -> Option<ForgeKind> {
        let is_named = |kind: &ForgeKind| self.named_host(*kind).is_some_and(|named| named.host == address.host);
        let site = NetworkAddress { path: String::new(), ..address.clone() };
        [ForgeKind::GitHub, ForgeKind::GitLab].into_iter().find(is_named).or_else(|| site.kind())
    }

    /// The host that the environment names, as the forge's own tools and its CI do.
    pub(super) fn named_host(&self, kind: ForgeKind) -> Option<NetworkAddress> {
        let names = match kind {
            ForgeKind::GitHub => ["GH_HOST", "GITHUB_SERVER_URL"],
            ForgeKind::GitLab => ["GITLAB_HOST", "CI_SERVER_URL"],
        };
        let host = names.into_iter().find_map(self.variable)?;
        NetworkAddress::parse(&if host.contains("://") { host } else { format!("https://{host}") })
    }
}

fn is_repo(kind: ForgeKind, repo: &str) -> bool {
    let is_name = |part: &str| {
        !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_ascii_alphanumeric() || "-._+".contains(c))
    };
    let depth = repo.split('/').count();
    repo.split('/').all(is_name) && (depth == 2 || (depth > 2 && kind == ForgeKind::GitLab))
}
