//! Points build tools at caches of the workspace's own, by their variables. This is for a sandbox without a view, where
//! a write to the user's caches would stay there.

use std::{
    ffi::OsString,
    fs,
    io::{self, ErrorKind},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use super::caches::{location, on_path};
use crate::env::Variables;

/// Where a workspace's tools write. The three differ in how long their content may be used.
pub struct CacheFolders {
    /// Packages and compiled files, which work at any path.
    pub downloads: PathBuf,
    /// What set-up installs, and the caches of unknown tools.
    pub installed: PathBuf,
    /// Programs that tools install for themselves, and that work only at this path.
    pub tools: PathBuf,
}

/// Each variable with its folder among the downloads.
const DOWNLOADS: [(&str, &str); 22] = [
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("BUNDLE_USER_CACHE", "bundler"),
    ("CCACHE_DIR", "ccache"),
    ("CLANG_MODULE_CACHE_PATH", "clang"),
    ("COMPOSER_CACHE_DIR", "composer"),
    ("COREPACK_HOME", "corepack"),
    ("GEM_SPEC_CACHE", "gem"),
    ("GOCACHE", "go-build"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("MAVEN_USER_HOME", "maven"),
    ("NUGET_HTTP_CACHE_PATH", "nuget-http"),
    ("NUGET_PACKAGES", "nuget"),
    ("PIP_CACHE_DIR", "pip"),
    ("POETRY_CACHE_DIR", "poetry"),
    ("SCCACHE_DIR", "sccache"),
    ("UV_CACHE_DIR", "uv"),
    ("YARN_GLOBAL_FOLDER", "yarn"),
    ("npm_config_cache", "npm"),
    ("npm_config_devdir", "node-gyp"),
    ("npm_config_store_dir", "pnpm"),
    ("pnpm_config_store_dir", "pnpm"),
    ("NPM_CONFIG_CACHE", "npm"),
];

/// With hard links, an edit of an installed file would also change the cache.
const COPY_FROM_CACHE: [(&str, &str); 3] = [
    ("UV_LINK_MODE", "copy"),
    ("npm_config_package_import_method", "clone-or-copy"),
    ("pnpm_config_package_import_method", "clone-or-copy"),
];

/// Large downloads in the user's cache folder, which tests only read.
const READ_FROM_USERS_CACHE: [&str; 6] =
    ["ms-playwright", "puppeteer", "Cypress", "selenium", "huggingface/hub", "torch"];

/// What Cargo and Gradle read from the folder that also holds their caches.
const CARGO_SETTINGS: [&str; 5] = ["bin", "config", "config.toml", "credentials", "credentials.toml"];
const GRADLE_SETTINGS: [&str; 4] = ["gradle.properties", "init.d", "init.gradle", "init.gradle.kts"];

impl CacheFolders {
    pub fn all(&self) -> [PathBuf; 3] {
        [self.downloads.clone(), self.installed.clone(), self.tools.clone()]
    }

    /// Makes the folders, with links to those of the user's files that tools expect to find in them.
    pub fn prepare(&self, env: &Variables) -> io::Result<()> {
        self.all().iter().try_for_each(fs::create_dir_all)?;
        let Some(home) = location(env, &["HOME"]) else { return Ok(()) };
        let users = |name, default: &str| location(env, &[name]).unwrap_or(home.join(default));
        link(&users("XDG_CACHE_HOME", ".cache"), &self.installed.join("cache"), &READ_FROM_USERS_CACHE)?;
        link(&users("CARGO_HOME", ".cargo"), &self.downloads.join("cargo"), &CARGO_SETTINGS)?;
        link(&users("GRADLE_USER_HOME", ".gradle"), &self.downloads.join("gradle"), &GRADLE_SETTINGS)
    }
}

pub fn redirect_caches(env: &mut Variables, folders: &CacheFolders) {
    let CacheFolders { downloads, installed, tools } = folders;
    let mut changes: Vec<(&str, OsString)> = DOWNLOADS.map(|(name, dir)| (name, downloads.join(dir).into())).into();
    changes.extend(COPY_FROM_CACHE.map(|(name, value)| (name, value.into())));
    // npm warns of every setting that it does not know.
    if !on_path(env, "pnpm") && !on_path(env, "corepack") {
        changes.retain(|(name, _)| !name.ends_with("_store_dir") && !name.ends_with("_import_method"));
    }
    let places = [
        ("CARGO_HOME", downloads.join("cargo")),
        ("GRADLE_USER_HOME", downloads.join("gradle")),
        ("XDG_CACHE_HOME", installed.join("cache")),
        ("POETRY_VIRTUALENVS_PATH", installed.join("poetry")),
        ("WORKON_HOME", installed.join("pipenv")),
        ("HATCH_DATA_DIR", installed.join("hatch")),
        ("PRE_COMMIT_HOME", tools.join("pre-commit")),
        ("PNPM_HOME", tools.join("pnpm")),
        ("DOTNET_CLI_HOME", tools.join("dotnet")),
        ("CCACHE_TEMPDIR", tools.join("ccache")),
    ];
    changes.extend(places.map(|(name, dir)| (name, dir.into())));

    // Go writes to the first entry only, and also reads the others.
    let home = location(env, &["HOME"]).unwrap_or_default();
    let users_go = location(env, &["GOPATH"]).unwrap_or(home.join("go"));
    changes.push(("GOPATH", joined([downloads.join("go").into(), ":".into(), users_go.into()])));
    // Maven has no variable for its repository. Since 3.9 it can still read the user's, as a tail.
    let mut maven = env.get(std::ffi::OsStr::new("MAVEN_OPTS")).cloned().unwrap_or_default();
    maven.push(joined([" -Dmaven.repo.local=".into(), downloads.join("maven/repository").into()]));
    maven.push(joined([" -Dmaven.repo.local.tail=".into(), home.join(".m2/repository").into()]));
    changes.push(("MAVEN_OPTS", maven));

    // Yarn 1 and later versions read this differently. Without it, both use a folder that has been moved above.
    env.remove(std::ffi::OsStr::new("YARN_CACHE_FOLDER"));
    env.extend(changes.into_iter().map(|(name, value)| (name.into(), value)));
}

fn joined<const N: usize>(parts: [OsString; N]) -> OsString {
    parts.into_iter().collect()
}

fn link(users: &Path, ours: &Path, names: &[&str]) -> io::Result<()> {
    for name in names.iter().filter(|name| users.join(name).exists()) {
        let link = ours.join(name);
        fs::create_dir_all(link.parent().unwrap_or(ours))?;
        match symlink(users.join(name), link) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
