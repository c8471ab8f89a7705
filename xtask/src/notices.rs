//! The licences of the libraries in the binary, which must be distributed with it.

use crate::process::{self, cargo};
use anyhow::{Context, Result};
use serde_json::Value;
use std::{collections::BTreeSet, fmt::Write, fs, path::Path};

const LICENCE_FILE_PREFIXES: [&str; 4] = ["copying", "copyright", "licen", "notice"];

pub(crate) fn gather(platform: &str) -> Result<String> {
    let tree = "tree --locked --package=greenrail --edges=normal,no-proc-macro --prefix=none";
    let linked = process::read(cargo().args(tree.split(' ')))?;
    let linked: BTreeSet<_> = linked.lines().collect();
    let metadata = ["metadata", "--locked", "--format-version=1", "--filter-platform", platform];
    let metadata: Value = process::read(cargo().args(metadata))?.parse()?;
    let mut notices = String::from("greenrail is built with these libraries.\n");
    for package in metadata["packages"].as_array().context("cargo listed no packages")? {
        let field = |key: &str| package[key].as_str().unwrap_or_default();
        // `cargo tree` lists our own crates with their folders, so they never match.
        let name = format!("{} v{}", field("name"), field("version"));
        if !linked.contains(name.as_str()) {
            continue;
        }
        writeln!(notices, "\n==== {name}: {} {}", field("license"), field("repository"))?;
        let entries = fs::read_dir(Path::new(field("manifest_path")).with_file_name(""))?;
        for file in entries.flatten().map(|entry| entry.path()).collect::<BTreeSet<_>>() {
            let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if file.is_file() && LICENCE_FILE_PREFIXES.iter().any(|start| name.starts_with(start)) {
                writeln!(notices, "\n{}", String::from_utf8_lossy(&fs::read(file)?))?;
            }
        }
    }
    Ok(notices)
}
