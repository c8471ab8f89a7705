//! Tests of which model a task goes to after each kind of failure, with scripted models.

use crate::world::{World, assert_has, assert_has_all, row, task};
use serde_json::json;

#[test]
fn wrong_work_gets_one_correction_and_then_climbs_with_a_digest() {
    let world = World::tiered(
        r#"did; case $attempt in 1|3) echo "flaw $attempt" >bad;; 2) echo "panic 2" >&2; exit 7;; *) rm bad;; esac"#,
    );
    world.configure("[run]\nattempts = 5");
    world.json(&world.graph(json!({"tasks": [{"id": "x", "tier": "fast"}]})), 0);
    let calls = [
        "small check_failed fast: the task's own tier",
        "small crashed fast: a correction after check_failed",
        "mid check_failed balanced: escalated from fast after crashed",
        "mid - balanced: a correction after check_failed",
    ];
    assert_eq!(world.reported_calls("r", "model failure reason"), calls);
    assert_has_all(
        world.prompt("x implementer 3"),
        &["flaw 1", "panic 2", "earlier work on this task is in the files"],
    );
    assert_eq!(world.sh("git show greenrail/r:x.txt"), "1\n2\n3\n4");
    assert_has(
        world.greenrail("report").stdout,
        "x went from small to mid (balanced: escalated from fast after crashed)",
    );
}

#[test]
fn repeated_failure_raises_the_effort() {
    let world =
        World::tiered(r#"[ $attempt -gt 2 ] && echo Found. || result '{"status": "failed", "summary": "Lost."}'"#);
    world.json(&world.graph(json!({"tasks": [{"id": "x", "kind": "text", "tier": "fast"}]})), 0);
    assert_eq!(world.reported_calls("r", "model effort failure"), ["small low unmet", "small low unmet", "mid high -"]);
}

#[test]
fn a_model_that_breaks_the_contract_is_never_called_again_for_the_task() {
    let world = World::tiered(
        r#"case $model in
        mid) result '{"status": "done-ish"';;
        other) while :; do echo '{"type": "turn"}'; echo '{"type": "tool", "name": "shell", "detail": "ls"}'; sleep 0.01; done;;
        esac"#,
    );
    world.configure("[tiers]\nfrontier = ['mid', 'big']");
    let run = world.json(&world.graph(json!({"tasks": [{"id": "x", "kind": "text"}]})), 1);
    assert_eq!(
        world.reported_calls("r", "model failure"),
        ["mid malformed_result", "other no_progress", "big empty_response"]
    );
    assert_eq!(row(task(&run, "x"), "state failure/class"), "failed empty_response");
}

/// `mid` refuses in the way that the run's id names, with its work half done.
const REFUSES: &str = r#"did; case $model/$GREENRAIL_RUN in
    mid/quota) echo '{"type": "error", "message": "usage limit has been reached"}'; result '{"status": "completed"}';;
    mid/rate) echo "HTTP 429; retry after 20 minutes" >&2; exit 1;;
    mid/mention) echo "I added a rate limit and a quota, with status 429."; echo "usage limit" >&2;;
    esac"#;

#[test]
fn a_refusal_fails_over_and_only_a_quota_is_shared_with_other_runs() {
    let world = World::tiered(REFUSES);
    for (id, calls) in [
        ("mention", &["mid -"][..]),
        ("rate", &["mid rate_limit", "other -"]),
        ("quota", &["mid quota", "other -"]),
        ("later", &["other -"]),
    ] {
        let run = world.json(&world.one_task(id), 0);
        assert_eq!(world.reported_calls(id, "model failure"), calls, "{id}");
        // A provider's refusal costs no attempt, and the next call builds on the files that the refused call left.
        assert_eq!(row(&run, "cost_usd tasks/0/attempts"), "0.45 0", "{id}");
        assert_eq!(world.sh(&format!("git show greenrail/{id}:x.txt")).lines().count(), calls.len());
    }
    assert_has(world.greenrail("report later").stdout, "scripted/mid is skipped (quota)");
}

#[test]
fn with_no_model_left_a_run_waits_until_the_user_knows_better() {
    let world = World::tiered(REFUSES);
    world.configure("[tiers]\nbalanced = ['mid']");
    let run = world.json(&world.one_task("quota"), 3);
    assert_eq!(row(&run, "waiting/0/kind tasks/0/state next/0"), "quota waiting greenrail resume quota --wait");
    assert_has(row(&run, "waiting/0/question"), "usage limit has been reached");
    world.json("resume quota", 3);
    world.json(&world.one_task("later"), 3);
    assert_eq!(world.calls().len(), 1);
    world.json("resume later --retry x", 0);
}

#[test]
fn wait_sleeps_until_a_limit_expires_for_this_run_and_for_others() {
    let world = World::tiered(&format!("[ $attempt = 1 ] || model=fine; {REFUSES}"));
    world.configure("[tiers]\nbalanced = ['mid']\n[health]\nquota = 1");
    world.json(&format!("{} --wait", world.one_task("quota")), 0);
    assert_eq!(world.reported_calls("quota", "model failure"), ["mid quota", "mid -"]);
    world.json(&world.one_task("later"), 0);
}

#[test]
fn a_bad_minute_is_slept_through_and_only_a_lasting_refusal_fails_over() {
    let world = World::tiered(
        r#"case $GREENRAIL_RUN/$model/$attempt in
        passing/*/1) echo '{"type": "error", "message": "529 Overloaded"}';;
        passing/*/2) echo 'Error: connection reset by peer' >&2; exit 1;;
        lasting/mid/*|down/*) echo 'HTTP 503' >&2; exit 1;;
        *) did;;
        esac"#,
    );
    let printed = world.greenrail(&world.one_task("passing")).exits(0);
    assert_has_all(printed.stderr, &["scripted/mid is not called for 2s", "x will be tried again shortly"]);
    assert_eq!(world.reported_calls("passing", "model failure"), ["mid unavailable", "mid unavailable", "mid -"]);

    world.configure("[health]\npatience = 1");
    assert_eq!(row(&world.json(&world.one_task("lasting"), 0), "tasks/0/attempts"), "0");
    assert_eq!(world.reported_calls("lasting", "model failure"), ["mid unavailable", "mid unavailable", "other -"]);
    world.configure("[tiers]\nbalanced = ['mid']");
    assert_eq!(row(&world.json(&world.one_task("down"), 3), "waiting/0/kind waiting/0/short"), "quota false");
}
