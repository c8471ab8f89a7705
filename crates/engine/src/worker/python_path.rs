//! Finds the Python packages that are installed from the user's checkout with `pip install -e`. Without a view, tests
//! would import those and not the workspace's code.

use crate::files::{entries, read_regular};
use greenrail_exec::env::Variables;
use std::{
    collections::BTreeSet,
    ffi::OsStr,
    path::{Path, PathBuf},
};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Puts the workspace's own copies of such packages first on `PYTHONPATH`. `program` is the one that is about to run.
pub(super) fn prefer_workspace(variables: &mut Variables, program: &str, checkout: &Path, workspace: &Path) {
    let sources = site_folders(variables, program).into_iter().flat_map(|site| sources_named_in(&site));
    let in_workspace =
        sources.filter_map(|dir| Some(workspace.join(dir.canonicalize().ok()?.strip_prefix(checkout).ok()?)));
    let mut paths: Vec<PathBuf> = in_workspace.collect::<BTreeSet<_>>().into_iter().collect();
    if paths.is_empty() {
        return;
    }
    paths.extend(variables.get(OsStr::new("PYTHONPATH")).into_iter().flat_map(std::env::split_paths));
    if let Ok(joined) = std::env::join_paths(paths) {
        variables.insert("PYTHONPATH".into(), joined);
    }
}

/// The `site-packages` of each installation that the program or `PATH` leads to, and the user's own.
fn site_folders(variables: &Variables, program: &str) -> BTreeSet<PathBuf> {
    let variable = |name: &str| variables.get(OsStr::new(name));
    let programs_folder = Path::new(program).parent().filter(|dir| dir.is_absolute()).map(Path::to_owned);
    let bins = variable("PATH").into_iter().flat_map(std::env::split_paths).chain(programs_folder);
    let mut prefixes: BTreeSet<PathBuf> = bins.filter_map(|bin| Some(bin.parent()?.to_owned())).collect();
    prefixes.extend(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable).map(PathBuf::from));
    prefixes.extend(variable("HOME").map(|home| Path::new(home).join(".local")));
    // pyenv's shims stand beside the versions that they choose from.
    let versions: Vec<PathBuf> = prefixes.iter().flat_map(|prefix| entries(&prefix.join("versions"))).collect();
    let libraries = prefixes.iter().chain(&versions).flat_map(|prefix| entries(&prefix.join("lib")));
    let pythons =
        libraries.filter(|dir| dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python")));
    pythons.flat_map(|dir| ["site-packages", "dist-packages"].map(|name| dir.join(name))).collect()
}

/// The folders to import from that editable installs have left in `site`.
fn sources_named_in(site: &Path) -> Vec<PathBuf> {
    let mut sources = Vec::new();
    for file in entries(site) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_list = name.ends_with(".pth");
        let is_hook = name.contains("editable") && name.ends_with(".py");
        if !is_list && !is_hook {
            continue;
        }
        let bytes = read_regular(&file, MAX_FILE_BYTES).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        if is_list {
            sources.extend(text.lines().filter(|line| line.starts_with('/')).map(PathBuf::from));
        } else {
            // An import hook maps each package's name to its own folder, in quotes.
            let mappings = text.lines().filter(|line| line.starts_with("MAPPING") || line.contains("map_module("));
            let packages = mappings.flat_map(|line| line.split(['\'', '"'])).filter(|text| text.starts_with('/'));
            sources.extend(
                packages.filter_map(|package| {
                    Some(Path::new(package.trim_end_matches("/__init__.py")).parent()?.to_owned())
                }),
            );
        }
    }
    sources
}
