//! Tests of fixing a failed run by hand.

use super::*;
use crate::world::{assert_has, row};

/// A run in which `good` is done, `bad` has failed its one attempt, and `after` is blocked by it.
fn failed() -> (World, Value) {
    let world = World::new(&format!(
        r#"{WRITES}; if [ $task = bad ] && ! grep -q 'Be right' "$GREENRAIL_PROMPT_FILE"; then echo wrong >bad.txt; fi"#
    ));
    world.configure("[run]\nattempts = 1");
    world.check("right", "! grep -r wrong --include='*.txt' .");
    let tasks = json!([{"id": "bad"}, {"id": "good"}, {"id": "after", "depends_on": ["bad"]}]);
    let run = world.json(&world.graph(json!({"tasks": tasks})), 1);
    (world, run)
}

fn calls_of(world: &World, id: &str) -> usize {
    world.calls().iter().filter(|call| call.starts_with(id)).count()
}

#[track_caller]
fn assert_fixed(world: &World, run: &Value, content: &str) {
    assert_eq!((&run["state"], &run["partial"]), (&json!("verified"), &json!(false)));
    assert_eq!(world.sh("git ls-tree --name-only greenrail/r"), "a.txt\nafter.txt\nbad.txt\ngood.txt");
    assert_eq!(world.sh("git show greenrail/r:bad.txt"), content);
}

#[test]
fn retry_grants_one_more_attempt_with_new_requirements() {
    let (world, run) = failed();
    world.greenrail(advice(&run, "logs")).exits(0);
    world.json("resume r", 1);
    assert_eq!(calls_of(&world, "bad"), 1);
    take_advice(&world, &run, "--retry", 1);
    assert_eq!(calls_of(&world, "bad"), 2);
    assert_fixed(&world, &world.json("resume r --retry bad --requirements 'Be right'", 0), "bad");
    assert_eq!([calls_of(&world, "bad"), calls_of(&world, "good")], [3, 1]);
}

#[test]
fn a_fix_made_in_the_opened_folder_is_checked_like_any_other() {
    let (world, run) = failed();
    let open = || world.greenrail(advice(&run, "open")).exits(0).stdout.trim_end().to_owned();
    let dir = open();
    assert_eq!(world.sh(&format!("cd '{dir}'; cat bad.txt; echo still wrong >bad.txt")), "wrong");
    let verify = format!("resume r --verify bad --from '{dir}'");
    let run = world.json(&verify, 1);
    assert_eq!(task(&run, "bad")["failure"]["class"], "check_failed");
    assert_eq!(saved(&world, &run, "bad", "bad.txt"), "still wrong");

    world.sh(&format!("echo by hand >'{dir}/bad.txt'"));
    assert_fixed(&world, &world.json(&verify, 0), "by hand");
    assert_eq!(calls_of(&world, "bad"), 1);
    assert_has(world.greenrail("delete r").stdout, &dir);
    let whole = world.greenrail("open r").exits(0).stdout;
    assert_eq!(world.sh(&format!("cd '{}'; cat after.txt", whole.trim_end())), "after");
}

#[test]
fn a_fix_may_come_from_a_commit_the_checkout_or_a_plain_folder() {
    let commit = "git switch -qc mine; echo mine >bad.txt; git add -A; git commit -qm Mine; git switch -q main";
    // The plain folder is a copy of the task's files, which may or may not hold `good.txt`.
    let copy = r#"mkdir ../plain; git --work-tree=../plain restore -s refs/greenrail/r/bad/1 -- .; echo mine >../plain/bad.txt"#;
    for (fix, from) in [(commit, "mine"), ("echo mine >bad.txt", "."), (copy, "../plain")] {
        let (world, _) = failed();
        world.sh(fix);
        let checkout = world.sh("git status --porcelain; git rev-parse HEAD");
        assert_fixed(&world, &world.json(&format!("resume r --verify bad --from {from}"), 0), "mine");
        assert_eq!(world.sh("git status --porcelain; git rev-parse HEAD"), checkout);
    }
}

#[test]
fn a_fix_from_a_branch_that_has_moved_takes_none_of_its_other_commits_twice() {
    let (world, _) = failed();
    world.commit("echo two >a.txt");
    world.sh("echo mine >bad.txt");
    assert_fixed(&world, &world.json("resume r --verify bad --from .", 0), "mine");
    world.sh("rm bad.txt");
    world.json("land r", 0);
    assert_eq!(
        world.sh("cat a.txt bad.txt good.txt; git log --oneline -- a.txt | wc -l | tr -d ' '"),
        "two\nmine\ngood\n2"
    );
}

