//! One install for all workspaces of a repository, and for its later runs.

use super::{Sandbox, run, world_with};
use crate::world::World;
use serde_json::json;

/// A large folder at the top, one further down that ignores itself as a `.venv` does, a small one, and a file in the home folder.
const INSTALL: &str = r#"echo >>"$SHARED/installs"; mkdir -p node_modules web/node_modules app.egg-info ~/.tool
    head -c 2000000 /dev/zero | tee node_modules/blob >web/node_modules/blob; echo '*' >web/node_modules/.gitignore
    for file in node_modules/lib web/node_modules/lib app.egg-info/lib ~/.tool/lib; do cp package.json $file; done
    printf '#!/bin/sh\nexec "$@"\n' >node_modules/start; chmod +x node_modules/start"#;
const IS_INTACT: &str = r#"for file in node_modules/lib web/node_modules/lib app.egg-info/lib ~/.tool/lib; do
    diff package.json $file; done; test -s web/node_modules/blob; test ! -e node_modules/extra"#;
const WRITES: &str = r#"echo "$task" >"$task.txt""#;

/// The check is started by an installed program, and ends with `after_check`.
fn with_packages(sandbox: Sandbox, agent: &str, after_check: &str) -> World {
    // Without a view, the home folder cannot be written to.
    let placed = |script: &str| script.replace("~/", if sandbox == Sandbox::View { "~/" } else { "node_modules/" });
    let world = world_with(sandbox, &placed(&format!("{IS_INTACT}\n{agent}")));
    world.commit("printf 'node_modules\n*.egg-info\n' >.gitignore; echo 1 >package.json; mkdir web; echo 1 >web/page");
    world
        .configure(&format!("run.proof = 'report'\nworkspace.setup = [{}]", world.script("install", &placed(INSTALL))));
    let check = world.script("check", &placed(&format!("{IS_INTACT}\n{after_check}")));
    world.configure(&format!("[[checks]]\ncommand = ['node_modules/start', 'sh', '-e', {}]", check[2]));
    world
}

fn installs(world: &World) -> usize {
    world.sh(r#"grep -c '' "$SHARED/installs""#).parse().unwrap()
}

fn blobs_on_disk(world: &World) -> usize {
    world.sh("find ~/.local/state -name blob -not -path '*/bin/*'").lines().count()
}

fn land(world: &World, id: &str) {
    world.json(&format!("{} --land", world.graph(json!({"id": id, "tasks": [{"id": id}]}))), 0);
}

/// Runs three tasks that are all at work at one time.
fn run_three_at_once(world: &World) {
    world.configure("run = { parallel = 3, check_parallel = 2 }");
    let running = world.spawn(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y"}, {"id": "z"}]})));
    ["x", "y", "z"].iter().for_each(|task| world.wait_for_hold(task));
    ["x", "y", "z"].iter().for_each(|task| world.release(task));
    running.finish().exits(0);
}

#[test]
fn all_workspaces_and_later_runs_have_one_install_which_is_on_the_disk_once() {
    let world = with_packages(Sandbox::View, &format!("[ $task = later ] || hold $task; {WRITES}"), "");
    run_three_at_once(&world);
    run(&world, "later", 0);
    assert_eq!((installs(&world), blobs_on_disk(&world)), (1, 2));
}

#[test]
fn what_a_call_does_to_shared_packages_reaches_no_other_call_and_no_commit() {
    let spoils = r#"case $1 in
        edit) echo bad | tee node_modules/lib node_modules/extra app.egg-info/lib >~/.tool/lib;;
        remove) rm -r node_modules web/node_modules/blob app.egg-info ~/.tool;;
        replace) rm -r node_modules; mkdir node_modules; echo bad >node_modules/lib;;
        parent) rm -r web; mkdir -p web/node_modules; echo 1 >web/page;;
    esac"#;
    let spoil = |how: &str| format!("spoil() {{ {spoils}; }}; spoil {how}");
    let agent = format!("{}; echo $task >how; git add -Af", spoil("$task"));
    let world = with_packages(Sandbox::View, &agent, &spoil("\"$(cat how)\""));
    world.commit("echo none >how; echo '*.egg-info' >.gitignore");
    let ids = ["edit", "remove", "replace", "parent", "last"];
    let tasks: Vec<_> = ids.iter().enumerate().map(|(at, id)| json!({"id": id, "depends_on": ids[..at]})).collect();
    world.json(&world.graph(json!({"tasks": tasks})), 0);
    assert_eq!(world.sh("git diff --name-only main greenrail/r"), "how");
    assert_eq!((world.calls().len(), installs(&world)), (ids.len(), 1));
}

#[test]
fn an_agents_manifest_is_installed_once_for_its_run_and_for_others_only_when_it_has_landed() {
    let agent = format!("case $task in bump*) echo 2 >package.json;; *) {WRITES};; esac");
    let world = with_packages(Sandbox::View, &agent, "");
    let graph = |id: &str| json!({"id": id, "tasks": [{"id": "bump"}, {"id": "then", "depends_on": ["bump"]}]});
    world.json(&world.graph(graph("first")), 0);
    assert_eq!(installs(&world), 2);
    run(&world, "on-the-old-base", 0);
    assert_eq!(installs(&world), 2);
    land(&world, "bump-again");
    assert_eq!(installs(&world), 3);
    run(&world, "on-the-new-base", 0);
    assert_eq!(installs(&world), 3);
}

#[test]
fn a_set_up_that_may_be_for_one_workspace_runs_in_each() {
    let own_database = "echo 'name: test_$GREENRAIL_SLOT' >database.yml";
    for (sandbox, edit) in [(Sandbox::View, own_database), (Sandbox::Landlock, "echo 2 >a.txt")] {
        let world = with_packages(sandbox, &format!("hold $task; {WRITES}"), "");
        world.commit(edit);
        run_three_at_once(&world);
        assert!(installs(&world) >= 4, "{sandbox:?}");
    }
}

#[test]
fn a_set_up_that_generates_code_runs_for_each_tree_on_the_shared_packages() {
    let world = with_packages(Sandbox::View, "diff a.txt dist/a; echo $task >a.txt", "diff a.txt dist/a");
    world.commit("echo dist >>.gitignore");
    let setup = format!("[ -e node_modules/lib ] || {{ {INSTALL}; }}; mkdir -p dist; cp a.txt dist/a");
    world.script("install", &setup);
    world.json(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]})), 0);
    assert_eq!((installs(&world), blobs_on_disk(&world)), (1, 2));
}

#[test]
fn a_damaged_install_is_made_again_and_old_ones_are_removed() {
    let world = with_packages(Sandbox::View, WRITES, "");
    let all = "~/.local/state/greenrail/pools/*/shared/installs/*";
    run(&world, "first", 0);
    world.sh(&format!("for it in {all}; do : >$it/layer/node_modules/lib; echo before a power cut >$it/boot; done"));
    run(&world, "after-a-power-cut", 0);
    world.sh(&format!("rm -r {all}/layer/node_modules"));
    run(&world, "after-a-clean-up", 0);
    assert_eq!(installs(&world), 3);
    for version in 2..6 {
        world.commit(&format!("echo {version} >package.json"));
        run(&world, &format!("version-{version}"), 0);
    }
    assert!(world.sh(&format!("ls -d {all}")).lines().count() <= 4);
}
