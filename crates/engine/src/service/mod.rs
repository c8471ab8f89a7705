//! The one service that every front end calls.

pub(crate) mod background_work;
pub(crate) mod backlog;
pub(crate) mod board;
pub(crate) mod cluster;
pub(crate) mod config;
pub(crate) mod logs;
pub(crate) mod publishing;
pub(crate) mod reports;
pub(crate) mod repositories;
pub(crate) mod runs;
pub(crate) mod setup;
pub(crate) mod storage;

use self::{
    reports::listing,
    storage::stores::{SharedStores, Stores},
};
use crate::{
    error::{Error, Kind, Result},
    home::Home,
    journal,
};
use greenrail_core::run::Run;
use greenrail_git::{Prompts, Repo};
use greenrail_store::RunLookup;
use greenrail_types::{ids::RunId, text};
use std::{
    path::{Path, PathBuf},
    sync::Mutex,
};

#[derive(Clone)]
pub struct Service {
    /// The folder that the service works in, as if the process had been started there.
    dir: PathBuf,
    /// `--config`.
    config_file: Option<PathBuf>,
    home: Home,
    sends_notices: bool,
    prompts: Prompts,
    stores: Stores,
    process: &'static ProcessState,
}

/// What a service shares with all its clones. It is never dropped, because closing a PostgreSQL connection panics on a
/// thread of the async front ends, and could keep a process from exiting while the server does not answer.
#[derive(Default)]
struct ProcessState {
    shared_stores: SharedStores,
    /// Locked while a run is being started in the background. A client that retries while its first request is still
    /// being served must find the run of that request.
    starting: Mutex<()>,
    merges: Mutex<reports::merged::KnownMerges>,
}

impl Service {
    /// Lets git ask for a password or a passphrase. Nothing else may draw on the terminal or read it meanwhile.
    pub fn prompting(&self) -> Self {
        Self { prompts: Prompts::AtTerminal, ..self.clone() }
    }

    /// A process calls this once, and clones the result. It creates no file. `config_file` is relative to `dir`.
    pub fn open(dir: &Path, config_file: Option<&Path>) -> Result<Self> {
        let absolute = existing_dir(dir)?;
        let config_file = config_file.map(|file| absolute.join(file));
        Ok(Self {
            dir: absolute,
            config_file,
            home: Home::from_environment()?,
            sends_notices: true,
            prompts: Prompts::Never,
            stores: Stores::default(),
            process: Box::leak(Box::default()),
        })
    }

    /// A run's id from the id itself or a unique prefix; with no name, this repository's latest run.
    pub fn resolve(&self, name: Option<&str>) -> Result<RunId> {
        let store = self.existing_store()?;
        let Some(name) = name else {
            let key = self.key_in_store(&self.repo()?)?;
            let latest = store.map(|store| listing::latest(&*store, &key)).transpose()?.flatten();
            return latest.map(|row| row.id).ok_or_else(|| {
                Error::refused(
                    Kind::UnknownRun,
                    "this repository has no run yet; start one with greenrail run \"GOAL\"",
                )
            });
        };
        let found = match store {
            Some(store) if !name.is_empty() => Some(store.resolve(name)?),
            _ => None,
        };
        match found {
            Some(RunLookup::Exact(id) | RunLookup::Unique(id)) => Ok(id),
            Some(RunLookup::Ambiguous(ids)) => Err(Error::refused(
                Kind::AmbiguousRun,
                format!("{name:?} could be {}; give more of the id", text::list(ids)),
            )),
            Some(RunLookup::None) | None => {
                Err(Error::refused(Kind::UnknownRun, format!("there is no run called {name:?}; see greenrail list")))
            }
        }
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    fn repo(&self) -> Result<Repo> {
        Repo::discover(&self.dir).map_err(Error::before_any_change)
    }

    /// The checkout that a run started from. If that is gone, the service's own checkout is used, provided that it is
    /// of the same repository.
    fn repo_of(&self, run: &Run) -> Result<Repo> {
        let id = &run.spec().id;
        let root = &run.spec().repository;
        let key = self.store()?.run(id)?.map(|row| row.repo);
        let mut checkouts = [Path::new(root), &self.dir].into_iter().filter_map(|dir| Repo::discover(dir).ok());
        let repo = checkouts.find(|repo| self.key_in_store(repo).ok() == key);
        repo.map(|repo| repo.with_prompts(self.prompts)).ok_or_else(|| {
            if run.spec().config.run.on_workers {
                return Error::failed(Kind::RepositoryMissing, format!("this needs the repository of {id}, which was at {root}; run it in a clone"));
            }
            Error::failed(Kind::RepositoryMissing, format!("the repository of {id} is no longer at {root}; put it back there, or remove the run with greenrail delete {id}"))
        })
    }

    fn load(&self, id: &RunId) -> Result<Run> {
        Ok(journal::load(&*self.store()?, id)?.0)
    }
}

/// The name of a repository in the local store. It is the same for all its checkouts on this machine.
pub(crate) fn repo_key(repo: &Repo) -> String {
    repo.common_dir().to_string_lossy().into_owned()
}

fn existing_dir(dir: &Path) -> Result<PathBuf> {
    dir.canonicalize().map_err(|cause| {
        Error::refused_because(
            Kind::File,
            format!("cannot open {}: {cause}; name a folder that exists", dir.display()),
            cause,
        )
    })
}
