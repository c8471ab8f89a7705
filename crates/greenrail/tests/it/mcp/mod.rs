//! Tests of `mcp`, `serve` and `repo`, through the official TypeScript client and the real Claude Code.

mod assistants;
mod bad_input;
mod client;
mod contract;
mod flows;
mod goals;
mod http;
mod repositories;
mod secrets;
mod steering;
mod suspended;

use crate::world::World;
use serde_json::{Value, json};

/// Each task writes a file of its own name.
const WRITES: &str = r#"echo "$task" >"$task.txt""#;

/// A scripted agent, a check that passes, and the repository registered as `shop`.
fn shop(agent: &str) -> World {
    let world = World::new(agent);
    world.check("ok", "true");
    world.configure("[run]\nplanner = \"single\"");
    world.json("repo add --name shop --path .", 0);
    world
}

/// The run `r`, of tasks with these ids.
fn graph(tasks: &[&str]) -> Value {
    let tasks: Vec<_> = tasks.iter().map(|id| json!({"id": id, "requirements": format!("Do {id}.")})).collect();
    json!({"id": "r", "goal": "Do the scripted work.", "tasks": tasks})
}

/// The arguments that approve a run as it was seen.
fn as_seen(run: &Value) -> Value {
    json!({"run_id": run["id"], "expected_version": run["version"]})
}

fn with(mut arguments: Value, key: &str, value: impl Into<Value>) -> Value {
    arguments[key] = value.into();
    arguments
}
