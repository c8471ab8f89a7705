//! Tests of the command line as scripts see it: flags, JSON and exit codes.

use crate::world::{Running, World, assert_has, task, text, write};
use rustix::process::Signal;
use serde_json::{Value, json};

const WRITES: &str = r#"echo "$task $attempt" >"$task.txt""#;

fn checked(script: &str) -> World {
    let world = World::new(script);
    world.check("ok", "true");
    world
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn bad_arguments_are_refused_in_json_too_and_create_nothing() {
    let world = checked(WRITES);
    let graph = json!({"goal": "x", "tasks": [{"id": "x", "requirements": "x", "owned_paths": ["note.txt "]}]});
    write(&world.path("g.json"), &graph.to_string());
    world.sh("echo 'goal: x' >../g.yaml; printf '[checks]\\ncommand = \"true\"\\n' >../c.toml");
    for (args, cause) in [
        ("run --lnad", "'--land'"),
        ("run fix the bug", "put quotes round"),
        ("run", "<GOAL>"),
        ("run x --graph g.json", "cannot be used with"),
        ("run ../g.json", "put --graph before it"),
        ("run --graph ../g.json", "starts or ends with a space"),
        ("run --graph ../g.yaml", "YAML is not read"),
        ("run x --config ../c.toml", "as in [[checks]]"),
        ("init --import typo.env", "there is no file or folder"),
        ("run x --max-cost -1", "not an amount of dollars"),
        ("run x --timeout soon", "not a duration"),
        ("run x --planner clever", "single, rules, model, adaptive"),
        ("run x --parallel 0 --check 'a && b'", "sh -c"),
        ("plan x --out missing/plan.json", "a folder that exists"),
        ("followup 'Add more'", "needs a run and your words"),
        ("resume --from HEAD", "--verify"),
        ("status", "no run yet"),
        ("logs nothing", "no run called"),
        ("-C missing list", "a folder that exists"),
        ("stauts", "'status'"),
        ("'Fix the bug'", "to start a run from a goal"),
    ] {
        let plain = world.greenrail(args).exits(2);
        assert_has(&plain.stderr, cause);
        assert_eq!(plain.stdout, "", "{args}");
        assert_has(world.greenrail(&format!("{args} --json")).exits(2).json()["error"]["message"].to_string(), cause);
    }
    assert!(world.json("", 2)["error"]["message"].is_string());
    assert!(!world.state.exists());
    assert_eq!(world.calls(), [""; 0]);
}

#[test]
fn a_goal_may_start_with_a_dash_and_flags_reach_the_plan() {
    let world = checked(WRITES);
    for (given, goal) in [("'-h is broken'", "-h is broken"), ("'--land it'", "--land it"), ("-- --fix", "--fix")] {
        assert_eq!(world.json(&format!("run --planner Single --dry-run {given}"), 0)["goal"], goal);
    }
    let plan =
        world.json("run x --dry-run --id mine --planner single --check 'ls -l' --skip-check ok --max-cost '$2.5'", 0);
    let checks: Vec<_> = plan["checks"].as_array().unwrap().iter().map(|check| &check["command"]).collect();
    assert_eq!(json!([plan["id"], checks, plan["max_cost_usd"]]), json!(["mine", [["ls", "-l"]], 2.5]));
    assert_eq!(world.json("run x --dry-run --planner single --read-only", 0)["tasks"][0]["kind"], "text");
    assert!(!world.state.exists());
}

#[test]
fn global_flags_stand_on_either_side_and_paths_follow_the_directory() {
    let world = checked(WRITES);
    world.sh("mkdir sub; printf '[run]\\nmax_cost_usd = 7\\n' >sub/extra.toml");
    let flags = "-C sub --config extra.toml --json";
    for args in [format!("{flags} run x --dry-run"), format!("run x --dry-run {flags}")] {
        assert_eq!(world.greenrail(&args).exits(0).json()["max_cost_usd"], 7.0);
    }
    world.greenrail("-C sub plan x --planner single --out plan.toml").exits(0);
    assert_eq!(world.json("run --graph plan.toml --dry-run -C sub", 0)["tasks"][0]["id"], "implement");
}

#[test]
fn a_plan_replaces_no_file_without_a_copy_and_a_misnamed_configuration_is_named() {
    let world = checked(WRITES);
    for edit in ["first", "second"] {
        world.sh(&format!("echo {edit} >plan.toml"));
        assert_has(world.greenrail("plan x --planner single --out plan.toml").exits(0).stderr, "plan.toml.bak");
    }
    assert_eq!(world.sh("cat plan.toml.bak*"), "first\nsecond");

    world.sh("touch greenrail.toml.txt");
    assert_has(world.json("run x --dry-run", 0)["warnings"].to_string(), "greenrail.toml.txt is not read");
}

#[test]
fn every_command_on_one_run_prints_that_run() {
    let world = checked(WRITES);
    let run = world.json(&world.graph(json!({"id": "rename", "tasks": [{"id": "x"}]})), 0);
    let schema = world.json("schema run", 0);
    let keys = |object: &Value| object.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(keys(&schema["properties"]), keys(&run));
    assert_eq!(world.json("list", 0), json!([world.json("status", 0)]));
    assert_has(world.json("diff", 0)["patch"].as_str().unwrap(), "+x 1");
    let opened = world.json("open ren x", 0);
    assert_eq!(world.sh(&format!("cat '{}/x.txt'", opened["path"].as_str().unwrap())), "x 1");
    assert_has(world.greenrail("followup ren x").exits(2).stderr, "followup rename x \"TEXT\"");
    for (args, state) in [
        ("report", "verified"),
        ("resume ren", "verified"),
        ("abort", "verified"),
        ("followup ren '-v too'", "verified"),
        ("land --squash", "landed"),
        ("undo", "undone"),
        ("delete --force --dry-run", "undone"),
        ("delete ren --force", "undone"),
    ] {
        let printed = world.json(args, 0);
        assert_eq!((&printed["id"], &printed["state"]), (&json!("rename"), &json!(state)), "{args}");
    }
    assert_eq!(world.json("list", 0), json!([]));
}

#[test]
fn exit_codes_tell_waiting_from_failed_and_reading_always_succeeds() {
    let asks = r#"result '{"status": "blocked", "decisions": [{"key": "k", "question": "Which?"}]}'"#;
    let world = checked(&format!("case $task$attempt in bad*) exit 1;; ask1) {asks};; *) {WRITES};; esac"));
    world.configure("[run]\nattempts = 1");
    let waiting = world.greenrail(&world.graph(json!({"tasks": [{"id": "bad"}, {"id": "ask"}]}))).exits(3);
    assert_has(waiting.stderr, "d1 needs you: greenrail answer r d1");
    for args in ["status", "report", "diff", "logs", "trace", "list", "decisions r", "delete", "gc"] {
        world.greenrail(args).exits(0);
    }
    world.json("resume", 3);
    assert_eq!(world.json("answer r d1 Both --remember global --expires 2d", 1)["state"], "failed");
    let remembered = &world.json("memory", 0)[0];
    assert_eq!((&remembered["scope"], remembered["expires"].is_string()), (&json!("global"), true));
    world.json(&format!("memory forget {}", remembered["id"]), 0);
    assert_eq!(world.json("memory list", 0), json!([]));
    world.json("land", 2);
    assert_eq!(world.json("land --partial", 0)["partial"], true);
    world.json("resume", 1);
    assert_eq!(world.json("gc --older-than 0 --force", 0)["runs"][0]["id"], "r");
}

#[test]
fn signals_give_130_to_a_run_and_to_a_reader() {
    let world = checked(&format!("{WRITES}; hold call$attempt"));
    let start = format!("--json {}", world.graph(json!({"tasks": [{"id": "x"}]})));
    for (call, args, signal) in [("call1", &*start, Signal::INT), ("call2", "--json resume", Signal::TERM)] {
        let running = world.spawn(args);
        world.wait_for_hold(call);
        let reader = world.spawn("logs -f");
        reader.wait_for_stdout("implementer");
        reader.stop(signal).exits(130);
        let run = running.stop(signal).exits(130).json();
        assert_eq!((&run["state"], &run["next"][0]), (&json!("interrupted"), &json!("greenrail resume r")));
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_stops_no_run() {
    let world = checked(WRITES);
    let start = world.graph(json!({"tasks": [{"id": "x"}]}));
    for args in [&*start, "report", "--json list", "diff", "logs", "trace", "--help", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = world.command(env!("CARGO_BIN_EXE_greenrail"));
        command.args(shlex::split(args).unwrap()).stderr(writer.try_clone().unwrap()).stdout(writer);
        assert_eq!(command.status().unwrap().code(), Some(0), "{args}");
    }
    assert_eq!(world.json("status", 0)["state"], "verified");
}

#[test]
fn a_detached_run_is_followed_by_its_logs() {
    let tool = r#"echo '{"type": "tool", "name": "shell", "detail": "make all"}'"#;
    let world = checked(&format!("{tool}; hold x; [ $attempt = 2 ] || {{ seq 3 >&2; exit 7; }}; {WRITES}; echo Done."));
    let run = world.json(&format!("{} --detach", world.graph(json!({"tasks": [{"id": "x"}]}))), 0);
    assert_eq!(run["state"], "running");
    let follower = world.spawn("logs r x -f");
    follower.wait_for_stdout("$ make all");
    world.release("x");
    let transcript = follower.finish().exits(0).stdout;
    for part in
        ["== x: implementer 1 on scripted\n$ make all\n", "1\n2\n3\n-- exit status 7", "Done.\n-- exit status 0"]
    {
        assert_has(&transcript, part);
    }
    assert!(!transcript.contains("Do x."), "{transcript}");
    assert_has(world.greenrail("logs --raw").stdout, "Do x.");
    assert!(json_lines(&world.greenrail("logs --json").stdout).iter().any(|line| line["detail"] == "make all"));
    assert_eq!(json_lines(&world.greenrail("trace").stdout)[0]["spec"]["options"]["wait"], true);
}

#[test]
fn a_models_plan_is_paid_for_once_and_leaves_no_waiting_run() {
    let proposal = r#"{"mode": "single", "confidence": 0.9, "rationale": "Small.", "tasks": []}"#;
    let world = checked(&format!("if [ $task = plan ]; then spend 0.02; echo '{proposal}'; else {WRITES}; fi"));
    let file = text(&world.path("plan.json"));
    let planned = world.greenrail(&format!("plan 'Add it' --check 'ls -l' --out '{file}'")).exits(0);
    assert_has(&planned.stderr, "Cost of planning: $0.02");
    assert_has(&planned.stderr, "plan.json --check 'ls -l'");
    let record = &world.json("list", 0)[0];
    assert_eq!(json!([record["state"], record["cost_usd"], record["waiting"]]), json!(["aborted", 0.02, []]));
    assert_eq!(task(&world.json(&format!("run --graph '{file}'"), 0), "implement")["state"], "done");
    assert_eq!(world.calls(), ["plan scout 1", "implement implementer 1"]);
}

#[test]
fn without_a_terminal_a_plan_is_shown_and_waits() {
    let world = checked(WRITES);
    let start = format!("{} --review-plan", world.graph(json!({"tasks": [{"id": "x"}]})));
    // A script's stdin may stay open, and is not to be read.
    let (stdin, _open) = std::io::pipe().unwrap();
    let mut command = world.command(env!("CARGO_BIN_EXE_greenrail"));
    let waiting = Running::start(command.args(shlex::split(&start).unwrap()).stdin(stdin)).finish().exits(3);
    for part in ["Do x.", "Projected cost", "greenrail approve r"] {
        assert_has(&waiting.stdout, part);
    }
    let version = world.json("status", 0)["version"].as_u64().unwrap();
    world.json(&format!("approve --version {}", version + 1), 2);
    assert_eq!(world.calls(), [""; 0]);
    assert_eq!(world.json(&format!("approve --version {version}"), 0)["state"], "verified");
}

#[test]
fn bash_completes_commands_and_flags() {
    let world = World::bare();
    crate::world::write(&world.path("complete.bash"), &world.greenrail("completions bash").exits(0).stdout);
    let complete = "COMP_WORDS=(greenrail land --sq); COMP_CWORD=2; _greenrail greenrail --sq land; echo $COMPREPLY";
    assert_eq!(world.sh(&format!("bash -c '. ../complete.bash; {complete}'")), "--squash");
}

#[test]
fn an_empty_diff_names_a_task_that_has_saved_work() {
    let world = World::new(r#"test "$task" = idle || echo work >"$task.txt""#);
    world.configure("run.attempts = 1");
    world.json(&world.graph(json!({"tasks": [{"id": "idle"}, {"id": "x"}], "defaults": {"checks": ["false"]}})), 1);
    let told = world.greenrail("diff r").exits(0).stderr;
    assert_eq!(told, "Nothing is on the run branch yet. For a task's saved work: greenrail diff r x\n");
    assert_has(world.greenrail("diff r x").exits(0).stdout, "+work");

    world.json(&world.graph(json!({"id": "s", "tasks": [{"id": "idle", "checks": ["false"]}]})), 1);
    assert_eq!(world.greenrail("diff s").exits(0).stderr, "No change. See greenrail status s\n");
}

#[test]
fn a_manual_page_has_the_usage_line_the_version_and_its_examples() {
    let world = World::bare();
    world.greenrail("man ../man").exits(0);
    let page = |name: &str| std::fs::read_to_string(world.path("man").join(name)).unwrap().replace(r"\-", "-");
    let add = page("greenrail-repo-add.1");
    assert_has(&add, r"\fBgreenrail repo add\fR [OPTIONS] --name <NAME> --path <");
    assert_has(&add, concat!("\"greenrail ", env!("CARGO_PKG_VERSION"), "\""));
    assert_has(page("greenrail-land.1"), r"\fBgreenrail land\fR [OPTIONS] [RUN]");
    assert_has(page("greenrail-land.1"), ".SH EXAMPLES\n  greenrail land");
    assert_has(page("greenrail.1"), ".SH NOTES\nRUN is");
    assert!(!world.sh("cat ../man/*").contains("EXTRA"));
}
