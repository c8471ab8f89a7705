//! The workspaces of each repository, shared by all its runs and processes.
//!
//! ```text
//! pools/slots/<n>                          link to the directory that has slot number n
//! pools/<repository>/repository            link to its git directory
//! pools/<repository>/{agents,checks}/<n>/  a slot: files, private state, and the link `holder`
//! pools/<repository>/shared/               installs; downloads and seeds, from work on the user's own commits
//! ```
//!
//! Every record is a symbolic link. One appears whole or not at all, and only once, so the pool needs no lock.

mod downloads;
mod install;
mod mirror;
mod place;
mod seed;
mod slot;
mod trim;

use crate::{
    files::{create_private, entries, link_once, short_digest},
    home::Home,
};
use greenrail_git::Repo;
use greenrail_types::ids::RunId;
use std::{
    io,
    path::{Path, PathBuf},
};

pub(crate) use downloads::share_downloads;
pub(crate) use install::{Install, Installs};
pub(crate) use mirror::Extras;
pub(crate) use place::plain_folders;
pub(crate) use seed::{Seed, SeedContents};
pub(crate) use slot::{Holder, Slot};
pub(crate) use trim::{Trimming, trim, trim_cheaply};

const NUMBERS: &str = "slots";
const REPOSITORY: &str = "repository";
const SHARED: &str = "shared";

/// Agents and checks have separate workspaces, so that a check never runs where an agent has written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Agents,
    Checks,
}

impl Kind {
    const ALL: [Self; 2] = [Self::Agents, Self::Checks];

    fn folder(self) -> &'static str {
        match self {
            Self::Agents => "agents",
            Self::Checks => "checks",
        }
    }
}

/// One repository's workspaces.
#[derive(Clone, Debug)]
pub(crate) struct Pool {
    home: Home,
    dir: PathBuf,
    repository: PathBuf,
}

impl Pool {
    pub(crate) fn of(home: &Home, repo: &Repo) -> Self {
        let repository = repo.common_dir().to_owned();
        Self { home: home.clone(), dir: home.pools().join(short_digest(&repository)), repository }
    }

    /// The folder for the locks that the runs of this repository share.
    pub(crate) fn locks(&self) -> io::Result<PathBuf> {
        self.folder("locks")
    }

    /// The layer of downloads that the views of this repository share.
    pub(crate) fn shared_downloads(&self) -> PathBuf {
        self.dir.join(SHARED).join("layer")
    }

    pub(crate) fn remembered_passes(&self) -> PathBuf {
        self.dir.join(SHARED).join("passes")
    }

    pub(crate) fn installs(&self) -> Installs {
        Installs { pool: self.dir.clone() }
    }

    /// The same downloads, for workspaces that have no view.
    pub(crate) fn download_seed(&self) -> Seed {
        Seed::at(self.dir.join(SHARED).join("downloads"))
    }

    /// The build caches of workspaces that programs find at `path`.
    pub(crate) fn build_seed(&self, path: &Path) -> Seed {
        Seed::at(self.dir.join(SHARED).join(format!("build-{}", short_digest(path))))
    }

    /// The slot that `holder` has, or else `preferred` if it is free, or else the first free one, or else a new one.
    pub(crate) fn take(&self, kind: Kind, holder: &Holder, preferred: Option<&Slot>) -> io::Result<Slot> {
        if let Some(slot) = self.find(kind, holder) {
            return Ok(slot);
        }
        if let Some(slot) = preferred
            && slot.claim(holder)?
        {
            return Ok(slot.clone());
        }
        let folder = self.folder(kind.folder())?;
        loop {
            // Take the lowest number first. That keeps the build caches of a few workspaces fresh, and lets `trim`
            // remove the others.
            for slot in slots_in(&self.dir, kind) {
                if slot.claim(holder)? {
                    return Ok(slot);
                }
            }
            let slot = number_slot(&self.home, |number| folder.join(number.to_string()))?;
            create_private(slot.dir())?;
        }
    }

    pub(crate) fn find(&self, kind: Kind, holder: &Holder) -> Option<Slot> {
        slots_in(&self.dir, kind).into_iter().find(|slot| slot.holder().as_ref() == Some(holder))
    }

    /// The slots that `run` holds, each with the name of its task or job.
    pub(crate) fn held_by(&self, kind: Kind, run: &RunId) -> Vec<(String, Slot)> {
        held_in(&self.dir, kind, run)
    }

    fn folder(&self, name: &str) -> io::Result<PathBuf> {
        let folder = self.dir.join(name);
        if !folder.is_dir() {
            create_private(&self.dir)?;
            link_once(&self.repository, &self.dir.join(REPOSITORY))?;
            create_private(&folder)?;
        }
        Ok(folder)
    }
}

/// Frees every workspace that `run` holds, in any pool, saved or not. For a run that is deleted and has no process.
pub(crate) fn release_run(home: &Home, run: &RunId) -> io::Result<()> {
    for pool in pools(home) {
        for (_, slot) in Kind::ALL.into_iter().flat_map(|kind| held_in(&pool, kind, run)) {
            slot.finish()?;
            slot.release()?;
        }
    }
    Ok(())
}

/// Gives the lowest number that is free in this home to the directory that `dir` names for it.
pub(crate) fn number_slot(home: &Home, dir: impl Fn(u32) -> PathBuf) -> io::Result<Slot> {
    let numbers = home.pools().join(NUMBERS);
    create_private(&numbers)?;
    for number in 1..=slot::MAX_NUMBER {
        let dir = dir(number);
        if link_once(&dir, &numbers.join(number.to_string()))? {
            return Ok(Slot::new(dir, number));
        }
    }
    Err(io::Error::other(format!("all {} workspace numbers are taken; free some with greenrail gc", slot::MAX_NUMBER)))
}

fn pools(home: &Home) -> Vec<PathBuf> {
    entries(&home.pools()).filter(|pool| !pool.ends_with(NUMBERS)).collect()
}

fn slots_in(pool: &Path, kind: Kind) -> Vec<Slot> {
    let numbered = |dir: PathBuf| Some((dir.file_name()?.to_str()?.parse().ok()?, dir));
    let mut dirs: Vec<(u32, PathBuf)> = entries(&pool.join(kind.folder())).filter_map(numbered).collect();
    dirs.sort();
    dirs.into_iter().map(|(number, dir)| Slot::new(dir, number)).collect()
}

fn held_in(pool: &Path, kind: Kind, run: &RunId) -> Vec<(String, Slot)> {
    let held = |slot: Slot| Some((slot.holder().filter(|holder| holder.run == *run)?.name, slot));
    slots_in(pool, kind).into_iter().filter_map(held).collect()
}
