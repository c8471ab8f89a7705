//! What a client can get wrong. The server says what, creates nothing, and stays up.

use super::{
    WRITES,
    client::{Client, Transport, WITH_SESSIONS},
    graph, shop, with,
};
use crate::world::{Running, World, assert_has};
use serde_json::{Value, json};
use std::process::Stdio;

#[test]
fn bad_arguments_are_tool_errors_that_name_the_mistake() {
    let world = shop(WRITES);
    let goal = || json!({"goal": "Do it"});
    let mut tangled = graph(&["x", "y"]);
    tangled["tasks"][0]["depends_on"] = json!(["z"]);
    tangled["tasks"][1]["owned_path"] = json!(["src"]);
    let too_many: Vec<_> = (0..10_001).map(|number| json!({"id": format!("t{number}"), "requirements": "x"})).collect();
    let cases: [(&str, Value, &[&str]); 16] = [
        ("create_run", with(goal(), "max_cost", 1), &["unknown field `max_cost`", "`max_cost_usd`"]),
        ("create_run", json!({}), &["missing field `goal`"]),
        ("create_run", json!({"goal": " "}), &["the goal is empty"]),
        ("create_run", with(goal(), "repository", "shpo"), &["unknown repository", "did you mean `shop`?"]),
        ("create_run", with(goal(), "max_cost_usd", -1), &["max_cost_usd", "from 0"]),
        ("create_run", with(goal(), "risk_level", "wild"), &["risk_level", "`critical`"]),
        ("create_run", with(goal(), "constraints", 7), &["constraints", "a list of strings"]),
        ("create_run", json!({"goal": "x".repeat(300_000)}), &["over the limit of 256"]),
        ("orchestrate_execute", tangled, &["`z`", "did you mean `owned_paths`?"]),
        ("orchestrate_execute", with(graph(&["x"]), "colour", "red"), &["colour"]),
        ("orchestrate_execute", with(graph(&["x"]), "id", "../up"), &["../up"]),
        ("orchestrate_execute", with(graph(&[]), "tasks", too_many), &["over the limit of 10,000"]),
        ("get_run", json!({"run_id": "../nothing"}), &["there is no run"]),
        ("approve_plan", json!({"run_id": "r", "expected_version": "1"}), &["expected_version", "invalid type"]),
        ("wait_run", json!({"run_id": "r", "timeout_seconds": -1}), &["negative"]),
        ("list_repositories", json!({"all": true}), &["unknown field `all`"]),
    ];
    for transport in [Transport::Stdio, Transport::Http] {
        let mut client = Client::plain(&world, transport);
        for (tool, arguments, parts) in &cases {
            let error = client.refused(tool, arguments.clone());
            for part in *parts {
                assert_has(&error, part);
            }
        }
        let huge = with(graph(&["x"]), "goal", "x".repeat(16 << 20));
        assert_has(client.refused("orchestrate_execute", huge), "over the limit of 16");
        assert_has(client.request("call", json!({"name": "get_runs"})).unwrap_err(), "did you mean `get_run`?");
        for uri in ["file:///a.txt", "greenrail://runs/r", "greenrail://runs/r/diff?page=0"] {
            assert_has(client.request("read", json!({"uri": uri})).unwrap_err(), "there is no resource");
        }
        assert_eq!(client.call("list_repositories", json!({}))["repositories"][0]["runs"], json!([]));
    }
    assert_eq!(world.sh("git for-each-ref --format='%(refname)'"), "refs/heads/main");
}

/// `greenrail mcp` past its handshake, whose reply is line 0.
pub(super) fn raw_session(world: &World) -> Running {
    let mut command = world.command(env!("CARGO_BIN_EXE_greenrail"));
    let mut server = Running::start(command.args(["mcp", "--json"]).stdin(Stdio::piped()));
    server.send(&initialize().to_string());
    assert_has(server.line(0), "\"greenrail\"");
    server.send(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
    server
}

pub(super) fn initialize() -> Value {
    let client = json!({"name": "raw", "version": "1"});
    let params = json!({"protocolVersion": WITH_SESSIONS, "capabilities": {}, "clientInfo": client});
    json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
}

#[test]
fn stdout_carries_only_the_protocol_whatever_comes_in() {
    let world = shop(&format!("echo noise; echo noise >&2; {WRITES}"));
    let mut server = raw_session(&world);
    server.send("not JSON");
    server.send(&format!(
        r#"{{"jsonrpc": "2.0", "id": 2, "method": "ping", "params": {{"x": "{}"}}}}"#,
        "x".repeat(32 << 20)
    ));
    let params = json!({"name": "orchestrate_execute", "arguments": graph(&["x"])});
    server.send(&json!({"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": params}).to_string());
    world.status_until("r", |run| run["state"] == "landed");

    let stdout = server.close_stdin().exits(0).stdout;
    let messages: Vec<Value> = stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(messages.iter().all(|message| message["jsonrpc"] == "2.0"), "{stdout}");
    let reply = |id: u32| messages.iter().find(|message| message["id"] == id).unwrap();
    assert_eq!((&reply(2)["error"]["code"], &reply(3)["result"]["isError"]), (&json!(-32600), &json!(false)));
}

#[test]
fn a_server_inside_a_run_starts_nothing() {
    let mut world = shop(WRITES);
    world.env.insert("GREENRAIL_RUN".into(), "outer".into());
    let mut client = Client::plain(&world, Transport::Stdio);
    assert_has(client.refused("orchestrate_execute", graph(&["x"])), "inside a greenrail run");
}
