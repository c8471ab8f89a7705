//! Keeps the hooks in place under a command such as `PYTHONPATH=src pytest`, which replaces the variable that loads
//! them. A script on `PATH` puts them back. Programs can notice that, so it is done only where such a command is seen.

use crate::{
    files,
    hooks::shell_hook,
    recording::Recording,
    variables::{self, Variables},
};
use regex::Regex;
use std::{env, path::Path, sync::LazyLock};

const SCRIPT_FILES: [&str; 5] = ["Makefile", "GNUmakefile", "justfile", "package.json", "pyproject.toml"];
const SCRIPT_FOLDERS: [&str; 3] = ["scripts", "script", "bin"];
const MAX_SCRIPT_BYTES: u64 = 200_000;

static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u:\b)(PYTHONPATH|NODE_OPTIONS) *:?=").expect("valid"));

/// Adds the shims that the check's command and the project's own scripts need.
pub(crate) fn prepare(recording: &Recording, variables: &mut Variables) {
    add_for(recording, recording.command, variables);
    let workspace = recording.workspace;
    let is_script = |path: &Path| {
        path.extension().is_some_and(|it| it == "sh") || SCRIPT_FILES.iter().any(|name| path.ends_with(name))
    };
    for folder in recording.folder().ancestors() {
        let beside = files::children(workspace, folder).into_iter().filter(|path| is_script(path));
        let below = SCRIPT_FOLDERS.iter().flat_map(|name| files::children(workspace, &folder.join(name)));
        for path in beside.chain(below) {
            if files::metadata(workspace, &path).is_some_and(|it| it.len() <= MAX_SCRIPT_BYTES) {
                add_for(recording, &files::read(workspace, path).unwrap_or_default(), variables);
            }
        }
    }
}

/// Adds the shims that one command or script needs.
fn add_for(recording: &Recording, script: &str, variables: &mut Variables) {
    for assignment in ASSIGNMENT.captures_iter(script) {
        let programs: &[&str] =
            if &assignment[1] == "PYTHONPATH" { &["pytest", "python", "python3"] } else { &["node"] };
        for program in programs {
            let Some(shim) = shell_hook(recording.hooks, &format!("shims/{program}")) else { return };
            let path: Vec<_> = variables::get(variables, "PATH").into_iter().flat_map(env::split_paths).collect();
            // A script that asks whether a program is installed must get the true answer.
            let is_installed = path.iter().any(|folder| folder.join(program).is_file());
            if is_installed && !shim.contains(':') && !path.iter().any(|folder| folder == Path::new(&shim)) {
                variables::prepend(variables, "PATH", shim, ":");
            }
        }
    }
}
