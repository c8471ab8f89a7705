//! Infers the checks of a Go module or workspace.

use super::{
    ci::CiCommand,
    inferred::{Inferred, argv, may_fail, shell},
    tree::TrackedFiles,
};
use crate::shell::Arguments;
use greenrail_types::{check::Argv, not_run::NotRunReason};

/// gofmt lists the files that it would change, and exits with 0 all the same.
const GOFMT: &str = r#"files=$(gofmt OPTIONS .) && echo "$files" && test -z "$files""#;

pub(super) fn infer(tree: &TrackedFiles, ci: &[CiCommand], found: &mut Inferred) {
    // `./...` stops at the edge of a module, so a workspace needs a pattern for each.
    let work = tree.text("go.work");
    let words = work.lines().flat_map(|line| line.split("//").next()).filter(|line| !line.contains("=>"));
    let used = words.flat_map(str::split_whitespace).map(|word| word.trim_start_matches("./").trim_end_matches('/'));
    let members = used.filter(|folder| tree.has(&format!("{folder}/go.mod"))).map(|folder| format!("./{folder}/..."));
    let patterns: Vec<_> = tree.has("go.mod").then(|| "./...".to_owned()).into_iter().chain(members).collect();
    if patterns.is_empty() {
        return;
    }
    let on_all = |command: &str| Argv([argv(command).0, patterns.clone()].concat());
    found.add_tests("go", on_all("go test"));
    found.add_note("go.mod is a Go module.");
    if tree.paths().any(|path| path.ends_with("go.sum")) && !tree.has("vendor/modules.txt") {
        found.add_setup(may_fail(&argv("go mod download")));
    }
    for command in ci {
        let words: Vec<_> = command.words.iter().map(String::as_str).collect();
        let options = Arguments::read_all(&command.words[1..], "-tags --tags").0;
        let at_root = CiCommand { cwd: String::new(), ..command.clone() };
        match words[..] {
            _ if !command.looks_like_a_check() => {}
            _ if command.env.contains_key("GOOS") || command.env.contains_key("GOARCH") => {
                found.add_not_run(command, NotRunReason::OtherPlatform);
            }
            ["go", "test", ..] | ["gotestsum", ..] => {
                if let Some(tags) = options.values("-tags --tags").find(|tags| !tags.is_empty()) {
                    let name = format!("go test -tags={}", tags.replace(' ', ","));
                    found.add_from_ci(&at_root, &name, on_all(&name));
                }
            }
            ["go", "vet", ..] => found.add_from_ci(&at_root, "go vet", on_all("go vet")),
            ["go", "fmt", ..] | ["gofmt", ..] if found.checks.iter().all(|check| check.name != "gofmt") => {
                let script = GOFMT.replace("OPTIONS", if options.has("-s") { "-s -l" } else { "-l" });
                found.add_from_ci(&at_root, "gofmt", shell(&script));
            }
            ["golangci-lint", "run", ..] => found.add_from_ci(command, words[0], argv("golangci-lint run")),
            ["staticcheck", ..] => found.add_from_ci(&at_root, words[0], on_all("staticcheck")),
            ["go", "run" | "tool", ..] => {
                found.add_not_run(command, NotRunReason::Unknown);
            }
            _ => {}
        }
    }
}
