//! The `code` of JSON errors, from the command line and the dashboard. Every agent here is a shell script.

use crate::world::{TestServer, World, write};
use serde_json::{Value, json};

#[track_caller]
fn assert_code(world: &World, args: &str, exit: i32, code: &str) {
    let error = world.json(args, exit);
    assert_eq!(error["error"]["code"], code, "{args}: {error:#}");
}

fn green(agent: &str) -> World {
    let world = World::new(agent);
    world.check("ok", "true");
    world
}

#[test]
fn what_a_run_lacks_has_a_code() {
    let mut world = World::bare();
    let graph = world.graph(json!({"tasks": [{"id": "x"}]}));
    assert_code(&world, "run Fix --check true", 2, "no_agent");
    assert_code(&world, &format!("{graph} --check true"), 2, "no_agent");
    world.agent("scripted", "true");
    for (args, code) in [
        ("run Fix", "no_checks"),
        (&graph, "no_checks"),
        ("run Fix --id 'Not An Id'", "invalid_input"),
        ("run --lnad", "invalid_argument"),
        ("run Fix --base nowhere", "unknown_revision"),
        ("-C ../shared run Fix", "not_a_repository"),
        ("-C missing list", "file"),
        ("status nothing", "unknown_run"),
        ("repo remove nothing", "unknown_repository"),
        ("worker", "invalid_configuration"),
    ] {
        assert_code(&world, args, 2, code);
    }
    write(&world.repo.join("greenrail.toml"), "[run]\nparalel = 2\n");
    assert_code(&world, "run Fix", 2, "invalid_input");
    world.env.insert("GREENRAIL_RUN".into(), "outer".into());
    assert_code(&world, "run Fix", 2, "inside_a_run");
}

#[test]
fn an_unclear_name_and_an_unreadable_journal_have_codes() {
    let world = green("echo x >x.txt");
    for id in ["run-a", "run-b"] {
        world.json(&world.graph(json!({"id": id, "tasks": [{"id": "x"}]})), 0);
    }
    assert_code(&world, "status run", 2, "ambiguous_run");
    assert_code(&world, "resume run-a --retry x", 2, "task_is_done");

    let sql = crate::recovery::storage::store(&world);
    sql.execute_batch("UPDATE records SET version = 999 WHERE run = 'run-a'").unwrap();
    sql.execute_batch("DELETE FROM records WHERE run = 'run-b' AND seq = 3").unwrap();
    assert_code(&world, "status run-a", 1, "newer_format");
    assert_code(&world, "status run-b", 1, "damaged_journal");
}

#[test]
fn a_refusal_is_the_same_from_the_holder_as_from_this_process() {
    let world = green("hold x; echo x >x.txt");
    let running = world.spawn(&world.graph(json!({"tasks": [{"id": "x"}]})));
    world.wait_for_hold("x");
    let commands = [("answer r d9 yes", "unknown_question"), ("approve r", "no_approval_pending")];
    let from_holder = commands.map(|(args, _)| world.json(args, 2));
    assert_code(&world, "resume r", 2, "run_is_held");
    let log = std::fs::read_to_string(world.state.join("runs/r/greenrail.log")).unwrap();
    assert_eq!(log.matches("from_inbox=true").count(), commands.len(), "{log}");

    world.release("x");
    running.finish().exits(0);
    for ((args, code), from_holder) in commands.into_iter().zip(from_holder) {
        assert_eq!(from_holder["error"]["code"], code);
        assert_eq!(world.json(args, 2), from_holder);
    }
}

#[test]
fn the_dashboards_errors_have_codes() {
    let world = green("true");
    world.json("repo add --name shop --path .", 0);
    world.json(&format!("{} --review-plan", world.graph(json!({"tasks": [{"id": "x"}]}))), 3);
    let served = TestServer::start(&world, "");
    let (address, token) = served.address_and_token();
    let host = format!("Host: {address}");
    let bearer = format!("Authorization: Bearer {token}");
    let code = |request: &str, headers: &[&str]| {
        let body = served.send(request, &[headers, &["Connection: close"]].concat(), "").last().unwrap();
        serde_json::from_str::<Value>(&body).unwrap()["error"]["code"].clone()
    };
    assert_eq!(code("GET /api/runs/r/diff", &[&host]), "unauthorized");
    assert_eq!(code("GET /api/runs/r/diff", &["Host: other.example", &bearer]), "forbidden");
    assert_eq!(code("GET /api/runs/nothing/diff", &[&host, &bearer]), "unknown_run");
    assert_eq!(code("GET /api/runs/r/diff?task=y", &[&host, &bearer]), "unknown_task");
}
