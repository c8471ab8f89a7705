//! `init --import`: finding the other systems' files, and trusting what came from the user's own.

use super::written_file::WrittenFile;
use crate::{
    environment,
    error::{Error, Kind, Result},
    home::REPOSITORY_FILE,
    log::OrLog,
    service::{Service, config::settings::InputFile},
};
use greenrail_agents::roles;
use greenrail_exec::{Masker, env};
use greenrail_git::Repo;
use greenrail_input::import::{self, DroppedSetting, ImportedSettings, VariableHelpers};
use greenrail_types::text;
use serde::Serialize;
use std::path::{Path, PathBuf};

const CODEX_FILES: [&str; 2] = [".env", "verification.json"];
const PI_FILES: [&str; 2] = ["pi-task-models/config.json", "pi-subagent/config.json"];
/// The files of ludi-agent-kit. A later one overrides an earlier one.
const KIT_FILES: [&str; 6] = [
    "orchestration/decision-policy.json",
    "orchestration/decision-policy.local.json",
    "routing/routing.json",
    "routing/routing.local.json",
    "adapters/pi/models.json",
    "adapters/pi/models.local.json",
];
/// A file in pi's folder that overrides all of [`KIT_FILES`].
const KIT_BINDINGS: &str = "ludi-agent-kit/models.local.json";
/// Where the kit may be: in the given folder itself, or where pi installs the package.
const KIT_HOMES: [&str; 3] =
    ["", "npm/node_modules/@ludi-uni/ludi-agent-kit", "git/github.com/ludi-uni/ludi-agent-kit"];

/// Shorter secrets are not searched for in imported text. They may also be ordinary words, as a local database's
/// password often is.
const SHORTEST_SOUGHT_SECRET: usize = 16;

#[derive(Clone, Debug, Serialize)]
pub struct Import {
    pub systems: Vec<&'static str>,
    /// The files that were read. They are not changed.
    pub read: Vec<PathBuf>,
    pub models: Vec<String>,
    pub roles: Vec<ImportedRole>,
    pub dropped: Vec<DroppedSetting>,
    /// Whether the imported agents, models and limits count only after `trust`.
    pub needs_trust: bool,
    /// True if none of the source files is committed, which means that none came with a clone.
    #[serde(skip)]
    is_users_own: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ImportedRole {
    #[serde(flatten)]
    pub file: WrittenFile,
    /// The settings of the role that run code, if the import has marked them as trusted.
    pub trusted: Vec<String>,
    pub needs_trust: bool,
    /// Whether its source lies outside the repository, and so did not come with a clone.
    #[serde(skip)]
    is_users_own: bool,
}

impl Service {
    /// Reads the other systems' settings. With no `paths`, it looks in the places where those systems keep their files.
    pub(crate) fn read_import(&self, repo: &Repo, paths: &[PathBuf]) -> Result<(Import, ImportedSettings)> {
        let root = repo.root();
        let pi = pi_dir();
        let usual = || [root.to_owned(), root.join(".pi")].into_iter().chain(pi.clone()).collect();
        let places: Vec<_> =
            if paths.is_empty() { usual() } else { paths.iter().map(|it| self.dir.join(it)).collect() };
        let mut read = Vec::new();
        for place in &places {
            if !paths.is_empty() && !place.exists() {
                return Err(Error::refused(
                    Kind::File,
                    format!("there is no file or folder {}; check the path", place.display()),
                ));
            }
            let found = if place.is_file() { vec![place.clone()] } else { files_in(place, pi.as_deref()) };
            if found.is_empty() && !paths.is_empty() {
                return Err(nothing_in(std::slice::from_ref(place)));
            }
            for path in found {
                read.retain(|earlier| *earlier != path);
                read.push(path);
            }
        }
        let files = read.iter().map(|path| InputFile::required(path, &self.dir)).collect::<Result<Vec<_>>>()?;
        let sources: Vec<_> = files.iter().map(InputFile::source).collect();
        let known = known_secrets(&files);
        let is_secret = |name: &str, value: &str| env::may_be_secret(name, value) || known.mask(value) != value;
        let imported = import::import(&sources, VariableHelpers { dotenv: env::dotenv, is_secret: &is_secret })?;
        if imported.systems.is_empty() {
            return Err(nothing_in(&places));
        }
        let is_outside = |path: &PathBuf| path.canonicalize().is_ok_and(|real| !real.starts_with(root));
        let role = |role: &import::RoleFile| ImportedRole {
            file: WrittenFile::new(root.join(roles::REPO_DIR).join(format!("{}.md", role.name)), role.content.clone()),
            trusted: Vec::new(),
            needs_trust: false,
            is_users_own: read.get(role.source).is_some_and(is_outside),
        };
        let committed = repo.tracked_files(&repo.head().map_err(Error::before_any_change)?)?;
        // Compare by prefix, because everything below a committed link or submodule also came with the clone.
        let is_committed = |path: &Path| committed.iter().any(|entry| path.starts_with(root.join(&entry.path)));
        let is_cloned =
            |path: &PathBuf| is_committed(path) || path.canonicalize().is_ok_and(|real| is_committed(&real));
        let import = Import {
            systems: imported.systems.clone(),
            models: imported.models.clone(),
            roles: imported.roles.iter().map(role).collect(),
            dropped: imported.dropped.clone(),
            needs_trust: false,
            is_users_own: !read.iter().filter(|path| path.extension() != Some("md".as_ref())).any(is_cloned),
            read,
        };
        Ok((import, imported))
    }

