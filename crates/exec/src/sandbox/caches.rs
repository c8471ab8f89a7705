//! Where the user's build tools keep what they download. A tool's configuration and its `bin` folder are never among
//! these places.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use greenrail_os::FOLDERS;
use rustix::fs::{Access, access};
use tracing::debug;

use crate::env::{Variables, find_program};

/// Cargo's lock files. They lie directly in its home, beside its configuration, so they are named one by one.
const CARGO_FILES: &[&str] = &[".package-cache", ".package-cache-mutate", ".global-cache"];

/// A variable whose name ends in one of these, in any letter case, says where a tool keeps its files.
const HOME_ENDINGS: [&str; 8] =
    ["_HOME", "CACHE", "CACHE_DIR", "_FOLDER", "STORE_DIR", "GOPATH", "_PACKAGES", "BROWSERS_PATH"];

/// The caches that a set of variables leads to.
#[derive(Default)]
pub struct UserCaches {
    tools: Vec<ToolCaches>,
    /// Folders that hold only caches and downloaded programs, of whichever tool.
    general: Vec<PathBuf>,
    /// Environments of single projects that lie among the caches.
    environments: Vec<PathBuf>,
}

/// The caches of one build tool.
struct ToolCaches {
    is_installed: bool,
    dirs: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

impl UserCaches {
    pub fn of(env: &Variables) -> Self {
        let Some(home) = location(env, &["HOME"]) else { return Self::default() };
        let at = |names: &[&str], default: PathBuf| location(env, names).unwrap_or(default);
        let under = |root: &Path, names: &[&str]| names.iter().map(|name| root.join(name)).collect::<Vec<_>>();
        let tool = |programs: &[&str], mut dirs: Vec<PathBuf>| {
            // A cache variable that names the home folder, or one above it, would cover everything.
            dirs.retain(|dir| !home.starts_with(dir));
            ToolCaches { is_installed: programs.iter().any(|program| on_path(env, program)), dirs, files: Vec::new() }
        };

        let xdg_cache = at(&["XDG_CACHE_HOME"], home.join(".cache"));
        let cache = FOLDERS.cache.map_or_else(|| xdg_cache.clone(), |folder| home.join(folder));
        let data = at(&["XDG_DATA_HOME"], home.join(FOLDERS.data));
        let cargo = at(&["CARGO_HOME"], home.join(".cargo"));
        let pnpm = at(&["PNPM_HOME"], data.join("pnpm"));
        let yarn = at(&["YARN_GLOBAL_FOLDER"], home.join(".yarn/berry"));
        let yarn_cache = at(&["YARN_CACHE_FOLDER"], cache.join(FOLDERS.yarn_cache));
        let go = std::env::split_paths(&at(&["GOPATH"], home.join("go"))).next().unwrap_or_default();
        let gradle = at(&["GRADLE_USER_HOME"], home.join(".gradle"));
        let tools = vec![
            ToolCaches { files: under(&cargo, CARGO_FILES), ..tool(&["cargo"], under(&cargo, &["registry", "git"])) },
            tool(
                &["npm"],
                vec![
                    at(&["npm_config_cache", "NPM_CONFIG_CACHE"], home.join(".npm")),
                    cache.join("node-gyp"),
                    at(&["COREPACK_HOME"], xdg_cache.join("node/corepack")),
                ],
            ),
            tool(
                &["pnpm"],
                vec![at(&["pnpm_config_store_dir", "npm_config_store_dir"], pnpm.join("store")), cache.join("pnpm")],
            ),
            tool(&["yarn"], [vec![yarn_cache], under(&yarn, &["cache", "metadata", "index"])].concat()),
            tool(&["bun"], vec![at(&["BUN_INSTALL_CACHE_DIR"], home.join(".bun/install/cache"))]),
            tool(&["pip", "python3"], vec![at(&["PIP_CACHE_DIR"], cache.join("pip"))]),
            tool(&["uv"], vec![at(&["UV_CACHE_DIR"], xdg_cache.join("uv"))]),
            tool(
                &["go"],
                vec![
                    at(&["GOMODCACHE"], go.join("pkg/mod")),
                    go.join("pkg/sumdb"),
                    at(&["GOCACHE"], cache.join("go-build")),
                ],
            ),
            tool(&["dotnet"], vec![at(&["NUGET_PACKAGES"], home.join(".nuget/packages"))]),
            tool(&["swift"], vec![cache.join("org.swift.swiftpm"), xdg_cache.join("clang/ModuleCache")]),
            // `mvnw` and `gradlew` need only Java.
            tool(
                &["java"],
                vec![home.join(".m2/repository"), at(&["MAVEN_USER_HOME"], home.join(".m2")).join("wrapper/dists")],
            ),
            tool(
                &["java"],
                under(&gradle, &["caches", "wrapper/dists", "daemon", "native", "notifications", "workers", ".tmp"]),
            ),
        ];
        let environments = vec![at(&["POETRY_CACHE_DIR"], cache.join("pypoetry")).join("virtualenvs")];
        let general = vec![
            xdg_cache,
            pnpm.join(".tools"),
            data.join("uv/python"),
            at(&["CCACHE_DIR"], home.join(".ccache")),
            at(&["RUSTUP_HOME"], home.join(".rustup")).join("toolchains"),
            gradle.join("jdks"),
        ];
        Self { general: tool(&[], general).dirs, tools, environments }
    }

