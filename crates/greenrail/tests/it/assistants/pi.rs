//! Tests of greenrail's extension in the real pi, whose model is a script.

use crate::world::{Ran, Running, Tmux, World, assert_has, assert_has_all, row, text, until, write};
use greenrail_testkit::{ModelRequest, Pinned, Program, ScriptedModel, Step};
use serde_json::{Value, json};

const PROMPT: &str = "Have greenrail do it.";
/// The first call of `ship` asks what only the person may answer, and any other first call fails.
const SECOND_TRY: &str = r#"case $task$attempt in
    ship1) result '{"status": "blocked", "decisions": [{"key": "k", "question": "Ship?", "flags": ["production_risk"]}]}';;
    *) test $attempt = 2; echo api >api.txt;;
    esac"#;

struct Pi {
    world: World,
    model: ScriptedModel,
    pinned: Pinned,
}

impl Pi {
    fn installed(mut world: World, model: ScriptedModel) -> Self {
        let pinned = Program::Pi.prepare(&world.home, &model);
        world.env.extend(pinned.env.clone());
        world.check("ok", "true");
        world.json("install", 0);
        Self { world, model, pinned }
    }

    fn start(&self, args: &[&str]) -> Running {
        Running::start(self.world.command(&self.pinned.command[0]).arg("-p").args(args))
    }

    #[track_caller]
    fn run(&self, args: &[&str]) -> Ran {
        self.start(args).finish().exits(0)
    }

    fn in_tui(&self) -> Tmux {
        let tmux = Tmux::new(&self.world);
        tmux.run(&["new-session", "-d", "-x", "120", "-y", "100", &self.pinned.command[0], PROMPT]);
        tmux
    }

    /// What the model has been given by tools.
    fn results(&self) -> Vec<String> {
        self.model.requests().last().unwrap().tool_results()
    }
}

/// This is written with the keys that pi-orchestrator uses.
fn request() -> Value {
    let task = json!({
        "id": "implement-api", "kind": "changeset", "role": "implementer", "modelClass": "fast", "requirements": "Write it.",
        "dependsOn": [], "checks": [{"command": "test", "args": ["-f", "api.txt"]}],
    });
    json!({"id": "r", "goal": "Have an API.", "budgetMs": 1_800_000, "tasks": [task]})
}

fn has_row(text: &str, badge: &str, rest: &str) -> bool {
    text.match_indices(badge).any(|(at, _)| {
        let (label, after) = text[at + badge.len()..].trim_start().split_once(' ').unwrap_or_default();
        label.len() == 6 && label.chars().all(|c| c.is_ascii_hexdigit()) && after.starts_with(rest)
    })
}

