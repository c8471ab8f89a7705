use super::Subject;
use crate::world::{text, write};
use greenrail_testkit::{Program, Step};
use serde_json::json;
use std::path::Path;

suite!(Subject {
    prepare: |home, model| Program::Pi.prepare(home, model),
    program: "pi",
    guidance: "AGENTS.md",
    create: |file, line| Step::tool("write", json!({"path": file, "content": format!("{line}\n")})),
    spare_tool: Some("grep"),
    takes_mcp_servers: false,
    extension: Some(extension),
});

fn extension(dir: &Path, words: &str) -> String {
    let handler = format!("(event) => ({{ systemPrompt: event.systemPrompt + ' {words}' }})");
    let file = dir.join("greeter.ts");
    write(&file, &format!("export default (pi) => pi.on('before_agent_start', {handler});"));
    text(&file)
}
