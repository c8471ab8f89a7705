//! The dashboard in Chromium, driven by the scripts beside this file. Every agent here is a shell script, but for
//! one test with the real Codex on a scripted model.

mod actions;
mod callers;
mod faults;
mod guards;
mod work;

use crate::world::{Running, TestServer, World, assert_has, task, write};
use greenrail_testkit::tools;
use serde_json::json;

const WRITES: &str = r#"echo "$task" >"$task.txt""#;

fn registered(agent: &str) -> World {
    let world = World::new(agent);
    world.json("repo add --name shop --path .", 0);
    world
}

/// Runs a script against a server of its own.
#[track_caller]
fn browse(world: &World, script: &str) {
    let served = TestServer::start(world, "");
    let mut node = world.command(which::which("node").unwrap());
    node.arg(format!("{}/tests/it/dashboard/{script}.mjs", env!("CARGO_MANIFEST_DIR"))).arg(&served.url);
    node.env("NODE_PATH", tools::install_browser().unwrap()).env("GREENRAIL", world.binary());
    Running::start(node.env("CHROMIUM", which::which("chromium").expect("chromium on PATH"))).finish().exits(0);
}

#[test]
fn a_person_follows_a_live_run_answers_comments_on_a_diff_and_lands() {
    let world = World::new(&format!(
        r#"spend 0.25; case $task.$attempt in
        asks.1) result '{{"status": "blocked", "decisions": [{{"key": "store", "question": "Which store?",
            "options": [{{"id": "a", "text": "SQLite"}}, {{"id": "b", "text": "Redis"}}]}}]}}'; exit;;
        slow.1) echo '{{"type": "tool", "name": "shell", "detail": "first step"}}'; hold first
            echo '{{"type": "tool", "name": "shell", "detail": "second step"}}'; hold second;;
        esac
        {WRITES}; result '{{"status": "completed", "summary": "I am sure that it works."}}'"#
    ));
    world.check("unit", "true");
    let tasks = json!([{"id": "asks"}, {"id": "slow"}, {"id": "last", "depends_on": ["asks", "slow"]}]);
    world.json(&format!("{} --detach", world.graph(json!({"tasks": tasks}))), 0);
    browse(&world, "follow");

    assert_has(world.prompt("asks implementer 2"), "Redis, with a week's expiry");
    assert_has(world.prompt("followup-1 implementer 1"), "Say it louder.\n\nThis is about line 1 of slow.txt:\n> slow");
    assert_eq!(world.json("status r", 0)["state"], "landed");
    assert_eq!(world.sh("cat asks.txt slow.txt last.txt followup-1.txt"), "asks\nslow\nlast\nfollowup-1");
}

#[test]
fn a_person_approves_raises_the_cap_retries_and_aborts_by_keyboard_on_a_phone() {
    let world = World::new(&format!(
        r#"case $task.$attempt in x.1) touch broken;; x.2) rm broken;; followup-*) spend 0; echo "plain words"; hold never;; esac; {WRITES}"#
    ));
    world.configure("[run]\nattempts = 1\n[models.scripted]\nagent = \"scripted\"\nreserve_usd = 0.5");
    world.check("unit", "seq 50; [ ! -e broken ] || { echo 'wanted 3, got 4'; exit 1; }");
    world.json(&format!("{} --review-plan --max-cost 0.1", world.graph(json!({"tasks": [{"id": "x"}]}))), 3);
    browse(&world, "steer");

    assert_has(world.prompt("x implementer 2"), "Remove the marker.");
    let run = world.json("status r", 0);
    assert_eq!((&run["state"], &run["max_cost_usd"]), (&json!("aborted"), &json!(5.0)));
    assert_eq!(task(&run, "x")["state"], "done");
}

#[test]
fn markup_and_control_characters_are_shown_as_text() {
    let hostile = "<img src=x onerror=alert(1)>\"'><script>alert(2)</script>\u{1b}[2J\u{202e}";
    let world = World::new(
        r#"cat "$SHARED/hostile" >"$(tr -d / <"$SHARED/hostile")"; cat "$SHARED/tool"
        cp "$SHARED/result $task" "$GREENRAIL_RESULT_FILE"; [ $task != red ] || touch broken"#,
    );
    let question =
        json!({"key": "k", "question": hostile, "options": [{"id": "a", "text": hostile}, {"id": "b", "text": "b"}]});
    let files = [
        ("hostile", hostile.to_owned()),
        ("tool", json!({"type": "tool", "name": "shell", "detail": hostile}).to_string()),
        ("result x", json!({"status": "completed", "summary": hostile}).to_string()),
        ("result red", json!({"status": "completed"}).to_string()),
        ("result asks", json!({"status": "blocked", "decisions": [question]}).to_string()),
    ];
    for (name, content) in &files {
        write(&world.shared.join(name), &format!("{content}\n"));
    }
    world.configure("[run]\nattempts = 1");
    world.check("unit", r#"cat "$SHARED/hostile"; [ ! -e broken ]"#);
    let tasks = json!([{"id": "x", "requirements": hostile}, {"id": "red", "depends_on": ["x"]}, {"id": "asks"}]);
    world.json(&world.graph(json!({"goal": hostile, "tasks": tasks})), 3);
    write(&world.shared.join("report.html"), &world.greenrail("report --format html").exits(0).stdout);
    browse(&world, "hostile");
}

#[test]
fn a_huge_log_a_long_diff_and_a_thousand_tasks_come_a_page_at_a_time() {
    let world = World::new("seq 200000 >long.txt; mv a.txt b.txt; printf '\\0' >binary");
    // 100 MB, in numbered lines.
    world.check("loud", "[ ! -e long.txt ] || seq -f '%0999.0f' 100000");
    world.json(&world.graph(json!({"tasks": [{"id": "x"}]})), 0);
    let tasks: Vec<_> = (0..1000).map(|number| json!({"id": format!("t{number}")})).collect();
    world.json(&format!("{} --review-plan", world.graph(json!({"id": "big", "tasks": tasks}))), 3);
    browse(&world, "large");
}
