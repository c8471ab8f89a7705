//! A project's files in memory: read from a package, and written to a repository.

use crate::replay::{Package, git};
use anyhow::Result;
use std::{collections::BTreeMap, fs, path::Path};

/// The contents of each file, by its path from the project's root.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

/// What packaging added, which no author wrote.
const GENERATED: [&str; 6] = ["PKG-INFO", ".egg-info", ".pyc", ".cargo_vcs_info.json", "Cargo.lock", "node_modules"];

/// Many packages leave out the project's own `.gitignore`, so all get this one.
const IGNORED: &str = "__pycache__/\n.pytest_cache/\nnode_modules/\n/target/\n/Cargo.lock\n";

pub(super) fn of_package(package: &Package) -> Result<Files> {
    let mut files = Files::new();
    read_folder(&package.fetch()?, "", &mut files)?;
    if let Some(manifest) = files.remove("Cargo.toml.orig") {
        files.insert("Cargo.toml".to_owned(), without_workspace(manifest)?);
    }
    files.insert(".gitignore".to_owned(), IGNORED.into());
    Ok(files)
}

/// A package has none of the other members of its workspace.
fn without_workspace(manifest: Vec<u8>) -> Result<Vec<u8>> {
    let mut table: toml::Table = toml::from_slice(&manifest)?;
    Ok(if table.remove("workspace").is_some() { table.to_string().into_bytes() } else { manifest })
}

fn read_folder(folder: &Path, prefix: &str, files: &mut Files) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = format!("{prefix}{}", entry.file_name().display());
        if GENERATED.iter().any(|end| path.ends_with(end)) {
            continue;
        }
        if entry.file_type()?.is_dir() {
            read_folder(&entry.path(), &format!("{path}/"), files)?;
        } else if entry.file_type()?.is_file() {
            files.insert(path, fs::read(entry.path())?);
        }
    }
    Ok(())
}

/// Makes the repository's index hold just these files.
pub(super) fn stage(repository: &Path, files: &Files) -> Result<()> {
    git(repository, &["rm", "-r", "--force", "--quiet", "--ignore-unmatch", "."])?;
    for (path, contents) in files {
        let file = repository.join(path);
        fs::create_dir_all(file.parent().unwrap_or(repository))?;
        fs::write(file, contents)?;
    }
    git(repository, &["add", "--all", "--force"]).map(drop)
}
