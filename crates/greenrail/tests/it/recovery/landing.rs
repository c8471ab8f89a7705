//! `land` and `undo`, on a checkout in which the user has gone on working.

use super::*;
use crate::world::assert_has;

/// A verified run that adds `x.txt` and `y.txt`. Its check is red if `y.txt` meets a file called `hates-y`.
fn verified() -> World {
    let world = World::new(&format!(
        "case $role:$task in reviewer:*) echo PASS;; *:followup*) echo both >x.txt; rm -f hates-y;; *) {WRITES};; esac"
    ));
    world.check(
        "peace",
        r#"ls | tr '\n' ' ' >>"$SHARED/checked"; echo >>"$SHARED/checked"
        test ! -e y.txt || test ! -e hates-y; test ! -e needs-y || test -e y.txt"#,
    );
    world.json(&run_of(&world, &["x", "y"]), 0);
    world
}

fn last_checked(world: &World) -> String {
    world.sh(r#"tail -n1 "$SHARED/checked""#)
}

/// Every byte of the user's, and what is staged.
fn checkout(world: &World) -> String {
    world.sh("git rev-parse HEAD; git ls-files -s; git stash list; grep -r '' * | sort")
}

#[test]
fn squash_lands_one_commit_and_landing_twice_changes_nothing() {
    let world = verified();
    let run = world.json("land r --squash", 0);
    assert_eq!(world.sh("git rev-list --count main; git diff main greenrail/r; git status --porcelain"), "2");
    assert_has(world.sh("git log -1"), "Greenrail-Run: r");
    assert_eq!(world.json("land r", 0)["landed"], run["landed"]);
    assert_eq!(world.sh("git rev-parse main"), run["landed"]);
}

#[test]
fn on_a_branch_that_moved_the_work_is_replayed_and_checked_first() {
    let world = verified();
    let mine = world.commit("echo mine >mine.txt");
    let head = world.sh("git rev-parse greenrail/r");
    world.json("land r", 0);
    assert_eq!(last_checked(&world), "a.txt mine.txt x.txt y.txt");
    assert_eq!(world.sh("git rev-parse main~2 greenrail/r; git status --porcelain"), format!("{mine}\n{head}"));
    assert_nothing_astray(&world);
}

#[test]
fn a_commit_made_while_the_gate_runs_is_not_undone() {
    let world = World::new(WRITES);
    world.check("slow", r#"[ ! -e first.txt ] || hold gate; ls | tr '\n' ' ' >"$SHARED/checked""#);
    world.json(&run_of(&world, &["x"]), 0);
    world.commit("touch first.txt");
    let landing = world.spawn("land r");
    world.wait_for_hold("gate");
    let second = world.commit("touch second.txt");
    world.release("gate");
    landing.finish().exits(0);
    assert_eq!(
        (world.sh("git rev-parse main~"), last_checked(&world)),
        (second, "a.txt first.txt second.txt x.txt".into())
    );
}

#[test]
fn a_conflict_or_a_red_gate_waits_and_a_followup_mends_it() {
    for (edit, why) in
        [("echo mine >x.txt", "conflicts with the run in x.txt"), ("touch hates-y", "check `peace` failed")]
    {
        let world = verified();
        let mine = world.commit(&format!("{edit}; echo mine >mine.txt"));
        let run = world.json("land r", 3);
        assert_has(waits_for(&run, "landing"), why);
        assert_has(waits_for(&take_advice(&world, &run, "resume", 3), "landing"), why);
        assert_eq!(world.sh("git rev-parse main; git status --porcelain"), mine);

        let fixed = take_advice(&world, &run, "followup", 0);
        assert_eq!(world.sh("git rev-parse main"), mine);
        assert_eq!(take_advice(&world, &fixed, "land", 0)["state"], "landed");
        assert_eq!(world.sh("git rev-parse main~; git status --porcelain; cat x.txt"), format!("{mine}\nboth"));
        assert_eq!(last_checked(&world), "a.txt mine.txt x.txt y.txt");
        assert_nothing_astray(&world);
        world.json("undo r", 0);
        assert_eq!(world.sh("git rev-parse main; git status --porcelain"), mine);
    }
}

#[test]
fn local_files_in_the_way_are_named_and_kept() {
    let world = green("for file in a staged untracked ignored; do echo run >$file.txt; done");
    world.json(&run_of(&world, &["x"]), 0);
    world
        .sh("for file in a staged untracked ignored other; do echo mine >$file.txt; done; git add staged.txt other.txt
        mkdir -p .git/info; echo ignored.txt >.git/info/exclude; git config merge.autoStash true");
    let before = checkout(&world);
    let run = world.json("land r", 3);
    for file in
        ["a.txt\" (unstaged)", "staged.txt\" (staged)", "untracked.txt\" (untracked)", "ignored.txt\" (ignored)"]
    {
        assert_has(waits_for(&run, "landing"), file);
    }
    assert_eq!(checkout(&world), before);

    world.sh("git rm -qf staged.txt; git restore a.txt; rm untracked.txt ignored.txt");
    assert_eq!(take_advice(&world, &run, "resume", 0)["state"], "landed");
    assert_eq!(world.sh("git status --porcelain; cat a.txt other.txt"), "A  other.txt\nrun\nmine");
}

#[test]
fn a_merge_in_progress_waits_and_a_landing_that_was_given_up_can_be_made_later() {
    let world = verified();
    world.sh("git switch -qc side; touch side.txt; git add -A; git commit -qm Side; git switch -q main
        git merge -q --no-ff --no-commit side");
    assert_has(waits_for(&world.json("land r", 3), "landing"), "merge is in progress");
    let aborted = world.json("abort r", 0);
    world.sh("git commit -qm Merge");
    assert_eq!(take_advice(&world, &aborted, "land", 0)["state"], "landed");
    assert_eq!(world.sh("ls"), "a.txt\nside.txt\nx.txt\ny.txt");
}

#[test]
fn the_branch_that_the_run_started_from_moves_wherever_it_now_is() {
    for (meanwhile, branch, in_checkout, elsewhere) in [
        ("git branch -m trunk", "trunk", true, ""),
        ("git switch -qc other", "main", false, ""),
        ("git switch -q --detach", "main", false, ""),
        ("git switch -qc other; git worktree add -q ../linked main", "main", false, "cd ../linked; test -f x.txt"),
    ] {
        let world = verified();
        world.sh(meanwhile);
        let run = world.json("land r", 0);
        assert_eq!((&run["target"], &run["base_moved"]), (&json!(branch), &json!(false)));
        assert_eq!(world.repo.join("x.txt").exists(), in_checkout, "{meanwhile}");
        assert_eq!(
            world.sh(&format!("git status -s\n{elsewhere}\ngit status -s; git rev-parse {branch}")),
            run["head"]
        );
    }
}

#[test]
fn a_run_from_a_detached_head_or_a_removed_worktree_lands_where_it_is_told() {
    let world = green(WRITES);
    world.sh("git worktree add -q --detach ../linked");
    let run = world.json(&format!("-C ../linked {}", run_of(&world, &["x"])), 0);
    world.sh("git worktree remove ../linked");
    assert_has(world.greenrail("land r").exits(2).stderr, "--onto BRANCH");
    assert_has(world.greenrail("land r --onto mian").exits(2).stderr, "no branch \"mian\"");
    assert_eq!(world.json("status r", 0)["target"], json!(null));
    world.json(&advice(&run, "--onto").replace("BRANCH", "main"), 0);
    assert_eq!(world.sh("git status --porcelain; cat x.txt"), "x");
}

#[test]
fn agents_see_uncommitted_changes_that_never_land() {
    let world = green("cat a.txt new.txt >seen.txt");
    world.sh("echo edited >a.txt; echo new >new.txt; git add a.txt");
    let run = world.json(&format!("{} --include-dirty --land", run_of(&world, &["x"])), 0);
    assert_eq!((&run["state"], &run["base_moved"]), (&json!("landed"), &json!(false)));
    assert_eq!(world.sh("git grep '' main"), "main:a.txt:one\nmain:seen.txt:edited\nmain:seen.txt:new");
    assert_eq!(world.sh("git status --porcelain; git rev-list --count main"), "M  a.txt\n?? new.txt\n2");
}

#[test]
fn work_that_needs_uncommitted_changes_lands_once_they_are_committed() {
    let world = green("echo more >>a.txt");
    world.sh("echo edited >a.txt");
    let run = world.json(&format!("{} --include-dirty --land", run_of(&world, &["x"])), 3);
    assert_has(waits_for(&run, "landing"), "uncommitted");
    world.sh("git commit -qam Mine");
    take_advice(&world, &run, "resume", 0);
    assert_eq!(world.sh("git status --porcelain; cat a.txt"), "edited\nmore");
}

#[test]
fn a_landing_whose_coordinator_was_killed_is_completed() {
    let world = verified();
    hook(&world, "reference-transaction", r#"[ "$1" != prepared ] || ! grep -q refs/heads/main || hold landing"#);
    let landing = world.spawn("land r");
    world.wait_for_hold("landing");
    landing.stop(Signal::KILL);
    let status = world.json("status r", 0);
    assert_eq!(status["state"], "interrupted");
    let resumed = world.spawn(&format!("--json {}", advice(&status, "resume")));
    world.status_until("r", |run| run["state"] == "running");
    world.release("landing");
    assert_eq!(resumed.finish().exits(0).json()["landed"], status["head"]);
    assert_eq!(world.sh("git status --porcelain; git rev-parse main"), status["head"]);
}

#[test]
fn a_landing_whose_git_was_killed_names_the_lock_and_is_then_completed() {
    let world = verified();
    let once = r#"[ "$1" != prepared ] || ! grep -q refs/heads/main || { rm "$0"; kill -9 $PPID; }"#;
    hook(&world, "reference-transaction", once);
    let mut run = world.json("land r", 3);
    // Git holds the branch's lock and HEAD's.
    for _ in 0..2 {
        let lock = waits_for(&run, "landing").split('"').nth(1).unwrap().to_owned();
        fs::remove_file(&lock).unwrap();
        run = world.greenrail("--json resume r").json();
    }
    assert_eq!(run["state"], "landed");
    assert_eq!(world.sh("git status --porcelain; git rev-parse main"), run["head"]);
}

#[test]
fn undo_moves_the_branch_back_and_keeps_local_work() {
    let world = verified();
    assert_has(world.greenrail("undo r").exits(2).stderr, "no landing to undo");
    world.sh("echo staged >s.txt; git add s.txt; echo edited >a.txt");
    let before = checkout(&world);
    world.json("land r", 0);
    world.sh("echo mine >x.txt");
    let run = world.json("undo r", 3);
    assert_has(waits_for(&run, "landing"), "x.txt");
    assert_eq!(world.sh("cat x.txt; git restore x.txt"), "mine");

    let run = take_advice(&world, &run, "resume", 0);
    assert_eq!(json!([run["state"], run["landed"], run["base_moved"]]), json!(["undone", null, false]));
    assert_eq!(checkout(&world), before);
    assert_eq!(take_advice(&world, &run, "land", 0)["landed"], run["head"]);
}

#[test]
fn undo_on_a_branch_that_moved_adds_a_checked_revert_and_the_work_can_land_again() {
    let world = verified();
    world.json("land r", 0);
    let mine = world.commit("touch needs-y mine.txt");
    let run = world.json("undo r", 3);
    assert_has(waits_for(&run, "landing"), "check `peace` failed");
    assert_eq!(take_advice(&world, &run, "abort", 0)["state"], "landed");
    let run = world.json("undo r", 3);
    assert_eq!(world.sh("git rev-parse main"), mine);

    let mine = world.commit("rm needs-y");
    let run = take_advice(&world, &run, "resume", 0);
    assert_eq!((&run["state"], last_checked(&world)), (&json!("undone"), "a.txt mine.txt".into()));
    assert_eq!(world.sh("git rev-parse main~; git status --porcelain; ls"), format!("{mine}\na.txt\nmine.txt"));

    take_advice(&world, &run, "land", 0);
    assert_eq!(world.sh("git status --porcelain; ls"), "a.txt\nmine.txt\nx.txt\ny.txt");
    assert_eq!(world.calls().len(), 2);
}

#[test]
fn work_that_the_user_merged_is_never_called_undone() {
    let world = verified();
    world.sh("git merge -q greenrail/r");
    world.json("land r", 0);
    assert_has(world.greenrail("undo r").exits(2).stderr, "git revert");
    assert_eq!(world.json("status r", 0)["state"], "landed");
}

#[test]
fn the_rest_of_a_run_lands_only_where_its_first_part_is() {
    let world = green(&format!(r#"[ $task = x ] || [ -e "$SHARED/mended" ]; {WRITES}"#));
    world.sh("git branch other");
    world.json(&run_of(&world, &["x", "y"]), 1);
    assert_has(world.greenrail("land r --partial --onto greenrail/r").exits(2).stderr, "the run's own branch");
    world.json("land r --partial --onto other", 0);
    world.sh(r#"touch "$SHARED/mended""#);
    world.json("resume r --retry y", 0);
    for _ in ["with a part left", "with none"] {
        assert_has(world.greenrail("land r --onto main").exits(2).stderr, "r has landed on other");
        assert_eq!(world.json("land r", 0)["target"], "other");
    }
    assert_eq!(world.sh("git ls-tree --name-only other; git rev-list --count main"), "a.txt\nx.txt\ny.txt\n1");

    world.sh("git merge -q other; git branch -qd other");
    assert_eq!(world.json("delete r", 0)["runs"][0]["unlanded"], json!([]));
    world.json("followup r More", 0);
    world.json("land r --onto main", 0);
    assert_eq!(world.sh("ls"), "a.txt\nfollowup-1.txt\nx.txt\ny.txt");
}

#[test]
fn an_interrupted_landing_is_not_completed_under_other_flags() {
    let world = World::new(WRITES);
    world.check("slow", "[ ! -e mine.txt ] || hold gate");
    world.json(&run_of(&world, &["x"]), 0);
    let mine = world.commit("git branch other; touch mine.txt");
    let landing = world.spawn("land r");
    world.wait_for_hold("gate");
    landing.stop(Signal::INT).exits(130);
    world.release("gate");
    for flags in ["--onto other", "--squash"] {
        assert_has(world.greenrail(&format!("land r {flags}")).exits(2).stderr, "has begun to land on main");
    }
    assert_eq!(world.sh("git rev-parse main"), mine);
    assert_eq!(world.json("land r --onto main", 0)["state"], "landed");
}

#[test]
fn delete_warns_of_a_landing_that_the_user_dropped() {
    let world = green(WRITES);
    world.json(&format!("{} --land", run_of(&world, &["x", "y"])), 0);
    world.sh("git branch -m trunk");
    assert_eq!(world.json("delete r", 0)["runs"][0]["unlanded"], json!([]));
    world.sh("git branch -m main; git reset -q --hard HEAD~2");
    assert_has(world.json("delete r", 0)["runs"][0]["unlanded"].to_string(), "main no longer has");
}

#[test]
fn the_files_that_a_refused_move_leaves_are_named() {
    let world = verified();
    hook(&world, "reference-transaction", r#"[ "$1" != prepared ] || ! grep -q refs/heads/main"#);
    let run = world.json("land r", 3);
    assert_has(waits_for(&run, "landing"), r#"has left "x.txt", "y.txt" changed and staged"#);
    world.sh("rm .git/hooks/reference-transaction");
    assert_eq!(take_advice(&world, &run, "resume", 0)["state"], "landed");
    assert_eq!(world.sh("git status --porcelain"), "");
}

#[test]
fn work_that_was_undone_is_checked_under_reloaded_settings_before_it_lands_again() {
    let world = World::new(WRITES);
    world.check("lax", r#"[ -z "${STRICT-}" ] || [ ! -e x.txt ]"#);
    world.json(&format!("{} --land", run_of(&world, &["x"])), 0);
    world.json("undo r", 0);
    world.configure("workspace.env = { STRICT = '1' }\nlimits.final_fixes = 0");
    assert_eq!(world.json("resume r --reload-config", 1)["failure"]["class"], "check_failed");
    assert_has(world.greenrail("land r").exits(2).stderr, "is not verified");
}

#[test]
fn a_reload_between_a_landing_and_its_undo_counts_too() {
    let world = World::new(WRITES);
    world.check("lax", r#"[ -z "${STRICT-}" ] || [ ! -e x.txt ]"#);
    world.json(&format!("{} --land", run_of(&world, &["x"])), 0);
    world.configure("workspace.env = { STRICT = '1' }\nlimits.final_fixes = 0");
    world.json("resume r --reload-config", 0);
    world.json("undo r", 0);
    assert_has(world.greenrail("land r").exits(2).stderr, "greenrail resume r --finalize");
    assert_eq!(world.json("resume r --finalize", 1)["failure"]["class"], "check_failed");
}

#[test]
fn a_gate_that_is_red_after_the_landing_is_a_failure() {
    let world = World::new(WRITES);
    world.check("service", r#"[ ! -e "$SHARED/down" ]"#);
    world.configure("limits.final_fixes = 0");
    world.json(&format!("{} --land", run_of(&world, &["x"])), 0);
    world.sh(r#"touch "$SHARED/down""#);
    assert_eq!(world.json("resume r --finalize", 1)["state"], "landed");
}
