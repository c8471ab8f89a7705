//! Reads the steps of GitHub Actions workflows that run on a push or a pull request.

use super::{
    step::{Step, variables},
    words::{is_other_platform, obstacle_in_name},
};
use crate::{
    files::pattern,
    infer::tree::{TrackedFiles, entries, items, plain, strings},
};
use greenrail_types::not_run::NotRunReason;
use regex::{Captures, Regex};
use serde_json::Value;
use std::{collections::BTreeMap, sync::LazyLock};

const MOST_WORKFLOWS: usize = 40;
/// A step is read for this many combinations of its matrix.
const MOST_COMBINATIONS: usize = 8;
/// What stands for an expression whose value is not known. It is as unknown to the shell.
const UNKNOWN: &str = "$UNKNOWN";

static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{\{\s*(.*?)\s*\}\}"));

pub(super) fn steps(tree: &TrackedFiles) -> Vec<Step> {
    let is_workflow = |path: &&str| {
        let name = path.strip_prefix(".github/workflows/").unwrap_or_default();
        !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml"))
    };
    let mut steps = Vec::new();
    for path in tree.paths().filter(is_workflow).take(MOST_WORKFLOWS) {
        let workflow = tree.yaml(path);
        if !runs_on_changes(&workflow["on"]) {
            continue;
        }
        for (id, job) in entries(&workflow["jobs"]).filter(|(_, job)| job["continue-on-error"] != true) {
            let shared = Step {
                source: path.to_owned(),
                job: format!("{path} {id}"),
                obstacle: job_obstacle(id, job),
                has_services: !job["services"].is_null(),
                ..Step::default()
            };
            for step in items(&job["steps"]).iter().filter(|step| step["continue-on-error"] != true) {
                steps.extend(read_step(&shared, &workflow, job, step));
            }
        }
    }
    steps
}

fn runs_on_changes(triggers: &Value) -> bool {
    let only_tags = !triggers["push"]["tags"].is_null() && triggers["push"]["branches"].is_null();
    let mut names = strings(triggers).chain(entries(triggers).map(|(name, _)| name.as_str()));
    names.any(|name| matches!(name, "pull_request" | "merge_group" | "workflow_call") || (name == "push" && !only_tags))
}

fn job_obstacle(id: &str, job: &Value) -> Option<NotRunReason> {
    let installs_other_toolchain = |step: &Value| {
        let action = plain(&step["uses"]);
        step["if"].is_null()
            && action.contains("toolchain")
            && is_other_platform(&(action + &plain(&step["with"]["toolchain"])))
    };
    if !job["environment"].is_null() {
        Some(NotRunReason::Deploys)
    } else if is_other_platform(&plain(&job["runs-on"])) || items(&job["steps"]).iter().any(installs_other_toolchain) {
        Some(NotRunReason::OtherPlatform)
    } else {
        obstacle_in_name(id).or_else(|| condition_obstacle(&job["if"]))
    }
}

/// Conditions are not evaluated. Only those that plainly ask for a release or for another platform count.
fn condition_obstacle(condition: &Value) -> Option<NotRunReason> {
    static RELEASE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(^|[^!])startsWith\(github.ref, *'refs/tags|== *'(release|tag)'"));
    static WANTED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:==|(?:^|[^!])(?:startsWith|contains)\([^,]*,) *'([^']*)'"));
    let condition = plain(condition);
    if RELEASE.is_match(&condition) {
        return Some(NotRunReason::Deploys);
    }
    let wants_other = WANTED.captures_iter(&condition).any(|wanted| is_other_platform(&wanted[1]));
    (wants_other && !condition.contains("||")).then_some(NotRunReason::OtherPlatform)
}

