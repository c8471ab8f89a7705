//! Reads the jobs of `.gitlab-ci.yml`, and of the files in the repository that it includes.

use super::{
    step::{Step, variables},
    words::{is_other_platform, obstacle_in_name},
};
use crate::infer::tree::{TrackedFiles, entries, items, plain, strings};
use greenrail_types::not_run::NotRunReason;
use serde_json::{Map, Value};

const FILE: &str = ".gitlab-ci.yml";
const MOST_INCLUDES: usize = 40;
/// GitLab's own limit on `extends` is 11 levels.
const MOST_ANCESTORS: usize = 32;

pub(super) fn steps(tree: &TrackedFiles) -> Vec<Step> {
    let main = tree.yaml(FILE);
    let included = items(&main["include"]).iter().filter_map(|it| it.get("local").unwrap_or(it).as_str());
    let mut all = Map::new();
    for path in included.take(MOST_INCLUDES).map(|path| path.trim_start_matches('/')).chain([FILE]) {
        all.extend(entries(&tree.yaml(path)).map(|(name, value)| (name.clone(), value.clone())));
    }
    let all = Value::Object(all);
    entries(&all)
        .filter(|(name, _)| !name.starts_with('.'))
        .filter_map(|(name, job)| read_job(&all, name, job))
        .collect()
}

fn read_job(all: &Value, name: &str, job: &Value) -> Option<Step> {
    // The job, those that it extends, and the defaults. The first that has a key wins.
    let mut layers = vec![job];
    let mut next = 0;
    while next < layers.len() && layers.len() < MOST_ANCESTORS {
        layers.extend(items(&layers[next]["extends"]).iter().rev().map(|parent| &all[plain(parent)]));
        next += 1;
    }
    layers.extend([&all["default"], all]);
    let setting = |key: &str| layers.iter().find_map(|layer| layer.get(key)).unwrap_or(&Value::Null);
    if setting("script").is_null() || setting("allow_failure") == true || setting("when") == "manual" {
        return None;
    }
    let only_tags = strings(setting("only")).eq(["tags"]);
    let obstacle = if only_tags || !setting("environment").is_null() || !setting("release").is_null() {
        Some(NotRunReason::Deploys)
    } else if !setting("secrets").is_null() || !setting("id_tokens").is_null() {
        Some(NotRunReason::Secrets)
    } else if is_other_platform(&format!("{} {}", setting("image"), setting("tags"))) {
        Some(NotRunReason::OtherPlatform)
    } else {
        obstacle_in_name(name).or_else(|| obstacle_in_name(&plain(setting("stage"))))
    };
    let env = layers.iter().rev().flat_map(|layer| variables(&layer["variables"])).collect();
    let mut script = String::new();
    for key in ["before_script", "script"] {
        add_lines(all, setting(key), &mut script, 0);
    }
    let script = script.replace("${CI_PROJECT_DIR}", ".").replace("$CI_PROJECT_DIR", ".");
    let has_services = !items(setting("services")).is_empty();
    Some(Step { source: FILE.into(), job: name.into(), env, script, obstacle, has_services, ..Step::default() })
}

/// A script is a list that may hold further lists. One of those may be a `!reference [JOB, KEY]`, whose tag is lost.
fn add_lines(all: &Value, lines: &Value, script: &mut String, depth: usize) {
    match lines {
        Value::String(line) => script.extend([line, "\n"]),
        Value::Array(_) if depth > 3 => {}
        Value::Array(list) => match &list[..] {
            [Value::String(job), Value::String(key)] if !all[job][key].is_null() => {
                add_lines(all, &all[job][key], script, depth + 1)
            }
            _ => list.iter().for_each(|item| add_lines(all, item, script, depth + 1)),
        },
        _ => {}
    }
}
