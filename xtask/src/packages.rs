//! The crates as a registry would get them.

use crate::{
    dist::VERSION,
    process::{self, cargo, command, target},
};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::{
    fs,
    path::{Path, PathBuf},
};

/// The name and folder of each package that is published: the binary's, and its libraries.
fn published() -> Result<Vec<(String, PathBuf)>> {
    let metadata: Value = process::read(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?.parse()?;
    let mut published = Vec::new();
    for package in metadata["packages"].as_array().context("cargo listed no packages")? {
        // Cargo shows `publish = false` as an empty list of registries.
        if package["publish"].is_null() {
            let field = |key: &str| package[key].as_str().with_context(|| format!("a package has no {key}"));
            published.push((field("name")?.to_owned(), Path::new(field("manifest_path")?).with_file_name("")));
        }
    }
    Ok(published)
}

/// Fails if a package lacks a licence, or a file that its code includes.
pub(crate) fn check_files() -> Result<()> {
    for (name, folder) in published()? {
        let list = process::read(cargo().args(["package", "--quiet", "--list", "--allow-dirty", "--package", &name]))?;
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            ensure!(list.lines().any(|file| file == licence), "{name} lacks {licence}; link it from the root");
        }
        // What cargo itself adds to a package is not in the folder.
        let files: Vec<_> = list.lines().flat_map(|file| folder.join(file).canonicalize()).collect();
        let folder = folder.canonicalize()?;
        for source in files.iter().filter(|file| file.extension().is_some_and(|it| it == "rs")) {
            for path in included(&fs::read_to_string(source)?) {
                let wanted = source.with_file_name(path).canonicalize().unwrap_or_default();
                let is_packaged = wanted.starts_with(&folder) && files.iter().any(|file| file.starts_with(&wanted));
                ensure!(is_packaged, "{} includes {path}, which {name} lacks; move it there", source.display());
            }
        }
    }
    Ok(())
}

/// The first string in each `include_str!` and `include_bytes!`: a file, or with `concat!` its folder.
fn included(code: &str) -> impl Iterator<Item = &str> {
    let calls = ["include_str!(", "include_bytes!("].into_iter().flat_map(|name| code.split(name).skip(1));
    calls.filter_map(|rest| rest.split('"').nth(1))
}

/// Packages every crate and unpacks it under `dir`. Returns the folder of the binary's package, which is set up to
/// take the libraries from `dir` and not from the registry.
pub(crate) fn unpack(dir: &Path) -> Result<PathBuf> {
    let published = published()?;
    let mut package = cargo();
    package.args(["package", "--no-verify", "--allow-dirty", "--locked"]);
    process::run(package.args(published.iter().map(|(name, _)| format!("--package={name}"))))?;
    fs::create_dir_all(dir.join(".cargo"))?;
    for (name, _) in &published {
        let archive = target().join(format!("package/{name}-{VERSION}.crate"));
        process::run(command("tar").arg("-xzf").arg(archive).arg("-C").arg(dir))?;
    }
    let libraries = published.iter().map(|(name, _)| name).filter(|name| *name != "greenrail");
    let patches: String = libraries.map(|name| format!("{name}.path = \"{name}-{VERSION}\"\n")).collect();
    fs::write(dir.join(".cargo/config.toml"), format!("[patch.crates-io]\n{patches}"))?;
    let binary = dir.join(format!("greenrail-{VERSION}"));
    // Writes the patches into the lockfile, and keeps all else that it pins.
    process::run(cargo().current_dir(&binary).args(["update", "--workspace"]))?;
    Ok(binary)
}
