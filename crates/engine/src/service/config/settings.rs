//! Reads the files that configure a run: configuration in its layers, and roles.

use super::{agent_settings, secrets::secrets_in};
use crate::{
    environment::{self, Environment},
    error::{Error, Kind, Result},
    files::entries,
    home::{self, REPOSITORY_FILE},
    log::{self, OrLog},
    nested_run::blame_the_sandbox,
    service::{Service, repo_key},
};
use greenrail_agents::roles;
use greenrail_core::{cause::Warning, run::Run};
use greenrail_git::Repo;
use greenrail_input::{
    MAX_BYTES, Problems, SourceFile,
    config::{self, ConfigSources},
};
use greenrail_types::{
    config::{AgentKind, Config, HostSettings, Overrides, workers::offer_of},
    ids::{AgentName, Oid},
    role::Roles,
    text::{self, ShortList},
};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

/// The variable that names the store. It overrides every file.
pub(crate) const STORE_VARIABLE: &str = "GREENRAIL_STORE";

pub(crate) struct Settings {
    pub config: Config,
    pub host: HostSettings,
    pub warnings: Vec<Warning>,
    pub declares_checks: bool,
}

/// A file that a user named, or that may be there.
pub(crate) struct InputFile {
    name: String,
    bytes: Vec<u8>,
}

impl InputFile {
    /// Reads at most one byte more than the limit, which is enough for the parser to refuse a file that is too large.
    pub(crate) fn read(path: &Path, shown_from: &Path) -> io::Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(Self { name: path.strip_prefix(shown_from).unwrap_or(path).display().to_string(), bytes })
    }

    pub(crate) fn required(path: &Path, shown_from: &Path) -> Result<Self> {
        Self::read(path, shown_from).map_err(|cause| {
            Error::refused_because(
                Kind::File,
                format!("cannot read {}: {cause}; check the path", path.display()),
                cause,
            )
        })
    }

    pub(crate) fn optional(path: &Path, shown_from: &Path) -> Result<Option<Self>> {
        if path.exists() { Self::required(path, shown_from).map(Some) } else { Ok(None) }
    }

    pub(crate) fn source(&self) -> SourceFile<'_> {
        SourceFile { name: &self.name, bytes: &self.bytes }
    }
}

/// A hash of the parts of a repository's role that need trust. Any change to them withdraws the trust.
pub(crate) fn role_digest(role: &roles::SensitiveRole) -> String {
    let mut content = vec![json!(role.role), json!(role.extensions), json!(role.mcp_servers)];
    content.extend(role.tiers.iter().map(|tier| json!(tier)));
    format!("{:x}", Sha256::digest(json!(content).to_string()))
}

impl Service {
    pub(crate) fn trusted(&self, repo: Option<&Repo>) -> Result<BTreeSet<String>> {
        let known =
            self.existing_local_store()?.zip(repo).map(|(store, repo)| store.trusted(&repo_key(repo))).transpose()?;
        Ok(known.into_iter().flatten().collect())
    }

    /// The service's folder as a path in the repository. `None` at the root. If a workspace would not have that folder,
    /// this is the nearest one above it that holds a file of `base` or one of `uncommitted`.
    pub(crate) fn subfolder(&self, repo: &Repo, base: &Oid, uncommitted: &[PathBuf]) -> Option<String> {
        let dir = self.dir.canonicalize().ok()?;
        let folder = dir.strip_prefix(repo.root()).ok().filter(|folder| !folder.as_os_str().is_empty())?;
        let tracked = repo.tracked_files(base).or_log("list the files of the base")?;
        let files = || tracked.iter().map(|file| &file.path).chain(uncommitted);
        let found = folder
            .ancestors()
            .find(|folder| files().any(|file| file.starts_with(folder) || folder.starts_with(file)))?
            .to_str()?;
        (!found.is_empty()).then(|| found.to_owned())
    }