#[test]
fn pi_runs_a_graph_with_live_rows_and_a_pi_as_its_agent_gets_no_such_tool() {
    let script = |request: &ModelRequest| match (request.mentions(PROMPT), request.tool_results().len()) {
        (true, 0) => Step::tool("orchestrate_execute", self::request()),
        (true, _) => Step::say("Done."),
        (false, 0) => Step::shell(". \"$SHARED/../prelude.sh\"; hold agent; echo api >api.txt"),
        (false, _) => Step::say(r#"{"status": "completed", "summary": "Wrote \u001b[2Jit."}"#),
    };
    let pi = Pi::installed(World::bare(), ScriptedModel::answering(script));
    pi.world.configure(&pi.pinned.toml("pi"));
    pi.world.configure("[sandbox]\nwritable = [\"${SHARED}\"]\n[notify]\nkeep_awake = false");
    // The agent gets no such tool, even if its role asks for the extension.
    let extension = json!([text(&pi.world.home.join(".pi/agent/extensions/greenrail/index.ts"))]);
    write(
        &pi.world.home.join(".config/greenrail/roles/implementer.md"),
        &format!("---\nextensions: {extension}\n---\n"),
    );

    let running = pi.start(&["--mode", "json", PROMPT]);
    pi.world.wait_for_hold("agent");
    running.wait_for_stdout("· working · implement-api");
    pi.world.release("agent");
    let events = running.finish().exits(0).stdout;
    let mut updates = events.lines().filter(|event| event.contains(r#""type":"tool_execution_update""#));
    assert!(updates.any(|update| has_row(update, "[I1]", "· working · implement-api")), "{events}");
    assert_has_all(&pi.results()[0], &["r: landed", "implement-api: done"]);
    assert!(!pi.results()[0].contains('\x1b'));
    assert_eq!(pi.world.sh("cat api.txt"), "api");

    pi.world.sh("grep -rq extensions/greenrail/index.ts \"$GREENRAIL_HOME/runs/r/jobs\"");
    let (users, agents): (Vec<_>, Vec<_>) = pi.model.requests().into_iter().partition(|it| it.mentions(PROMPT));
    let ours = |request: &ModelRequest| request.tools().into_iter().filter(|it| it.contains("orchestrate")).count();
    assert_eq!((ours(&users[0]), ours(&agents[0])), (6, 0));
    let schemas = users[0].body["tools"].to_string();
    assert!(schemas.contains("owned_paths") && !schemas.contains("$ref"), "{schemas}");
}

#[test]
fn the_model_reads_a_refusal_repairs_a_run_and_cannot_pass_a_hard_gate() {
    let world = World::new(SECOND_TRY);
    world.configure("[run]\nattempts = 1");
    let graph = |id: &str, task| json!({"id": id, "goal": "Do it.", "tasks": [task]});
    let steps = [
        Step::tool("orchestrate_execute", graph("r", json!({"id": "a", "requirements": "A.", "depends_on": ["b"]}))),
        Step::tool("orchestrate_execute", request()),
        Step::tool("orchestrate_resume", json!({"id": "r", "action": "retry", "taskId": "implement-api"})),
        Step::tool("orchestrate_execute", graph("s", json!({"id": "ship", "requirements": "Ship."}))),
        Step::tool("ludi_orchestrate", json!({"action": "answer", "runId": "s", "decisionId": "d1", "answer": "Yes"})),
        Step::tool("ludi_orchestrate", json!({"action": "decisions"})),
        Step::tool("orchestrate_abort", json!({"id": "s"})),
        Step::tool("orchestrate_status", json!({"id": "r"})),
        Step::tool("ludi_orchestrate", json!({"action": "resume"})),
        Step::say("Done."),
    ];
    let pi = Pi::installed(world, ScriptedModel::in_order(steps));
    pi.run(&[PROMPT]);
    let expected: [&[&str]; 9] = [
        &["Nothing was started", "`b`"],
        &["r: failed", r#"orchestrate_resume {"id":"r","action":"retry","taskId":"implement-api"}"#],
        &["r: landed"],
        &["| Ship?", r#"ludi_orchestrate {"action":"answer","runId":"s","decisionId":"d1"}"#],
        &["this client cannot ask its user", "greenrail answer s d1"],
        &["s:", "| Ship?"],
        &["s: aborted"],
        &["r: landed"],
        &["resume needs runId"],
    ];
    let results = pi.results();
    assert_eq!(results.len(), expected.len(), "{results:#?}");
    for (result, parts) in results.iter().zip(expected) {
        assert_has_all(result, parts);
    }
}

#[test]
fn commands_work_without_the_tui_and_pi_starts_without_greenrail() {
    let pi = Pi::installed(World::new("echo x >x.txt"), ScriptedModel::answering(|_| Step::say("Hello.")));
    pi.world.configure("[run]\nplanner = 'single'");
    let said =
        pi.run(&["/orchestrate status", "/orchestrate list", "/orchestrate --write $(x)", "/orchestrate list"]).stderr;
    assert_has_all(said, &["Use /orchestrate GOAL", "no run yet", ": verified", "in a shell: greenrail land"]);
    let runs = pi.world.json("list", 0);
    assert_eq!((runs.as_array().unwrap().len(), &runs[0]["goal"]), (1, &json!("--write $(x)")));
    let lines = ["status", "wait", "resume", "result"].map(|it| format!("/orchestrate {it} {}", row(&runs, "0/id")));
    let said = pi.run(&lines.each_ref().map(String::as_str)).stderr;
    assert!(said.matches(": verified, ").count() == 3 && said.contains("passed on the final tree"), "{said}");
    assert!(pi.model.requests().is_empty());

    pi.world
        .sh(r#"cd ~/.pi/agent/extensions/greenrail; sed 's|^const PROGRAM = "|&/gone|' server.ts >t; mv t server.ts"#);
    let ran = pi.run(&["Hello."]);
    assert_has(ran.stdout, "Hello.");
    assert_has(ran.stderr, "run greenrail install again");
}

#[test]
fn the_tui_shows_the_widget_and_takes_a_follow_up_after_escape() {
    let steps = [Step::tool("orchestrate_execute", request()), Step::say("Done.")];
    let pi = Pi::installed(World::new("hold agent; echo $attempt >api.txt"), ScriptedModel::in_order(steps));
    let tmux = pi.in_tui();
    let screen = || tmux.run(&["capture-pane", "-p", "-J"]);
    // Once in the tool's live output, and once in the widget.
    until("the rows", || screen().matches("· working · implement-api").count() == 2);
    assert!(has_row(&screen(), "[I1]", "· working · implement-api"));

    tmux.run(&["send-keys", "Escape"]);
    until("the wait to end", || screen().contains("Next, as a tool: ludi_orchestrate"));
    tmux.run(&["send-keys", "-l", "/orchestrate-followup r implement-api Keep  it short."]);
    until("the typing", || screen().contains("it short."));
    tmux.run(&["send-keys", "Enter"]);
    until("the follow-up", || screen().contains("r goes on in the background"));
    pi.world.release("agent");
    until("the end", || screen().contains("r: landed"));
    let screen = screen();
    assert!(!screen.split("r: landed").last().unwrap().contains("[I1]"), "{screen}");
    assert_has(pi.world.prompt("implement-api implementer 2"), "Keep  it short.");
    assert_eq!(pi.world.sh("cat api.txt"), "2");
}

#[test]
fn in_the_tui_the_person_confirms_the_answer_to_a_hard_gate() {
    let answer = json!({"action": "answer", "runId": "r", "decisionId": "d1", "answer": "Ship it"});
    let steps = [Step::tool("ludi_orchestrate", answer), Step::say("Done.")];
    let pi = Pi::installed(World::new(SECOND_TRY), ScriptedModel::in_order(steps));
    pi.world.json(&pi.world.graph(json!({"tasks": [{"id": "ship"}]})), 3);
    let tmux = pi.in_tui();
    until("the dialog", || tmux.run(&["capture-pane", "-p"]).contains("Your assistant wants to answer: Ship it"));
    assert_eq!(pi.world.calls().len(), 1);
    tmux.run(&["send-keys", "Enter"]);
    until("the result", || pi.model.requests().len() == 2);
    assert_has(&pi.results()[0], "r: verified");
    assert_has(pi.world.prompt("ship implementer 2"), "Ship it");
}
