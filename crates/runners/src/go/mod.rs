//! `go test`. A hook runs each package's test program verbosely, and keeps its output as a record.

mod flags;
mod sources;
mod verbose;

use crate::{
    collected::{Collected, Unreadable},
    files,
    hooks::shell_hook,
    recording::Recording,
    variables::{self, Variables},
};
use greenrail_types::test_results::Selection;
use std::{fs, io, path::PathBuf};

pub(crate) fn prepare(recording: &Recording, selection: &Selection, variables: &mut Variables) -> io::Result<()> {
    let Some(hook) = shell_hook(recording.hooks, "go-exec.sh") else { return Ok(()) };
    if let Some(flags) = flags::for_selection(recording, selection) {
        fs::write(recording.records.join("flags-for-go"), flags)?;
    }
    let flag = format!("-exec={hook}");
    let settings = saved_settings(variables);
    if settings.trim().is_empty() && variables::get(variables, "GOFLAGS").is_none() {
        // Makefiles pass a variable GOFLAGS on to `go build`, which refuses `-exec`. A file of settings they do not see.
        let file = recording.records.join("settings-for-go");
        fs::write(&file, format!("GOFLAGS={flag}\n"))?;
        variables.insert("GOENV".into(), file.into());
    } else if !makefile_uses_flags(recording) {
        if let Some(saved) = settings.lines().find_map(|line| line.strip_prefix("GOFLAGS="))
            && variables::get(variables, "GOFLAGS").is_none()
        {
            variables.insert("GOFLAGS".into(), saved.into());
        }
        // The user's own `-exec` comes later, and so wins.
        variables::prepend(variables, "GOFLAGS", flag, " ");
    }
    Ok(())
}

/// What `go env -w` has saved. It may hold a proxy's password, so it is not copied to where the check can read it.
fn saved_settings(variables: &Variables) -> String {
    let paths = match variables::get(variables, "GOENV") {
        Some(path) => vec![PathBuf::from(path)],
        None => [".config", "Library/Application Support"]
            .iter()
            .filter_map(|usual| Some(variables::folder(variables, "XDG_CONFIG_HOME", usual)?.join("go/env")))
            .collect(),
    };
    paths.iter().filter(|path| path.is_file()).find_map(|path| fs::read_to_string(path).ok()).unwrap_or_default()
}

fn makefile_uses_flags(recording: &Recording) -> bool {
    let paths = recording.folder().ancestors().flat_map(|it| ["Makefile", "GNUmakefile"].map(|name| it.join(name)));
    paths.filter_map(|path| files::read(recording.workspace, path)).any(|text| text.contains("GOFLAGS"))
}

pub(crate) fn read(recording: &Recording, output: &[&str], tests: &mut Collected) -> Result<(), Unreadable> {
    let records = recording.records(|name| name.starts_with("go-"))?;
    for (_, record) in &records {
        let (folder, printed) = record.split_once('\n').ok_or(Unreadable)?;
        let package = sources::Package::read(recording.workspace, &recording.within_tree(folder).ok_or(Unreadable)?);
        tests.note_runner();
        verbose::read(printed, &package, tests);
    }
    // Without records, these lines mean that Go ran other packages without the hook.
    let ran_unseen = records.is_empty()
        && output.iter().any(|line| line.starts_with("ok  \t") || (line.starts_with("FAIL\t") && line.ends_with('s')));
    if ran_unseen {
        return Ok(());
    }
    for line in output {
        if line.starts_with("FAIL\t") && (line.ends_with(" [build failed]") || line.ends_with(" [setup failed]")) {
            tests.note_load_error();
        } else if line.starts_with("?   \t") && line.ends_with("[no test files]") {
            tests.note_runner();
        }
    }
    Ok(())
}
