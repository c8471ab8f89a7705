//! Times each MCP tool over stdio, from the request to the reply.

use super::{RUN, Server, Times};
use crate::{
    bench::machine::Machine,
    replay::report::{items, text},
};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::{
    cell::RefCell,
    io::{BufRead, BufReader, Lines, Write},
    process::{ChildStdin, ChildStdout, Stdio},
};

struct Client {
    requests: RefCell<ChildStdin>,
    replies: RefCell<Lines<BufReader<ChildStdout>>>,
    _server: Server,
}

impl Client {
    fn start(machine: &Machine) -> Result<Self> {
        let mut server = Server(machine.greenrail().arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        let (requests, replies) = server.0.stdin.take().zip(server.0.stdout.take()).context("it has no pipes")?;
        let client =
            Self { requests: requests.into(), replies: BufReader::new(replies).lines().into(), _server: server };
        let about = json!({"name": "bench", "version": "1"});
        let can = json!({"elicitation": {}});
        client.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": can, "clientInfo": about}),
        )?;
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(client)
    }

    fn send(&self, message: Value) -> Result<()> {
        Ok(self.requests.borrow_mut().write_all(format!("{message}\n").as_bytes())?)
    }

    fn request(&self, method: &str, params: Value) -> Result<Value> {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))?;
        loop {
            let mut reply: Value = self.replies.borrow_mut().next().context("the server has ended")??.parse()?;
            if reply["method"] == "elicitation/create" {
                let yes = json!({"action": "accept", "content": {"confirm": true}});
                self.send(json!({"jsonrpc": "2.0", "id": reply["id"], "result": yes}))?;
            } else if reply["id"] == 1 {
                ensure!(reply["result"].is_object() && reply["result"]["isError"] != true, "{reply}");
                return Ok(reply["result"].take());
            }
        }
    }

    fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        Ok(self.request("tools/call", json!({"name": tool, "arguments": arguments}))?["structuredContent"].take())
    }

    /// The run, once it has ended or needs a person.
    fn wait(&self, run: &Value) -> Result<Value> {
        self.call("wait_run", json!({"run_id": run["id"]}))
    }
}

pub(super) fn time_all(machine: &Machine) -> Result<Times> {
    let mut times = Times::default();
    let client = times.once("mcp", || Client::start(machine))?;
    for (tool, arguments) in [
        ("list_repositories", json!({})),
        ("list_runs", json!({})),
        ("get_run", json!({"run_id": RUN})),
        ("wait_run", json!({"run_id": RUN})),
        ("orchestrate_status", json!({"id": RUN})),
    ] {
        times.read(tool, || client.call(tool, arguments.clone()))?;
    }
    for resource in ["report", "diff", "logs", "plan", "tasks", "tasks/t0/logs"] {
        let uri = format!("greenrail://runs/{RUN}/{resource}");
        times.read(&format!("resource {resource}"), || client.request("resources/read", json!({"uri": uri})))?;
    }
    time_changes(machine, &client, &mut times)?;
    let offered = client.request("tools/list", json!({}))?;
    times.require_all(items(&offered["tools"]).map(|tool| text(&tool["name"])), &[])?;
    Ok(times)
}

/// A tool that starts work returns at once. The wait for that work is not timed.
fn time_changes(machine: &Machine, client: &Client, times: &mut Times) -> Result<()> {
    let mut call = |tool: &str, arguments: Value| times.once(tool, || client.call(tool, arguments));
    let as_seen = |run: &Value| json!({"run_id": run["id"], "expected_version": run["version"]});
    let graph =
        |task: &str| json!({"goal": "Do the scripted work.", "tasks": [{"id": task, "requirements": "Do it."}]});

    let started = client.wait(&call("start_run", json!({"goal": "Write a note"}))?)?;
    client.wait(&call("orchestrate_followup", json!({"id": started["id"], "message": "More"}))?)?;
    call("land_runs", json!({"run_ids": [started["id"]]}))?;
    call("delete_runs", json!({"run_ids": [started["id"]]}))?;

    let planned = client.wait(&call("create_run", json!({"goal": "Write a second note"}))?)?;
    let verified = client.wait(&call("approve_plan", as_seen(&planned))?)?;
    let delivered = client.wait(&call("approve_delivery", as_seen(&verified))?)?;
    call("finish_run", as_seen(&delivered))?;
    let mut step = client.wait(&client.call("create_run", json!({"goal": "Write a note for others"}))?)?;
    for tool in ["approve_plan", "approve_delivery"] {
        step = client.wait(&client.call(tool, as_seen(&step))?)?;
    }
    client.wait(&call("approve_publish", as_seen(&step))?)?;
    call("cancel_run", as_seen(&client.wait(&client.call("create_run", json!({"goal": "Write a third note"}))?)?))?;

    let asking = client.wait(&call("orchestrate_execute", graph("ask"))?)?;
    let answer = json!({"run_id": asking["id"], "decision_id": asking["waiting"][0]["id"], "answer": "a"});
    client.wait(&call("answer_decision", answer)?)?;

    let slow = client.call("orchestrate_execute", graph("slow"))?;
    client.wait(&call("stop_task", json!({"run_id": slow["id"], "task_id": "slow"}))?)?;
    call("orchestrate_resume", json!({"id": slow["id"], "action": "retry", "taskId": "slow"}))?;
    client.wait(&call("orchestrate_abort", json!({"id": slow["id"]}))?)?;

    machine.write("repo/list.md", "- [ ] Write a fourth note\n")?;
    machine.sh("git add list.md; git commit -qm List")?;
    call("start_backlog", json!({"file": "list.md"}))?;
    call("wait_backlog", json!({"file": "list.md"})).map(drop)
}
