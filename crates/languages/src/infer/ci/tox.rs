//! Reads the environments of tox. Their commands run in the workspace's one `.venv`, and not once for each Python.

use super::{step::Step, words::obstacle_in_name};
use crate::{
    files::pattern,
    infer::tree::{TrackedFiles, entries, items, strings},
};
use greenrail_types::check::Argv;
use regex::Regex;
use serde_json::Value;
use std::{collections::BTreeMap, sync::LazyLock};

/// One environment, in either format. The one with the empty name is the default.
#[derive(Default)]
struct Environment {
    /// Lines of a requirements file.
    deps: Vec<String>,
    extras: Vec<String>,
    commands: Vec<String>,
    cwd: String,
}

pub(super) fn steps(tree: &TrackedFiles) -> Vec<Step> {
    let (source, environments) = if tree.has("tox.ini") {
        ("tox.ini", from_ini(&tree.text("tox.ini")))
    } else if tree.has("tox.toml") {
        ("tox.toml", from_toml(&tree.toml("tox.toml")))
    } else {
        ("pyproject.toml", from_toml(&tree.toml("pyproject.toml")["tool"]["tox"]))
    };
    // Other environments that run pytest are variants of the default one, such as those for stress tests.
    let has_default_tests =
        environments.get("").is_some_and(|it| it.commands.iter().any(|line| line.contains("pytest")));
    let mut steps = Vec::new();
    for (name, mut environment) in environments {
        environment.commands.retain(|line| name.is_empty() || !has_default_tests || !line.contains("pytest"));
        let step = Step {
            source: source.into(),
            job: format!("tox {name}"),
            obstacle: obstacle_in_name(&name),
            ..Step::default()
        };
        steps.push(Step { script: environment.install(), ..step.clone() });
        let cwd = substitute(&environment.cwd);
        steps.push(Step { script: substitute(&environment.commands.join("\n")), cwd, ..step });
    }
    steps
}

impl Environment {
    fn install(&self) -> String {
        let mut words = vec!["pip".to_owned(), "install".to_owned()];
        for line in self.deps.iter().map(|line| substitute(line)).filter(|line| !line.contains('$')) {
            match line.strip_prefix("-r") {
                Some(file) => words.extend(["-r".to_owned(), file.trim().trim_start_matches("./").to_owned()]),
                None => words.push(line),
            }
        }
        words.extend((!self.extras.is_empty()).then(|| format!(".[{}]", self.extras.join(","))));
        Argv(words).to_string()
    }
}

/// Replaces what tox would. A value that only tox knows becomes a variable that nobody knows.
fn substitute(text: &str) -> String {
    static POSARGS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{posargs:?([^{}]*)\}|\[\]"));
    static OF_TOX: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{tty:[^{}]*\}|--[\w-]+=\S*\{env_?\w*dir\}\S*"));
    static OTHER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{[^{}]*\}"));
    let mut text = text.to_owned();
    for (names, value) in [
        (["{toxinidir}", "{tox_root}"], "."),
        (["{envpython}", "{env_python}"], "python"),
        (["{envbindir}/", "{env_bin_dir}/"], ""),
    ] {
        text = text.replace(names[0], value).replace(names[1], value);
    }
    OTHER.replace_all(&OF_TOX.replace_all(&POSARGS.replace_all(&text, "$1"), ""), "$$UNKNOWN").into_owned()
}

fn from_ini(text: &str) -> BTreeMap<String, Environment> {
    // A line such as `py39: mock` holds only in some environments.
    static CONDITIONAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\w!{},.-]+:\s"));
    let mut environments: BTreeMap<String, Environment> = BTreeMap::new();
    let mut section = None;
    let mut key = "";
    let text = text.replace("\r\n", "\n").replace("\\\n", " ");
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let mut value = line;
        if let Some(header) = line.trim_end().strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            section = header.strip_prefix("testenv").map(|name| name.trim_start_matches(':'));
            key = "";
        } else if !line.starts_with(char::is_whitespace)
            && let Some((name, rest)) = line.split_once('=')
        {
            key = name.trim();
            value = rest;
        }
        let value = value.split(" #").next().unwrap_or_default().trim();
        let Some(name) = section else { continue };
        if value.is_empty() || CONDITIONAL.is_match(value) {
            continue;
        }
        let environment = environments.entry(name.to_owned()).or_default();
        match key {
            "deps" => environment.deps.push(value.into()),
            "extras" => environment.extras.push(value.into()),
            // A command that starts with `-` may fail.
            "commands" if !value.starts_with('-') => environment.commands.push(value.into()),
            "changedir" | "change_dir" => environment.cwd = value.into(),
            _ => {}
        }
    }
    environments
}

fn from_toml(settings: &Value) -> BTreeMap<String, Environment> {
    if let Some(ini) = settings["legacy_tox_ini"].as_str() {
        return from_ini(ini);
    }
    let list = |value| strings(value).map(String::from).collect::<Vec<_>>();
    let command = |words| {
        // A table among the words stands for the user's arguments, or else for its `default`.
        let words = items(words).iter().flat_map(|word| list(word.get("default").unwrap_or(word)));
        let words = words.map(|word| substitute(&word)).filter(|word| !word.is_empty());
        Argv(words.collect()).to_string()
    };
    let named = entries(&settings["env"]).map(|(name, table)| (name.as_str(), table));
    let environments = [("", &settings["env_run_base"])].into_iter().chain(named).map(|(name, table)| {
        let commands = items(&table["commands"]).iter().map(command).collect();
        let cwd = table["change_dir"].as_str().unwrap_or_default().to_owned();
        (name.to_owned(), Environment { deps: list(&table["deps"]), extras: list(&table["extras"]), commands, cwd })
    });
    environments.collect()
}
