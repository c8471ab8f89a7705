//! Routing by the store's own record, by what the user prefers and by the cap, and money that is only assumed. The
//! agents are scripted.

use crate::world::{World, assert_has, assert_has_all, row, rows, write};
use serde_json::{Value, json};

/// `cheap`, `fair` and `dear` spend 1, 10 and 100 cents on a call. Those that `$SHARED/failing` names fail the check.
fn three_models(settings: &str) -> World {
    let world = World::new(
        r#"case $GREENRAIL_MODEL in cheap) spend 0.01;; fair) spend 0.1;; dear) spend 1;; esac
        touch $GREENRAIL_RUN; rm -f bad; if grep -qs $GREENRAIL_MODEL "$SHARED/failing"; then touch bad; fi"#,
    );
    world.configure(&format!("run.prefer = 'cost'\nlimits.flake_reruns = 0\n{settings}"));
    for (model, reserve) in [("fair", 0.1), ("cheap", 0.01), ("dear", 1.0)] {
        world.configure(&format!("[models.{model}]\nagent = 'scripted'\nreserve_usd = {reserve}"));
    }
    world.check("ok", "test ! -e bad");
    world
}

const TIERS: &str = "[tiers]\nbalanced = ['fair', 'cheap']\nfrontier = ['dear']";

#[track_caller]
fn models_of(world: &World, id: &str, flags: &str) -> Vec<String> {
    world.greenrail(&format!("{} {flags}", world.one_task(id)));
    world.reported_calls(id, "model")
}

fn learned(world: &World, fields: &str) -> Vec<String> {
    rows(&world.json("stats", 0)["routing"]["learned"], fields)
}