    /// The download caches, for a sandbox that lets a program write to them. A sandbox can only allow what exists, so
    /// this creates the missing caches of the tools on `PATH`.
    pub fn made_writable(&self) -> Vec<PathBuf> {
        for tool in self.tools.iter().filter(|tool| tool.is_installed) {
            // A failure does no harm: what we cannot create, the tool could not have written to either.
            for dir in &tool.dirs {
                if let Err(error) = fs::create_dir_all(dir) {
                    debug!(?dir, %error, "could not create a tool's cache folder");
                }
            }
            for file in &tool.files {
                if let Err(error) = File::create_new(file)
                    && error.kind() != ErrorKind::AlreadyExists
                {
                    debug!(?file, %error, "could not create a tool's lock file");
                }
            }
        }
        let paths = self.tools.iter().flat_map(|tool| tool.dirs.iter().chain(&tool.files));
        paths.filter(|path| path.exists()).cloned().collect()
    }

    /// The folders whose content suits any workspace, apart from [`Self::environments`].
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.general.iter().chain(self.tools.iter().flat_map(|tool| &tool.dirs))
    }

    /// Folders among the caches that hold what one set-up installed.
    pub fn environments(&self) -> &[PathBuf] {
        &self.environments
    }
}

/// The folders that the user has moved out of the home folder with a variable, such as `CARGO_HOME`. One that does not
/// exist yet is stood for by its parent.
pub fn tool_homes(env: &Variables) -> Vec<PathBuf> {
    let names_a_home = |name: &OsStr| {
        let name = name.to_string_lossy().to_ascii_uppercase();
        !name.starts_with("GREENRAIL_") && HOME_ENDINGS.iter().any(|ending| name.ends_with(ending))
    };
    let values = env.iter().filter(|(name, _)| names_a_home(name)).flat_map(|(_, value)| std::env::split_paths(value));
    let existing = |path: PathBuf| path.ancestors().take(2).find(|dir| dir.is_dir()).map(Path::to_owned);
    let folders = values.filter(|path| path.is_absolute()).filter_map(existing);
    folders.filter(|dir| access(dir, Access::WRITE_OK).is_ok()).collect()
}

/// The first of these variables that holds an absolute path.
pub(super) fn location(env: &Variables, names: &[&str]) -> Option<PathBuf> {
    names.iter().filter_map(|name| env.get(OsStr::new(name))).map(PathBuf::from).find(|path| path.is_absolute())
}

pub(super) fn on_path(env: &Variables, program: &str) -> bool {
    find_program(env, program, Path::new("/")).is_some()
}
