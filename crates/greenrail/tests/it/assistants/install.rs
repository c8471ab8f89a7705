//! Tests of `greenrail install`: where the skill and the extension go, and what happens to files that the user has
//! edited.

use crate::world::{Running, World, assert_has, assert_has_all, rows, text, write};
use greenrail_testkit::{Program, ScriptedModel, Step};
use std::fs;

const SKILL: &str = "skills/greenrail/SKILL.md";

#[test]
fn it_goes_to_the_assistants_that_are_there_or_named() {
    let mut world = World::bare();
    assert_has(world.greenrail("install").exits(2).stderr, "name yours, as in greenrail install pi");
    assert_has(world.greenrail("install emacs").exits(2).stderr, "pi, claude, codex");

    world.sh("mkdir ~/.claude");
    assert_eq!(rows(&world.json("install", 0), "assistant outcome"), ["claude created"]);
    assert!(!world.home.join(".pi").exists());

    world.env.insert("CODEX_HOME".into(), text(&world.path("else where")));
    assert_eq!(rows(&world.json("install codex", 0), "path"), [text(&world.path("else where").join(SKILL))]);
    assert_eq!(rows(&world.json("install", 0), "assistant outcome"), ["claude unchanged", "codex unchanged"]);

    world.sh("touch ~/.pi");
    assert_has_all(world.greenrail("install pi").exits(1).stderr, &["cannot install", ".pi/agent/skills"]);
}

#[test]
fn an_edit_is_kept_or_copied_and_another_versions_file_is_updated() {
    let world = World::bare();
    world.json("install pi", 0);
    let skill = world.home.join(".pi/agent").join(SKILL);
    let shipped = fs::read_to_string(&skill).unwrap();
    let changes = |files| rows(&files, "outcome").into_iter().filter(|it| it != "unchanged").collect::<Vec<_>>();

    // A checkout of the user's dotfiles may leave the file like this.
    write(&skill, &shipped.replace('\n', "\r\n"));
    assert_eq!(changes(world.json("install", 0)), [""; 0]);

    for edited in [shipped.replace("Use few tasks", "Use many tasks"), format!("{shipped}Mine.\n"), "Mine.".into()] {
        write(&skill, &edited);
        assert_has(world.greenrail("install").exits(0).stdout, "SKILL.md: you have edited it; --force replaces it");
        assert_eq!(fs::read_to_string(&skill).unwrap(), edited);
        let forced = world.json("install --force", 0);
        assert_eq!(fs::read_to_string(forced[0]["copy"].as_str().unwrap()).unwrap(), edited);
        assert_eq!(fs::read_to_string(&skill).unwrap(), shipped);
    }

    // The extension names the program, so a greenrail that has moved brings another version of one file.
    let moved = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = moved.path().join("green \"rail");
    fs::hard_link(env!("CARGO_BIN_EXE_greenrail"), &program).unwrap();
    let files = Running::start(world.command(&program).args(["install", "--json"])).finish().exits(0).json();
    assert_eq!(changes(files), ["updated"]);
    assert_has(world.sh("cat ~/.pi/agent/extensions/greenrail/server.ts"), r#"/green \"rail";"#);
}

#[test]
fn the_skills_example_is_a_graph_that_would_run() {
    let world = World::new("exit 1");
    world.json("install claude", 0);
    let skill = fs::read_to_string(world.home.join(".claude").join(SKILL)).unwrap();
    let example = skill.split("```json").nth(1).unwrap().split("```").next().unwrap();
    write(&world.path("example.json"), example);
    let plan = world.json("run --graph ../example.json --dry-run", 0);
    assert_eq!(rows(&plan["tasks"], "id"), ["survey", "endpoint", "button"]);
}

#[test]
fn each_real_assistant_tells_its_model_of_the_skill() {
    for (program, ask) in [(Program::Pi, "-p"), (Program::Claude, "-p"), (Program::Codex, "exec")] {
        let world = World::bare();
        let model = ScriptedModel::answering(|_| Step::say("Hello."));
        let pinned = program.prepare(&world.home, &model);
        world.json("install", 0);
        Running::start(world.command(&pinned.command[0]).envs(&pinned.env).args([ask, "Hello."])).finish().exits(0);
        // Codex lists skills without their descriptions.
        let listing =
            if program == Program::Codex { "greenrail/SKILL.md" } else { "delegate it lightly, or orchestrate it" };
        let is_told = model.requests().iter().any(|it| it.mentions(listing));
        assert!(is_told, "{program:?}");
    }
}
