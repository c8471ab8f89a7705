//! Chooses the package scripts and JavaScript tools that check a project beside its test script.

use crate::{
    files::{package_json, pattern},
    infer::{
        ci::{self, CiCommand},
        ecosystem::{NODE_LINTERS, NODE_MANAGERS, NODE_RUNNERS},
        inferred::{Inferred, argv},
        tree::{TrackedFiles, entries, join},
    },
    shell::{Arguments, ShellPart, is_among, split_script},
};
use greenrail_types::{check::Argv, not_run::NotRunReason};
use regex::Regex;
use serde_json::Value;
use std::{collections::HashSet, sync::LazyLock};

/// The scripts that are taken as checks even if no CI file calls them.
const USUAL_SCRIPTS: &str = "lint typecheck type-check check-types check:types types:check test:types lint:types \
    format:check check:format check-format format-check fmt:check prettier:check lint:format";
const WRITING_OPTIONS: &str = "--write --fix --apply --apply-unsafe --update --updateSnapshot --watch --watchAll";
const WITH_VALUE: &str = "-C --dir --cwd --prefix -w --workspace -F --filter";

pub(super) fn add_checks(tree: &TrackedFiles, manager: &str, ci: &[CiCommand], found: &mut Inferred) {
    let root = package_json(&tree.text("package.json"));
    let mut covered = HashSet::new();
    for check in &found.checks {
        covered.extend(leaves(&root, &check.command.0).iter().map(|leaf| signature("", leaf)));
    }
    let usual = entries(&root["scripts"]).map(|(name, _)| name).filter(|name| is_among(USUAL_SCRIPTS, name));
    let usual: Vec<_> =
        usual.map(|name| CiCommand::new("package.json", argv(&format!("{manager} run {name}")).0)).collect();
    let mut seen = HashSet::new();
    for command in ci.iter().chain(&usual).filter(|command| seen.insert((&command.cwd, &command.words))) {
        let package = package_json(&tree.text(&join(&command.cwd, "package.json")));
        let Some((name, words)) = local_command(manager, &package, command, found) else { continue };
        let parts = leaves(&package, &words);
        let checking: Vec<_> = parts.iter().filter(|leaf| is_known_tool(&leaf[0])).collect();
        let is_check = ci::is_check_name(&name) || (!checking.is_empty() && checking.len() == parts.len());
        let is_new = |leaf: &Vec<String>| !covered.contains(&signature(&command.cwd, leaf));
        let adds_something =
            if checking.is_empty() { parts.iter().any(is_new) } else { checking.into_iter().any(is_new) };
        if !is_check || !adds_something {
            continue;
        }
        if let Some(reason) = obstacle(&name, &parts) {
            if ci::is_check_name(&name) && !name.contains("fix") {
                found.add_not_run(command, reason);
            }
            continue;
        }
        covered.extend(parts.iter().map(|leaf| signature(&command.cwd, leaf)));
        if !found.has_tests() && parts.iter().any(|leaf| is_among(NODE_RUNNERS, &leaf[0])) {
            found.add_tests(&name, Argv(words)).cwd = command.folder();
        } else {
            found.add_from_ci(command, &name, Argv(words));
        }
    }
}

/// Why a test script must not run here. If it only calls the scripts of a workspace's members, those decide.
pub(super) fn test_obstacle(package: &Value, script: &str, members_scripts: &[Value]) -> Option<NotRunReason> {
    let parts = leaves(package, &argv(&format!("npm run {script}")).0);
    if !parts.is_empty() {
        return parts.iter().find_map(|leaf| ci::obstacle_in(&leaf.join(" ")));
    }
    let obstacles = members_scripts.iter().filter_map(Value::as_str).map(ci::obstacle_in);
    obstacles.collect::<Option<Vec<_>>>()?.pop()
}

/// Whether CI runs the `build` script before the tests, which then probably need what it makes.
pub(super) fn builds_before_tests(package: &Value, ci: &[CiCommand]) -> bool {
    let build = leaves(package, &argv("npm run build").0);
    let by_tests = leaves(package, &argv("npm run test").0);
    let runs = |command: &CiCommand, name: &str| command.cwd.is_empty() && script_name(&command.words) == Some(name);
    let is_followed_by_tests = |(index, build): (usize, &CiCommand)| {
        runs(build, "build") && ci[index..].iter().any(|later| later.job == build.job && runs(later, "test"))
    };
    package["scripts"]["build"].is_string()
        && obstacle("build", &build).is_none_or(|reason| reason == NotRunReason::Writes)
        && !build.iter().all(|leaf| by_tests.contains(leaf))
        && ci.iter().enumerate().any(is_followed_by_tests)
}

