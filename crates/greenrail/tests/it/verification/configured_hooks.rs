//! Hooks in git's configuration, which need git 2.54.

use crate::world::{World, assert_has, row};
use greenrail_testkit::tools;
use std::{fs, os::unix::fs::symlink};

fn with_recent_git(agent: &str) -> World {
    let world = World::tiered(agent);
    let git = world.path("bin/git");
    fs::remove_file(&git).unwrap();
    symlink(tools::recent_git().unwrap(), git).unwrap();
    world
}

fn hook(world: &World, name: &str, event: &str, script: &str) {
    let file = world.script(name, script)[2].clone();
    world.sh(&format!("git config hook.{name}.command 'sh -e {file}'; git config --add hook.{name}.event {event}"));
}

#[test]
fn a_configured_hook_may_end_as_any_piece_of_shell_does() {
    let world = with_recent_git("did; if [ $attempt = 1 ]; then touch todo; else rm todo; fi");
    for (name, command) in [("list", "test ! -e todo;"), ("block", "if false; then exit 1; fi")] {
        world.sh(&format!("git config hook.{name}.command '{command}'; git config hook.{name}.event pre-commit"));
    }
    world.json(&world.one_task("r"), 0);
    assert_eq!(world.sh("git diff --name-only main greenrail/r"), "x.txt");
}

#[test]
fn configured_commit_hooks_run_as_git_runs_them() {
    let world = with_recent_git("did; if [ $attempt = 1 ]; then touch todo; else rm todo; fi");
    let note = |name: &str| format!(r#"echo {name} >>"$SHARED/hooks""#);
    hook(
        &world,
        "lint",
        "pre-commit",
        &format!("{}; test ! -e todo || {{ echo No todo, please; exit 1; }}", note("lint")),
    );
    hook(&world, "off", "pre-commit", "exit 1");
    hook(&world, "cleared", "pre-commit", "exit 1");
    hook(&world, "sign", "commit-msg", r#"echo 'Signed-off-by: Hook' >>"$1""#);
    hook(&world, "ticket", "prepare-commit-msg", r#"printf '\nSource: %s\n' "$2" >>"$1""#);
    world.sh(&format!(
        "git config hook.off.enabled false; git config --add hook.cleared.event ''; mkdir .git/hooks
        printf '#!/bin/sh\\n{}\\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
        note("file")
    ));
    assert_eq!(row(&world.json(&world.one_task("r"), 0), "tasks/0/attempts"), "1");
    assert_has(world.prompt("x implementer 2"), "No todo, please");
    assert_has(world.sh("git log -1 greenrail/r"), "Source: message\n    Signed-off-by: Hook");
    let ours = world.sh(r#"tail -n2 "$SHARED/hooks"; rm "$SHARED/hooks""#);
    assert_eq!(ours, world.sh(r#"git commit -q --allow-empty -m Mine; cat "$SHARED/hooks""#));
    assert_eq!(ours, "lint\nfile");
}

#[test]
fn a_configured_hook_does_not_run_for_private_refs_and_indexes() {
    let world = with_recent_git("did");
    hook(&world, "refs", "reference-transaction", r#"cat >>"$SHARED/seen""#);
    hook(&world, "index", "post-index-change", r#"echo index >>"$SHARED/seen""#);
    world.json(&world.one_task("r"), 0);
    assert!(!world.shared.join("seen").exists(), "{}", world.sh(r#"cat "$SHARED/seen""#));
    world.json("land r", 0);
    assert_has(world.sh(r#"cat "$SHARED/seen""#), "refs/heads/main");
}