    /// The repository, but only if a `greenrail.toml` exists in this folder or above it. Most commands then need not
    /// call git to find out.
    pub(crate) fn configured_repo(&self) -> Option<Repo> {
        let may_have_file = self.dir.ancestors().any(|dir| dir.join(REPOSITORY_FILE).exists());
        if may_have_file { self.repo().ok() } else { None }
    }

    /// Reads the configuration files, and passes them to `read`. Outside a repository there are only the user's own
    /// files.
    pub(crate) fn with_config_files<T>(
        &self,
        repo: Option<&Repo>,
        read: impl FnOnce(ConfigSources) -> Result<T, Problems>,
    ) -> Result<T> {
        let user = home::config_dir().map(|dir| dir.join("greenrail/config.toml"));
        let optional = |path: Option<_>| {
            path.map(|path: std::path::PathBuf| InputFile::optional(&path, &self.dir)).transpose().map(Option::flatten)
        };
        let user = optional(user).or_else(|error| blame_the_sandbox().and(Err(error)))?;
        let repository = optional(repo.map(|repo| repo.root().join(REPOSITORY_FILE)))?;
        let extra = self.config_file.as_ref().map(|path| InputFile::required(path, &self.dir)).transpose()?;
        let store_url = std::env::var(STORE_VARIABLE).ok().filter(|url| !url.is_empty());
        Ok(read(ConfigSources {
            user: user.as_ref().map(InputFile::source),
            repository: repository.as_ref().map(InputFile::source),
            extra: extra.as_ref().map(InputFile::source),
            overrides: Overrides { store_url, ..Overrides::default() },
            trusted: self.trusted(repo)?,
            ..ConfigSources::default()
        })?)
    }

    pub(crate) fn settings(&self, repo: Option<&Repo>, overrides: Overrides) -> Result<Settings> {
        self.settings_with(repo, overrides, Vec::new())
    }

    /// The settings for a new run. With a shared store and no declared agent, the run uses the agents that the workers
    /// have.
    pub(crate) fn settings_for_run(&self, repo: &Repo, overrides: Overrides) -> Result<Settings> {
        let store = self.shared_store()?.map(|store| -> std::sync::Arc<dyn greenrail_store::Store> { store });
        let workers = store.as_ref().and_then(|store| store.queue()).map(|queue| queue.workers()).transpose()?;
        let offers: Vec<_> =
            workers.into_iter().flatten().filter(|it| it.alive).flat_map(|it| it.info.offers).collect();
        let is_offered = |kind: &AgentKind| offers.contains(&offer_of(&AgentName::new(kind.to_string())));
        let offered = AgentKind::ALL.into_iter().filter(|kind| kind.program().is_some()).filter(is_offered);
        self.settings_with(Some(repo), overrides, offered.collect())
    }

    /// If `found` is not empty, it is used instead of searching this machine's PATH for agents.
    fn settings_with(&self, repo: Option<&Repo>, overrides: Overrides, found: Vec<AgentKind>) -> Result<Settings> {
        let variables = environment::user_variables();
        let checkout = repo.map_or(&*self.dir, Repo::root);
        let path = Environment::for_lookups(checkout, &Config::default());
        let is_installed =
            |kind: &AgentKind| kind.program().is_some_and(|program| path.find_program(program, checkout).is_some());
        let loaded = self.with_config_files(repo, |files| {
            let mut inputs = ConfigSources {
                overrides: Overrides { store_url: files.overrides.store_url.clone(), ..overrides },
                found: if found.is_empty() { AgentKind::ALL.into_iter().filter(is_installed).collect() } else { found },
                cores: std::thread::available_parallelism().map_or(1, usize::from),
                ..files
            };
            let mut loaded = config::load(&inputs)?;
            // With a shared store, the agents run on workers, so their settings on this machine do not matter.
            if loaded.host.store.url.is_none() {
                inputs.own_models = agent_settings::models(&loaded.config, &variables);
                if !inputs.own_models.is_empty() {
                    loaded = config::load(&inputs)?;
                }
                agent_settings::find_credentials(&mut loaded.config, &variables);
                agent_settings::drop_needless_assumptions(&mut loaded.config, &variables);
            }
            Ok(loaded)
        })?;
        log::add_secrets(&secrets_in(&loaded.host));
        log::add_secrets(&environment::configured_secrets(&loaded.config, &variables));
        let config = loaded.config;
        let mut warnings = Vec::new();
        if let Some(untrusted) = &loaded.untrusted {
            let keys = ShortList::of(untrusted.keys.iter().map(|key| text::head(key, 100)));
            warnings.push(Warning::UntrustedSettings { file: REPOSITORY_FILE.into(), keys });
        }
        if self.config_file.is_none() {
            warnings.extend(repo.and_then(misnamed_file));
        }
        Ok(Settings { config, host: loaded.host, warnings, declares_checks: loaded.declares_checks })
    }

