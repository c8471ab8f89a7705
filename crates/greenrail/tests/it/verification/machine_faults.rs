//! Failures that no edit can fix cost no correction, and those that the agent causes still get one.

use super::*;
use crate::world::{assert_has, write};

/// Runs the one task `x`, which has to wait for the machine after one call. Returns what the wait says.
#[track_caller]
fn waits_for_machine(world: &World) -> String {
    let run = run(world, json!([{"id": "x"}]), 3);
    assert_eq!(run["waiting"][0]["kind"], "environment", "{run:#}");
    assert_eq!(world.calls(), ["x implementer 1"]);
    run["waiting"][0]["question"].as_str().unwrap().to_owned()
}

fn add_hook(world: &World, name: &str, script: &str) {
    write(&world.repo.join(".git/hooks").join(name), &format!("#!/bin/sh\n{script}\n"));
    world.sh(&format!("chmod +x .git/hooks/{name}"));
}

#[test]
fn a_program_that_a_script_lacks_is_named_and_the_work_is_kept() {
    let world = World::new(WRITES);
    world.check("suite", "frobnicate");
    assert_has(world.greenrail("doctor --no-calls").exits(1).stdout.as_str(), "`frobnicate` is not installed");
    assert_has(waits_for_machine(&world), "`frobnicate` is not installed; install it");
    write(&world.path("bin/frobnicate"), "#!/bin/sh\n");
    world.sh("chmod +x ../bin/frobnicate");
    assert!(!world.json("resume r", 0)["warnings"].to_string().contains("flaky"));
    assert_eq!(world.calls().len(), 1);
}

#[test]
fn resuming_with_the_same_failure_lets_the_agent_fix_it() {
    let world = World::new(&format!("{WRITES}; [ $attempt = 1 ] || echo true >run.sh"));
    world.commit("echo frobnicate >run.sh");
    world.check("suite", ". ./run.sh");
    waits_for_machine(&world);
    world.json("resume r", 0);
    assert_eq!(world.calls().len(), 2);
}

#[test]
fn a_first_call_that_fixes_such_a_failure_is_not_held_up() {
    let world = World::new("echo true >run.sh");
    world.commit("echo frobnicate >run.sh");
    world.check("suite", ". ./run.sh");
    run(&world, json!([{"id": "x"}]), 0);
}

#[test]
fn the_same_message_from_the_agents_own_change_gets_a_correction() {
    for mistake in ["frobnicate", "echo connect ECONNREFUSED 127.0.0.1:5432; exit 1"] {
        let world = World::new(&format!("[ $attempt = 1 ] && echo '{mistake}' >run.sh || echo : >run.sh"));
        world.commit("echo true >run.sh");
        world.check("suite", ". ./run.sh");
        run(&world, json!([{"id": "x"}]), 0);
        assert_eq!(world.calls().len(), 2);
    }
}

#[test]
fn a_service_that_stops_after_the_base_has_passed_is_not_the_agents_fault() {
    let world =
        World::new(&format!(r#"until [ -e "$SHARED/base-done" ]; do sleep 0.05; done; rm "$SHARED/up"; {WRITES}"#));
    world.sh(r#"touch "$SHARED/up""#);
    let down = "echo Error: connect ECONNREFUSED 127.0.0.1:6379; exit 1";
    world.check("suite", &format!(r#"test -e "$SHARED/up" || {{ {down}; }}; touch "$SHARED/base-done""#));
    assert_has(waits_for_machine(&world), "Redis at 127.0.0.1:6379 refuses connections");
    world.sh(r#"touch "$SHARED/up""#);
    world.json("resume r", 0);
    assert_eq!(world.calls().len(), 1);
}

#[test]
fn a_refused_write_at_the_final_gate_names_the_setting_that_allows_it() {
    let world = World::new(WRITES);
    world.configure("sandbox.namespaces = false");
    let command = world.script("last", r#"touch "$HOME/tool/$$""#);
    world.configure(&format!("[[checks]]\nname = 'last'\nwhen = 'final'\ncommand = {command}"));
    world.sh("mkdir ~/tool");
    assert_has(waits_for_machine(&world), "`sandbox.writable`");
    world.configure("sandbox.writable = ['${SHARED}', '~/tool']");
    world.json("resume r --reload-config", 0);
    assert_eq!(world.calls().len(), 1);
}

#[test]
fn hooks_that_cannot_work_here_cost_no_correction() {
    for (name, script, cause) in [
        ("pre-commit", "echo The licence server says no.; exit 1", "in the same way without the agent's change"),
        ("pre-commit", "git diff --cached --quiet || frobnicate", "`frobnicate` is not installed"),
        ("commit-msg", "frobnicate", "`frobnicate` is not installed"),
    ] {
        let world = checked(WRITES);
        add_hook(&world, name, script);
        assert_has(waits_for_machine(&world), cause);
        add_hook(&world, name, "true");
        world.json("resume r", 0);
        assert_eq!(world.calls().len(), 1);
    }
}

#[test]
fn a_hook_that_the_change_breaks_gets_a_correction() {
    let world = checked("[ $attempt = 1 ] && echo frobnicate >lint.sh || echo : >lint.sh");
    world.commit("echo true >lint.sh");
    add_hook(&world, "pre-commit", ". ./lint.sh");
    run(&world, json!([{"id": "x"}]), 0);
    assert_eq!(world.calls().len(), 2);
}

#[test]
fn doctor_runs_the_hooks_and_leaves_no_ref() {
    let world = checked(WRITES);
    add_hook(&world, "pre-commit", "true");
    assert_has(&world.greenrail("doctor --no-calls").exits(0).stdout, "the commit hooks pass");
    add_hook(&world, "pre-commit", "frobnicate");
    assert_has(&world.greenrail("doctor --no-calls").exits(1).stdout, "`frobnicate` is not installed");
    assert_eq!(world.sh("git for-each-ref refs/greenrail"), "");
}
