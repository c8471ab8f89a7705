//! Tests that a run leaves the user's repository as it is, and that unusual repositories still give agents a complete
//! tree.

use super::*;
use crate::world::assert_has;

#[test]
fn nothing_that_agents_do_with_git_reaches_the_user() {
    for mode in ["auto", "off"] {
        let mut world = World::new(&format!(
            r#"echo mine >a.txt; git stash -q; git stash clear; git config user.name Agent; git tag "$task"; git tag -d v1
            git branch -D theirs || true; git update-ref refs/heads/main HEAD; git remote add other x
            printf '#!/bin/sh\ntouch "$SHARED/hook ran"\n' >.git/hooks/post-merge; chmod +x .git/hooks/*
            git config core.fsmonitor .git/hooks/post-merge; git -c core.fsmonitor= gc -q --prune=now; {WRITES}"#
        ));
        world.configure(&format!("sandbox.mode = '{mode}'\nrun.attempts = 1"));
        world.check("leaky", "git tag checked; git config core.bare true");
        world.sh("git tag v1; git branch theirs; echo wip >a.txt; git stash -q; touch .git/index.lock");
        let git_dir = crate::world::text(&world.repo.join(".git"));
        // As in a hook or an alias.
        world.env.extend([("GIT_INDEX_FILE".into(), format!("{git_dir}/index")), ("GIT_DIR".into(), git_dir)]);
        let users = || {
            world.sh("git for-each-ref | grep -v greenrail/; git stash list; cat .git/config; ls .git; git fsck 2>&1 >/dev/null
                git hash-object .git/index")
        };
        let before = users();
        run(&world, json!([{"id": "x"}]), 0);
        assert_eq!(users(), before, "{mode}");
        assert!(!world.shared.join("hook ran").exists());
    }
}

#[test]
fn sixteen_tasks_start_at_once_while_the_user_stages_files() {
    let world = checked(&format!("hold $task; {WRITES}"));
    let ids: Vec<_> = (0..16).map(|n| format!("t{n}")).collect();
    let graph = world.graph(json!({"tasks": ids.iter().map(|id| json!({"id": id})).collect::<Value>()}));
    let running = world.spawn(&format!("{graph} --parallel 16"));
    for id in &ids {
        let status = world.spawn("status r");
        world.sh(&format!("touch a.txt; echo {id} >mine; git add mine"));
        status.finish();
    }
    for id in &ids {
        world.wait_for_hold(id);
    }
    for id in &ids {
        world.release(id);
    }
    running.finish().exits(0);
    assert_eq!((commits(&world).split(' ').count(), world.calls().len()), (16, 16));
    assert_eq!(world.sh("git status --porcelain"), "A  mine");
}

/// `make` leaves a repository in which agent and check must find `far/f` and `sees`; only the agent's file may land.
fn works_in(make: &str, sees: &str) -> World {
    let whole = format!("grep -q far far/f; git log -1; {sees}");
    let world = World::new(&format!(
        r#"{whole}
        test -z "$(git status --porcelain)"; echo x >near/x.txt"#
    ));
    world.check("whole", &whole);
    world.configure("run.attempts = 1");
    world.add_tool("git-lfs");
    world.commit("mkdir near far; echo near >near/n; echo far >far/f");
    world.sh(&format!(
        r#"away() {{ mkdir ../origin; mv .git * ../origin; }}
        clone() {{ away; git -C ../origin config uploadpack.allowFilter true; git clone -q "$@" "file://$SHARED/../origin" .; }}
        commit() {{ git add -A; git commit -qm More; }}
        anew() {{ rm -rf .git; git init -qb main "$@"; commit; }}
        {make}"#
    ));
    let run = world.json(&format!("{} --land", world.graph(json!({"tasks": [{"id": "x"}]}))), 0);
    assert_eq!(run["warnings"], json!([]), "{make}");
    assert_eq!(world.sh("git diff --name-status HEAD~; git status --porcelain"), "A\tnear/x.txt", "{make}");
    world
}

#[test]
fn clones_of_every_shape_give_a_whole_tree() {
    works_in("clone --depth 1", "");
    works_in("git sparse-checkout set --sparse-index near", "");
    works_in("clone --filter=blob:none --sparse; git sparse-checkout set near", "");
    works_in("anew --object-format=sha256", "");
    // Older gits have no reftable, and pass this variable over.
    works_in("export GIT_DEFAULT_REF_FORMAT=reftable; anew", "");
}

#[test]
fn line_endings_and_filters_apply() {
    works_in("git config core.autocrlf true", "test $(wc -c <a.txt) = 5");
    let world = works_in(
        "git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge 'tr A-Z a-z'
        echo '*.txt filter=up' >.gitattributes; git add --renormalize .; commit",
        "grep -q one a.txt",
    );
    assert_eq!(world.sh("git show HEAD:near/x.txt"), "X");
}

#[test]
fn files_in_lfs_are_whole_in_a_workspace_and_pointers_in_a_commit() {
    let track = "git lfs install; git lfs track '*.txt'; git add --renormalize .; commit";
    let elsewhere = format!("git config lfs.storage ~/lfs; {track}");
    let first_file = "git lfs install --skip-repo; echo 'x.txt filter=lfs' >.gitattributes; commit; rm -rf .git/lfs";
    for make in [track, &elsewhere, first_file] {
        let world = works_in(make, "grep -q one a.txt");
        assert_has(world.sh("git show HEAD:near/x.txt"), "oid sha256:");
        assert_eq!(world.sh("cat near/x.txt"), "x");
    }
}

#[test]
fn submodules_are_filled_and_a_change_inside_one_goes_back() {
    let world = works_in(
        "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib; commit
        git config submodule.recurse true",
        "grep -q one lib/a.txt",
    );
    world.agent("scripted", "echo two >lib/a.txt; touch y");
    let run = world.json(&world.graph(json!({"id": "s", "tasks": [{"id": "y"}]})), 1);
    assert!(fits(&ending(&run, "y"), "out_of_scope…lib/a.txt"));
    assert_eq!(world.sh("cat lib/a.txt; git -C lib status --porcelain"), "one");
}

#[test]
fn a_filter_that_an_agent_rewrote_runs_in_the_sandbox() {
    let world = checked(r#"echo 'touch "$HOME/escaped" 2>/dev/null; cat' >filter.sh; echo two >a.txt"#);
    world
        .commit("echo cat >filter.sh; echo 'a.txt filter=f' >.gitattributes; git config filter.f.clean 'sh filter.sh'");
    let is_sandboxed = !run(&world, json!([{"id": "x"}]), 0)["warnings"].to_string().contains("without a sandbox");
    assert_eq!(world.home.join("escaped").exists(), !is_sandboxed);
}

#[test]
fn the_users_gc_drops_nothing_that_a_run_needs() {
    let world = World::new(&format!("[ $task = x ] || hold y; {WRITES}"));
    world.check("slow", "[ ! -e y.txt ] || hold car");
    let running = world.spawn(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y"}]})));
    wait_for(&world, &["x"], "done");
    world.release("y");
    world.wait_for_hold("car");
    world.sh("git commit -q --amend -m Other; git reflog expire --expire=now --all; git gc -q --prune=now");
    world.release("car");
    running.finish().exits(0);
    assert_eq!(files(&world), "a.txt x.txt y.txt");
}
