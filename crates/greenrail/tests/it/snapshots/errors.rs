//! Refusals and bad input: the exit code and the message, as text and as JSON.

use super::{Transcript, assert_snapshot, portable_world};
use crate::world::{World, write};
use serde_json::json;

const RUN_GRAPH: &str = "run --graph ../r.json";

/// A world with a check, and a graph of one task, `x`, that [`RUN_GRAPH`] runs.
fn world_with_a_graph(agent_script: &str) -> World {
    let world = portable_world(agent_script);
    world.configure("checks = [{ name = 'test', command = 'true' }]");
    world.graph(json!({"tasks": [{"id": "x"}]}));
    world
}

impl Transcript {
    /// Runs a command that must be refused, with and without `--json`.
    #[track_caller]
    fn refused(&mut self, world: &World, args: &str) {
        self.run(world, args).exits(2);
        self.run(world, &format!("--json {args}")).exits(2);
    }
}

#[test]
fn bad_arguments() {
    let world = world_with_a_graph("");
    let mut transcript = Transcript::default();
    for args in [
        "stauts",
        "'Fix the bug'",
        "-C missing list",
        "run",
        "run --lnad",
        "run fix the bug",
        "run ../r.json",
        "run Fix --graph ../r.json",
        "run Fix --id 'Not An Id'",
        "run Fix --max-cost -1",
        "run Fix --timeout soon",
        "run Fix --planner clever",
        "run Fix --check 'a && b'",
        "run Fix --skip-check nothing",
        "run Fix --skip-check test",
        "run Fix --base nowhere",
        "run --from not-a-url",
        "run --graph ../r.json --read-only",
        "plan Fix --out missing/plan.json",
        "init --import missing.env",
        "followup 'Add more'",
        "resume --from HEAD",
        "status",
        "logs nothing",
        "worker",
    ] {
        transcript.refused(&world, args);
    }
    assert_snapshot("errors_arguments", &transcript.text);
}

#[test]
fn bad_graphs() {
    let world = world_with_a_graph("");
    let mut transcript = Transcript::default();
    transcript.refused(&world, "run --graph missing.json");
    let many_problems = r#"{"goal": "Go.", "tasks": [
        {"id": "Bad Id", "requirements": "x"},
        {"id": "a", "requirments": "x"},
        {"id": "b", "requirements": "x", "depends_on": ["c", "nowhere"]},
        {"id": "c", "requirements": "x", "depends_on": ["b"], "role": "wizard"},
        {"id": "d", "requirements": "x", "owned_paths": ["../out"], "checks": ["a | b"]},
        {"id": "d", "requirements": 7, "tier": "huge"}
    ]}"#;
    for (name, content) in [
        ("empty.json", ""),
        ("graph.yaml", "goal: Go."),
        ("cut-short.json", r#"{"goal": "Go.", "tasks": ["#),
        ("curly-quotes.toml", "goal = “Go.”"),
        ("no-tasks.json", r#"{"goal": "Go.", "tasks": []}"#),
        ("many-problems.json", many_problems),
    ] {
        write(&world.path(name), content);
        transcript.refused(&world, &format!("run --graph ../{name}"));
    }
    assert_snapshot("errors_graphs", &transcript.text);
}

#[test]
fn bad_configuration() {
    let world = world_with_a_graph("");
    let mut transcript = Transcript::default();
    for content in [
        "[run",
        "run.paralel = 2",
        "parallel = 2",
        "run.parallel = 'many'",
        "run.on_conflict = 'panic'",
        "checks.command = 'true'",
        "tiers.fast = ['no-such-model']",
        "models.big.agent = 'no-such-agent'",
        "agents.scripted.command = ['no-such-program']",
    ] {
        write(&world.path("extra.toml"), content);
        transcript.comment(&format!("extra.toml: {content}"));
        transcript.refused(&world, &format!("{RUN_GRAPH} --config ../extra.toml"));
    }
    assert_snapshot("errors_configuration", &transcript.text);
}

#[test]
fn unfit_machine_or_repository() {
    let mut transcript = Transcript::default();
    for change in [
        "rm ../bin/git",
        r"rm ../bin/git; printf '#!/bin/sh\necho git version 2.38.1\n' >../bin/git; chmod +x ../bin/git",
        "rm -rf .git",
        "rm -rf .git; git init -q",
        "git config --global --remove-section user; git config user.useConfigOnly true",
        "git branch greenrail/r",
        "git checkout -q --detach",
        "rm ../home/.config/greenrail/config.toml",
        r#"echo 'agents.theirs = { kind = "command", command = "true" }' >greenrail.toml"#,
    ] {
        let world = world_with_a_graph("");
        world.sh(change);
        transcript.comment(change);
        transcript.refused(&world, &format!("{RUN_GRAPH} --land"));
    }
    assert_snapshot("errors_repository", &transcript.text);
}

#[test]
fn commands_that_do_not_fit_the_run() {
    let world = world_with_a_graph("[ $GREENRAIL_RUN = run-good ]; echo hello >x.txt");
    world.configure("run.attempts = 1");
    world.greenrail(&format!("{RUN_GRAPH} --id run-good")).exits(0);
    world.greenrail(&format!("{RUN_GRAPH} --id run-failed")).exits(1);
    world.greenrail(&format!("{RUN_GRAPH} --id plan-waits --review-plan")).exits(3);
    let mut transcript = Transcript::default();
    for args in [
        "run --graph ../r.json --id run-good",
        "status run",
        "diff run-good nothing",
        "approve run-good",
        "approve plan-waits --version 99",
        "answer run-good d1 Yes",
        "resume run-good --retry x",
        "resume run-failed --retry nothing",
        "resume run-failed --finalize",
        "land run-failed",
        "land run-good --onto nowhere",
        "undo run-good",
        "publish run-good",
        "memory forget 7",
    ] {
        transcript.refused(&world, args);
    }
    assert_snapshot("errors_runs", &transcript.text);
}
