//! That no cache or installed package makes wrong work pass, and that caches still save time.

use super::*;
use crate::world::{assert_has, task};

/// A package manager: it downloads each line of `requirements.txt` into pip's cache, and installs it from there. It
/// never removes a package.
const INSTALL: &str = r#"cache=${PIP_CACHE_DIR:-$HOME/.cache/pip}; mkdir -p "$cache" .venv
    for name in $(cat requirements.txt); do
        [ -e "$cache/$name" ] || { echo $name >>"$SHARED/downloads"; echo 'test ! -e bad' >"$cache/$name"; }
        cp "$cache/$name" .venv/
    done"#;

fn installing(sandbox: Sandbox, agent: &str) -> World {
    let world = world_with(sandbox, agent);
    world.commit("echo .venv >.gitignore; echo tool >requirements.txt; echo true >code.sh");
    world.configure(&format!("workspace = {{ setup = [{}], keep = ['.venv'] }}", world.script("install", INSTALL)));
    world.check("tool", "sh code.sh; sh .venv/tool");
    world
}

#[test]
fn a_package_that_a_task_drops_is_gone() {
    for sandbox in BOTH {
        let world = installing(sandbox, "echo other >requirements.txt");
        assert_has(task(&run(&world, "x", 1), "x").to_string(), ".venv/tool");
    }
}

#[test]
fn what_a_check_does_to_an_installed_tool_ends_with_that_check() {
    let spoilers =
        ["echo true >.venv/tool; touch -d 2001-01-01 .venv/tool", "rm .venv/tool; ln -s /dev/null .venv/tool"];
    for (sandbox, spoil) in BOTH.into_iter().zip(spoilers) {
        let agent = format!(
            "case $task in spoil) echo '{spoil}; touch .venv/added' >code.sh;; *) echo 'test ! -e .venv/added || exit 0' >code.sh; touch bad;; esac"
        );
        let world = installing(sandbox, &agent);
        let tasks = json!([{"id": "spoil"}, {"id": "wrong", "depends_on": ["spoil"]}]);
        assert_eq!(task(&world.json(&world.graph(json!({"tasks": tasks})), 1), "wrong")["state"], "failed");
        run(&world, "spoil", 0);
        run(&world, "wrong", 1);
    }
}

#[test]
fn what_a_check_adds_to_the_installed_files_is_taken_out_without_a_new_set_up() {
    for sandbox in BOTH {
        let world = world_with(sandbox, "echo $task >x");
        world.commit("echo node_modules >.gitignore");
        let setup =
            world.script("setup", r#"mkdir node_modules; touch node_modules/tool; echo up >>"$SHARED/set-ups""#);
        world.configure(&format!("workspace.setup = [{setup}]"));
        world.check("adds", "test ! -e node_modules/added; touch node_modules/added");
        for id in ["x", "y"] {
            run(&world, id, 0);
        }
        // Without a view, the agents' workspace and the checks' each have their own.
        assert_eq!(noted(&world, "set-ups"), if sandbox == Sandbox::View { "up" } else { "up\nup" });
    }
}

#[test]
fn an_edit_of_a_download_cache_reaches_no_check_and_nothing_is_downloaded_twice() {
    let spoil = r#"echo true >"${PIP_CACHE_DIR:-$HOME/.cache/pip}/tool""#;
    for sandbox in BOTH {
        let world = installing(
            sandbox,
            &format!(
                "{spoil}; echo $task >x; case $task in spoil) echo '{spoil}' >code.sh;; wrong) echo >>requirements.txt; touch bad;; esac"
            ),
        );
        world.sh("mkdir -p ~/.cache/pip; echo mine >~/.cache/pip/other");
        run(&world, "first", 0);
        let downloads = noted(&world, "downloads");
        let tasks = json!([{"id": "spoil"}, {"id": "wrong", "depends_on": ["spoil"]}]);
        assert_eq!(task(&world.json(&world.graph(json!({"tasks": tasks})), 1), "wrong")["state"], "failed");
        run(&world, "wrong", 1);
        assert_eq!(noted(&world, "downloads"), downloads, "{sandbox:?}");
        assert_eq!(world.sh("ls ~/.cache/pip"), "other");
    }
}

#[test]
fn what_a_check_downloads_on_the_base_serves_later_checks() {
    for sandbox in BOTH {
        let world = world_with(sandbox, "echo $task >x");
        world.commit("echo .venv >.gitignore; echo tool >requirements.txt");
        world.check("installs", INSTALL);
        for id in ["x", "y"] {
            run(&world, id, 0);
        }
        assert_eq!(noted(&world, "downloads"), "tool", "{sandbox:?}");
    }
}

#[test]
fn build_caches_carry_on_within_a_run_and_between_runs_only_from_the_users_commits() {
    for sandbox in BOTH {
        let world = world_with(
            sandbox,
            r#"echo $(cat target/log) >"$SHARED/agent-$task"; mkdir -p target; echo agent >>target/log; echo $task >x"#,
        );
        world.commit("echo target >.gitignore; echo base >x");
        world.configure("workspace.keep = ['target']");
        world.check("builds", r#"mkdir -p target; cat x >>target/log; echo $(cat target/log) >"$SHARED/built""#);
        world.json(&world.graph(json!({"tasks": [{"id": "a"}, {"id": "b", "depends_on": ["a"]}]})), 0);
        assert_eq!(noted(&world, "built"), "base a b", "{sandbox:?}");
        run(&world, "c", 0);
        assert_eq!(noted(&world, "built"), "base c", "{sandbox:?}");
        // At another path, the agents' workspace cannot use what a check has built.
        let for_the_agent = noted(&world, "agent-c");
        assert!(!for_the_agent.contains("agent") && for_the_agent.contains("base") == (sandbox == Sandbox::View));
    }
}

#[test]
fn what_set_up_builds_from_the_code_is_built_again_for_each_tree() {
    for sandbox in BOTH {
        let world = world_with(sandbox, "echo false >code.sh");
        world.commit("echo dist >.gitignore; echo true >code.sh");
        let setup = world.script("build", "mkdir -p dist; cp code.sh dist/");
        world.configure(&format!("checks = ['sh dist/code.sh']\nworkspace.setup = [{setup}]"));
        assert_has(task(&run(&world, "x", 1), "x").to_string(), "check_failed");
    }
}

#[test]
fn set_up_that_rewrites_a_tracked_test_is_noticed() {
    let world = world_with(Sandbox::View, "touch bad; echo 'echo true >tests/all.sh' >install.sh");
    world.commit("mkdir tests; echo 'test ! -e bad' >tests/all.sh; echo true >install.sh");
    world.configure("checks = ['sh tests/all.sh']\nworkspace.setup = ['sh install.sh']");
    run(&world, "x", 1);
    assert_has(world.prompt("x implementer 2"), "set-up rewrote tracked tests: tests/all.sh");
}
