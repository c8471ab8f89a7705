//! The package registries that stay open when the network is limited: the public ones, and the user's own mirrors.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use greenrail_types::config::HostPattern;

use crate::env::Variables;

/// Only hosts that downloads need. Forges and cloud storage are left out, because anybody can receive data there.
const PUBLIC: &str = "index.crates.io static.crates.io static.rust-lang.org \
    registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com npm.jsr.io nodejs.org \
    pypi.org files.pythonhosted.org \
    proxy.golang.org sum.golang.org \
    repo.maven.apache.org repo1.maven.org maven.google.com plugins.gradle.org plugins-artifacts.gradle.org \
    services.gradle.org downloads.gradle.org \
    rubygems.org index.rubygems.org \
    api.nuget.org globalcdn.nuget.org";

/// The starts of the names of tools' variables, in upper case.
const TOOL_VARIABLES: [&str; 14] = [
    "NPM_CONFIG_",
    "PNPM_",
    "YARN_",
    "BUN_",
    "COREPACK_",
    "PIP_",
    "UV_",
    "CARGO_",
    "RUSTUP_",
    "GOPROXY",
    "GOSUMDB",
    "MVNW_",
    "BUNDLE_MIRROR",
    "NUGET_",
];

/// A setting that holds a registry's address has one of these in its line, in lower case.
const REGISTRY_WORDS: [&str; 11] =
    ["registr", "index", "mirror", "source", "url", "links", "value=", "goproxy", "gosumdb", "rustup_", "maven"];

/// Under the home folder.
const HOME_FILES: [&str; 16] = [
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".bunfig.toml",
    ".pip/pip.conf",
    ".cargo/config",
    ".cargo/config.toml",
    ".m2/settings.xml",
    ".gradle/init.gradle",
    ".gradle/init.gradle.kts",
    ".gemrc",
    ".bundle/config",
    ".nuget/NuGet/NuGet.Config",
    "Library/Application Support/pip/pip.conf",
    "Library/Application Support/go/env",
    "Library/Preferences/pnpm/rc",
];
/// Under `$XDG_CONFIG_HOME`.
const CONFIG_FILES: [&str; 4] = ["pip/pip.conf", "uv/uv.toml", "go/env", "pnpm/rc"];
const SYSTEM_FILES: [&str; 4] = ["/etc/npmrc", "/etc/pip.conf", "/etc/uv/uv.toml", "/etc/gemrc"];
/// The variables that move a file, each with its path under the variable's value.
const MOVED_FILES: [(&str, Option<&str>); 7] = [
    ("NPM_CONFIG_USERCONFIG", None),
    ("npm_config_userconfig", None),
    ("PIP_CONFIG_FILE", None),
    ("UV_CONFIG_FILE", None),
    ("GOENV", None),
    ("CARGO_HOME", Some("config.toml")),
    ("GRADLE_USER_HOME", Some("init.gradle")),
];

/// `users` must be the user's own variables. No file of the repository is read, because an agent can change those.
pub fn registry_hosts(users: &Variables) -> Vec<HostPattern> {
    let mut hosts: Vec<_> = HostPattern::https(PUBLIC).collect();
    for (name, value) in users {
        let name = name.to_string_lossy().to_uppercase();
        if TOOL_VARIABLES.iter().any(|start| name.starts_with(start)) {
            hosts.extend(in_settings(&format!("{name}={}", value.to_string_lossy())));
        }
    }
    // Most of these files do not exist.
    for content in settings_files(users).into_iter().filter_map(|file| fs::read(file).ok()) {
        hosts.extend(in_settings(&String::from_utf8_lossy(&content)));
    }
    hosts
}

fn settings_files(users: &Variables) -> Vec<PathBuf> {
    let path = |name: &str| users.get(OsStr::new(name)).map(Path::new).filter(|path| path.is_absolute());
    let home = path("HOME");
    let config = path("XDG_CONFIG_HOME").map(Path::to_owned).or(home.map(|home| home.join(".config")));
    let mut files: Vec<PathBuf> = SYSTEM_FILES.map(PathBuf::from).into();
    files.extend(home.into_iter().flat_map(|home| HOME_FILES.map(|file| home.join(file))));
    files.extend(config.iter().flat_map(|config| CONFIG_FILES.map(|file| config.join(file))));
    for (name, file) in MOVED_FILES {
        files.extend(path(name).map(|path| file.map_or(path.to_owned(), |file| path.join(file))));
    }
    files
}

/// The files have many formats, so they are read by line. Comments, proxies and an author's home page do not count.
pub(super) fn in_settings(text: &str) -> Vec<HostPattern> {
    let names_registry = |line: &&str| {
        let line = line.trim().to_lowercase();
        let name = line.split("://").next().unwrap_or_default().trim_end_matches("https").trim_end_matches("http");
        let is_comment = ["#", ";", "//", "<!--", "|"].iter().any(|start| line.starts_with(start));
        let is_list_item = name.chars().all(|it| "-\"' ".contains(it));
        let is_other = ["author", "xmlns", "schemalocation", "_proxy", "-proxy"].iter().any(|word| name.contains(word));
        !is_comment && !is_other && (is_list_item || REGISTRY_WORDS.iter().any(|word| name.contains(word)))
    };
    text.lines().filter(names_registry).flat_map(HostPattern::in_urls).collect()
}
