//! The crates as a registry would get them.

use crate::{
    dist::VERSION,
    process::{self, cargo, command, root, target},
};
use anyhow::{Result, ensure};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// The published libraries. Each is `greenrail-NAME`, in `crates/NAME`.
const LIBRARIES: [&str; 7] = ["agents", "core", "engine", "exec", "git", "os", "store"];

/// Each package's name and folder.
fn published() -> impl Iterator<Item = (String, PathBuf)> {
    let libraries = LIBRARIES.into_iter().map(|name| (format!("greenrail-{name}"), name));
    libraries
        .chain([("greenrail".into(), "greenrail")])
        .map(|(name, folder)| (name, root().join("crates").join(folder)))
}

/// Fails if a package lacks a licence, or a file that its code includes.
pub(crate) fn check_files() -> Result<()> {
    for (name, folder) in published() {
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

/// Packages every crate and unpacks it under `dir`. Gives the folder of the binary's, which finds the libraries beside
/// it where it would otherwise ask the registry.
pub(crate) fn unpack(dir: &Path) -> Result<PathBuf> {
    let mut package = cargo();
    package.args(["package", "--no-verify", "--allow-dirty", "--locked"]);
    process::run(package.args(published().map(|(name, _)| format!("--package={name}"))))?;
    fs::create_dir_all(dir.join(".cargo"))?;
    for (name, _) in published() {
        let archive = target().join(format!("package/{name}-{VERSION}.crate"));
        process::run(command("tar").arg("-xzf").arg(archive).arg("-C").arg(dir))?;
    }
    let patches = LIBRARIES.map(|name| format!("greenrail-{name}.path = \"greenrail-{name}-{VERSION}\"\n"));
    fs::write(dir.join(".cargo/config.toml"), format!("[patch.crates-io]\n{}", patches.concat()))?;
    let binary = dir.join(format!("greenrail-{VERSION}"));
    // Writes the patches into the lockfile, and keeps all else that it pins.
    process::run(cargo().current_dir(&binary).args(["update", "--workspace"]))?;
    Ok(binary)
}
