//! Blocks of commands, run word for word but for their placeholders. The agents are scripts.
//!
//! first_hour.rs runs the README's, and tutorial.rs, examples.rs and editors.rs run those of their own subjects.

use super::page::Page;
use crate::world::{World, assert_has, rows, task, text, write};
use serde_json::json;

const WRITES: &str = r#"[ $role = implementer ] && echo "$task $attempt" >>"$task.txt" || echo PASS"#;

fn world(agent: &str) -> World {
    let world = World::new(agent);
    world.add_greenrail();
    world
}

/// Runs the block of a page that holds `part`, on the run `r` and its task `x`, and gives what it printed.
#[track_caller]
fn walk(world: &World, page: &str, part: &str) -> String {
    world.sh(&Page::read(format!("docs/{page}.md")).block(part).replace("RUN", "r").replace("TASK", "x"))
}

#[test]
fn setting_up() {
    let mut world = world(WRITES);
    // The demo leaves its folder there.
    world.env.insert("TMPDIR".into(), text(&world.shared));
    world.add_tool("make");
    world.commit(r"printf 'test:\n\ttest -f a.txt\n' >Makefile");
    assert_has(walk(&world, "install", "greenrail doctor"), "make test");
    assert!(world.repo.join("greenrail.toml").exists());
}

#[test]
fn approving_a_plan_and_following_up() {
    let world = world(WRITES);
    world.check("ok", "true");
    world.json(&format!("{} --review-plan", world.graph(json!({"tasks": [{"id": "parser"}]}))), 3);
    assert_has(walk(&world, "steering", "greenrail approve"), "version 2");
    walk(&world, "steering", "greenrail followup");
    assert_eq!(rows(&world.json("status", 0)["tasks"], "state"), ["done"; 3]);
}

#[test]
fn fixing_a_task_yourself() {
    let mut world = world(WRITES);
    world.configure("run.attempts = 1");
    world.check("mended", "test ! -e x.txt || grep mended x.txt");
    world.json(&world.one_task("r"), 1);
    world.script("editor", r#"echo mended >"$1/x.txt""#);
    world.env.insert("EDITOR".into(), "sh ../editor.sh".into());
    walk(&world, "recovery", "--verify");
    assert_eq!(task(&world.json("land", 0), "x")["invocations"], 1);
    assert_eq!(world.sh("cat x.txt"), "mended");
}

#[test]
fn answering_and_forgetting() {
    let world = world(&format!(r#"[ $attempt != 1 ] || cp "$SHARED/asks" "$GREENRAIL_RESULT_FILE"; {WRITES}"#));
    world.configure("run.project = 'shop'");
    world.check("ok", "true");
    let options = json!([{"id": "a", "text": "This"}, {"id": "b", "text": "That"}]);
    let asks =
        ["cache", "store"].map(|key| json!({"key": key, "question": format!("Which {key}?"), "options": options}));
    write(&world.shared.join("asks"), &json!({"status": "blocked", "decisions": asks}).to_string());
    world.json(&world.one_task("r"), 3);
    // The first answer exits with 3, since the run still needs the second.
    let lines = Page::read("docs/steering.md").block("greenrail answer").replace("RUN", "r");
    world.sh(&format!(r#"greenrail() {{ command greenrail "$@" || test $? = 3; }}; {lines}"#));
    assert_eq!(world.json("status", 0)["state"], "verified");
    assert_eq!(rows(&world.json("memory", 0), "answer"), ["Use SQLite"]);
}

#[test]
fn installing_for_assistants() {
    let world = world(WRITES);
    world.sh("mkdir ~/.claude");
    walk(&world, "assistants", "greenrail install");
    assert_eq!(world.sh("find ~ -name SKILL.md | wc -l").trim(), "3");
}

#[test]
fn installing_the_manual_and_completions() {
    let world = world(WRITES);
    walk(&world, "install", "greenrail man");
    assert_has(world.sh("cat ~/.local/share/man/man1/greenrail-repo-add.1"), r"\-\-default\-branch");
    assert_has(world.sh("cat ~/.local/share/bash-completion/completions/greenrail"), "_greenrail");
    assert_has(world.greenrail("man a.txt").exits(1).stderr, "name another folder");
}
