//! Makes cargo start test programs and rustdoc through the hooks. Neither setting causes a rebuild.

use crate::{
    files,
    hooks::shell_hook,
    recording::Recording,
    selection,
    variables::{self, Variables},
};
use greenrail_types::test_results::Selection;
use std::{
    collections::BTreeSet,
    env, fs, io,
    path::{Path, PathBuf},
};

pub(crate) fn prepare(
    recording: &Recording,
    folders: &[PathBuf],
    selection: &Selection,
    variables: &mut Variables,
) -> io::Result<()> {
    // Cargo tells a test program through those variables where its libraries are, and the hooks are shell scripts.
    if !greenrail_os::SHELL_KEEPS_LOADER_VARIABLES {
        return Ok(());
    }
    let configuration = configuration(recording, folders, variables);
    let sets = |key: &str| {
        let keys = configuration.lines().filter_map(|line| line.split('#').next()?.rsplit_once('='));
        keys.flat_map(|(left, _)| left.split(|it: char| !it.is_alphanumeric())).any(|word| word == key)
    };
    if let Some(runner) = shell_hook(recording.hooks, "cargo-runner.sh")
        && !sets("runner")
    {
        for library in ["GNU", "MUSL"] {
            let name = format!("CARGO_TARGET_{}_UNKNOWN_LINUX_{library}_RUNNER", env::consts::ARCH.to_uppercase());
            variables::set_default(variables, &name, &runner);
        }
    }
    if let Some(rustdoc) = shell_hook(recording.hooks, "rustdoc.sh")
        && !sets("rustdoc")
    {
        variables::set_default(variables, "CARGO_BUILD_RUSTDOC", rustdoc);
    }
    doctest_filters(selection).map_or(Ok(()), |filters| fs::write(recording.records.join("doctest-filters"), filters))
}

/// The text of every configuration file that cargo might read. A variable would override what they set.
fn configuration(recording: &Recording, folders: &[PathBuf], variables: &Variables) -> String {
    let above = recording.root.ancestors().skip(1).chain(recording.workspace.ancestors().skip(1)).map(Path::to_owned);
    let inside = folders.iter().map(PathBuf::as_path).chain(recording.folder().ancestors());
    let dirs = above.chain(inside.map(|folder| recording.workspace.join(folder))).map(|folder| folder.join(".cargo"));
    let dirs = dirs.chain(variables::folder(variables, "CARGO_HOME", ".cargo")).filter(|dir| dir.is_dir());
    // Links are followed here, as cargo does. Nothing of the text is passed on.
    let paths = dirs.flat_map(|dir| ["config.toml", "config"].map(|name| dir.join(name).canonicalize())).flatten();
    let texts: Vec<_> = paths.filter_map(|path| files::read(path.parent()?, path.file_name()?)).collect();
    texts.join("\n")
}

/// rustdoc can only match parts of names, and those without spaces. So doctests are chosen by the name of their file.
fn doctest_filters(selection: &Selection) -> Option<String> {
    let Selection::Only { files, names } = selection else { return None };
    let named = names.iter().filter(|name| name.as_str().contains("(line ")).filter_map(selection::split);
    let mut filters = BTreeSet::new();
    for file in files.iter().map(String::as_str).chain(named.map(|(file, _)| file)) {
        if file.ends_with(".rs") || file.ends_with(".md") {
            filters.extend(file.rsplit(['/', ' ']).next().map(|name| name.trim_start_matches('-')));
        }
        // The examples of an included document may be listed under the file that includes it.
        if file.ends_with(".md") {
            filters.insert("lib.rs");
        }
    }
    Some(Vec::from_iter(filters).join(" "))
}
