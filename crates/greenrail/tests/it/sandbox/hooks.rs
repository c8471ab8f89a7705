//! What the user's commit hooks keep, and what they see.

use super::*;
use crate::world::{assert_has, task, write};

/// A stand-in for the pre-commit framework: it installs the tool that its file names, and then runs that.
const FRAMEWORK: &str = r#"home=${PRE_COMMIT_HOME:-$HOME/.cache/pre-commit}; tool=$home/$(cat .pre-commit-config.yaml)
    [ -e "$tool" ] || { mkdir -p "$home"; echo 'test ! -e bad' >"$tool"; basename "$tool" >>"$SHARED/downloads"; }
    sh "$tool" || exit 1
    [ ! -e spoil ] || echo true >"$tool""#;

fn add_hook(world: &World, script: &str) {
    write(&world.repo.join(".git/hooks/pre-commit"), &format!("#!/bin/sh\n{script}"));
    world.sh("chmod +x .git/hooks/pre-commit");
    world.check("passes", "true");
}

#[test]
fn the_tools_of_a_hook_are_downloaded_once_and_no_task_changes_them_for_a_later_run() {
    for sandbox in BOTH {
        let world = world_with(sandbox, "touch $task");
        world.commit("echo linter >.pre-commit-config.yaml");
        add_hook(&world, FRAMEWORK);
        world.json(&world.graph(json!({"tasks": [{"id": "a"}, {"id": "spoil", "depends_on": ["a"]}]})), 0);
        assert_has(task(&run(&world, "bad", 1), "bad").to_string(), "pre-commit");
        assert_eq!(noted(&world, "downloads"), "linter", "{sandbox:?}");
        world.commit("echo formatter >.pre-commit-config.yaml");
        for id in ["x", "y"] {
            run(&world, id, 0);
        }
        assert_eq!(noted(&world, "downloads"), "linter\nformatter", "{sandbox:?}");
    }
}

#[test]
fn a_hook_reads_the_checkout_but_not_its_dotenv_file() {
    for sandbox in BOTH {
        let world = world_with(sandbox, "touch x");
        world.commit("echo .env >.gitignore; echo NAME=private >.env");
        add_hook(&world, r#"top=$(dirname "$0")/../..; cat "$top/a.txt" "$top/.env" >"$SHARED/read"; true"#);
        run(&world, "x", 0);
        assert_eq!(noted(&world, "read"), "one", "{sandbox:?}");
    }
}
