//! `trust`: lets the user accept the settings that a repository's files may not make by themselves.

use crate::{
    error::Result,
    home::REPOSITORY_FILE,
    nested_run::refuse_inside_a_run,
    service::{Service, config::settings::role_digest, repo_key},
};
use greenrail_agents::roles;
use greenrail_input::config;
use serde::Serialize;
use serde_json::json;

/// A repository's sensitive settings, as they were when they were read.
#[derive(Clone, Debug, Serialize)]
pub struct TrustRequest {
    pub files: Vec<Sensitive>,
    #[serde(skip)]
    repo: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Sensitive {
    pub file: String,
    /// `key = value`, for all that trust lets in from this file.
    pub settings: Vec<String>,
    pub digest: String,
    pub trusted: bool,
}

impl Service {
    pub fn trust_request(&self) -> Result<TrustRequest> {
        let repo = self.repo()?;
        let known = self.trusted(Some(&repo))?;
        let sensitive = |file, settings, digest| Sensitive { file, settings, trusted: known.contains(&digest), digest };
        let mut files = Vec::new();
        let found = self.with_config_files(Some(&repo), |inputs| config::sensitive(&inputs))?;
        files.extend(found.map(|found| sensitive(REPOSITORY_FILE.to_owned(), found.settings, found.digest)));
        for role in self.role_files(&repo)?.sensitive {
            let extensions = (!role.extensions.is_empty()).then(|| format!("extensions = {}", json!(role.extensions)));
            let servers =
                role.mcp_servers.iter().map(|(name, server)| format!("mcp_servers.{name} = {}", json!(server)));
            let tiers = (!role.tiers.is_empty()).then(|| format!("tiers = {}", json!(role.tiers)));
            let file = format!("{}/{}.md", roles::REPO_DIR, role.role);
            files.push(sensitive(
                file,
                extensions.into_iter().chain(servers).chain(tiers).collect(),
                role_digest(&role),
            ));
        }
        Ok(TrustRequest { files, repo: repo_key(&repo) })
    }

    /// Trusts exactly the settings that `request` shows, even if the files have changed since it was made.
    pub fn trust(&self, request: &mut TrustRequest) -> Result<()> {
        refuse_inside_a_run()?;
        for file in request.files.iter_mut().filter(|file| !file.trusted) {
            self.local_store()?.trust(&request.repo, &file.digest)?;
            file.trusted = true;
        }
        Ok(())
    }
}
