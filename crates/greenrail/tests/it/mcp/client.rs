//! The official client, connected to a greenrail of a test's own.

use crate::world::{Running, TestServer, World, write};
use greenrail_testkit::tools;
use serde_json::{Value, json};
use std::{
    os::unix::fs::symlink,
    process::{Command, Stdio},
};

/// The last version with sessions, and the first without. They ask the person in different ways.
pub(super) const WITH_SESSIONS: &str = "2025-11-25";
pub(super) const STATELESS: &str = "2026-07-28";

#[derive(Clone, Copy)]
pub(super) enum Transport {
    Stdio,
    Http,
}

/// Node, on a script that can import the pinned packages.
pub(super) fn node(world: &World, source: &str) -> Command {
    let script = world.path("node/script.mjs");
    let modules = world.path("node/node_modules");
    write(&script, source);
    if !modules.exists() {
        symlink(tools::install_mcp().unwrap(), modules).unwrap();
    }
    let mut command = world.command(which::which("node").unwrap());
    command.arg(script);
    command
}

pub(super) struct Client {
    script: Running,
    served: Option<TestServer>,
    lines_read: usize,
    /// What the scripted person answers when asked.
    pub person: Value,
    /// The questions that the scripted person has been asked.
    pub questions: Vec<String>,
    pub progress: Vec<String>,
}

impl Client {
    /// A client that cannot ask the person.
    pub(super) fn plain(world: &World, transport: Transport) -> Self {
        Self::connect(world, transport, WITH_SESSIONS, "silent")
    }

    pub(super) fn asking(world: &World, transport: Transport, version: &str) -> Self {
        Self::connect(world, transport, version, "asks")
    }

    fn connect(world: &World, transport: Transport, version: &str, asks: &str) -> Self {
        let served = matches!(transport, Transport::Http).then(|| TestServer::start(world, ""));
        let server = served.as_ref().map_or(env!("CARGO_BIN_EXE_greenrail"), |served| &served.url);
        let mut command = node(world, include_str!("client.mjs"));
        let mut script = Running::start(command.args([version, asks, server]).stdin(Stdio::piped()));
        assert_eq!(script.line(0), version);
        let person = json!({"action": "cancel"});
        Self { script, served, lines_read: 1, person, questions: Vec::new(), progress: Vec::new() }
    }

    /// Gives the result, or a protocol error.
    #[track_caller]
    pub(super) fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.script.send(&json!({"method": method, "params": params, "person": self.person}).to_string());
        let reply: Value = serde_json::from_str(&self.script.line(self.lines_read)).unwrap();
        self.lines_read += 1;
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        self.questions.extend(reply["questions"].as_array().unwrap().iter().map(text));
        self.progress.extend(reply["progress"].as_array().unwrap().iter().map(|step| text(&step["message"])));
        reply.get("result").cloned().ok_or_else(|| text(&reply["error"]))
    }

    #[track_caller]
    fn tool(&mut self, name: &str, arguments: Value) -> Value {
        self.request("call", json!({"name": name, "arguments": arguments})).unwrap()
    }

    /// A call that must succeed, and say the same as text and as structured content.
    #[track_caller]
    pub(super) fn call(&mut self, name: &str, arguments: Value) -> Value {
        let result = self.tool(name, arguments);
        assert_eq!(result["isError"], false, "{result:#}");
        let text: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        // JavaScript prints 0.0 as 0.
        let outline = |reply: &Value| (reply["state"].clone(), reply.as_object().map(serde_json::Map::len));
        assert_eq!(outline(&text), outline(&result["structuredContent"]));
        result["structuredContent"].clone()
    }

    /// A call that must be a tool error. Gives its text.
    #[track_caller]
    pub(super) fn refused(&mut self, name: &str, arguments: Value) -> String {
        let result = self.tool(name, arguments);
        assert_eq!(result["isError"], true, "{result:#}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// Calls `wait_run` as its description says, until the run ends or needs a person.
    #[track_caller]
    pub(super) fn wait(&mut self, run: &Value) -> Value {
        for _ in 0..6 {
            let now = self.call("wait_run", json!({"run_id": run["id"]}));
            if !matches!(now["state"].as_str(), Some("planning" | "running")) || now["waiting"] != json!([]) {
                return now;
            }
        }
        panic!("gave up waiting for {}", run["id"]);
    }

    /// A call, and then the run once it has stopped.
    #[track_caller]
    pub(super) fn step(&mut self, name: &str, arguments: Value) -> Value {
        let run = self.call(name, arguments);
        self.wait(&run)
    }

    /// Every page of a resource.
    #[track_caller]
    pub(super) fn pages(&mut self, uri: &Value) -> Vec<String> {
        let mut uri = uri.clone();
        let mut pages = Vec::new();
        while !uri.is_null() {
            let read = self.request("read", json!({"uri": uri})).unwrap();
            pages.push(read["contents"][0]["text"].as_str().unwrap().to_owned());
            uri = read["contents"][1]["uri"].clone();
        }
        pages
    }

    /// Ends the client, and the server with it.
    pub(super) fn leave(self) {
        self.script.close_stdin().exits(0);
        self.served.map(|served| served.process.stop(rustix::process::Signal::KILL));
    }
}
