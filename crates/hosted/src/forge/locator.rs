//! Works out which forge, repository and token a git remote or an issue's web address stands for.

use super::token;
use crate::{
    address::NetworkAddress,
    error::{Error, Result},
};
use greenrail_types::{
    config::{ForgeKind, ForgeSettings},
    publication::Project,
};

/// What tells where a forge is: the `[forge]` settings, the git remote's address, and the environment.
#[derive(Clone, Copy)]
pub struct ForgeLocator<'a> {
    pub settings: &'a ForgeSettings,
    pub remote: Option<&'a NetworkAddress>,
    /// The value of an environment variable, unless it is empty.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

impl ForgeLocator<'_> {
    /// The project in which to open a pull request. The error names the setting that is missing.
    pub fn project(&self) -> Result<Project> {
        let Self { settings, remote, .. } = *self;
        let kind = self.configured_kind()?.or_else(|| remote.and_then(|remote| self.kind_at(remote)));
        let kind = kind.ok_or(Error::UnknownForgeKind)?;
        let api_url = self.configured_api().or_else(|| remote.map(|remote| remote.api_url(kind)));
        let api_url = api_url.ok_or(Error::UnknownForgeHost)?;
        // A GitLab that is installed under a path, such as `/lab`, has that path in its repositories' addresses too.
        let root = NetworkAddress::parse(&api_url).and_then(|api| Some(api.path.strip_suffix("api/v4")?.to_owned()));
        let pushed_to =
            remote.map(NetworkAddress::repo).map(|repo| repo.strip_prefix(&root.unwrap_or_default()).unwrap_or(repo));
        let repo = settings.repo.as_deref().map(|repo| repo.trim().trim_matches('/')).or(pushed_to);
        let repo = repo.ok_or(Error::UnknownRepository)?;
        if !is_valid_repo_name(kind, repo) {
            return Err(Error::InvalidRepository { name: repo.to_owned() });
        }
        // If the remote is another repository on the same forge, the pull request comes from a fork.
        let is_on_this_forge =
            remote.zip(NetworkAddress::parse(&api_url)).is_some_and(|(remote, api)| remote.host == api.site());
        let fork = pushed_to
            .filter(|name| is_on_this_forge && !name.eq_ignore_ascii_case(repo) && is_valid_repo_name(kind, name));
        Ok(Project { fork: fork.map(str::to_owned), ..self.project_at(kind, api_url, repo) })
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
        let (api_url, repo) = self.configured_location(page, kind, &repo).unwrap_or_else(|| (page.api_url(kind), repo));
        if !is_valid_repo_name(kind, &repo) {
            return None;
        }
        Some((self.project_at(kind, api_url, &repo), number.parse().ok()?))
    }

    /// The configured API and the repository's name there, if the issue's page is on the configured forge.
    fn configured_location(&self, page: &NetworkAddress, kind: ForgeKind, repo: &str) -> Option<(String, String)> {
        let api_url = self.configured_api_for(kind)?;
        let api = NetworkAddress::parse(&api_url)?;
        let is_on_configured_forge = api.origin.replacen("://api.", "://", 1) == page.origin
            || api.origin == page.origin
            || self.remote.is_some_and(|remote| remote.origin == page.origin)
            || (self.remote.is_none() && self.settings.repo.as_deref() == Some(repo));
        if !is_on_configured_forge {
            return None;
        }
        let root = api.path.strip_suffix("api/v4").unwrap_or_default();
        Some((api_url, repo.strip_prefix(root).unwrap_or(repo).to_owned()))
    }

    /// A project with the source of its token filled in.
    fn project_at(&self, kind: ForgeKind, api_url: String, repo: &str) -> Project {
        let users_api_url =
            self.configured_api_for(kind).or_else(|| Some(self.host_from_environment(kind)?.api_url(kind)));
        let token = token::source(kind, &api_url, users_api_url.as_deref(), self.variable);
        Project { kind, token, api_url, repo: repo.to_owned(), fork: None }
    }

    /// The configured `api_url`, unless the settings say that it is another kind of forge, or contradict each other.
    fn configured_api_for(&self, kind: ForgeKind) -> Option<String> {
        match self.configured_kind() {
            Ok(None) => self.configured_api(),
            Ok(Some(configured)) if configured == kind => self.configured_api(),
            Ok(Some(_)) | Err(_) => None,
        }
    }

    /// The configured `api_url`. It is rebuilt from its parts, so that no password in it reaches the journal.
    fn configured_api(&self) -> Option<String> {
        let api = NetworkAddress::parse(self.settings.api_url.as_ref()?)?;
        Some(format!("{}/{}", api.origin, api.path).trim_end_matches('/').to_owned())
    }

    /// The configured kind of forge. It is an error if `api_url` shows another kind: an untrusted repository may set
    /// `kind`, and could otherwise have one forge's token sent to the other forge.
    fn configured_kind(&self) -> Result<Option<ForgeKind>> {
        let by_address = self.settings.api_url.as_deref().and_then(NetworkAddress::parse).and_then(|api| api.kind());
        match (self.settings.kind, by_address) {
            (Some(configured), Some(of_api_url)) if configured != of_api_url => {
                Err(Error::ForgeKindMismatch { configured, of_api_url })
            }
            (configured, of_api_url) => Ok(configured.or(of_api_url)),
        }
    }

    /// The kind of forge on a host: the kind that the environment names it for, or else a guess from its name.
    fn kind_at(&self, address: &NetworkAddress) -> Option<ForgeKind> {
        let is_named =
            |kind: &ForgeKind| self.host_from_environment(*kind).is_some_and(|named| named.host == address.host);
        let site = NetworkAddress { path: String::new(), ..address.clone() };
        [ForgeKind::GitHub, ForgeKind::GitLab].into_iter().find(is_named).or_else(|| site.kind())
    }

    /// The host that the environment names, as the forge's own tools and its CI do.
    fn host_from_environment(&self, kind: ForgeKind) -> Option<NetworkAddress> {
        let names = match kind {
            ForgeKind::GitHub => ["GH_HOST", "GITHUB_SERVER_URL"],
            ForgeKind::GitLab => ["GITLAB_HOST", "CI_SERVER_URL"],
        };
        let host = names.into_iter().find_map(self.variable)?;
        NetworkAddress::parse(&if host.contains("://") { host } else { format!("https://{host}") })
    }
}

/// Whether `repo` is `OWNER/NAME`, and safe in the path of a request. GitLab's groups may be nested.
fn is_valid_repo_name(kind: ForgeKind, repo: &str) -> bool {
    let is_name = |part: &str| {
        !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_ascii_alphanumeric() || "-._+".contains(c))
    };
    let depth = repo.split('/').count();
    repo.split('/').all(is_name) && (depth == 2 || (depth > 2 && kind == ForgeKind::GitLab))
}
