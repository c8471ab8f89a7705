//! That a workspace is the user's checkout to every program, and that nothing leaks in or out. All run as a user who is
//! not root, with scripted agents, and need a Linux that has both sandboxes.

mod carry_over;
mod filters;
mod hooks;
mod nested;
mod paths;
mod set_up;
mod shared_installs;
mod view;

use crate::world::World;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sandbox {
    View,
    Landlock,
}

const BOTH: [Sandbox; 2] = [Sandbox::View, Sandbox::Landlock];

/// A world with greenrail's state in its usual place, one workspace of each kind, and no second run of a red check.
fn world_with(sandbox: Sandbox, agent: &str) -> World {
    let mut world = World::unprivileged();
    world.env.remove("GREENRAIL_HOME");
    world.state = world.home.join(".local/state/greenrail");
    world.configure(&format!(
        "run = {{ parallel = 1, check_parallel = 1, attempts = 2 }}\nlimits.flake_reruns = 0\nnotify.keep_awake = false
         sandbox = {{ mode = 'required', namespaces = {}, writable = ['${{SHARED}}'] }}",
        sandbox == Sandbox::View
    ));
    world.agent("scripted", agent);
    world
}

/// Runs one task, whose id is also the run's.
#[track_caller]
fn run(world: &World, id: &str, code: i32) -> Value {
    world.json(&world.graph(json!({"id": id, "tasks": [{"id": id}]})), code)
}

/// What scripts have written to a file in `$SHARED`.
#[track_caller]
fn noted(world: &World, name: &str) -> String {
    world.sh(&format!("cat \"$SHARED/{name}\""))
}
