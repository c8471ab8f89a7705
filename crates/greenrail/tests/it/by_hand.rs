//! What the user does with git to a run's work: commits on the run branch, conflicts resolved by hand, fixes of finished
//! tasks, and landings that are reset away.

use crate::world::{World, assert_has, row, rows, task};
use serde_json::json;

/// A verified run `r` whose tasks `x` and `y` write `x.txt` and `y.txt`. Its check notes each tree that it sees.
fn verified() -> World {
    let world = World::tiered("did");
    world.check("seen", r#"cat *.txt | tr '\n' ' ' >"$SHARED/checked""#);
    world.json(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]})), 0);
    world
}

/// Runs a script on the run branch, in the user's checkout.
fn on_run_branch(world: &World, script: &str) -> String {
    world.sh(&format!("git switch -q greenrail/r\n{script}\ngit switch -q main"));
    world.sh("git rev-parse greenrail/r")
}

#[track_caller]
fn assert_landed_as_checked(world: &World, files: &str) {
    assert_eq!(world.sh(r#"git status --porcelain; cat *.txt | tr '\n' ' '"#), files);
    assert_eq!(world.sh(r#"cat "$SHARED/checked""#), files);
    assert_eq!(world.calls().len(), 2, "no agent is called");
}

#[test]
fn the_run_branch_is_checked_and_lands_as_the_user_left_it() {
    for (edit, files) in [
        ("echo mine >z.txt; git add -A; git commit -qm Mine", "one 1 1 mine"),
        ("echo mine >y.txt; git commit -qa --amend --no-edit", "one 1 mine"),
        ("git commit -q --amend -m Better", "one 1 1"),
        ("git reset -q --soft main; echo mine >x.txt; git commit -qam Both", "one mine 1"),
    ] {
        let world = verified();
        let tip = on_run_branch(&world, edit);
        assert_has(world.json("status r", 0)["warnings"].to_string(), "not verified yet");
        assert_eq!(world.greenrail("diff r").exits(0).stdout.contains("+mine"), files.contains("mine"));
        let run = world.json("land r", 0);
        assert_eq!(row(&run, "state head landed"), format!("landed {tip} {tip}"));
        assert_eq!(row(&run, "tasks/2/origin tasks/2/state warnings"), "user done []");
        assert_landed_as_checked(&world, files);
        world.json("undo r", 0);
        assert_eq!(world.sh("ls"), "a.txt");
    }
}

#[test]
fn a_commit_that_the_user_dropped_does_not_land() {
    let world = verified();
    world.sh("git branch -f greenrail/r greenrail/r~");
    world.json("land r", 0);
    assert_eq!(world.sh("ls; git rev-parse main"), world.sh("echo a.txt; echo x.txt; git rev-parse greenrail/r"));
    assert_has(world.json("report r", 0)["notes"].to_string(), "removes the commits of y");
}

#[test]
fn a_red_commit_of_the_users_calls_no_agent_and_lands_once_they_have_fixed_it() {
    let world = verified();
    let main = world.sh("git rev-parse main");
    on_run_branch(&world, "echo Broken by hand >bad; git add -A; git commit -qm Mine");
    let run = world.json("land r", 1);
    assert_eq!(row(&run, "state failure/class landed"), "failed check_failed -");
    assert_has(run["failure"]["message"].to_string(), "Broken by hand");
    assert_eq!(world.sh("git rev-parse main"), main);

    on_run_branch(&world, "git rm -q bad; echo mine >x.txt; git commit -qam Fixed");
    world.json("land r", 0);
    assert_landed_as_checked(&world, "one mine 1");
}

#[test]
fn a_landing_conflict_can_be_resolved_with_git() {
    let resolve = "echo both >x.txt; git add x.txt";
    let merge = format!("git merge -q main || true; {resolve}; git commit -qm Merge");
    let rebase = format!("git rebase -q main || true; {resolve}; GIT_EDITOR=true git rebase --continue");
    for (how, command, moves_on) in
        [(&merge, "land r", false), (&merge, "resume r", true), (&rebase, "resume r", false), (&rebase, "land r", true)]
    {
        let world = verified();
        world.commit("echo theirs >x.txt");
        assert_has(world.json("land r", 3)["waiting"].to_string(), "git rebase --onto main");
        let tip = on_run_branch(&world, how);
        if moves_on {
            world.commit("echo later >z.txt");
        }
        assert_eq!(world.json(command, 0)["state"], "landed");
        assert_landed_as_checked(&world, if moves_on { "one both 1 later" } else { "one both 1" });
        assert_eq!(world.sh("git rev-parse main") == tip, !moves_on);
    }
}

#[test]
fn an_amend_after_the_landing_lands_as_the_difference() {
    let world = verified();
    let landed = world.json("land r", 0)["landed"].clone();
    on_run_branch(&world, "git rm -q y.txt; echo mine >z.txt; git add -A; git commit -q --amend --no-edit");
    assert_eq!(world.json("status r", 0)["next"], json!(["greenrail land r"]));
    world.json("land r", 0);
    assert_landed_as_checked(&world, "one 1 mine");
    assert_eq!(world.sh("git rev-parse main~"), landed);
}

#[test]
fn what_the_run_started_from_and_the_branch_lacks_does_not_land_by_hand() {
    let merge = "git merge -q main || true; echo both >x.txt; git commit -qam Merge";
    let rebase = "git rebase -q main || true; echo both >x.txt; git add x.txt; GIT_EDITOR=true git rebase --continue";
    for (is_committed, how) in [(false, merge), (false, rebase), (true, merge)] {
        let world = World::tiered("did");
        world.sh("echo draft >draft.txt");
        if is_committed {
            world.commit("touch kept.md");
        }
        world.json(&format!("{} --include-dirty", world.one_task("r")), 0);
        let amend = if is_committed { "--amend" } else { "" };
        world.sh(&format!("rm draft.txt; echo theirs >x.txt; git add -A; git commit -q {amend} -m RemoteCommits"));
        world.json("land r", 3);
        on_run_branch(&world, how);
        world.json("land r", 0);
        assert_eq!(world.sh("ls *.txt; cat x.txt; git log --format=%s -- draft.txt"), "a.txt\nx.txt\nboth", "{how}");
    }
}

#[test]
fn a_run_branch_that_was_rebased_on_an_older_branch_lands_only_its_own_work() {
    for onto in ["main", "release"] {
        let world = World::tiered("did");
        world.commit("git branch release; touch feature.txt");
        world.json(&world.one_task("r"), 0);
        let tip = on_run_branch(&world, "git rebase -q --onto release main");
        world.json(&format!("land r --onto {onto}"), 0);
        let files = if onto == "main" { "a.txt\nfeature.txt\nx.txt" } else { "a.txt\nx.txt" };
        assert_eq!(world.sh(&format!("git ls-tree --name-only {onto}")), files);
        assert_eq!(world.sh(&format!("git rev-parse {onto}")) == tip, onto == "release");
    }
}

#[test]
fn delete_keeps_a_run_branch_with_commits_of_the_users_that_have_not_landed() {
    let world = verified();
    let tip = on_run_branch(&world, "git commit -q --allow-empty -m Mine");
    world.json("resume r", 0);
    world.json("delete r --force", 0);
    assert_eq!(world.sh("git rev-parse greenrail/r"), tip);
}

#[test]
fn a_second_fix_from_one_folder_takes_the_place_of_the_first() {
    let world = verified();
    let folder = world.greenrail("open r x").exits(0).stdout.trim().to_owned();
    for edit in ["echo first >x.txt; echo debug >z.txt", "echo second >x.txt; rm z.txt"] {
        world.sh(&format!("cd '{folder}'; {edit}"));
        world.json(&format!("resume r --verify x --from '{folder}'"), 0);
    }
    world.json("land r --squash", 0);
    assert_landed_as_checked(&world, "one second 1");

    world.sh("rm y.txt; echo third >x.txt");
    world.json("resume r --verify x --from .", 0);
    assert_eq!(world.sh("git grep -h '' greenrail/r"), "one\nthird");
}

#[test]
fn a_follow_up_and_a_run_under_way_build_on_the_users_commits() {
    let world = World::tiered("did; [ $task != y ] || hold y");
    let running = world.spawn(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]})));
    world.wait_for_hold("y");
    on_run_branch(&world, "echo first >mine.txt; git add -A; git commit -qm First");
    world.release("y");
    assert_has(running.finish().exits(3).stdout, "resume to carry on from there");
    world.json("resume r", 0);
    on_run_branch(&world, "echo second >>mine.txt; git commit -qam Second");
    world.json("followup r More", 0);
    world.json("land r", 0);
    assert_eq!(world.sh("ls; cat mine.txt"), "a.txt\nfollowup-1.txt\nmine.txt\nx.txt\ny.txt\nfirst\nsecond");
    assert_eq!(world.calls().len(), 3);
}

