//! Tests of how spending is counted and capped, with scripted agents that report made-up usage.

use crate::world::{World, assert_has, row, rows, task, write};
use rustix::process::Signal;
use serde_json::json;

#[test]
fn no_usage_figure_lowers_the_total() {
    let world = World::tiered(r#"did; cat "$SHARED/usage""#);
    for (id, reports, code, totals) in [
        ("priced", json!([{"input": 1000, "cached": 2000, "cache_write": 4000, "output": 2000}]), 0, "0.01 1000"),
        ("own-figure", json!([{"input": 1000, "cost_usd": 0.25}, {"input": 1000, "cost_usd": 0.25}]), 0, "0.5 2000"),
        ("negative", json!([{"input": 1000, "cost_usd": 0.25}, {"input": -1000, "cost_usd": -0.25}]), 0, "0.25 1000"),
        ("free", json!([{"input": 1000, "cost_usd": 0}]), 0, "0.0 1000"),
        ("missing", json!([]), 0, "0.45 0"),
        ("empty", json!([{}, {"input": 0}, {"input": "many"}, {"cost_usd": -1}]), 0, "0.45 0"),
        ("huge", json!([{"input": u64::MAX}, {"input": 1e300, "cost_usd": 1e300}, {"input": 2}]), 3, ""),
    ] {
        let lines = reports.as_array().unwrap().iter().map(|report| {
            let mut line = report.clone();
            line["type"] = "usage".into();
            format!("{line}\n")
        });
        write(&world.shared.join("usage"), &lines.collect::<String>());
        let run =
            world.json(&world.graph(json!({"id": id, "tasks": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]})), code);
        match code {
            0 => assert_eq!(row(task(&run, "x"), "cost_usd tokens/input"), totals, "{id}"),
            _ => assert!(run["cost_usd"].as_f64() > Some(1e9) && run["tokens"]["input"] == u64::MAX, "{run:#}"),
        }
    }
}

#[test]
fn a_call_starts_only_if_its_reserve_fits_beside_those_that_are_held() {
    let world = World::tiered("hold $task; spend 0.3; did");
    let graph = world.graph(json!({"tasks": [{"id": "a"}, {"id": "b"}, {"id": "c"}]}));
    let running = world.spawn(&format!("--json {graph} --max-cost 1"));
    for id in ["a", "b"] {
        world.wait_for_hold(id);
    }
    assert_eq!(rows(&world.json("status r", 0)["tasks"], "state"), ["running", "running", "pending"]);
    for id in ["a", "b", "c"] {
        world.release(id);
    }
    let run = running.finish().exits(3).json();
    assert_eq!(row(&run, "cost_usd waiting/0/kind waiting/0/tasks"), r#"0.6 budget ["c"]"#);
    assert_has(row(&run, "warnings"), "the projected cost, $1.35, is over the cap of $1.00");

    world.json("resume r", 3);
    assert_eq!(row(&world.json("resume r --max-cost 1.05", 0), "cost_usd max_cost_usd"), "0.9 1.05");
    assert_eq!(world.calls().len(), 3);
}

#[test]
fn a_cap_stops_a_call_midway_and_keeps_its_work() {
    let world = World::tiered(
        r#"did; [ $attempt = 1 ] || exit 0
        for _ in 1 2 3; do echo '{"type": "usage", "input": 40000, "cost_usd": 0.4}'; done; hold never"#,
    );
    for (id, flag, cap, more) in [("money", "--max-cost", 1, 2), ("tokens", "--max-tokens", 100_000, 200_000)] {
        let run = world.json(&format!("{} {flag} {cap}", world.one_task(id)), 3);
        assert_eq!(row(&run, "cost_usd waiting/0/kind tasks/0/failure/class tasks/0/attempts"), "1.2 budget budget 0");
        assert_has(row(&run, "next/0"), flag);
        world.json(&format!("resume {id} {flag} {more}"), 0);
        assert_eq!(world.sh(&format!("git show greenrail/{id}:x.txt")), "1\n2");
    }
}

#[test]
fn a_call_may_outgrow_its_reserve_and_its_first_grant_while_money_is_free() {
    let world = World::tiered("case $task in big) spend 3; spend 3; spend 2;; *) spend 0.1;; esac; did");
    let tasks = json!([{"id": "big"}, {"id": "b", "depends_on": ["big"]}, {"id": "c", "depends_on": ["big"]}]);
    assert_eq!(row(&world.json(&world.graph(json!({"tasks": tasks})), 0), "cost_usd tasks/0/invocations"), "8.2 1");
}

#[test]
fn a_subscription_is_named_and_counts_only_against_a_cap_that_the_user_set() {
    let world = World::tiered("spend 30; did");
    world.configure("[agents.scripted]\ncredential = 'subscription'");
    let graph = |id| world.graph(json!({"id": id, "tasks": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]}));
    let ran = world.greenrail(&graph("free")).exits(0);
    assert_has(ran.stderr.split_once("x: implementer").unwrap().0, "paid for by your subscription");
    assert_has(ran.stdout, "$60.00 of that is an estimate");
    assert_eq!(
        row(&world.json(&format!("{} --max-cost 10", graph("capped")), 3), "cost_usd waiting/0/kind"),
        "30.0 budget"
    );
}