#[test]
fn each_model_is_tried_and_then_the_cheapest_that_passes_goes_first() {
    let world = three_models(&format!("run.routing = 'learned'\n{TIERS}"));
    assert_eq!(["a", "b", "c"].map(|id| models_of(&world, id, "").join(" ")), ["fair", "cheap", "cheap"]);
    assert_has(world.greenrail("report c").stdout, "the least cost for each verified task, about $0.0");
    assert_has(&world.reported_calls("b", "reason")[0], "no record yet");
    let plan = world.json(&format!("{} --dry-run", world.one_task("d")), 0);
    assert_eq!(row(&plan, "tasks/0/model projected_low_usd"), "cheap 0.01");
    assert!(plan["projected_high_usd"].as_f64() > Some(1.0), "{plan:#}");

    world.sh(r#"echo cheap fair >"$SHARED/failing""#);
    assert_eq!(models_of(&world, "d", ""), ["cheap", "cheap", "fair", "dear"], "the last attempt is the frontier's");
    assert_eq!(
        learned(&world, "model later_pass_rate correction_pass_rate"),
        ["fair 0.0 -", "cheap - 0.0", "dear 1.0 -"]
    );
}

#[test]
fn a_model_that_keeps_failing_loses_its_place() {
    let world =
        World::new(r#"rm -f bad; touch b; case $GREENRAIL_MODEL in weak) spend 0.1; touch bad;; *) spend 0.15;; esac"#);
    world.configure("run.prefer = 'cost'\nlimits.flake_reruns = 0\n[models.weak]\n[models.strong]");
    world.check("ok", "test ! -e bad");
    let ladders = ["a", "b", "c", "d", "e", "f"].map(|id| models_of(&world, id, "").join(" "));
    assert_eq!([&ladders[0], &ladders[4], &ladders[5]], ["weak weak strong", "strong", "strong"], "{ladders:?}");
}

#[test]
fn with_no_tiers_the_dearest_model_is_the_frontier_and_a_broken_program_teaches_nothing() {
    let world = World::new(r#"test -e "$SHARED/works" || exec no-such-agent; spend 0.1; touch b"#);
    world.configure("run.prefer = 'cost'");
    for (model, price) in [("cheap", 1), ("dear", 10), ("fair", 2)] {
        world.configure(&format!("[models.{model}]\nprice = {{ input = {price}, output = {price} }}"));
    }
    world.check("ok", "true");
    assert_eq!(models_of(&world, "broken", "").last().unwrap(), "dear");
    assert_eq!(learned(&world, "model"), [""; 0]);
    world.sh(r#"touch "$SHARED/works""#);
    assert_eq!(models_of(&world, "usual", ""), ["cheap"]);
    world.json(&world.graph(json!({"id": "hard", "tasks": [{"id": "x", "tier": "frontier"}]})), 0);
    assert_eq!(world.reported_calls("hard", "model"), ["dear"]);
}

#[test]
fn written_tiers_are_kept_to_and_stats_estimates_the_saving() {
    let world = three_models(TIERS);
    world.sh(r#"echo fair >"$SHARED/failing""#);
    assert_eq!(models_of(&world, "a", ""), ["fair", "fair", "dear"]);
    world.sh(r#"rm "$SHARED/failing""#);
    assert_eq!(["b", "c"].map(|id| models_of(&world, id, "")), [["fair"], ["fair"]]);
    assert_has_all(&world.greenrail("stats").stdout, &["What routing has learned", "cost $1.40", "a saving of $1.60"]);
}

#[test]
fn an_undone_landing_is_a_failure_and_unproven_work_is_neutral() {
    let world = three_models("run.planner = 'single'\nrun.proof = 'report'");
    world.json("run Greet --id goal", 0);
    assert_eq!(learned(&world, "model"), [""; 0]);
    assert_eq!(models_of(&world, "graph", "--land"), ["fair"]);
    assert_eq!(learned(&world, "model first_pass_rate"), ["fair 1.0"]);
    world.json("undo graph", 0);
    assert_eq!(learned(&world, "model first_pass_rate"), ["fair 0.0"]);
}

#[test]
fn no_weak_attempt_takes_the_money_of_the_strong_one() {
    let world = three_models(TIERS);
    world.sh(r#"echo fair >"$SHARED/failing""#);
    assert_eq!(models_of(&world, "two", "--max-cost 1.15"), ["fair", "dear"]);
    assert_has(&world.reported_calls("two", "reason")[1], "fair would leave too little of the cap");
    assert_eq!(models_of(&world, "one", "--max-cost 1.05"), ["dear"]);
    let warnings = |id: &str| world.json(&format!("status {id}"), 0)["warnings"].to_string();
    assert_has(warnings("one"), "the cap of $1.05 buys fewer than two attempts");
    assert_eq!(warnings("two"), "[]");
}

#[test]
fn a_backlog_prefers_cost_and_a_single_run_speed() {
    let world = World::new("true");
    let first_rung = |kind: &str, settings: &str| {
        write(&world.path("own.toml"), &format!("{settings}\n[agents.scripted]\nkind = '{kind}'"));
        row(&world.json("--config ../own.toml run Greet --check true --dry-run", 0), "tasks/0/model")
    };
    assert_eq!([first_rung("codex", ""), first_rung("codex", "run.prefer = 'cost'")], ["terra", "luna-max"]);
    assert_eq!(first_rung("codex", "run = { prefer = 'cost', routing = 'fixed' }"), "luna-max");
    assert_eq!([first_rung("claude", ""), first_rung("claude", "run.prefer = 'cost'")], ["opus-low", "opus-low"]);

    write(&world.path("own.toml"), "run = { planner = 'single', attempts = 2 }\n[agents.scripted]\nkind = 'codex'");
    write(&world.path("TODO.md"), "- Greet");
    let items: Value = world.greenrail("--config ../own.toml backlog ../TODO.md --check true --json").json();
    assert_eq!(world.reported_calls(items[0]["id"].as_str().unwrap(), "model effort"), ["luna-max max", "sol high"]);
}

#[test]
fn money_that_nobody_reported_is_marked_and_nothing_else_is_assumed() {
    let tokens = r#"echo '{"type": "usage", "input": 100000}'"#;
    let priced = "price = { input = 1, output = 1 }";
    for (script, model, cost) in [
        ("", priced, "0.45 0.45"),
        ("spend 0", priced, "0.0 0.0"),
        (r#"echo '{"type": "usage", "input": 100000, "cost_usd": 0}'"#, "", "0.0 0.0"),
        (tokens, priced, "0.1 0.0"),
        (tokens, "", "0.5 0.5"),
        (tokens, "[agents.scripted.env]\nOPENAI_BASE_URL = 'http://localhost:11434/v1'", "0.0 0.0"),
        ("", "", "0.0 0.0"),
        ("exec /no/such/program", priced, "0.0 0.0"),
    ] {
        let world = World::new(&format!("{script}\ntouch b"));
        world.configure(&format!("run.attempts = 1\n[models.m]\nagent = 'scripted'\n{model}"));
        world.check("ok", "true");
        world.greenrail(&world.graph(json!({"tasks": [{"id": "x"}]})));
        let report = world.json("report r", 0);
        for part in [&report, &report["tasks"][0], &world.json("list", 0)[0]] {
            assert_eq!(row(part, "cost_usd assumed_usd"), cost, "{script} {model}");
        }
        for page in ["report r", "list", "stats"] {
            assert_eq!(world.greenrail(page).stdout.contains(" assumed"), !cost.ends_with(" 0.0"), "{page}: {script}");
        }
    }
}
