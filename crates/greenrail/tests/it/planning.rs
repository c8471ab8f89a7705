//! Tests of turning a goal into a plan, with scripted planners.

use crate::world::{World, assert_has, assert_has_all, row, rows, write};
use serde_json::{Value, json};

/// The planner answers with `$SHARED/answer`, or on its second call with `$SHARED/answer2` if there is one.
const AGENT: &str = r#"spend 0.01; case $task/$role in
    plan/*) cat "$SHARED/answer$attempt" 2>/dev/null || cat "$SHARED/answer";;
    */implementer) did;;
    */reviewer) echo Fine.; result '{"status": "completed", "issues": []}';;
    *) echo junk >junk.txt; echo "Found by $task.";;
    esac"#;

fn world(answer: impl ToString) -> World {
    let world = World::tiered(AGENT);
    write(&world.shared.join("answer"), &answer.to_string());
    world
}

fn part(id: &str) -> Value {
    json!({"id": id, "requirements": format!("Do {id}."), "owned_paths": [format!("{id}.txt")]})
}

fn shape(confidence: f64, tasks: &[Value]) -> Value {
    let mode = if tasks.len() > 1 { "parallel" } else { "single" };
    json!({"mode": mode, "confidence": confidence, "rationale": "Scripted.", "tasks": tasks})
}

fn ids(run: &Value) -> String {
    rows(&run["tasks"], "id").join(" ")
}

#[test]
fn planners_without_a_model_follow_the_goal_the_risk_and_read_only() {
    let world = world("");
    for (args, calls) in [
        ("'Add x' --planner single", "implement mid high"),
        ("'Add x' --planner single --risk high", "implement mid high, review big medium"),
        ("'Add x' --planner single --risk critical", "implement big high, review big high"),
        ("'Add x' --planner rules", "scout small low, implement mid high, test mid medium, review big medium"),
        ("'Review the parser' --planner rules", "scout small low, review big medium"),
        ("'Add x' --read-only", "investigate small low"),
    ] {
        let run = world.json(&format!("run {args}"), 0);
        assert_eq!(world.reported_calls(&row(&run, "id"), "task model effort").join(", "), calls, "{args}");
        let changed = world.sh(&format!("git diff --name-only main {}", row(&run, "branch")));
        assert_eq!(changed, if calls.contains("implement") { "implement.txt" } else { "" }, "{args}");
    }
    assert_has(world.prompt("implement implementer 1"), "Found by scout.");
    assert_has(world.greenrail("report").stdout, "Found by investigate.");
}

#[test]
fn the_adaptive_planner_keeps_only_a_sound_proposal() {
    let a = part("a");
    let b = part("b");
    let c = part("c");
    let owning = |paths: &str| json!({"id": "b", "requirements": "Do b.", "owned_paths": [paths]});
    let greedy =
        json!({"id": "b", "requirements": "Do b.", "owned_paths": ["b.txt"], "tier": "frontier", "checks": ["false"]});
    let world = world("");
    for (answer, tasks, note) in [
        (shape(0.9, &[]), "implement", "proposed single"),
        (shape(0.5, &[]), "implement review", "confidence is under 0.72"),
        (shape(0.9, &[a.clone(), greedy]), "a b", "proposed parallel"),
        (shape(0.9, &[a.clone(), b.clone(), c]), "a b c review", "3 implementers"),
        (shape(0.9, &[a.clone(), owning("*.txt")]), "implement", "overlap"),
        (shape(0.9, &[a.clone(), owning("../b.txt")]), "implement", "unsafe"),
        (json!("I would split it in two."), "implement review", "could not be used"),
    ] {
        write(&world.shared.join("answer"), &answer.to_string());
        let run = world.json("run 'Add x'", 0);
        assert_eq!(ids(&run), tasks, "{answer}");
        let calls = world.reported_calls(&row(&run, "id"), "role model");
        assert_eq!(calls[..2], ["scout small", "implementer mid"]);
        assert!(!calls.contains(&"implementer big".into()), "{calls:?}");
        assert_has(world.greenrail("report").stdout, note);
    }
}