    /// The service with the `--config` that a run started with, unless it was given one of its own.
    pub(crate) fn with_config_of(&self, run: &Run) -> Self {
        let remembered = || run.spec().options.config_file.as_ref().map(Into::into);
        Self { config_file: self.config_file.clone().or_else(remembered), ..self.clone() }
    }

    /// This machine's settings for a run's notices, panes and pull requests. If the run's `--config` file is gone, they
    /// are read without it.
    pub(crate) fn host_settings(&self, run: &Run, repo: &Repo) -> Result<HostSettings> {
        let mut service = self.with_config_of(run);
        service.config_file.take_if(|file| self.config_file.is_none() && !file.exists());
        Ok(service.settings(Some(repo), Overrides::default())?.host)
    }

    pub(crate) fn role_files(&self, repo: &Repo) -> Result<roles::LoadedRoles> {
        let user = home::config_dir().map(|dir| dir.join(roles::USER_DIR));
        Ok(roles::load(user.as_deref(), Some(&repo.root().join(roles::REPO_DIR)))?)
    }

    /// The roles, without the parts that the user has not trusted, and a warning for each role that lost a part.
    pub(crate) fn roles(&self, repo: &Repo) -> Result<(Roles, Vec<Warning>)> {
        let roles::LoadedRoles { mut roles, sensitive } = self.role_files(repo)?;
        let trusted = self.trusted(Some(repo))?;
        let mut warnings = Vec::new();
        for untrusted in sensitive.iter().filter(|role| !trusted.contains(&role_digest(role))) {
            if let Some(role) = roles.get_mut(&untrusted.role) {
                role.extensions.retain(|extension| !untrusted.extensions.contains(extension));
                role.mcp_servers.retain(|name, _| !untrusted.mcp_servers.contains_key(name));
                role.ladder.retain(|tier| !untrusted.tiers.contains(tier));
                if untrusted.tiers.contains(&role.tier) {
                    role.tier = untrusted.own_tier.clone();
                }
                warnings.push(Warning::UntrustedRole { role: role.name.clone() });
            }
        }
        Ok((roles, warnings))
    }
}

/// A warning about a file that looks like a misnamed `greenrail.toml`. Its settings, such as a spending cap, would
/// otherwise be ignored silently.
fn misnamed_file(repo: &Repo) -> Option<Warning> {
    let is_near = |name: &String| {
        let lower = name.to_lowercase();
        let ending = lower.trim_start_matches('.').strip_prefix("greenrail.");
        matches!(ending, Some("toml" | "toml.txt" | "json" | "yaml" | "yml"))
    };
    if repo.root().join(REPOSITORY_FILE).exists() {
        return None;
    }
    let name = entries(repo.root()).filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).find(is_near)?;
    Some(Warning::MisnamedConfigFile { name, expected: REPOSITORY_FILE.into() })
}