#[test]
fn saved_work_is_verified_under_a_reloaded_configuration_and_only_then() {
    let (world, _) = failed();
    world.sh(r#"f="$HOME/.config/greenrail/config.toml"; sed s/check-right/check-lax/ "$f" >../new; mv ../new "$f""#);
    world.script("check-lax", "true");
    world.json("resume r --verify bad", 1);
    assert_fixed(&world, &world.json("resume r --reload-config --verify bad", 0), "wrong");
    assert_eq!(calls_of(&world, "bad"), 1);
}

#[test]
fn a_stricter_configuration_takes_verified_back() {
    let world = green(WRITES);
    world.configure("[limits]\nfinal_fixes = 0");
    world.json(&run_of(&world, &["x"]), 0);
    world.check("strict", "test ! -e x.txt");
    assert_eq!(world.json("resume r", 0)["state"], "verified");
    assert_eq!(world.json("resume r --reload-config", 1)["state"], "failed");
    assert_has(world.greenrail("land r").exits(2).stderr, "not verified");
}

#[test]
fn skip_leaves_a_task_and_its_dependents_out() {
    let (world, _) = failed();
    let run = world.json("resume r --skip bad", 0);
    assert_eq!((&run["state"], &run["partial"]), (&json!("verified"), &json!(true)));
    assert_eq!(
        (&task(&run, "after")["skipped"], saved(&world, &run, "bad", "bad.txt")),
        (&json!(true), "wrong".into())
    );
    take_advice(&world, &run, "land", 0);
    assert_eq!(world.sh("ls"), "a.txt\ngood.txt");

    // Taking the skip back also brings back the task that depends on this one.
    assert_fixed(&world, &world.json("resume r --retry bad --requirements 'Be right'", 0), "bad");
}

#[test]
fn finalize_runs_a_red_gate_again() {
    let world = green(WRITES);
    world.configure("[limits]\nfinal_fixes = 0");
    let gate = world.script("gate", r#"test -e "$SHARED/service-is-up""#);
    let run = world.json(&world.graph(json!({"tasks": [{"id": "x"}], "final_checks": [gate]})), 1);
    assert_eq!(run["failure"]["class"], "check_failed");
    world.sh(r#"touch "$SHARED/service-is-up""#);
    world.json("resume r", 1);
    assert_eq!(take_advice(&world, &run, "--finalize", 0)["state"], "verified");
    assert_eq!(world.calls().len(), 1);
}

#[test]
fn a_repair_that_cannot_be_made_says_why_and_changes_nothing() {
    let (world, _) = failed();
    let everything = || world.greenrail("trace r").stdout + &world.sh("git for-each-ref");
    let before = everything();
    for (flags, why) in [
        ("--retry nobody", "its tasks are"),
        ("--retry good", "followup"),
        ("--retry after", "blocked by"),
        ("--skip bad --retry good", "good is done"),
        ("--verify after", "cannot start yet"),
        ("--verify good", "good is done"),
        ("--verify bad --from nowhere", "neither a folder nor a commit"),
        ("--finalize", "tasks that are not done"),
    ] {
        assert_has(world.greenrail(&format!("resume r {flags}")).exits(2).stderr, why);
    }
    assert_has(world.greenrail("open r after").exits(2).stderr, "has saved no files");
    world.sh("echo 'paralel = 1' >greenrail.toml");
    assert_has(world.greenrail("resume r --reload-config --retry bad").exits(2).stderr, "paralel");
    assert_eq!(everything(), before);
}

#[test]
fn part_of_a_run_lands_now_and_the_rest_later() {
    let (world, run) = failed();
    assert_has(world.greenrail("land r").exits(2).stderr, "--partial");
    let run = take_advice(&world, &run, "--partial", 0);
    assert_eq!(
        (&run["state"], &run["partial"], world.sh("ls")),
        (&json!("landed"), &json!(true), "a.txt\ngood.txt".into())
    );
    assert_has(run["warnings"].to_string(), "without its final checks");
    let undone = world.json("undo r", 0);
    assert_eq!(world.sh("ls"), "a.txt");
    take_advice(&world, &undone, "--partial", 0);

    let run = world.json("resume r --retry bad --requirements 'Be right'", 0);
    let landed = take_advice(&world, &run, "land", 0);
    assert_eq!(json!([landed["partial"], landed["warnings"]]), json!([false, []]));
    assert_eq!(world.sh("git status --porcelain; git rev-parse main"), run["head"]);
}

#[test]
fn no_part_lands_that_only_the_final_checks_would_check() {
    let world = World::new(&format!("[ $task = idle ] || {WRITES}"));
    world.configure("[run]\nattempts = 1");
    let run = world.json(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "idle"}], "final_checks": ["true"]})), 1);
    assert!(!run["next"].to_string().contains("--partial"), "{run:#}");
    assert_has(world.greenrail("land r --partial").exits(2).stderr, "--skip TASK");
    take_advice(&world, &world.json("resume r --skip idle", 0), "land", 0);
    assert_eq!(world.sh("ls"), "a.txt\nx.txt");
}

