//! The paths that every sandboxed call may write to: devices, and the download caches of build tools. A tool's
//! configuration and its `bin` folder are never among them.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use greenrail_os::FOLDERS;
use tracing::debug;

use crate::env::Variables;

const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"];

/// Cargo's lock files. They lie directly in its home, beside its configuration, so they are allowed one by one.
const CARGO_FILES: &[&str] = &[".package-cache", ".package-cache-mutate", ".global-cache"];

/// The usual devices, and the download caches that `env` leads to. The system's temporary folder is not among them.
///
/// A sandbox can only allow what exists, so this creates the missing caches of the tools on `PATH`.
pub fn default_writable(env: &Variables) -> Vec<PathBuf> {
    let mut writable: Vec<PathBuf> = DEVICES.iter().map(PathBuf::from).collect();
    writable.extend(greenrail_os::always_writable());
    if let Some(home) = location(env, &["HOME"]) {
        for tool in tools(env, &home) {
            // A cache variable that names the home folder, or one above it, would open everything.
            let dirs: Vec<_> = tool.dirs.into_iter().filter(|dir| !home.starts_with(dir)).collect();
            if tool.programs.iter().any(|program| on_path(env, program)) {
                // A failure does no harm: what we cannot create, the tool could not have written to either.
                for dir in &dirs {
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
            writable.extend(dirs.into_iter().chain(tool.files));
        }
    }
    writable.retain(|path| path.exists());
    writable
}

/// The caches of one build tool. The tool counts as installed if any of `programs` is on `PATH`.
struct ToolCaches {
    programs: &'static [&'static str],
    dirs: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

fn tools(env: &Variables, home: &Path) -> Vec<ToolCaches> {
    let at = |names: &[&str], default: PathBuf| location(env, names).unwrap_or(default);
    let under = |root: &Path, names: &[&str]| names.iter().map(|name| root.join(name)).collect::<Vec<_>>();
    let tool = |programs, dirs| ToolCaches { programs, dirs, files: Vec::new() };

    let xdg_cache = at(&["XDG_CACHE_HOME"], home.join(".cache"));
    let cache = FOLDERS.cache.map_or_else(|| xdg_cache.clone(), |folder| home.join(folder));
    let data = at(&["XDG_DATA_HOME"], home.join(FOLDERS.data));
    let cargo = at(&["CARGO_HOME"], home.join(".cargo"));
    let pnpm_store = at(&["PNPM_HOME"], data.join("pnpm")).join("store");
    let yarn = at(&["YARN_GLOBAL_FOLDER"], home.join(".yarn/berry"));
    let yarn_cache = at(&["YARN_CACHE_FOLDER"], cache.join(FOLDERS.yarn_cache));
    let go = std::env::split_paths(&at(&["GOPATH"], home.join("go"))).next().unwrap_or_default();
    let gradle = at(&["GRADLE_USER_HOME"], home.join(".gradle"));
    vec![
        ToolCaches {
            programs: &["cargo"],
            dirs: under(&cargo, &["registry", "git"]),
            files: under(&cargo, CARGO_FILES),
        },
        tool(
            &["npm"],
            vec![
                at(&["npm_config_cache", "NPM_CONFIG_CACHE"], home.join(".npm")),
                cache.join("node-gyp"),
                at(&["COREPACK_HOME"], xdg_cache.join("node/corepack")),
            ],
        ),
        tool(&["pnpm"], vec![at(&["pnpm_config_store_dir", "npm_config_store_dir"], pnpm_store), cache.join("pnpm")]),
        tool(&["yarn"], [vec![yarn_cache], under(&yarn, &["cache", "metadata", "index"])].concat()),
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
    ]
}

/// The first of these variables that holds an absolute path.
fn location(env: &Variables, names: &[&str]) -> Option<PathBuf> {
    names.iter().filter_map(|name| env.get(OsStr::new(name))).map(PathBuf::from).find(|path| path.is_absolute())
}

fn on_path(env: &Variables, program: &str) -> bool {
    env.get(OsStr::new("PATH")).is_some_and(|path| std::env::split_paths(path).any(|dir| dir.join(program).is_file()))
}
