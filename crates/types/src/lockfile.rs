//! The lockfiles of package managers, the manifests that they follow from, and how each is brought up to date.

use std::path::Path;

struct Kind {
    name: &'static str,
    /// The ends of its manifests' names.
    manifests: &'static [&'static str],
    /// Brings it in line with the manifests, and keeps every version that still fits.
    update: &'static str,
}

const fn kind(name: &'static str, manifests: &'static [&'static str], update: &'static str) -> Kind {
    Kind { name, manifests, update }
}

const NPM: &str = "npm install --package-lock-only --ignore-scripts --no-audit --no-fund";
const BUN: &str = "bun install --lockfile-only --ignore-scripts";
/// Yarn 1 has no mode that only locks, and later versions have no `--ignore-scripts`.
const YARN: &str = "case $(yarn --version) in 1.*) yarn install --ignore-scripts --non-interactive;; \
    *) YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install --mode=update-lockfile;; esac";
/// Without the flag, Poetry 1 upgrades everything. Poetry 2 does not have it.
const POETRY: &str = "case $(poetry --version) in *'version 1.'*) poetry lock --no-update;; *) poetry lock;; esac";

const KINDS: &[Kind] = &[
    kind("package-lock.json", &["package.json"], NPM),
    kind("npm-shrinkwrap.json", &["package.json"], NPM),
    kind("pnpm-lock.yaml", &["package.json", "pnpm-workspace.yaml"], "pnpm install --lockfile-only --ignore-scripts"),
    kind("yarn.lock", &["package.json"], YARN),
    kind("bun.lock", &["package.json"], BUN),
    kind("bun.lockb", &["package.json"], BUN),
    kind("deno.lock", &["deno.json", "deno.jsonc", "package.json"], "deno install"),
    kind("Cargo.lock", &["Cargo.toml"], "cargo update --workspace"),
    kind("go.sum", &["go.mod"], "go mod tidy"),
    kind("go.work.sum", &["go.mod", "go.work"], "go work sync"),
    kind("uv.lock", &["pyproject.toml"], "uv lock"),
    kind("poetry.lock", &["pyproject.toml"], POETRY),
    kind("pdm.lock", &["pyproject.toml"], "pdm lock --update-reuse"),
    kind("pixi.lock", &["pixi.toml", "pyproject.toml"], "pixi lock"),
    kind("Pipfile.lock", &["Pipfile"], "pipenv upgrade"),
    kind("Gemfile.lock", &["Gemfile", ".gemspec"], "bundle lock"),
    kind("composer.lock", &["composer.json"], "composer update --minimal-changes --no-install --no-scripts"),
    kind("mix.lock", &["mix.exs"], "mix deps.get"),
    kind("pubspec.lock", &["pubspec.yaml"], "dart pub get"),
    kind("Package.resolved", &["Package.swift"], "swift package resolve"),
    kind("packages.lock.json", &[".csproj", ".fsproj"], "dotnet restore --force-evaluate"),
    kind("gradle.lockfile", &["build.gradle", "build.gradle.kts"], "gradle dependencies --write-locks"),
    kind("flake.lock", &["flake.nix"], "nix flake lock"),
];

pub struct Lockfile<'a> {
    /// Empty at the root of the repository.
    pub folder: &'a str,
    kind: &'static Kind,
}

impl<'a> Lockfile<'a> {
    /// `None` if the path is no lockfile's.
    pub fn at(path: &'a str) -> Option<Self> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        KINDS.iter().find(|kind| kind.name == name).map(|kind| Self { folder, kind })
    }

    /// Whether `path` is one of its manifests: the one beside it, or that of a member of its workspace.
    pub fn follows_from(&self, path: &str) -> bool {
        Path::new(path).starts_with(self.folder) && self.kind.manifests.iter().any(|name| path.ends_with(name))
    }

    /// The paths that its own manifest may have.
    pub fn manifests_beside(&self) -> impl Iterator<Item = String> {
        self.kind.manifests.iter().map(|name| Path::new(self.folder).join(name).to_string_lossy().into_owned())
    }

    /// The shell command that brings it up to date, to be run in its folder.
    pub fn update_command(&self) -> &'static str {
        self.kind.update
    }
}
