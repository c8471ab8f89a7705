//! The day around a run: giving work, a backlog, stepping in, and the morning after.

mod backlog;
mod commits;
mod giving;
mod morning;
mod shared_files;
mod stepping_in;
mod whole_day;

use crate::world::{World, assert_has, assert_has_all, row, rows, task, write};
use serde_json::{Value, json};

/// A scripted agent that does what its goal says in backticks, with one task for each goal, and a check that fails on a
/// file called `bad`.
fn obedient() -> World {
    let world = World::new(r#"eval "$(sed -n 's/.*Do `\(.*\)`.*/\1/p' "$GREENRAIL_PROMPT_FILE" | head -n 1)""#);
    world.configure("run.planner = 'single'\nrun.attempts = 1\nlimits.flake_reruns = 0");
    world.check("ok", r#"ls | tr '\n' ' ' >>"$SHARED/checks"; echo >>"$SHARED/checks"; test ! -e bad"#);
    world
}

/// Has the agent of [`obedient`] run a script, as the run `id`.
#[track_caller]
fn run_script(world: &World, id: &str, script: &str) -> Value {
    write(&world.path("goal.md"), &format!("Do `{script}`"));
    world.json(&format!("run --file ../goal.md --id {id}"), 0)
}

/// What the result of an agent that has finished says, as a line of its script.
fn reports(mut result: Value) -> String {
    result["status"] = "completed".into();
    format!("result {}", shlex::try_quote(&result.to_string()).unwrap())
}
