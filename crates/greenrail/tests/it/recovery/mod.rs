//! Stopping, crashing and resuming; repair by hand; landing, undoing and cleaning up.

mod cleanup;
mod crash;
#[cfg(target_os = "linux")]
mod full_disk;
mod guard;
mod landing;
mod open_files;
mod reload;
mod repair;
mod stopping;
pub(crate) mod storage;
mod stored_run;
mod suspended;
mod unreadable;

use crate::world::{World, task, text, until};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use std::fs;

/// Each task writes a file of its own name.
const WRITES: &str = r#"echo "$task" >"$task.txt""#;

/// A world whose one check always passes.
fn green(agent: &str) -> World {
    let world = World::new(agent);
    world.check("ok", "true");
    world
}

/// The arguments that run these independent tasks as the run `r`.
fn run_of(world: &World, tasks: &[&str]) -> String {
    world.graph(json!({"tasks": tasks.iter().map(|id| json!({"id": id})).collect::<Vec<_>>()}))
}

/// Runs, word for word, the command of a run's `next` that holds `part`.
#[track_caller]
fn take_advice(world: &World, run: &Value, part: &str, code: i32) -> Value {
    world.json(advice(run, part), code)
}

#[track_caller]
fn advice<'a>(run: &'a Value, part: &str) -> &'a str {
    let mut next = run["next"].as_array().unwrap().iter().filter_map(|command| command.as_str());
    let found = next.find(|command| command.contains(part)).and_then(|command| command.strip_prefix("greenrail "));
    found.unwrap_or_else(|| panic!("no {part:?} among {}", run["next"]))
}

/// What the run waits for, which must be one thing of this kind.
#[track_caller]
fn waits_for(run: &Value, kind: &str) -> String {
    let kinds: Vec<_> = run["waiting"].as_array().unwrap().iter().map(|wait| &wait["kind"]).collect();
    assert_eq!(json!([run["state"], kinds]), json!(["waiting", [kind]]), "{run:#}");
    run["waiting"][0]["question"].as_str().unwrap().to_owned()
}

/// A file of a task's latest snapshot.
#[track_caller]
fn saved(world: &World, run: &Value, id: &str, file: &str) -> String {
    let saved = task(run, id)["saved"].as_str().unwrap_or_else(|| panic!("{id} saved nothing in {run:#}"));
    world.sh(&format!("git show {saved}:{file}"))
}

/// The live processes whose command lines name this world's folder. All come of what the test started.
fn processes(world: &World) -> Vec<(Pid, String)> {
    let listing = std::process::Command::new("ps").args(["-axww", "-o", "pid=,args="]).output();
    let listing = String::from_utf8_lossy(&listing.expect("the tests need ps on PATH").stdout).into_owned();
    let root = text(&world.path(""));
    let ours = listing.lines().filter(|line| line.contains(&root)).filter_map(|line| line.trim().split_once(' '));
    ours.filter_map(|(pid, args)| Some((Pid::from_raw(pid.parse().ok()?)?, args.to_owned()))).collect()
}

fn supervisors(world: &World) -> Vec<Pid> {
    // The first processes of a view are copies of their supervisor, which alone leads a session.
    let leads = |pid: &Pid| rustix::process::getsid(Some(*pid)) == Ok(*pid);
    let found = processes(world).into_iter().filter(|(_, args)| args.contains(" __supervise "));
    found.map(|(pid, _)| pid).filter(leads).collect()
}

/// Gives how many there were.
fn kill_supervisors(world: &World) -> usize {
    supervisors(world).into_iter().filter(|pid| kill_process(*pid, Signal::KILL).is_ok()).count()
}

/// No process, held workspace, temporary folder, lock or temporary ref is left.
#[track_caller]
fn assert_nothing_astray(world: &World) {
    until("the last process to end", || processes(world).is_empty());
    let links = r#"find "$GREENRAIL_HOME" -type l \( -name holder -o -name job -o -name tmp \)"#;
    let pins = "git for-each-ref --format='%(refname)' refs/greenrail | grep -E '/_pins/(hooks|draft)-' || true";
    assert_eq!(world.sh(&format!("{links}; find .git -name '*.lock'; {pins}")), "");
}

/// Installs a git hook of the user's, which has the prelude's functions.
fn hook(world: &World, name: &str, script: &str) {
    world.script(name, script);
    let file = world.repo.join(".git/hooks").join(name);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    // Written by another process: a file that this one had open could be "busy" for a thread that forks meanwhile.
    let script = text(&world.path(&format!("{name}.sh")));
    let file = text(&file);
    world.sh(&format!("{{ echo '#!/bin/sh'; cat '{script}'; }} >'{file}'; chmod +x '{file}'"));
}
