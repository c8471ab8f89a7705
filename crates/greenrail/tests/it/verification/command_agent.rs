//! The contract of the `command` agent.

use super::*;
use crate::world::assert_has;

#[test]
fn it_gets_its_prompt_and_every_variable() {
    let world = checked(
        r#"diff - "$GREENRAIL_PROMPT_FILE"
        for file in "$GREENRAIL_PROMPT_FILE" "$GREENRAIL_RESULT_FILE"; do case $file in "$PWD"/*) exit 1;; esac; done
        test "$GREENRAIL_SLOT" -gt 0 && test "$GREENRAIL_PORT" -gt 1024 || exit 1
        echo "$GREENRAIL_RUN $task $role $attempt $GREENRAIL_MODEL $MINE" >>"$SHARED/who"
        echo "$role $attempt" >>x.txt
        case $role$attempt in reviewer1) echo Not yet.;; reviewer2) echo PASS;; esac"#,
    );
    world.configure("agents.scripted.env.MINE = 'mine'\nmodels.one = { agent = 'scripted', model = 'model-1' }");
    let run = run(&world, json!([{"id": "x", "judgment": {"criterion": "It is right."}}]), 0);
    let calls = ["implementer 1", "reviewer 1", "implementer 2", "reviewer 2"];
    assert_eq!(shared(&world, "who"), calls.map(|call| format!("r x {call} model-1 mine")).join("\n"));
    assert_eq!((&task(&run, "x")["invocations"], &task(&run, "x")["model"]), (&json!(2), &json!("one")));
    assert_eq!(world.sh("git show greenrail/r:x.txt"), "implementer 1\nimplementer 2");
    assert!(fits(&world.prompt("x reviewer 1"), "…It is right.…+implementer 1"));
    assert_has(world.prompt("x implementer 2"), "Not yet.");
}

#[test]
fn events_are_counted_and_other_lines_are_the_answer() {
    let world = World::new(
        r#"echo '{"type": "usage", "input": 1000000, "cached": 1000000, "cache_write": 1000000}'
        echo '{"type": "usage", "output": 1000000}'
        echo '{"type": "usage", "input": 5, "cost_usd": 0.25}'
        echo '{"type": "turn"}'; echo 'First, a rate limit.'; echo 'Not this.' >&2
        echo '{"type": "tool", "name": "shell", "detail": "ls"}'
        echo '{"type": "other"}'; printf 'No line end'"#,
    );
    world.configure("models.one = { agent = 'scripted', price = { input = 1, cached = 0.5, output = 2 } }");
    let run = run(&world, json!([{"id": "x", "kind": "text"}]), 0);
    assert_eq!(task(&run, "x")["output"], "First, a rate limit.\n{\"type\": \"other\"}\nNo line end");
    let million = 1_000_000;
    assert_eq!(
        run["tokens"],
        json!({"input": million + 5, "cached": million, "cache_write": million, "output": million})
    );
    assert_eq!(run["cost_usd"], 5.0);
    let call = &world.json("report r", 0)["calls"][0];
    assert_eq!((&call["turns"], &call["tool_calls"]), (&json!(1), &json!(1)));
}

#[test]
fn a_result_is_read_in_every_form() {
    let world = checked("");
    let gives_up = r#"'{"status": "failed", "summary": "Too hard"}'"#;
    let after_work = |script: &str| format!("{WRITES}; {script}");
    #[rustfmt::skip]
    try_each(&world, json!({"silent": {"kind": "text"}}), &[
        ("none", WRITES, "done"),
        ("file", &after_work(&format!("result {gives_up}")), "unmet…Too hard"),
        ("bare", &after_work(&format!("echo Sorry.; echo {gives_up}")), "unmet…Too hard"),
        ("fenced", &after_work(&format!("echo '```json'; echo {gives_up}; echo '```'")), "unmet…Too hard"),
        ("empty-file", &after_work("result ''"), "done"),
        ("folder", &after_work(r#"mkdir "$GREENRAIL_RESULT_FILE""#), "done"),
        ("not-json", &after_work("result '{status'"), "malformed_result…not valid JSON"),
        ("no-status", &after_work("result '{}'"), "malformed_result…status"),
        ("no-question", &after_work(r#"result '{"status": "blocked"}'"#), "malformed_result…decisions"),
        ("error", &after_work(r#"echo '{"type": "error", "message": "It broke"}'"#), "crashed: It broke"),
        ("exit", &after_work(r#"result '{"status": "completed"}'; echo Boom >&2; exit 3"#), "crashed…3…Boom"),
        ("killed", &after_work("kill -9 $$"), "crashed…signal 9"),
        ("silent", "true", "empty_response"),
    ]);
    assert_eq!(files(&world), "a.txt empty-file.txt folder.txt none.txt");
}

#[test]
fn turns_grow_with_progress_and_a_loop_is_stopped() {
    let world = checked("");
    let turns = |count: u32, detail: &str| {
        let tool = format!(r#"printf '{{"type": "tool", "name": "shell", "detail": "%s"}}\n' "{detail}""#);
        format!(r#"for n in $(seq {count}); do echo '{{"type": "turn"}}'; {tool}; done"#)
    };
    let endless = |count, detail| format!("{}; hold never", turns(count, detail));
    #[rustfmt::skip]
    let run = try_each(&world, json!({"defaults": {"tier": "fast"}}), &[
        ("extended", &format!("{}; {WRITES}", turns(40, "cat $n")), "done"),
        ("ceiling", &endless(97, "cat $n"), "progress_timeout…96 turns"),
        ("salvaged", &format!("{WRITES}; {}", endless(97, "cat $n")), "done"),
        ("circles", &endless(40, "cat $((n % 2))"), "no_progress"),
        ("loop", &endless(6, "ls"), "no_progress…same tool call"),
    ]);
    assert_has(run["warnings"].to_string(), "salvaged did not finish by itself");
}

#[test]
fn a_program_in_the_repository_runs_as_the_user_has_it() {
    let world = checked("");
    let rewrites_itself = "[ $GREENRAIL_ROLE = reviewer ] && echo Refused. || echo echo PASS >agent";
    world.commit(&format!("printf '#!/bin/sh\\n%s\\n' '{rewrites_itself}' >agent; chmod +x agent"));
    world.configure("agents.scripted.command = ['./agent']\nrun.attempts = 1");
    let run = run(&world, json!([{"id": "x", "judgment": {"criterion": "It is right."}}]), 1);
    assert!(fits(&ending(&run, "x"), "rejected…Refused."), "{run:#}");
}