#[test]
fn a_planners_bad_graph_reaches_no_worker() {
    let with = |key: &str, value: Value| {
        let mut task = part("b");
        task[key] = value;
        json!({"tasks": [{"id": "a", "requirements": "Do a.", "owned_paths": ["a.txt"], "depends_on": []}, task]})
    };
    let mut cycle = with("depends_on", json!(["a"]));
    cycle["tasks"][0]["depends_on"] = json!(["b"]);
    let world = world("");
    write(&world.shared.join("answer2"), &format!("Here:\n```json\n{}\n```", json!({"tasks": [part("good")]})));
    for (answer, complaint) in [
        (cycle, "cycle"),
        (with("owned_paths", json!(["*.txt"])), "overlap"),
        (with("owned_paths", json!(["../b"])), "unsafe path"),
        (with("role", json!("wizard")), "wizard"),
        (with("model", json!("big")), "may not set `model`"),
        (with("tier", json!("frontier")), "may not set `tier`"),
        (with("checks", json!(["true"])), "may not set `checks`"),
        (with("may_edit_tests", json!(true)), "may not set `may_edit_tests`"),
        (json!("First a, then b."), "no valid JSON"),
    ] {
        write(&world.shared.join("answer"), &answer.to_string());
        let run = world.json("run 'Add x' --planner model", 0);
        assert_eq!(
            world.reported_calls(&row(&run, "id"), "task model"),
            ["plan mid", "plan mid", "good mid"],
            "{answer}"
        );
        assert_has(world.prompt("plan planner 2").split_once("## Now").unwrap().1, complaint);
    }

    write(&world.shared.join("answer2"), &with("role", json!("wizard")).to_string());
    let run = world.json("run 'Add x' --planner model", 0);
    assert_eq!(row(&run, "cost_usd"), "0.06");
    assert_eq!(ids(&run), "scout implement test review");
    assert_has(world.greenrail("report").stdout, "the rules planner took over");
}

#[test]
fn a_read_only_run_takes_no_changeset_from_a_planner_or_a_graph() {
    let world = world(json!({"tasks": [part("a")]}));
    assert_eq!(ids(&world.json("run 'Add x' --planner model --read-only", 0)), "investigate");
    assert_has(world.prompt("plan planner 1"), "read-only run");
    assert_has(world.greenrail(&format!("{} --read-only", world.one_task("r"))).exits(2).stderr, "is a changeset");
}

#[test]
fn a_dry_run_calls_no_model_and_creates_nothing() {
    let world = world("");
    for planner in ["adaptive", "model"] {
        let shown = world.greenrail(&format!("run 'Add x' --dry-run --planner {planner}")).exits(0).stdout;
        assert_has_all(
            &shown,
            &[
                "It may split this task",
                "implement: implementer on mid",
                "if each task passes at once",
                "the cap is $10.00",
            ],
        );
    }
    assert_eq!((world.calls(), world.state.exists()), (vec![], false));
}

#[test]
fn a_written_plan_runs_as_it_was_edited_without_planning_again() {
    let world = world(shape(0.5, &[part("a"), part("b")]));
    for file in ["../plan.toml", "../plan.json"] {
        let before = world.calls().len();
        world.greenrail(&format!("plan 'Add x' --out {file}")).exits(0);
        assert_eq!(world.calls()[before..], ["plan scout 1"]);
        world.sh(&format!("sed 's/Do b/Edited b/' {file} >../edited; mv ../edited {file}"));
        let run = world.json(&format!("run --graph {file}"), 0);
        assert_eq!((ids(&run).as_str(), world.calls().len()), ("a b review", before + 4));
        assert_has(world.prompt("b implementer 1"), "Edited b.");
        assert_has(world.prompt("review reviewer 1"), "+++ b/b.txt");
    }
}

#[test]
fn the_command_that_a_written_plan_names_keeps_its_flags() {
    let world = world("");
    let old = world.sh("git branch old; git rev-parse old");
    world.commit("echo two >a.txt; mkdir sub; echo \"run.language = 'ja'\" >'../more settings.toml'");
    let flags = "-C sub --config '../../more settings.toml' --base old --parallel 2 --max-cost 3.125 --max-tokens 9000000 \
        --timeout '1h 30m' --check true --may-edit-tests";
    let printed = |flags: &str| {
        let told = world.greenrail(&format!("plan 'Add x' --planner single --out ../plan.toml {flags}")).exits(0);
        told.stderr.split_once("To run it: greenrail ").unwrap().1.trim().to_owned()
    };
    assert_eq!(printed("--include-dirty"), "run --graph ../plan.toml --include-dirty");
    let command = printed(flags);
    assert_eq!(command, format!("run --graph ../plan.toml {flags}"));
    assert_eq!(row(&world.json(&command, 0), "base max_cost_usd max_tokens"), format!("{old} 3.125 9000000"));
    assert_has(world.prompt("implement implementer 1"), "this language: \"ja\"");
}

