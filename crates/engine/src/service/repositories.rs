//! The repositories that servers may use, and the runs that a server may therefore reach.

use super::{Service, config::settings::InputFile, existing_dir, repo_key};
use crate::{
    error::{Error, Kind, Result},
    journal,
    nested_run::refuse_inside_a_run,
};
use greenrail_input::{config, suggestion};
use greenrail_store::{Registration, RunRow};
use greenrail_types::{check::Check, ids::RunId, text};
use serde::Serialize;
use std::path::{Path, PathBuf};

const LONGEST_NAME: usize = 100;

#[derive(Clone, Debug, Serialize)]
pub struct Repository {
    pub name: String,
    /// The root of its checkout.
    pub path: String,
    /// The branch that runs start from and land on. `None` for whichever is checked out.
    pub default_branch: Option<String>,
    /// Checks that override those in the repository's own configuration.
    pub checks: Vec<Check>,
    /// False for the repository of the server's own folder, unless that is registered too.
    pub registered: bool,
    #[serde(skip)]
    key: String,
    #[serde(skip)]
    local_key: String,
}

/// A repository to register. Its paths are relative to the service's directory.
#[derive(Clone, Debug)]
pub struct NewRepository {
    pub name: String,
    pub path: PathBuf,
    pub default_branch: Option<String>,
    /// A JSON list of checks. It is read now, and never again.
    pub checks_file: Option<PathBuf>,
}

/// Which repositories a server's clients may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Registered,
    /// The registered repositories, and the one that holds the service's directory.
    RegisteredAndHere,
}

impl Repository {
    fn of(row: Registration, service: &Service) -> Result<Self> {
        let Registration { name, repo, path, default_branch, checks } = row;
        let checks = serde_json::from_str(&checks).map_err(|cause| {
            Error::failed_because(
                Kind::StoreFailed,
                format!("the checks of {name} cannot be read ({cause}); remove it and add it again"),
                cause,
            )
        })?;
        let key = service.key_in_store_of(&repo, Path::new(&path))?;
        Ok(Self { name, path, default_branch, checks, registered: true, key, local_key: repo })
    }

    pub(super) fn key(&self) -> &str {
        &self.key
    }

    pub(super) fn owns(&self, run: &RunRow) -> bool {
        run.repo == self.key
    }
}

impl Service {
    pub fn add_repository(&self, new: NewRepository) -> Result<Repository> {
        refuse_inside_a_run()?;
        let NewRepository { name, path, default_branch, checks_file } = new;
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
        if !name.starts_with(char::is_alphanumeric)
            || name.chars().count() > LONGEST_NAME
            || !name.chars().all(is_plain)
        {
            return Err(Error::refused(
                Kind::InvalidArgument,
                format!(
                    "{:?} cannot be a repository's name; use up to {LONGEST_NAME} letters, digits, `-`, `_` and `.`, and start with a letter or digit",
                    text::head(&name, LONGEST_NAME)
                ),
            ));
        }
        let repo = self.in_dir(&path)?.repo()?;
        self.home.require_outside(repo.root())?;
        if let Some(branch) = &default_branch
            && repo.branch_tip(branch).map_err(Error::before_any_change)?.is_none()
        {
            return Err(Error::refused(
                Kind::UnknownRevision,
                format!("{} has no branch {branch:?}; name one that `git branch` lists there", repo.root().display()),
            ));
        }
        let file = checks_file.map(|file| InputFile::required(&self.dir.join(file), &self.dir)).transpose()?;
        let checks = file.map(|file| config::read_checks(file.source())).transpose()?.unwrap_or_default();
        let row = Registration {
            name,
            repo: repo_key(&repo),
            path: repo.root().to_string_lossy().into_owned(),
            default_branch,
            checks: journal::json(&checks)?,
        };
        if !self.store()?.register(&row)? {
            let name = row.name;
            return Err(Error::refused(
                Kind::AlreadyExists,
                format!(
                    "a repository is already called {name}; choose another name, or first run greenrail repo remove {name}"
                ),
            ));
        }
        Repository::of(row, self)
    }

    /// Unregisters a repository. Its files and its runs stay.
    pub fn remove_repository(&self, name: &str) -> Result<()> {
        refuse_inside_a_run()?;
        match self.existing_store()?.map(|store| store.unregister(name)).transpose()? {
            Some(true) => Ok(()),
            _ => Err(unknown(name, &self.repositories(Reach::Registered)?)),
        }
    }

