//! Ignored files that were added with `git add -f`.

use super::*;

fn ignoring_lib(script: &str) -> World {
    let world = checked(script);
    world.commit("printf 'lib/\\ngen/\\n.env\\ncache/\\n' >.gitignore; touch .env");
    world.configure("[workspace]\ncopy = ['.env']\nkeep = ['cache']\nsetup = ['mkdir -p gen', 'touch gen/made']");
    world
}

#[test]
fn a_forced_file_is_kept_unless_it_is_under_copy_or_keep() {
    let world = ignoring_lib("");
    #[rustfmt::skip]
    try_each(&world, json!({}), &[
        ("staged", "mkdir lib; touch lib/staged lib/built; git add -f lib/staged", "done"),
        ("committed", "mkdir lib; touch lib/committed; git add -f lib; git commit -qm Add", "done"),
        ("intended", "mkdir lib; touch lib/intended; git add -fN lib", "done"),
        ("beside-setup", "touch gen/own; git add -f gen/own", "done"),
        ("removed", "mkdir lib; touch lib/removed; git add -f lib; rm lib/removed", "no_change"),
        ("provided", "mkdir -p cache; touch cache/c; git add -f .env cache", "no_change"),
        ("broken", "touch b; echo junk >.git/index", "done"),
    ]);
    assert_eq!(files(&world), ".gitignore a.txt b gen/own lib/committed lib/intended lib/staged");
}

#[test]
fn it_outlasts_a_correction_and_a_rebase() {
    let world = ignoring_lib(
        "case $task$attempt in x1) echo x >a.txt;;
        y1) hold y; mkdir lib; echo 1 >lib/new; git add -f lib; echo y >a.txt;;
        y2) echo both >a.txt;; y3) echo 2 >>lib/new;; esac",
    );
    let tasks = json!([{"id": "x"}, {"id": "y", "checks": ["grep -q 2 lib/new"]}]);
    let running = world.spawn(&world.graph(json!({"tasks": tasks})));
    wait_for(&world, &["x"], "done");
    world.release("y");
    running.finish().exits(0);
    assert_eq!(world.sh("git show greenrail/r:lib/new"), "1\n2");
}

#[test]
fn it_is_part_of_the_users_own_fix() {
    let add = "mkdir -p lib; touch lib/new lib/built fixed";
    for make in [
        format!("{add}; git add -f lib/new; pwd"),
        format!("git clone -q . ../clone; cd ../clone; {add}; git add -f lib/new; pwd"),
        // A plain copy of the task's files has no index.
        format!("mkdir ../plain; cp a.txt .gitignore ../plain; cd ../plain; {add}; pwd"),
    ] {
        let script = if make.contains("plain") { "mkdir lib; touch lib/new; git add -f lib" } else { "touch other" };
        let world = ignoring_lib(script);
        world.configure("run.attempts = 1");
        run(&world, json!([{"id": "x", "checks": ["test -e fixed"]}]), 1);
        world.json(&format!("resume r --verify x --from '{}'", world.sh(&make)), 0);
        assert_eq!(files(&world), ".gitignore a.txt fixed lib/new", "{make}");
    }
}
