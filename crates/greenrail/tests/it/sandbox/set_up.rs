//! That what set-up made from one tree passes no other tree.

use super::*;
use crate::world::{assert_has, task};

/// The base has `files`, and the check runs what set-up has made of them.
fn assert_refused(sandbox: Sandbox, files: &str, setup: &str, check: &str, wrong_change: &str) {
    let world = world_with(sandbox, wrong_change);
    world.commit(&format!("printf 'node_modules\\n*.gen\\n' >.gitignore; {files}"));
    world.configure(&format!("workspace.setup = [{}]", world.script("setup", setup)));
    world.check("made", check);
    assert_has(task(&run(&world, "x", 1), "x").to_string(), "check_failed");
}

#[test]
fn a_generated_file_follows_its_source() {
    for sandbox in BOTH {
        let generate = "[ -e parser.gen ] || tr A-Z a-z <grammar >parser.gen";
        assert_refused(sandbox, "echo TRUE >grammar", generate, "sh parser.gen", "echo FALSE >grammar");
    }
}

#[test]
fn the_installed_copy_of_a_local_package_follows_the_package() {
    let files = "mkdir shared; echo true >shared/main.sh; touch shared/init.sh";
    let install = "mkdir -p node_modules; [ -e node_modules/shared ] || cp -r shared node_modules/";
    let check = "for file in node_modules/shared/*; do sh $file; done";
    for (sandbox, file) in BOTH.into_iter().zip(["main.sh", "init.sh"]) {
        assert_refused(sandbox, files, install, check, &format!("echo false >shared/{file}"));
    }
}

#[test]
fn a_file_that_a_manifest_names_is_an_input_of_set_up() {
    let package = r#"echo '{"scripts": {"postinstall": "sh ./fix.sh"}}' >package.json; echo 'echo true' >fix.sh"#;
    let install = "mkdir -p node_modules; sh fix.sh >node_modules/tool";
    assert_refused(Sandbox::View, package, install, "sh node_modules/tool", "echo 'echo false' >fix.sh");

    let lists = "echo '-r base.txt' >requirements.txt; echo '-r core.in' >base.txt; echo tool >core.in";
    let install = "mkdir -p node_modules; cd node_modules; touch $(cat ../core.in)";
    assert_refused(Sandbox::Landlock, lists, install, "test -e node_modules/tool", "echo other >core.in");
}

#[test]
fn a_set_up_that_ran_a_refused_attempts_code_does_not_check_the_next_attempt() {
    for sandbox in BOTH {
        let world = world_with(
            sandbox,
            "echo 2 >requirements.txt; touch bad
            case $attempt in 1) echo 'echo true >node_modules/tool' >plugin.sh; touch broken;; *) rm -f plugin.sh broken;; esac",
        );
        world.commit("echo node_modules >.gitignore; echo 1 >requirements.txt");
        let install =
            "mkdir -p node_modules; echo 'test ! -e bad' >node_modules/tool; [ ! -e plugin.sh ] || sh plugin.sh";
        world.configure(&format!("workspace.setup = [{}]", world.script("setup", install)));
        world.check("tool", "test ! -e broken; sh node_modules/tool");
        assert_eq!(task(&run(&world, "x", 1), "x")["state"], "failed", "{sandbox:?}");
    }
}

#[test]
fn a_set_up_on_an_accepted_change_serves_the_tasks_that_build_on_it() {
    let world = world_with(Sandbox::View, "echo $task >$task; [ $task != a ] || echo 2 >requirements.txt");
    world.commit("printf 'node_modules\\n_version.py\\n' >.gitignore; echo 1 >requirements.txt");
    let install =
        r#"mkdir node_modules; touch node_modules/tool _version.py; echo >>"$SHARED/set-ups $GREENRAIL_SLOT""#;
    world.configure(&format!("workspace.setup = [{}]", world.script("setup", install)));
    world.check("slot", r#"echo "$GREENRAIL_SLOT" >"$SHARED/checks""#);
    let tasks = json!([{"id": "a"}, {"id": "b", "depends_on": ["a"]}, {"id": "c", "depends_on": ["b"]}]);
    world.json(&world.graph(json!({"tasks": tasks})), 0);
    assert_eq!(world.sh(r#"cd "$SHARED"; grep -c '' "set-ups $(cat checks)""#), "2", "for the base, and for a");
}