#[test]
fn a_fix_of_a_finished_task_is_checked_and_lands() {
    for source in ["task's folder", "run's folder", "commit", "checkout", "bare files"] {
        let world = verified();
        let open = |what: &str| world.greenrail(&format!("open {what}")).exits(0).stdout.trim().to_owned();
        let from = match source {
            "task's folder" => open("r x"),
            "run's folder" => open("r"),
            "commit" => {
                world.sh("git switch -qc fix greenrail/r; echo mine >x.txt; git commit -qam Fix; git switch -q main");
                "fix".into()
            }
            "checkout" => {
                world.sh("git worktree add -q --detach ../fix main");
                "../fix".into()
            }
            _ => {
                world.sh("mkdir ../fix; echo one >../fix/a.txt; echo 1 >../fix/y.txt");
                "../fix".into()
            }
        };
        world.sh(&format!("[ ! -d '{from}' ] || echo mine >'{from}/x.txt'"));
        let run = world.json(&format!("resume r --verify x --from '{from}'"), 0);
        assert_eq!(row(task(&run, "own-fix-1"), "state origin files_changed"), "done user 1", "{source}");
        world.json("land r", 0);
        assert_landed_as_checked(&world, "one mine 1");
    }
}

#[test]
fn a_red_fix_of_a_finished_task_gives_its_place_to_the_next() {
    let world = verified();
    let folder = world.greenrail("open r x").exits(0).stdout.trim().to_owned();
    let verify = format!("resume r --verify x --from '{folder}'");
    assert_eq!(rows(&world.json(&verify, 0)["tasks"], "id"), ["x", "y"]);
    world.sh(&format!("touch '{folder}/bad'"));
    assert_eq!(row(&world.json(&verify, 1), "tasks/2/failure/class"), "check_failed");
    world.sh(&format!("cd '{folder}'; rm bad; echo mine >x.txt"));
    assert_eq!(rows(&world.json(&verify, 0)["tasks"], "id state"), ["x done", "y done", "own-fix-1 done"]);
    world.json("land r", 0);
    assert_landed_as_checked(&world, "one mine 1");
}

