//! Tests of `init --import`. The files under `fixtures/import` were written for these tests, in each system's format.

mod files;
mod systems;

use crate::world::{World, rows};
use serde_json::Value;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/import");

/// Each puts a system's files where that system keeps them.
const CODEX: &str = r#"cp "$F/codex/orchestrator.env" .env; cp "$F/codex/verification.json" ."#;
const LUDI: &str = r#"kits=~/.pi/agent/npm/node_modules/@ludi-uni; mkdir -p "$kits"
    cp -R "$F/kit" "$kits/ludi-agent-kit"; cp -R "$F/pi/ludi-agent-kit" ~/.pi/agent"#;
const PI: &str = r#"mkdir -p ~/.pi/agent; cp -R "$F/pi/config" ~/.pi/agent"#;

fn install(world: &World, systems: &[&str]) {
    world.sh(&format!("F='{FIXTURES}'\n{}", systems.join("\n")));
}

fn having(systems: &[&str]) -> World {
    let world = World::bare();
    install(&world, systems);
    world
}

fn config(init: &Value) -> toml::Table {
    init["content"].as_str().unwrap().parse().unwrap()
}

fn dropped(init: &Value) -> Vec<String> {
    rows(&init["import"]["dropped"], "key")
}