#[test]
fn a_run_that_was_only_a_plan_is_listed_and_is_never_the_latest() {
    let world = world(shape(0.9, &[]));
    world.greenrail("plan 'Something first'").exits(0);
    assert_has(world.greenrail("status").exits(2).stderr, "has no run yet");
    world.json(&world.one_task("t1"), 0);
    world.greenrail("plan 'Something else'").exits(0);
    world.greenrail("plan 'Something more'").exits(0);
    assert_eq!(world.calls().iter().filter(|call| call.starts_with("plan ")).count(), 3);
    assert_eq!(world.greenrail("list").exits(0).stdout.matches("aborted").count(), 3);
    assert_has(world.greenrail("diff").exits(0).stdout, "+++ b/x.txt");
    assert_eq!(row(&world.json("land", 0), "id state"), "t1 landed");

    world.json("run 'Add y' --id given-up --review-plan", 3);
    world.greenrail("abort");
    assert_eq!(row(&world.greenrail("--json status").json(), "id state"), "given-up aborted");
}

#[test]
fn admission_collapses_implementers_and_never_drops_the_review() {
    let world = world(shape(0.9, &[part("a"), part("b"), part("c")]));
    world.agent("scripted", &AGENT.replace("did;;", "echo x | tee b.txt >c.txt;;"));
    let run = world.json("run 'Add x' --id fits --max-cost 1.5", 0);
    assert_eq!(ids(&run), "implement review");
    assert_has_all(world.prompt("implement implementer 1"), &["Do a.", "Do b.", "Do c."]);
    assert_has(world.greenrail("report").stdout, "implementers became one");

    let run = world.json("run 'Add x' --id short --max-cost 1.2", 3);
    assert_eq!((ids(&run), row(&run, "waiting/0/kind")), ("implement review".into(), "budget".into()));
    assert_has(row(&run, "waiting/0/question"), "required review");
    assert_eq!(world.reported_calls("short", "task"), ["plan"]);
    world.json("resume short --max-cost 2", 0);
    assert_eq!(world.reported_calls("short", "task"), ["plan", "implement", "review"]);
}

#[test]
fn a_plan_waits_for_an_approval_of_the_version_that_was_seen() {
    let world = world(shape(0.9, &[]));
    let seen = world.json("run 'Add x' --id r --review-plan", 3);
    assert_eq!(row(&seen, "waiting/0/kind next/0"), "plan greenrail approve r");
    let now = world.json("followup r implement 'Use tabs.'", 3);
    assert_eq!(world.calls(), ["plan scout 1"]);

    let trace = world.greenrail("trace r").stdout;
    let stale = world.greenrail(&format!("approve r --version {}", seen["version"])).exits(2);
    assert_has(stale.stderr, &format!("is at version {}, not {}", now["version"], seen["version"]));
    assert_eq!(world.greenrail("trace r").stdout, trace);
    assert_eq!(world.json(&format!("approve r --version {}", now["version"]), 0)["state"], "verified");
    assert_has(world.prompt("implement implementer 1"), "Use tabs.");
    assert_has(world.greenrail("approve r").exits(2).stderr, "does not wait for an approval");
}

#[test]
fn every_agent_is_told_its_language_once() {
    let world = world("");
    for (setting, told) in [("", "the language of the goal"), ("language = 'ja'", "this language: \"ja\"")] {
        world.configure(&format!("[run]\n{setting}"));
        world.json("run 'Add x. Write in French.'", 0);
        for call in ["plan scout 1", "implement implementer 1", "review reviewer 1"] {
            let prompt = world.prompt(call);
            let lines: Vec<_> = prompt.lines().filter(|line| line.contains("language")).collect();
            assert_eq!(lines.len(), 1, "{prompt}");
            assert_has(lines[0], &format!("in {told}, unless the goal explicitly asks for another"));
            assert_has(&prompt, "Write in French.");
        }
    }
}

#[test]
fn an_answer_with_an_extra_key_is_read_and_so_is_one_that_a_result_follows() {
    let task = r#"{"id": "only", "requirements": "Do it.", "title": "Only"}"#;
    for (planner, answer, tasks) in [
        ("adaptive", r#"{"mode": "single", "confidence": 0.9, "status": "completed"}"#.to_owned(), "implement"),
        ("adaptive", r#"{"mode": "single", "confidence": 0.9} {"status": "completed"}"#.to_owned(), "implement"),
        ("model", format!(r#"{{"status": "ok", "rationale": "Small.", "tasks": [{task}]}}"#), "only"),
    ] {
        let world = World::tiered(&format!("if [ $task = plan ]; then echo '{answer}'; else did; fi"));
        let run = world.json(&format!("run 'Add x' --planner {planner}"), 0);
        assert_eq!(crate::world::rows(&run["tasks"], "id"), [tasks], "{answer}");
        assert_eq!(world.calls().len(), 2, "{answer}");
    }
}
