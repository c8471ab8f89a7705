//! Tests of `delete`, `gc`, and the size limit of the pool of workspaces.

use super::*;
use crate::world::assert_has;

fn run_called(world: &World, id: &str) -> String {
    world.graph(json!({"id": id, "tasks": [{"id": id}]}))
}

fn refs(world: &World) -> String {
    world.sh("git for-each-ref --format='%(refname)'")
}

fn workspaces(world: &World) -> usize {
    world.sh(r#"find "$GREENRAIL_HOME/pools" -name 'work-*' -prune"#).lines().count()
}

#[test]
fn delete_previews_and_then_removes_only_what_is_the_runs() {
    let world = green(WRITES);
    world.sh("git branch greenrail/mine; git tag r; git worktree add -q ../linked -b theirs");
    world.json(&run_called(&world, "r-2"), 0);
    let others = refs(&world);
    world.json(&run_of(&world, &["x"]), 0);
    let all = refs(&world);
    for preview in ["delete r", "delete r --force --dry-run"] {
        assert_has(world.greenrail(preview).exits(0).stdout, "not landed: the commits of x on greenrail/r");
        assert_eq!(refs(&world), all);
    }

    let opened = world.greenrail("open r").exits(0).stdout;
    world.sh(&format!(
        r#"touch "$SHARED/precious"; cd '{}'; ln -s "$SHARED" link; mkdir -p sealed/in; chmod -R a-w sealed"#,
        opened.trim_end()
    ));
    world.greenrail("delete r --force").exits(0);
    assert_eq!(refs(&world), others);
    assert_eq!(world.sh(r#"ls "$GREENRAIL_HOME/runs" ; ls ../linked; test -e "$SHARED/precious""#), "r-2\na.txt");
    assert_eq!(world.json("list", 0).as_array().unwrap().len(), 1);
    // The id is free again, and nothing of the old run's is taken for the new one's.
    world.json(&run_of(&world, &["y"]), 0);
    assert_eq!(world.sh("git ls-tree --name-only greenrail/r"), "a.txt\ny.txt");
}

#[test]
fn delete_leaves_a_run_branch_that_the_user_has_taken_over() {
    let commit = "git switch -q greenrail/r; git commit -q --allow-empty -m Mine; git switch -q main";
    for (meanwhile, why) in [("git switch -q greenrail/r", "checked out"), (commit, "not the run's")] {
        let world = green(WRITES);
        world.json(&run_of(&world, &["x"]), 0);
        world.sh(meanwhile);
        for command in ["delete r", "delete r --force"] {
            assert_has(world.json(command, 0)["runs"][0]["kept"].to_string(), why);
        }
        assert_eq!(refs(&world), "refs/heads/greenrail/r\nrefs/heads/main");
    }
}

#[test]
fn a_run_at_work_is_neither_deleted_nor_collected() {
    let world = green(&format!("{WRITES}; hold work"));
    let running = world.spawn(&run_of(&world, &["x"]));
    world.wait_for_hold("work");
    let refuses = || {
        assert_has(world.greenrail("delete r --force").exits(2).stderr, "greenrail abort r");
        assert_has(world.greenrail("delete r").exits(0).stdout, "not saved yet");
        assert_eq!(world.json("gc --older-than 0s --force", 0)["runs"], json!([]));
    };
    world.configure("[pool]\nmax_size = \"1 B\"");
    refuses();
    running.stop(Signal::KILL);
    refuses();
    world.release("work");
    world.json("resume r", 0);
    assert_eq!((world.sh("git show greenrail/r:x.txt").as_str(), world.calls().len()), ("x", 1));
}

#[test]
fn a_run_whose_repository_is_gone_can_be_deleted_with_its_agents() {
    let world = green("hold work");
    let running = world.spawn(&run_of(&world, &["x"]));
    world.wait_for_hold("work");
    running.stop(Signal::KILL);
    world.sh("mv .git ../moved");
    assert_has(world.greenrail("resume r").exits(1).stderr, "greenrail delete r");
    world.greenrail("delete r --force").exits(0);
    until("the agent's end", || processes(&world).is_empty());
    world.greenrail("gc --force").exits(0);
    assert_eq!(workspaces(&world), 0);
}

#[test]
fn gc_says_what_it_would_drop_and_takes_only_old_runs() {
    let world = green(WRITES);
    world.json(&format!("{} --land", run_called(&world, "landed")), 0);
    world.json(&run_called(&world, "unlanded"), 0);
    assert_eq!(world.json("gc --force", 0)["runs"], json!([]));
    let preview = world.json("gc --older-than 0s", 0);
    let dropped: Vec<_> =
        preview["runs"].as_array().unwrap().iter().map(|run| json!([run["id"], run["unlanded"]])).collect();
    assert_eq!(
        json!(dropped),
        json!([["unlanded", ["the commits of unlanded on greenrail/unlanded"]], ["landed", []]])
    );

    let page = world.greenrail("gc --older-than 0s").exits(0).stdout;
    let confirmation = page.lines().last().and_then(|line| line.trim().strip_prefix("greenrail ")).unwrap();
    assert_eq!(world.json(confirmation, 0)["runs"], preview["runs"]);
    assert_eq!((refs(&world), world.json("list", 0)), ("refs/heads/main".into(), json!([])));
    assert_eq!(world.sh("cat landed.txt"), "landed");
}

#[test]
fn gc_shows_its_progress_through_many_runs() {
    let world = green(WRITES);
    world.json(&run_called(&world, "original"), 0);
    assert_eq!(world.greenrail("gc --older-than 0").exits(0).stderr, "");
    let copy = "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 100)
        INSERT INTO runs (id, repo, created, next_seq, summary)
        SELECT 'copy-' || n, repo, created, next_seq, replace(summary, 'original', 'copy-' || n) FROM copies, runs;
        INSERT INTO records (run, seq, version, json)
        SELECT id, seq, version, replace(json, 'original', id) FROM runs, records WHERE run = 'original' AND id != run;";
    rusqlite::Connection::open(world.state.join("store/store.db")).unwrap().execute_batch(copy).unwrap();
    let progress = world.greenrail("gc --older-than 0").exits(0).stderr;
    assert_eq!(progress, "Finding old runs: 100 of 101\nLooking at what would go: 100 of 101\n");
}

#[test]
fn the_pool_is_kept_within_its_bound_and_links_are_never_followed() {
    let world = green(&format!(
        r#"{WRITES}; rm -f node_modules build; ln -s "$SHARED/modules" node_modules; ln -s "$SHARED/modules" build"#
    ));
    world.commit(
        r#"printf 'node_modules\nbuild\n' >.gitignore; mkdir "$SHARED/modules"; echo mine >"$SHARED/modules/m""#,
    );
    world.json(&run_called(&world, "one"), 0);
    world.json(&run_called(&world, "two"), 0);
    let warm = workspaces(&world);
    assert!(warm >= 2);

    world.configure("[pool]\nmax_size = \"1 KiB\"");
    let preview = world.json("gc", 0);
    assert_eq!((preview["workspaces"]["removed"].as_array().unwrap().len(), workspaces(&world)), (warm, warm));
    world.json("gc --force", 0);
    assert_eq!(workspaces(&world), 0);
    world.json(&run_called(&world, "three"), 0);
    assert_eq!(workspaces(&world), 0);
    assert_eq!(world.sh(r#"cat "$SHARED/modules/m"; git show greenrail/three:three.txt"#), "mine\nthree");
}

#[test]
fn the_end_of_a_run_measures_no_workspace_that_was_measured_lately() {
    let world = green(&format!(
        "{WRITES}; [ $task != grows ] || {{ mkdir -p target; head -c 9000000 /dev/urandom >target/big; }}"
    ));
    world.commit("echo target >.gitignore");
    world.configure("[pool]\nmax_size = \"8 MB\"");
    let has_grown = || !world.sh(r#"find "$GREENRAIL_HOME/pools" -name big"#).is_empty();
    world.json(&run_called(&world, "first"), 0);
    world.json(&run_called(&world, "grows"), 0);
    assert!(has_grown());
    // As if the measurements had been taken long ago.
    world.sh(r#"find "$GREENRAIL_HOME/pools" -name size -exec touch -t 202001010000 {} +"#);
    world.json(&run_called(&world, "later"), 0);
    assert!(!has_grown());
}
