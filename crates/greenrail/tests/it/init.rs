//! Tests of `greenrail init`. The tests in `projects.rs` show that the configuration it writes works.

use crate::world::{World, assert_has};
use serde_json::json;
use std::fs;

const MAKEFILE: &str = r"printf 'test:\n\ttest -f a.txt\n' >Makefile";

#[test]
fn it_writes_what_it_finds_and_leaves_the_choice_of_agent_open() {
    let world = World::bare();
    world.commit(MAKEFILE);
    // Only to be found; it is never run.
    world.sh("touch ../bin/claude; chmod +x ../bin/claude");
    let preview = world.greenrail("init --dry-run").exits(0).stdout;
    assert_eq!(world.sh("git status --porcelain"), "");

    world.sh("mkdir below");
    let init = world.json("-C below init", 0);
    assert_eq!((&init["agents"], &init["checks"]), (&json!(["claude"]), &json!(["make test"])));
    assert_eq!(fs::read_to_string(world.repo.join("greenrail.toml")).unwrap(), preview);
    assert!(!preview.parse::<toml::Table>().unwrap().contains_key("agents"));
    let plan = world.greenrail("run Goal --dry-run").exits(0).stdout;
    assert!(plan.contains("make") && !plan.contains("inferred"), "{plan}");
    assert_eq!(world.json("init", 0)["outcome"], "unchanged");
}

#[test]
fn what_it_wrote_counts_at_once_and_the_repositorys_roles_still_need_trust() {
    let world = World::bare();
    world.commit(&format!(
        r"{MAKEFILE}; mkdir -p .greenrail/roles; printf -- '---\nextensions: [x.ts]\n---\n' >.greenrail/roles/scout.md"
    ));
    world.json("init", 0);
    let files = world.json("trust --dry-run", 0)["files"].take();
    let untrusted = files.as_array().unwrap().iter().filter(|file| file["trusted"] == false);
    assert_eq!(untrusted.map(|file| &file["file"]).collect::<Vec<_>>(), [".greenrail/roles/scout.md"]);
}

#[test]
fn it_replaces_a_file_only_when_told_to_and_keeps_every_copy() {
    let world = World::bare();
    world.sh(&format!("echo 'mine, and broken' >greenrail.toml; echo older >greenrail.toml.bak; {MAKEFILE}"));
    assert_has(world.greenrail("init").exits(2).stderr, "--force");
    assert_eq!(world.sh("cat greenrail.toml"), "mine, and broken");

    let shown = world.greenrail("init --force").exits(0).stdout;
    for part in ["greenrail.toml.bak2", "none; install codex", "none; add one", "Only committed files"] {
        assert_has(&shown, part);
    }
    assert_eq!(world.sh("cat greenrail.toml.bak greenrail.toml.bak2"), "older\nmine, and broken");
    assert_has(world.greenrail("-C .. init").exits(2).stderr, "not in a git checkout");
}