#[test]
fn a_landing_that_was_reset_away_shows_as_undone_and_can_be_made_again() {
    for reset in ["HEAD~2", "HEAD~"] {
        let world = verified();
        world.json("land r", 0);
        world.sh(&format!("git reset -q --hard {reset}"));
        for run in [world.json("status r", 0), world.json("list", 0)[0].clone()] {
            assert_eq!(row(&run, "state landed next/0"), "undone - greenrail land r");
        }
        assert_has(world.greenrail("undo r").exits(2).stderr, "no landing to undo");
        assert_eq!(world.json("land r", 0)["landed"], world.sh("git rev-parse main"));
        assert_eq!(world.sh("ls"), "a.txt\nx.txt\ny.txt");
    }
}

#[test]
fn a_landing_that_was_rebased_squashed_or_built_on_still_stands() {
    for later in [
        "git switch -q --detach HEAD~2; touch up.txt; git add -A; git commit -qm Up; git rebase -q HEAD main
        echo changed >y.txt; git commit -qam Later",
        "git reset -q --soft HEAD~2; git commit -qm Together",
        "git rm -q x.txt; git commit -qm Removed",
    ] {
        let world = verified();
        world.json("land r", 0);
        let main = world.sh(&format!("{later}; git rev-parse main"));
        assert_eq!(world.json("status r", 0)["state"], "landed", "{later}");
        assert_eq!(world.json("list", 0)[0]["state"], "landed", "{later}");
        world.json("land r", 0);
        assert_eq!(world.sh("git rev-parse main"), main);
    }
}