/// A name for the command, and how to run it here. `None` if it is not to be run.
fn local_command(
    manager: &str,
    package: &Value,
    command: &CiCommand,
    found: &mut Inferred,
) -> Option<(String, Vec<String>)> {
    let mut words = command.words.as_slice();
    if is_among(NODE_MANAGERS, &words[0]) {
        let name = script_name(words)?;
        let chooses_members =
            Arguments::read_all(&words[1..], WITH_VALUE).0.has(&format!("{WITH_VALUE} -r --recursive --workspaces"));
        if package["scripts"][name].is_string() && !chooses_members {
            return Some((name.to_owned(), vec![manager.into(), "run".into(), name.into()]));
        }
        let is_for_all_members = has_option(words, "-r --recursive --workspaces") && !has_option(words, WITH_VALUE);
        if is_for_all_members && words[0] == manager && is_among(USUAL_SCRIPTS, name) {
            return Some((name.to_owned(), words.to_vec()));
        }
        // pnpm, yarn and Bun also run a package's program by its name.
        if chooses_members || !is_known_tool(name) {
            if name != "test" && ci::is_check_name(name) {
                found.add_not_run(command, NotRunReason::Unknown);
            }
            return None;
        }
        words = &words[words.iter().position(|word| word == name)?..];
    }
    let launcher = match manager {
        // Without `--no`, npm would download a package of that name.
        "npm" => "npm exec --no --",
        "pnpm" => "pnpm exec",
        "bun" => "bun run",
        _ => "yarn run",
    };
    let mut local = argv(launcher).0;
    local.extend(words.iter().filter(|word| !is_among(WRITING_OPTIONS, word)).cloned());
    let mode = match words[0].as_str() {
        "prettier" if !has_option(words, "--check -c -l --list-different") => Some("--check"),
        "tsc" if !has_option(words, "--noEmit -b --build") => Some("--noEmit"),
        _ => None,
    };
    local.extend(mode.map(String::from));
    Some((words[0].clone(), local))
}

fn is_known_tool(program: &str) -> bool {
    is_among(NODE_LINTERS, program) || is_among(NODE_RUNNERS, program)
}

fn has_option(words: &[String], options: &str) -> bool {
    words.iter().any(|word| is_among(options, word))
}

/// The script that a package manager's command line asks for.
fn script_name(words: &[String]) -> Option<&str> {
    if !is_among(NODE_MANAGERS, &words[0]) {
        return None;
    }
    match Arguments::read_all(&words[1..], WITH_VALUE).1[..] {
        ["t", ..] => Some("test"),
        ["ci" | "install" | "audit", ..] | [] => None,
        ["run" | "run-script", name, ..] | [name, ..] => Some(name),
    }
}

/// The commands that `words` comes down to, once the package's scripts are followed.
fn leaves(package: &Value, words: &[String]) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    let mut followed = HashSet::new();
    let mut pending = vec![words.to_vec()];
    while let Some(words) = pending.pop() {
        let words = ci::without_launchers(&words);
        let Some(program) = words.first() else { continue };
        let asked: Vec<&str> = match program.as_str() {
            "run-s" | "run-p" | "npm-run-all" | "concurrently" => {
                words[1..].iter().map(|word| word.trim_start_matches("npm:")).collect()
            }
            _ => script_name(&words).into_iter().collect(),
        };
        let is_asked = |name: &str| {
            asked.iter().any(|it| it.strip_suffix('*').map_or(*it == name, |start| name.starts_with(start)))
        };
        let names: Vec<_> = entries(&package["scripts"]).map(|(name, _)| name).filter(|name| is_asked(name)).collect();
        let mut scripts: Vec<&str> = Vec::new();
        for name in names.iter().filter(|name| followed.insert(**name)) {
            scripts.extend(
                ["pre", "", "post"].iter().filter_map(|stage| package["scripts"][format!("{stage}{name}")].as_str()),
            );
        }
        if let [shell, option, script] = &words[..]
            && shell == "sh"
            && option == "-c"
        {
            scripts.push(script);
        } else if names.is_empty() {
            let is_tool = script_name(&words).is_some_and(is_known_tool);
            found.push(words.iter().skip_while(|word| is_tool && !is_known_tool(word)).cloned().collect());
        }
        for part in scripts.into_iter().flat_map(split_script) {
            if let ShellPart::Command(words) = part {
                pending.push(words);
            }
        }
    }
    found
}

/// Equal for two commands that differ only in options, such as those for coverage, and so do the same work.
fn signature(cwd: &str, leaf: &[String]) -> String {
    let operands = Arguments::read_all(&leaf[1..], "--reporter -R --format -f --max-warnings").1;
    let operands: Vec<_> = operands.into_iter().filter(|operand| *operand != "run").collect();
    format!("{cwd} {} {}", leaf[0], operands.join(" "))
}

fn obstacle(name: &str, leaves: &[Vec<String>]) -> Option<NotRunReason> {
    static FIXES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(fix|write|update|watch)\b"));
    let writes = |leaf: &Vec<String>| {
        has_option(leaf, WRITING_OPTIONS)
            || (leaf[0] == "prettier" && !has_option(leaf, "--check -c -l --list-different"))
    };
    // What a script of this name does in other packages cannot be seen from here, but it is rarely a check.
    let formats = is_among("format fmt", name) && !leaves.iter().any(|leaf| is_known_tool(&leaf[0]));
    let lines = leaves.iter().map(|leaf| leaf.join(" ")).chain([name.to_owned()]);
    let reason = lines.into_iter().find_map(|line| ci::obstacle_in(&line).or_else(|| ci::obstacle_in_name(&line)));
    reason.or((FIXES.is_match(name) || formats || leaves.iter().any(writes)).then_some(NotRunReason::Writes))
}
