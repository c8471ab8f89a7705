//! `schema` in the tools that editors use: VS Code's JSON service, Taplo for TOML, and the validator Ajv.

use super::{
    blocks::{File, file_of},
    page::{Page, files_under, root},
};
use crate::world::{Ran, Running, World, assert_has, text, write};
use greenrail_testkit::tools;
use serde_json::{Value, json};
use std::{fs, os::unix::fs::symlink};

/// With the schemas written as the docs say.
fn world() -> World {
    let world = World::new("echo x >x.txt");
    world.check("ok", "true");
    world.add_greenrail();
    world.add_tool("node");
    world.sh(Page::read("docs/graphs.md").block("greenrail schema"));
    symlink(tools::install_editors().unwrap(), world.path("node_modules")).unwrap();
    write(&world.path("editors.mjs"), include_str!("editors.mjs"));
    world
}

fn ask(world: &World, request: Value) -> Value {
    write(&world.path("request.json"), &request.to_string());
    world.sh("node ../editors.mjs ../request.json").parse().unwrap()
}

#[test]
fn all_that_the_docs_and_examples_show_is_valid_and_so_is_a_run() {
    let world = world();
    let parsed = |kind: &str, text: &str| match kind {
        "toml" => toml::from_str(text).unwrap(),
        _ => text.parse::<Value>().unwrap(),
    };
    let mut files = Vec::new();
    for block in Page::all().into_iter().flat_map(|page| page.blocks) {
        let schema = match file_of(&block) {
            Some(File::Graph) => "graph",
            Some(File::Config) => "config",
            Some(File::Role) | None => continue,
        };
        files.push(json!([block.place, schema, parsed(&block.kind, &block.text)]));
    }
    for file in files_under("examples".as_ref()) {
        if let Some(kind @ ("toml" | "json")) = file.extension().and_then(|it| it.to_str()) {
            let schema = if file.ends_with("greenrail.toml") { "config" } else { "graph" };
            files.push(json!([file, schema, parsed(kind, &fs::read_to_string(root().join(&file)).unwrap())]));
        }
    }
    files.push(json!(["a run", "run", world.json(&world.one_task("r"), 0)]));
    files.push(json!(["misspelt", "config", {"run": {"paralel": 2}}]));
    let schemas: serde_json::Map<_, _> =
        ["graph", "config", "run"].into_iter().map(|it| (it.into(), world.json(&format!("schema {it}"), 0))).collect();
    let invalid = ask(&world, json!({"schemas": schemas, "validate": files}));
    assert_eq!(invalid.as_object().unwrap().keys().collect::<Vec<_>>(), ["misspelt"], "{invalid:#}");
}

#[test]
fn vs_code_completes_keys_and_values() {
    let world = world();
    let head = Page::read("docs/graphs.md").block("\"$schema\"").parse::<Value>().unwrap()["$schema"].to_string();
    let in_task = |rest: &str| format!(r#"{{"$schema": {head}, "tasks": [{{{rest}}}]}}"#);
    let offers = ask(&world, json!({"complete": [in_task("|"), in_task(r#""kind": |"#), in_task(r#""tier": |"#)]}));
    assert_has(offers[0]["owned_paths"].as_str().unwrap(), "The only paths");
    assert!(offers[1].get("\"changeset\"").is_some() && offers[2].get("\"frontier\"").is_some(), "{offers:#}");
}

#[test]
fn taplo_follows_the_schema_line() {
    let world = world();
    let lint = |content: &str| -> Ran {
        write(&world.repo.join("greenrail.toml"), content);
        let mut taplo = world.command(world.path("node_modules/.bin/taplo"));
        Running::start(taplo.args(["lint", &text(&world.repo.join("greenrail.toml"))])).finish()
    };
    let shown = Page::read("docs/graphs.md").block("#:schema").to_owned();
    lint(&shown).exits(0);
    assert_has(lint(&format!("{shown}paralel = 2\n")).exits(1).stderr, "paralel");
}

#[test]
fn every_key_of_a_file_is_described() {
    let world = World::bare();
    let mut bare = Vec::new();
    for subject in ["graph", "config"] {
        let schema = world.json(&format!("schema {subject}"), 0);
        let tables = schema["$defs"].as_object().unwrap().iter().map(|(name, table)| (name.as_str(), table));
        for (name, table) in tables.chain([(subject, &schema)]) {
            let keys = table["properties"].as_object().into_iter().flatten();
            bare.extend(keys.filter(|(_, it)| it["description"].is_null()).map(|(key, _)| format!("{name}.{key}")));
        }
    }
    assert_eq!(bare, [""; 0], "give these a doc comment");
}
