//! What `resume --reload-config` keeps of a run's flags, graph and inferred checks.

use super::{storage::store, *};
use crate::world::{assert_has, row, write};

const ASKS: &str =
    r#"result '{"status": "blocked", "decisions": [{"key": "db", "question": "Which?", "options": []}]}'"#;

/// Reloads, and gives the configuration that the run then has.
#[track_caller]
fn reload(world: &World, run: &str, flags: &str) -> Value {
    world.json(&format!("resume {run} --reload-config {flags}"), 3);
    let trace = world.greenrail(&format!("trace {run}")).exits(0).stdout;
    let mut records = trace.lines().map(|line| line.parse::<Value>().unwrap());
    records.rfind(|record| record["type"] == "rules_changed").unwrap()["config"].clone()
}

#[test]
fn flags_the_graph_and_later_caps_win_over_the_file_at_every_reload() {
    let world = green(ASKS);
    world.configure("[run]\ntimeout = '8h'\nmax_cost_usd = 99\nmax_tokens = 9000000\nparallel = 9\nplanner = 'model'");
    world.check("slow", "true");
    let flags =
        "--timeout 5m --max-cost 1 --max-tokens 500000 --parallel 2 --planner single --check pwd --skip-check slow";
    world.json(&format!("{} {flags}", world.one_task("flags")), 3);
    world.json(&world.graph(json!({"id": "graph", "timeout": "7m", "tasks": [{"id": "x"}]})), 3);
    world.json(&world.one_task("file"), 3);
    world.configure("[run]\ntimeout = '9h'");

    let fields = "run/timeout run/max_tokens run/parallel run/planner checks/1/name checks/2";
    assert_eq!(row(&reload(&world, "flags", ""), fields), "300000 500000 2 single pwd -");
    assert_eq!(world.json("status flags", 0)["max_cost_usd"], 1.0);
    assert_eq!(reload(&world, "graph", "")["run"]["timeout"], 420_000);
    assert_eq!(reload(&world, "file", "")["run"]["timeout"], 9 * 3_600_000);
    for run in ["flags", "graph", "file"] {
        world.json(&format!("resume {run} --timeout 10m --max-cost 2 --max-tokens 600000"), 3);
        assert_eq!(row(&reload(&world, run, ""), "run/timeout run/max_tokens"), "600000 600000");
        assert_eq!(world.json(&format!("status {run}"), 0)["max_cost_usd"], 2.0);
    }
}

#[test]
fn a_run_of_format_1_keeps_its_timeout() {
    let world = green(ASKS);
    world.configure("[run]\ntimeout = '8h'");
    world.json(&format!("{} --timeout 5m", world.one_task("r")), 3);
    let as_format_1 = "UPDATE records SET version = 1,
        json = json_remove(json, '$.event.spec.options.flags.timeout', '$.event.spec.options.flags_have_timeout')
        WHERE json ->> '$.event.spec.options.flags.timeout' = 300000";
    assert_eq!(store(&world).execute(as_format_1, []).unwrap(), 1);
    for _ in 0..2 {
        assert_eq!(reload(&world, "r", "")["run"]["timeout"], 300_000);
    }
}

#[test]
fn inferred_checks_and_set_up_stay_as_they_were() {
    let world = World::new(ASKS);
    world.add_tool("make");
    world.commit(r"printf 'test:\n\ttrue\n' >Makefile");
    world.json(&world.one_task("r"), 3);
    let started: Value = world.greenrail("trace r").stdout.lines().next().unwrap().parse().unwrap();
    let started = &started["spec"]["config"];
    assert_has(started["checks"].to_string(), "make");
    world.commit("git rm -q Makefile");
    for _ in 0..2 {
        assert_eq!(reload(&world, "r", ""), *started);
    }
}

#[test]
fn settings_that_came_through_a_pipe_are_not_dropped() {
    let world = green(ASKS);
    let run = format!("'{}' --config /dev/stdin {}", env!("CARGO_BIN_EXE_greenrail"), world.one_task("r"));
    world.sh(&format!("echo 'run.max_cost_usd = 1' | {run} || test $? = 3"));
    assert_has(world.greenrail("resume r --reload-config").exits(2).stderr, "give it again with --config");
    write(&world.path("again.toml"), "run.max_cost_usd = 2");
    assert_eq!(world.json("resume r --reload-config --config ../again.toml", 3)["max_cost_usd"], 2.0);
}
