//! Reads the hooks of `.pre-commit-config.yaml`. The framework would install each from its git repository, and let it
//! rewrite files, so the tools that hooks wrap are called directly.

use super::step::Step;
use crate::{
    infer::tree::{TrackedFiles, items, plain, strings},
    shell::is_among,
};
use greenrail_types::check::Argv;
use serde_json::Value;

const FILE: &str = ".pre-commit-config.yaml";

pub(super) fn steps(tree: &TrackedFiles) -> Vec<Step> {
    let config = tree.yaml(FILE);
    let mut steps = Vec::new();
    for repo in items(&config["repos"]) {
        let revision = plain(&repo["rev"]);
        let version = revision.trim_start_matches('v');
        let is_version = version.contains('.') && version.chars().all(|c| c.is_ascii_digit() || c == '.');
        for hook in items(&repo["hooks"]).iter().filter(|hook| !strings(&hook["stages"]).eq(["manual"])) {
            let version = is_version.then(|| version.to_owned());
            steps.extend(script(hook).map(|script| Step { source: FILE.into(), script, version, ..Step::default() }));
        }
    }
    steps
}

fn script(hook: &Value) -> Option<String> {
    let id = hook["id"].as_str()?;
    let command = match (hook["entry"].as_str(), id) {
        (Some(entry), _) => entry,
        (None, "ruff" | "ruff-check") => "ruff check",
        (None, "ruff-format") => "ruff format",
        (None, "fmt" | "cargo-fmt") => "cargo fmt",
        (None, "clippy" | "cargo-clippy") => "cargo clippy",
        (None, "go-fmt") => "gofmt",
        (None, "go-vet") => "go vet",
        (None, "golangci-lint") => "golangci-lint run",
        // The many hooks that mend white space and the like say nothing about the code.
        (None, _) if id.starts_with("check-") || is_among("trailing-whitespace end-of-file-fixer", id) => return None,
        (None, _) => id,
    };
    let arguments = Argv(strings(&hook["args"]).map(String::from).collect());
    let takes_files = hook["pass_filenames"] != false && !command.starts_with("cargo ");
    Some(format!("{command} {arguments}{}", if takes_files { " ." } else { "" }))
}
