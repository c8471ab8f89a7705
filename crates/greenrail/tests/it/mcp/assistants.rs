//! The real Claude Code and Codex as the assistant. Their model is a script, so this shows the plumbing and nothing about
//! how well a real model uses the tools.

use super::{WRITES, graph, shop};
use crate::world::{Running, TestServer, World, assert_has};
use greenrail_testkit::{ModelRequest, Pinned, Program, ScriptedModel, Step};
use serde_json::json;

const PROMPT: &str = "Have greenrail do it.";

/// Starts a run, waits for it, reads its diff, and says what that held.
fn assistant(request: &ModelRequest) -> Step {
    match request.tool_results().last() {
        // A Claude Code that greenrail has started as an agent.
        None if !request.mentions(PROMPT) => Step::shell("echo x >x.txt"),
        Some(_) if !request.mentions(PROMPT) => Step::say(r#"{"status": "completed", "summary": "Wrote it."}"#),
        None => Step::tool("mcp__greenrail__orchestrate_execute", graph(&["x"])),
        Some(run) if run.contains(r#""tool":"wait_run""#) => {
            Step::tool("mcp__greenrail__wait_run", json!({"run_id": "r"}))
        }
        Some(run) if run.contains(r#""state":"landed""#) => {
            Step::tool("ReadMcpResourceTool", json!({"server": "greenrail", "uri": "greenrail://runs/r/diff"}))
        }
        Some(other) => Step::say(other),
    }
}

/// Gives what the program printed.
fn run(world: &World, pinned: &Pinned, args: &[&str]) -> String {
    let mut command = world.command(&pinned.command[0]);
    // Otherwise Claude Code sends the model only the tools' names, until they are searched for.
    command.envs(&pinned.env).env("ENABLE_TOOL_SEARCH", "false");
    Running::start(command.args(args)).finish().exits(0).stdout
}

fn claude_starts_a_run_and_reads_its_result(world: &World, claude: &Pinned, model: &ScriptedModel) {
    let answer = run(world, claude, &["-p", PROMPT, "--allowedTools", "mcp__greenrail", "ReadMcpResourceTool"]);
    assert_has(answer, "+++ b/x.txt");
    assert_eq!(world.sh("cat x.txt"), "x");
    let first = &model.requests()[0];
    assert_eq!(first.tools().iter().filter(|name| name.starts_with("mcp__greenrail__")).count(), 22);
    assert!(first.mentions("take the next step from `next_calls`"));
}

#[test]
fn claude_over_stdio_with_claude_as_the_agent_too() {
    let world = World::bare();
    let model = ScriptedModel::answering(assistant);
    let claude = Program::Claude.prepare(&world.home, &model);
    world.configure(&format!("[notify]\nkeep_awake = false\n{}", claude.toml("claude")));
    world.check("ok", "true");
    run(&world, &claude, &["mcp", "add", "greenrail", "--", env!("CARGO_BIN_EXE_greenrail"), "mcp"]);
    claude_starts_a_run_and_reads_its_result(&world, &claude, &model);
}

#[test]
fn claude_over_http() {
    let world = shop(WRITES);
    let model = ScriptedModel::answering(assistant);
    let claude = Program::Claude.prepare(&world.home, &model);
    let served = TestServer::start(&world, "");
    let (address, token) = served.address_and_token();
    let url = format!("http://{address}/mcp");
    let header = format!("Authorization: Bearer {token}");
    run(&world, &claude, &["mcp", "add", "--transport", "http", "greenrail", &url, "--header", &header]);
    claude_starts_a_run_and_reads_its_result(&world, &claude, &model);
}

#[test]
fn codex_connects_and_reads_a_runs_diff() {
    let world = shop(WRITES);
    world.json(&world.graph(graph(&["x"])), 0);
    let read = Step::tool("read_mcp_resource", json!({"server": "greenrail", "uri": "greenrail://runs/r/diff"}));
    let model = ScriptedModel::in_order([read, Step::say("Read.")]);
    let codex = Program::Codex.prepare(&world.home, &model);
    run(&world, &codex, &["mcp", "add", "greenrail", "--", env!("CARGO_BIN_EXE_greenrail"), "mcp"]);
    run(&world, &codex, &["exec", "-c", r#"mcp_servers.greenrail.env_vars=["GREENRAIL_HOME"]"#, PROMPT]);
    assert_has(model.requests()[1].tool_results().concat(), "+++ b/x.txt");
}
