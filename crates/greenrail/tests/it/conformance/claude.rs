//! Runs the conformance suite with the real Claude Code.

use super::Subject;
use crate::world::{text, write};
use greenrail_testkit::{Program, Step};
use serde_json::json;
use std::path::Path;

suite!(Subject {
    prepare: |home, model| Program::Claude.prepare(home, model),
    program: "claude",
    guidance: "CLAUDE.md",
    create: |file, line| Step::tool("Write", json!({"file_path": file, "content": format!("{line}\n")})),
    spare_tool: Some("Grep"),
    takes_mcp_servers: true,
    quit: "/exit",
    extension: Some(plugin),
});

fn plugin(dir: &Path, words: &str) -> String {
    let hook = json!({"hooks": [{"type": "command", "command": format!("echo {words}")}]});
    write(&dir.join(".claude-plugin/plugin.json"), r#"{"name": "greeter"}"#);
    write(&dir.join("hooks/hooks.json"), &json!({"hooks": {"SessionStart": [hook]}}).to_string());
    text(dir)
}