    /// The repositories that a server may use, sorted by name. An unregistered one comes last.
    pub fn repositories(&self, reach: Reach) -> Result<Vec<Repository>> {
        let rows = self.existing_store()?.map(|store| store.registered()).transpose()?.unwrap_or_default();
        let mut found = rows.into_iter().map(|row| Repository::of(row, self)).collect::<Result<Vec<_>>>()?;
        if reach == Reach::RegisteredAndHere
            && let Ok(here) = self.repo()
            && !found.iter().any(|known| Path::new(&known.path) == here.root())
        {
            found.push(Repository {
                name: ".".into(),
                path: here.root().to_string_lossy().into_owned(),
                default_branch: None,
                checks: Vec::new(),
                registered: false,
                key: self.key_in_store(&here)?,
                local_key: repo_key(&here),
            });
        }
        Ok(found)
    }

    /// Finds a repository that the server may use, by its name or its path. With no name, it is the one that holds the
    /// service's directory, or else the only one.
    pub fn repository(&self, name: Option<&str>, reach: Reach) -> Result<Repository> {
        let known = self.repositories(reach)?;
        let here = || self.repo().ok().and_then(|here| known.iter().find(|it| Path::new(&it.path) == here.root()));
        let found = match name {
            Some(".") => here(),
            Some(name) => known.iter().find(|it| it.name == name || Path::new(&it.path) == Path::new(name)),
            None if known.len() == 1 => known.first(),
            None => here(),
        };
        found.cloned().ok_or_else(|| match name {
            None if !known.is_empty() => Error::refused(
                Kind::InvalidArgument,
                format!("say which `repository` is meant: {}", text::list(known.iter().map(|it| &it.name))),
            ),
            name => unknown(name.unwrap_or("."), &known),
        })
    }

    /// Finds a run by its whole id. A run that the server may not use gets the same error as one that does not exist.
    pub fn reachable_run(&self, id: &str, reach: Reach) -> Result<RunId> {
        let row = self.existing_store()?.map(|store| store.run(&RunId::new(id))).transpose()?.flatten();
        let known = self.repositories(reach)?;
        row.filter(self.is_in_reach(&known)?).map(|row| row.id).ok_or_else(|| {
            Error::refused(Kind::UnknownRun, format!(
                "there is no run {:?} in the repositories that this server may use; give a run's whole id, or register its repository with greenrail repo add",
                text::head(id, 100)
            ))
        })
    }

    /// Returns a test of whether a server may use a run. All runs in a shared store belong to the team, so a server
    /// needs no checkout for them.
    pub(super) fn is_in_reach<'a>(&self, known: &'a [Repository]) -> Result<impl Fn(&RunRow) -> bool + 'a> {
        let is_shared = self.shared_store()?.is_some();
        Ok(move |row: &RunRow| is_shared || known.iter().any(|repository| repository.owns(row)))
    }

    /// The ids of a repository's runs, newest first.
    pub fn runs_of(&self, repository: &Repository) -> Result<Vec<RunId>> {
        let rows = self.existing_store()?.map(|store| store.list(Some(&repository.key))).transpose()?;
        Ok(rows.into_iter().flatten().map(|row| row.id).collect())
    }

    /// This service, as if it had been started in that repository. The folder is checked, because if its own `.git` is
    /// gone, git would find a repository further up.
    pub(crate) fn in_repository(&self, Repository { name, path, local_key, .. }: &Repository) -> Result<Self> {
        let is_still_there = |service: &Self| service.repo().is_ok_and(|repo| repo_key(&repo) == *local_key);
        self.in_dir(Path::new(path)).ok().filter(is_still_there).ok_or_else(|| {
            Error::refused(Kind::RepositoryMissing, format!("the repository {name} is no longer at {path}; put it back, or remove it and add it again with greenrail repo"))
        })
    }

    pub(super) fn in_dir(&self, dir: &Path) -> Result<Self> {
        Ok(Self { dir: existing_dir(&self.dir.join(dir))?, ..self.clone() })
    }
}

fn unknown(name: &str, known: &[Repository]) -> Error {
    let hint = match known {
        [] => "none is registered, so register one with greenrail repo add --name NAME --path PATH".into(),
        _ => suggestion(name, known.iter().map(|repository| repository.name.as_str())),
    };
    Error::refused(Kind::UnknownRepository, format!("unknown repository {:?}; {hint}", text::head(name, LONGEST_NAME)))
}