    /// Marks the imported settings as trusted, unless their source came with the repository.
    pub(crate) fn trust_imported(&self, import: &mut Import) -> Result<()> {
        let mut request = self.trust_request()?;
        request.files.retain(|sensitive| {
            if sensitive.file == REPOSITORY_FILE {
                import.needs_trust = !import.is_users_own && !sensitive.trusted;
                return import.is_users_own;
            }
            let Some(role) = import.roles.iter_mut().find(|role| role.file.path.ends_with(&sensitive.file)) else {
                return false;
            };
            role.needs_trust = !role.is_users_own && !sensitive.trusted;
            if role.is_users_own {
                role.trusted.clone_from(&sensitive.settings);
            }
            role.is_users_own
        });
        self.trust(&mut request)
    }
}

fn pi_dir() -> Option<PathBuf> {
    let given = std::env::var_os("PI_CODING_AGENT_DIR").filter(|dir| !dir.is_empty());
    given.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".pi/agent")))
}

fn files_in(dir: &Path, pi: Option<&Path>) -> Vec<PathBuf> {
    let role_files = |dir: PathBuf| roles::role_files(&dir).or_log("list role files to import").unwrap_or_default();
    let mut files = Vec::from(CODEX_FILES.map(|name| dir.join(name)));
    for config in [dir.to_owned(), dir.join("config")] {
        files.extend(PI_FILES.map(|name| config.join(name)));
        files.extend(role_files(config.join("pi-subagent")));
    }
    for kit in KIT_HOMES.map(|home| dir.join(home)) {
        let settings = KIT_FILES.map(|name| kit.join(name));
        // Many projects have a folder called `agents`, so it is read only beside the kit's own files.
        if settings.iter().any(|file| file.is_file()) {
            files.extend(settings.into_iter().chain(role_files(kit.join("agents"))));
            files.extend(pi.map(|pi| pi.join(KIT_BINDINGS)));
        }
    }
    files.push(dir.join(KIT_BINDINGS));
    files.retain(|file| file.is_file());
    files
}

fn nothing_in(places: &[PathBuf]) -> Error {
    Error::refused(
        Kind::InvalidArgument,
        format!(
            "found no settings of Codex Orchestrator, ludi-agent-kit or pi-orchestrator in {}; give --import that \
         system's folder or one of its files, or run greenrail init without it",
            text::list(places.iter().map(|place| place.display()))
        ),
    )
}

/// The secrets in the user's environment and in the `.env` files. They may have been pasted into a role or a check.
fn known_secrets(files: &[InputFile]) -> Masker {
    let dotenvs = files.iter().map(InputFile::source).filter(|source| import::is_dotenv(source.name));
    let in_files = dotenvs.flat_map(|source| env::dotenv_secrets(&encoding_rs::UTF_8.decode(source.bytes).0));
    let variables = environment::user_variables();
    let exported = variables.iter().filter_map(|(name, value)| Some(env::secrets_of(name.to_str()?, value.to_str()?)));
    Masker::new(in_files.chain(exported.flatten()).filter(|secret| secret.len() >= SHORTEST_SOUGHT_SECRET))
}
