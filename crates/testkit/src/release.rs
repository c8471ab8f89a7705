//! Real projects to work on: source packages with their tests, each from its own registry and pinned by its digest.

use crate::{
    debian,
    tools::{ensure_allowed, ensure_digest, fill_once, run},
};
use anyhow::{Context, Result};
use std::{
    env, fs,
    path::{Path, PathBuf},
};

#[derive(Clone, Copy, Debug)]
pub enum Registry {
    Cargo,
    /// The upstream archive in the source package of this suite.
    Debian(debian::Suite),
    Npm,
    Pypi,
}

#[derive(Clone, Copy, Debug)]
pub struct Release<'a> {
    pub registry: Registry,
    pub name: &'a str,
    pub version: &'a str,
    pub sha256: &'a str,
}

impl Release<'_> {
    pub const MORE_ITERTOOLS_10_3: Self = Self {
        registry: Registry::Pypi,
        name: "more-itertools",
        version: "10.3.0",
        sha256: "e5d93ef411224fbcef366a6e8ddc4c5781bc6359d43412a65dd5964e46111463",
    };
    pub const MORE_ITERTOOLS_10_5: Self = Self {
        version: "10.5.0",
        sha256: "5482bfef7849c25dc3c6dd53a6173ae4795da2a41a80faea6700d9f5846c5da6",
        ..Self::MORE_ITERTOOLS_10_3
    };
    pub const INFLECTION: Self = Self {
        registry: Registry::Pypi,
        name: "inflection",
        version: "0.5.1",
        sha256: "1a29730d366e996aaacffb2f1f1cb9593dc38e2ddd30c91250c6dde09ea9b417",
    };
    pub const ITOA: Self = Self {
        registry: Registry::Cargo,
        name: "itoa",
        version: "1.0.15",
        sha256: "4a5f13b858c8d314ee3e8f639011f7ccefe71f97f96e50151fb991f267928e2c",
    };
    pub const JSON_STABLE_STRINGIFY: Self = Self {
        registry: Registry::Npm,
        name: "json-stable-stringify",
        version: "1.0.1",
        sha256: "70e228b750bf40ab69dda437f284992f1ea4c4bf9e788dc7fc586a6956256150",
    };
    pub const ALL: [Self; 5] = [
        Self::MORE_ITERTOOLS_10_3,
        Self::MORE_ITERTOOLS_10_5,
        Self::INFLECTION,
        Self::ITOA,
        Self::JSON_STABLE_STRINGIFY,
    ];

    /// The unpacked package. It is shared, so copy it before changing it.
    pub fn fetch(self) -> Result<PathBuf> {
        ensure_allowed(self.name)?;
        let stem = format!("{}-{}", self.name, self.version);
        let dir = fill_once(&format!("releases/{stem}"), ".fetched", self.sha256, |dir| {
            let archive = self.download(dir, &stem)?;
            ensure_digest(dir, &archive, self.sha256)?;
            fs::create_dir_all(dir.join(&stem))?;
            run(dir, "tar", &["--no-same-owner", "--strip-components=1", "-C", &stem, "-xf", &archive])
        })?;
        Ok(dir.join(stem))
    }

    /// Returns the name of the archive that it leaves in `dir`.
    fn download(self, dir: &Path, stem: &str) -> Result<String> {
        let Self { name, version, sha256, .. } = self;
        match self.registry {
            Registry::Cargo => {
                run(dir, "cargo", &["info", "--registry", "crates-io", &format!("{name}@{version}")])?;
                let home = env::var_os("CARGO_HOME").map(PathBuf::from).or(env::home_dir().map(|it| it.join(".cargo")));
                let caches = fs::read_dir(home.context("cargo has no home")?.join("registry/cache"))?;
                let archive = format!("{stem}.crate");
                let cached = caches.flatten().map(|cache| cache.path().join(&archive)).find(|file| file.exists());
                fs::copy(cached.context("cargo did not keep the package")?, dir.join(&archive))?;
                Ok(archive)
            }
            Registry::Debian(suite) => debian::download_upstream(dir, suite, name, version),
            Registry::Npm => run(dir, "npm", &["pack", &format!("{name}@{version}")]).map(|()| format!("{stem}.tgz")),
            Registry::Pypi => {
                // pip runs a source package's code, so it has to know the digest first.
                fs::write(dir.join("wanted.txt"), format!("{name}=={version} --hash=sha256:{sha256}\n"))?;
                run(dir, "python3", &["-m", "pip", "download", "--no-deps", "--no-binary", name, "-r", "wanted.txt"])?;
                Ok(format!("{stem}.tar.gz"))
            }
        }
    }
}