/// One step for each combination of the matrix that changes it.
fn read_step(shared: &Step, workflow: &Value, job: &Value, step: &Value) -> Vec<Step> {
    let Some(script) = step["run"].as_str().map(String::from).or_else(|| script_of_action(step)) else {
        return Vec::new();
    };
    let setting = |key: &str| {
        let places = [step, &step["with"], &job["defaults"]["run"], &workflow["defaults"]["run"]];
        places.iter().find_map(|place| place[key].as_str()).unwrap_or_default()
    };
    if !matches!(setting("shell").split(' ').next(), Some("" | "bash" | "sh")) {
        return Vec::new();
    }
    let cwd = setting("working-directory").replace("${{ github.workspace }}", ".");
    let env: BTreeMap<_, _> = [workflow, job, step].iter().flat_map(|it| variables(&it["env"])).collect();
    // Every job has a `GITHUB_TOKEN`, and many workflows pass it to all steps only to raise a rate limit.
    let is_secret = |text: &String| text.replace("secrets.GITHUB_TOKEN", "").contains("secrets.");
    let needs_secrets = env.values().chain([&script]).any(is_secret);
    let obstacle =
        shared.obstacle.or_else(|| condition_obstacle(&step["if"])).or(needs_secrets.then_some(NotRunReason::Secrets));
    let combinations = combinations(&job["strategy"]["matrix"], &format!("{script} {cwd}"));
    let for_combination = |matrix: BTreeMap<String, String>| {
        let fill = |text: &str| {
            let value = |expression: &Captures| {
                let from_env = expression[1].strip_prefix("env.").and_then(|name| env.get(name));
                let known = matrix.get(&expression[1]).or(from_env).filter(|value| !value.contains("${{"));
                known.cloned().unwrap_or_else(|| UNKNOWN.to_owned())
            };
            EXPRESSION.replace_all(text, value).into_owned()
        };
        let env = env.iter().map(|(name, value)| (name.clone(), fill(value))).collect();
        Step { script: fill(&script), cwd: fill(&cwd), env, obstacle, ..shared.clone() }
    };
    combinations.into_iter().map(for_combination).collect()
}

/// The combinations of those values of the matrix that `text` uses, each keyed by its expression.
fn combinations(matrix: &Value, text: &str) -> Vec<BTreeMap<String, String>> {
    let mut combinations = vec![BTreeMap::new()];
    for found in EXPRESSION.captures_iter(text) {
        let expression = &found[1];
        let Some(path) = expression.strip_prefix("matrix.") else { continue };
        let is_plain = path.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
        if !is_plain || !matrix.is_object() || combinations[0].contains_key(expression) {
            continue;
        }
        let (key, field) = path.split_once('.').unwrap_or((path, ""));
        let included = items(&matrix["include"]).iter().filter(|entry| !is_other_platform(&entry.to_string()));
        let values = items(&matrix[key]).iter().chain(included.map(|entry| &entry[key]));
        // An entry of `include` that lacks the key gets the listed values, if there are any.
        let values = values.filter(|value| !value.is_null() || matrix[key].is_null());
        let values = values.map(|value| plain(if field.is_empty() { value } else { &value[field] }));
        let mut distinct: Vec<String> = Vec::new();
        for value in values.filter(|value| !is_other_platform(value)) {
            if distinct.len() < MOST_COMBINATIONS && !distinct.contains(&value) {
                distinct.push(value);
            }
        }
        if distinct.is_empty() {
            distinct.push(String::new());
        }
        let with_each = |combination: &BTreeMap<String, String>| {
            let with = |value: &String| {
                combination.clone().into_iter().chain([(expression.to_owned(), value.clone())]).collect()
            };
            distinct.iter().map(with).collect::<Vec<BTreeMap<_, _>>>()
        };
        combinations = combinations.iter().flat_map(with_each).take(MOST_COMBINATIONS).collect();
    }
    combinations
}

/// The command of an action that only wraps a tool.
fn script_of_action(step: &Value) -> Option<String> {
    let input = |name: &str, default: &str| step["with"][name].as_str().unwrap_or(default).to_owned();
    Some(match step["uses"].as_str()?.split('@').next()? {
        "actions-rs/cargo" => format!("cargo {} {}", input("command", ""), input("args", "")),
        "actions-rs/clippy-check" => format!("cargo clippy {}", input("args", "")),
        "golangci/golangci-lint-action" => "golangci-lint run".into(),
        "dominikh/staticcheck-action" => "staticcheck".into(),
        "astral-sh/ruff-action" | "chartboost/ruff-action" => {
            format!("ruff {} {}", input("args", "check"), input("src", "."))
        }
        "psf/black" => format!("black {} {}", input("options", ""), input("src", ".")),
        _ => return None,
    })
}
