//! Tells apart the ignored files that set-up and builds leave in a tree, and knows the files that say what to install.

use crate::{
    files::file_name,
    shell::{is_among, resolve},
};

/// What an ignored file or folder holds, judging by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// Installed packages. They follow from the manifests.
    Dependencies,
    /// Something made from the tree's own code.
    Build,
    /// What a tool keeps only to be faster.
    Cache,
    Unknown,
}

/// Like the other lists here, the names are separated by spaces.
const DEPENDENCIES: &str = "node_modules bower_components .pnpm-store .yarn .venv venv .tox .nox .eggs __pypackages__ \
    .pixi .conda vendor .bundle Pods deps";
const BUILD_FOLDERS: &str =
    "target build _build builddir dist out lib esm cjs obj .build .next .nuxt .svelte-kit generated";
const BUILD_EXTENSIONS: &str = "so dylib pyd node o a class jar wasm js mjs cjs ts map tsbuildinfo";
const CACHES: &str = "__pycache__ .cache .vite .gradle .turbo .nx .mypy_cache .pytest_cache .ruff_cache";
const MANIFESTS: &str = "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml \
    yarn.lock bun.lock bun.lockb .npmrc .yarnrc.yml pyproject.toml setup.py setup.cfg uv.lock poetry.lock pdm.lock \
    Pipfile Pipfile.lock environment.yml Gemfile Gemfile.lock composer.json composer.lock go.mod go.sum Cargo.toml \
    Cargo.lock pom.xml mix.exs mix.lock packages.lock.json Directory.Packages.props";
/// What installers write beside the packages, whatever the code is: a hook manager's scripts, or a version from a tag.
const BY_PRODUCTS: &str = ".husky _version.py version.py";
/// The scripts of a `package.json` that an install runs.
const INSTALL_SCRIPTS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];

impl Product {
    pub fn at(path: &str) -> Self {
        let name = file_name(path);
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        if is_among(CACHES, name) || extension == "pyc" {
            Self::Cache
        } else if path.split('/').any(|part| is_among(DEPENDENCIES, part))
            || name.starts_with(".pnp.")
            || extension == "egg-info"
        {
            Self::Dependencies
        } else if is_among(BUILD_FOLDERS, name) || is_among(BUILD_EXTENSIONS, extension) {
            Self::Build
        } else {
            Self::Unknown
        }
    }
}

/// Whether the file says which packages to install.
pub(crate) fn is_manifest(path: &str) -> bool {
    let name = file_name(path);
    is_among(MANIFESTS, name)
        || [".gemspec", ".csproj", ".fsproj"].iter().any(|ending| name.ends_with(ending))
        || (name.ends_with(".txt") && (path.contains("requirements") || name.contains("constraints")))
}

/// Whether an install leaves this file or folder without looking at the code, as it does a lockfile.
pub fn is_by_product(path: &str) -> bool {
    is_manifest(path) || path.ends_with(".log") || path.split('/').any(|part| is_among(BY_PRODUCTS, part))
}

/// The paths that the file at `path` may make an install read or run: the files in a `package.json`'s install scripts, and
/// the lists of requirements that a Python manifest includes. `read` is called only for a file that can name some.
pub fn named_by_manifest(path: &str, read: impl FnOnce() -> String) -> Vec<String> {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let paths_in = |text: &str| -> Vec<String> {
        let words = text.split(|letter: char| !letter.is_alphanumeric() && !"._-/".contains(letter));
        words.filter_map(|word| resolve(folder, word)).collect()
    };
    let is_list = |path: &str| path.ends_with(".txt") || path.ends_with(".in");
    let name = file_name(path);
    if name == "package.json" {
        let package: serde_json::Value =
            serde_json::from_str(read().trim_start_matches('\u{feff}')).unwrap_or_default();
        INSTALL_SCRIPTS.iter().filter_map(|script| package["scripts"][script].as_str()).flat_map(paths_in).collect()
    } else if is_list(name) || is_among("pyproject.toml setup.py setup.cfg", name) {
        paths_in(&read()).into_iter().filter(|path| is_list(path)).collect()
    } else {
        Vec::new()
    }
}

/// Whether a set-up command installs a copy of the project, as `pip install .` does. Tests then import that copy.
pub fn installs_a_copy(command: &[String]) -> bool {
    let words: Vec<&str> = command.iter().flat_map(|argument| argument.split_whitespace()).collect();
    let is_the_project = |word: &str| {
        let word = word.trim_matches(['"', '\'', ';']);
        word == "." || word.starts_with(".[") || (word.starts_with("./") && !word.ends_with(".txt"))
    };
    let after_install = words.iter().position(|word| *word == "install").map_or(&[][..], |at| &words[at..]);
    let copies =
        after_install.windows(2).any(|pair| is_the_project(pair[1]) && !matches!(pair[0], "-e" | "--editable"));
    copies || words.contains(&"--no-editable") || words.ends_with(&["setup.py", "install"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_are_known_by_their_names() {
        let kinds =
            ["web/node_modules", ".pnp.cjs", "vendor/lib", "pkg/_speedups.so", "dist", "a/__pycache__", "tools"];
        let expected =
            [[Product::Dependencies; 3].as_slice(), &[Product::Build; 2], &[Product::Cache, Product::Unknown]];
        assert_eq!(kinds.map(Product::at).as_slice(), expected.concat());
    }

    #[test]
    fn only_an_install_that_is_not_editable_makes_a_copy() {
        let copies = |command: &str| installs_a_copy(&["sh".into(), "-c".into(), command.into()]);
        assert!(copies("python -m venv .venv && .venv/bin/pip install '.[test]'") && copies("uv sync --no-editable"));
        assert!(!copies("pip install -r ./requirements.txt -e .") && !copies("npm install"));
    }
}
