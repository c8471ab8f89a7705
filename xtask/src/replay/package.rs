//! A source package, as a list pins it.

use anyhow::{Context, Result};
use greenrail_testkit::{Registry, Release, debian::Suite};
use serde::Deserialize;
use std::path::PathBuf;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Package {
    from: Source,
    pub(crate) name: String,
    pub(crate) version: String,
    sha256: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Source {
    Crates,
    Npm,
    Pypi,
    Bullseye,
    Bookworm,
    Trixie,
}

impl Package {
    pub(crate) fn registry(&self) -> Registry {
        match self.from {
            Source::Crates => Registry::Cargo,
            Source::Npm => Registry::Npm,
            Source::Pypi => Registry::Pypi,
            Source::Bullseye => Registry::Debian(Suite::Bullseye),
            Source::Bookworm => Registry::Debian(Suite::Bookworm),
            Source::Trixie => Registry::Debian(Suite::Trixie),
        }
    }

    pub(crate) fn fetch(&self) -> Result<PathBuf> {
        let Self { name, version, sha256, .. } = self;
        let release = Release { registry: self.registry(), name, version, sha256 };
        release.fetch().with_context(|| format!("cannot fetch {name} {version}"))
    }
}