#[test]
fn later_commands_use_the_config_file_that_the_run_started_with() {
    let world = World::bare();
    let configure = |command: Value| {
        let notifier = world.script("notifier", r#"cat >"$SHARED/notice""#);
        let rules = "[run]\nattempts = 1\n[[checks]]\ncommand = 'true'\n[notify]\nkeep_awake = false";
        let toml = format!("{rules}\ncommand = {notifier}\n[agents.own]\nkind = 'command'\ncommand = {command}");
        fs::write(world.path("extra.toml"), toml).unwrap();
    };
    let is_announced = |state| fs::read_to_string(world.shared.join("notice")).is_ok_and(|it| it.contains(state));
    configure(json!(["true"]));
    world.json(&format!("--config ../extra.toml {}", run_of(&world, &["x"])), 1);
    until("the first notice", || is_announced("failed"));

    configure(json!(["not-installed"]));
    assert_has(world.greenrail("resume r --reload-config --retry x").exits(2).stderr, "not-installed");
    configure(json!(["touch", "x.txt"]));
    world.json("resume r --reload-config --retry x", 0);
    until("the second notice", || is_announced("verified"));

    fs::remove_file(world.path("extra.toml")).unwrap();
    assert_has(world.greenrail("resume r --reload-config").exits(2).stderr, "extra.toml");
    assert_eq!(world.json("land r", 0)["warnings"], json!([]));
}

#[test]
fn a_planner_or_judge_that_waits_for_its_provider_can_be_retried_at_once() {
    let world = green(&format!(
        r#"if [ $role != implementer ] && [ $attempt = 1 ]; then echo '{{"type": "error", "message": "usage limit"}}'; exit; fi
        {WRITES}; if [ $task = plan ]; then echo '{{"mode": "single", "confidence": 1}}'; else echo PASS; fi"#
    ));
    let run = world.json("run Do --id planned", 3);
    take_advice(&world, &run, "--retry plan", 0);
    let run = world.json(&world.graph(json!({"tasks": [{"id": "x", "judgment": {"criterion": "Good."}}]})), 3);
    take_advice(&world, &run, "--retry", 0);
    assert_eq!(calls_of(&world, "x implementer"), 1);

    // A detached run sleeps, and refuses any `resume`.
    world.json(&format!("{} --detach", world.graph(json!({"id": "z", "tasks": [{"id": "z", "kind": "text"}]}))), 0);
    let run = world.status_until("z", |run| run["state"] == "waiting");
    let listed = world.json("list", 0);
    take_advice(&world, &run, "abort", 0);
    assert_eq!([&run["next"], &listed[0]["next"]], [&json!(["greenrail logs z -f", "greenrail abort z"]); 2]);
}

#[test]
fn the_cap_that_is_advised_is_the_one_in_the_way() {
    let world = World::tiered("did");
    let run = world.json(&format!("{} --max-tokens 90000 --max-cost 0.1", world.one_task("r")), 3);
    assert_eq!(run["next"], json!(["greenrail resume r --max-cost USD"]));
    let run = world.json("resume r --max-cost 1 --max-tokens 1000", 3);
    assert_eq!(run["next"], json!(["greenrail resume r --max-tokens N"]));
}

#[test]
fn a_retry_calls_only_the_text_task_that_it_names() {
    let world = World::tiered("[ $attempt = 2 ]; echo Found.");
    world.configure("run.attempts = 1");
    world.json(&world.graph(json!({"tasks": [{"id": "a", "kind": "text"}, {"id": "b", "kind": "text"}]})), 1);
    let run = world.json("resume r --retry b", 1);
    assert_eq!(row(&run, "tasks/0/state tasks/1/output"), "failed Found.");
    assert_eq!(world.calls()[2..], ["b scout 2"]);
}

#[test]
fn a_run_that_is_out_of_time_goes_on_with_more() {
    let world = World::tiered("did; hold agent");
    let run = world.json(&world.graph(json!({"budgetMs": 1000, "tasks": [{"id": "x"}]})), 3);
    assert_eq!(row(&run, "waiting/0/kind"), "budget");
    assert_has(run["next"].to_string(), "--timeout");
    world.release("agent");
    assert_eq!(world.json("resume r --timeout 1h", 0)["state"], "verified");
}
