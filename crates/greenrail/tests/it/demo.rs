//! Tests of `greenrail demo`, whose agents are scripts built into the binary.

use crate::world::{World, assert_has, task, text, write};
use serde_json::json;
use std::{fs, os::unix::fs::symlink};

/// A machine that has only git, and settings that would each stop an ordinary run.
fn hostile() -> World {
    let mut world = World::bare();
    let [bin, temp] = ["only-git", "it's temp"].map(|name| world.path(name));
    for dir in [&bin, &temp] {
        fs::create_dir(dir).unwrap();
    }
    symlink(which::which("git").unwrap(), bin.join("git")).unwrap();
    write(&world.home.join(".gitconfig"), "[commit]\ngpgSign = true\n[user]\nuseConfigOnly = true\n");
    write(&world.home.join(".config/greenrail/config.toml"), "not toml");
    write(&world.home.join(".config/git/ignore"), "*.sh\n");
    let variables = [
        ("PATH", text(&bin)),
        ("TMPDIR", text(&temp)),
        ("XDG_CONFIG_HOME", text(&world.home.join(".config"))),
        ("GREENRAIL_STORE", "postgres:///nowhere".into()),
    ];
    world.env.extend(variables.map(|(name, value)| (name.into(), value)));
    world
}

#[test]
fn it_catches_the_hollow_change_and_the_clash_whatever_the_users_settings() {
    let world = hostile();
    let ran = world.greenrail("demo --json").exits(0);
    let run = ran.json();
    assert_has(&ran.stderr, "scripted agents");
    assert_eq!((&run["state"], &run["demo"]["agents"]), (&json!("verified"), &json!("scripted")));
    let calls = ["tax", "points", "rename", "discount", "readme"].map(|id| task(&run, id)["invocations"].clone());
    assert_eq!(json!(calls), json!([2, 1, 1, 2, 1]));
    assert_has(&ran.stderr, "tax: unproven");
    let levels = ["tax", "rename"].map(|id| task(&run, id)["proof"]["level"].clone());
    assert_eq!(json!(levels), json!(["tests", "review"]));
    assert_eq!((&run["cost_usd"], &run["unpriced_calls"], &run["warnings"]), (&json!(0.0), &json!(0), &json!([])));
    assert!(!world.state.exists() && world.sh("git branch --list 'greenrail/*'").is_empty());

    let shown: Vec<_> = run["next"].as_array().unwrap().iter().map(|next| world.sh(next.as_str().unwrap())).collect();
    let [report, diff, logs, _land] = &shown[..] else { panic!("{shown:?}") };
    assert_has(report, "scripted");
    assert_has(diff, "+format_price() {");
    assert_has(logs, "FAILED discount_line");
    let mut in_sample = world.command("/bin/sh");
    in_sample.current_dir(run["repository"].as_str().unwrap()).arg("test.sh");
    assert_has(String::from_utf8_lossy(&in_sample.output().unwrap().stdout), "ok discount_line 10 1250");
}

#[test]
fn it_makes_nothing_without_git_or_outside_its_own_folder() {
    let mut world = hostile();
    assert_has(world.greenrail("demo --launched").exits(2).stderr, "no new demo's folder");
    world.env.insert("PATH".into(), text(&world.shared));
    assert_has(world.greenrail("demo").exits(2).stderr, "install git");
    assert_eq!(fs::read_dir(&world.env["TMPDIR"]).unwrap().count(), 0);
}
