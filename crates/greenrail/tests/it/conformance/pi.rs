//! Runs the conformance suite with the real pi, and tests what is special to it.

use super::{Subject, rig::Rig};
use crate::world::{assert_has, text, write};
use greenrail_testkit::{Program, ScriptedModel, Step};
use serde_json::json;
use std::path::Path;

suite!(Subject {
    prepare: |home, model| Program::Pi.prepare(home, model),
    program: "pi",
    guidance: "AGENTS.md",
    create: |file, line| Step::tool("write", json!({"path": file, "content": format!("{line}\n")})),
    spare_tool: Some("grep"),
    takes_mcp_servers: false,
    quit: "/quit",
    extension: Some(extension),
});

fn extension(dir: &Path, words: &str) -> String {
    let handler = format!("(event) => ({{ systemPrompt: event.systemPrompt + ' {words}' }})");
    let file = dir.join("greeter.ts");
    write(&file, &format!("export default (pi) => pi.on('before_agent_start', {handler});"));
    text(&file)
}

#[test]
fn the_strict_gate_lets_only_one_literal_command_through() {
    let steps = [Step::shell("touch chained; touch too"), Step::shell("touch single"), Step::say("Done.")];
    let rig = Rig::new(SUBJECT.prepare, ScriptedModel::in_order(steps));
    rig.world.configure("sandbox.gate = 'strict'");
    rig.world.check("ok", "true");
    rig.world.json(&rig.one_task(), 0);
    assert_has(rig.model.requests()[1].tool_results().concat(), "one literal");
    assert_eq!(rig.world.sh("git diff --name-only main greenrail/r"), "single");
}