#[test]
fn a_silent_model_with_no_price_is_shown_as_unpriced_and_holds_a_reserve_only_if_given_one() {
    let world = World::new("echo x >x.txt");
    world.check("ok", "true");
    let run = world.json(&format!("{} --max-cost 0.01", world.one_task("r")), 0);
    assert_eq!(row(&run, "unpriced_calls cost_usd"), "1 0.0");
    let report = world.greenrail("report r").stdout;
    assert!(report.contains("unpriced") && !report.contains("$0.00"), "{report}");
    world.configure("[models.m]\nreserve_usd = 0.02");
    world.json(&format!("{} --max-cost 0.01", world.one_task("s")), 3);
}

#[test]
fn a_task_that_always_fails_stays_bounded_across_restarts() {
    let world = World::tiered("spend 0.5; hold call-$attempt; echo $attempt >bad");
    let mut args = world.one_task("r");
    for call in ["call-1", "call-2", "call-3", "call-4"] {
        let running = world.spawn(&args);
        world.wait_for_hold(call);
        running.stop(Signal::KILL);
        world.release(call);
        args = "resume r".into();
    }
    world.release("call-5");
    for (args, totals) in [("resume r", "2.0 4"), ("resume r", "2.0 4"), ("resume r --retry x", "2.5 5")] {
        assert_eq!(row(&world.json(args, 1), "cost_usd tasks/0/invocations"), totals, "{args}");
    }
}

#[test]
fn planners_judges_and_calls_that_crash_or_are_aborted_all_count() {
    let world = World::tiered(
        r#"case $role/$attempt in
        scout/*) spend 0.01; echo Prose.;;
        implementer/1) spend 0.02; exit 1;;
        implementer/*) spend 0.04; did;;
        reviewer/*) spend 0.08; hold review;;
        esac"#,
    );
    let running = world.spawn("run 'Add x' --id r");
    world.wait_for_hold("review");
    assert_eq!(row(&world.json("abort r", 0), "state cost_usd"), "aborted 0.15");
    running.finish().exits(1);
}

#[test]
fn an_agent_that_never_stops_asking_or_adding_tasks_is_cut_off() {
    let world = World::tiered(
        r#"spend 0.001; did; case $GREENRAIL_RUN in
        asks) result '{"status": "blocked", "decisions": [{"question": "Which?", "options": [{"id": "a", "text": "This"}]}]}';;
        adds) result '{"status": "completed", "new_tasks": [{"id": "'$task'x", "requirements": "More."}]}';;
        esac"#,
    );
    world.configure("[limits]\nprompts = 3\nmade_tasks = 2");
    assert_eq!(row(&world.json(&world.one_task("asks"), 1), "tasks/0/invocations"), "3");
    let retried = world.json("resume asks --retry x --max-cost 0.47", 1);
    assert_eq!(row(&retried, "tasks/0/invocations tasks/0/failure/class"), "4 unmet");

    let run = world.json(&world.one_task("adds"), 0);
    assert_eq!(rows(&run["tasks"], "id"), ["x", "xx", "xxx"]);
    assert_has(row(&run, "warnings"), "the new tasks that xxx proposed were left out");
}

#[test]
fn a_key_in_a_subscribers_shell_is_named_before_it_is_used() {
    let mut world = World::bare();
    write(&world.home.join(".claude/.credentials.json"), r#"{"claudeAiOauth": {"accessToken": "a-dummy-token"}}"#);
    // A stand-in that only crashes: what matters is what greenrail says before it starts one.
    world.configure("[agents.claude]\ncommand = ['false']\n[run]\nattempts = 1\n[notify]\nkeep_awake = false");
    let args = "run 'Add x' --planner single --check true";
    assert_has(world.greenrail(&format!("{args} --dry-run")).stdout, "claude is paid for by your subscription");
    world.env.insert("ANTHROPIC_API_KEY".into(), "a-dummy-key".into());
    let progress = world.greenrail(args).exits(1).stderr;
    assert_has(progress.split_once("implement: implementer").unwrap().0, "by the API key in ANTHROPIC_API_KEY");
}

/// The programs are never called.
#[test]
fn a_run_warns_of_agents_that_the_cap_cannot_hold() {
    let world = World::bare();
    world.configure(
        "[agents]\nlate = { kind = 'acp', command = ['false'] }\nblind = { kind = 'codex', command = ['false'] }
        [models]\na = { agent = 'late' }\nb = { agent = 'blind' }\n[tiers]\nbalanced = ['a', 'b']",
    );
    let warnings = row(&world.json("run x --dry-run --planner single --check true", 0), "warnings");
    assert_has(&warnings, "late reports its usage only when a call ends");
    assert_has(&warnings, "a model of blind has no price");
}
