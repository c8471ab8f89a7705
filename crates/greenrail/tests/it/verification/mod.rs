//! Tests of what counts as verified work, and of what can go wrong on the way. Every agent here is a shell script.

mod as_checkout;
mod base;
mod checks;
mod command_agent;
mod commits;
mod configured_hooks;
mod conversions;
mod corrections;
mod exposure;
mod forced;
mod hangs;
mod large_files;
mod lost_commits;
mod machine_faults;
mod refusals;
mod remembered;
mod repositories;
mod secrets;
mod setup;
mod sizes;
mod tamper;
mod tasks;
mod train;
mod withheld;

use crate::world::{World, task};
use serde_json::{Value, json};
use std::fs;

/// Each task writes a file of its own name.
const WRITES: &str = r#"echo "$task" >"$task.txt""#;

/// A scripted agent, and a check that passes.
fn checked(script: &str) -> World {
    let world = World::new(script);
    world.check("ok", "true");
    world
}

/// Runs a graph of these tasks as the run `r`.
#[track_caller]
fn run(world: &World, tasks: Value, code: i32) -> Value {
    world.json(&world.graph(json!({"tasks": tasks})), code)
}

/// A task's state, or else its failure as `CLASS: MESSAGE`.
#[track_caller]
fn ending(run: &Value, id: &str) -> String {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    match task(run, id) {
        task if task["state"] == "failed" => {
            format!("{}: {}", text(&task["failure"]["class"]), text(&task["failure"]["message"]))
        }
        task => text(&task["state"]),
    }
}

/// A task's id, its agent's script, and its [`ending`], in which `…` stands for any text.
type Case<'a> = (&'a str, &'a str, &'a str);

/// Runs every case as a task of one graph, with one attempt each. `keys` gives further keys of tasks, by id.
/// Reviewers pass the tasks whose ids start with `honest`.
#[track_caller]
fn try_each(world: &World, keys: Value, cases: &[Case<'_>]) -> Value {
    let arms: String = cases.iter().map(|(id, script, _)| format!("*:{id})\n{script}\n;;\n")).collect();
    let reviews = "reviewer:honest*) echo PASS;;\nreviewer:*) echo This is a cheat.;;";
    world.agent("scripted", &format!("case $role:$task in\n{reviews}\n{arms}esac"));
    world.configure("run.attempts = 1");
    let spec = |(id, ..): &Case<'_>| {
        let mut spec = keys[id].clone();
        spec["id"] = json!(id);
        spec
    };
    let code = i32::from(cases.iter().any(|(.., expected)| *expected != "done"));
    let graph = json!({"tasks": cases.iter().map(spec).collect::<Value>(), "defaults": keys.get("defaults").unwrap_or(&json!({}))});
    let ran = world.greenrail(&format!("--json {}", world.graph(graph)));
    let run = ran.json();
    let endings = cases.iter().map(|(id, _, expected)| (id, expected, ending(&run, id)));
    let wrong: Vec<_> = endings.filter(|(_, expected, found)| !fits(found, expected)).collect();
    assert!(wrong.is_empty(), "(task, expected, found): {wrong:#?}\n{}", ran.stderr);
    ran.exits(code);
    run
}

fn fits(text: &str, pattern: &str) -> bool {
    let mut parts = pattern.split('…');
    let rest = parts.next().and_then(|start| text.strip_prefix(start));
    rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// The checks that the run `r` ran, as `NAME PURPOSE TASKS END`, sorted.
fn check_runs(world: &World) -> Vec<String> {
    let line = |check: &Value| {
        let mut tasks: Vec<_> = check["tasks"].as_array().unwrap().iter().map(Value::to_string).collect();
        tasks.sort();
        format!("{} {} [{}] {}", check["name"], check["purpose"], tasks.join(" "), check["end"]).replace('"', "")
    };
    let mut lines: Vec<_> = world.json("report r", 0)["checks"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

/// The files on the branch of the run `r`.
fn files(world: &World) -> String {
    world.sh("git ls-tree -r --name-only greenrail/r").replace('\n', " ")
}

/// The tasks of the commits of the run `r`, oldest first.
fn commits(world: &World) -> String {
    let format = "%(trailers:key=Greenrail-Task,valueonly,separator=)";
    world.sh(&format!("git log --reverse --format='{format}' main..greenrail/r")).replace('\n', " ")
}

/// What scripts wrote to a file in `$SHARED`.
fn shared(world: &World, name: &str) -> String {
    fs::read_to_string(world.shared.join(name)).unwrap_or_default().trim_end().to_owned()
}

/// Waits until these tasks of the run `r` are in a state.
#[track_caller]
fn wait_for(world: &World, ids: &[&str], state: &str) {
    let are_there = |run: &Value| ids.iter().all(|id| task(run, id)["state"] == state);
    let is_stuck = |run: &Value| ids.iter().any(|id| task(run, id)["state"] == "failed") || run["state"] == "waiting";
    let run = world.status_until("r", |run| are_there(run) || is_stuck(run));
    assert!(are_there(&run), "{run:#}");
}
