//! Runs the conformance suite with the real OpenCode, also as a generic ACP agent.

use super::{Subject, rig::Rig};
use crate::world::{assert_has, task};
use greenrail_testkit::{Program, ScriptedModel, Step};
use serde_json::json;

suite!(Subject {
    prepare: |home, model| Program::OpenCode.prepare(home, model),
    program: "opencode",
    guidance: "AGENTS.md",
    create: |file, line| Step::tool("write", json!({"filePath": file, "content": format!("{line}\n")})),
    spare_tool: Some("grep"),
    takes_mcp_servers: true,
    quit: "/exit",
    extension: None,
});

/// Under another name it gets nothing but the protocol, as any other ACP agent does.
#[test]
fn the_protocol_alone_is_enough() {
    let steps = [Step::shell("git push"), Step::shell("echo two >b.txt"), Step::say("Done.")];
    let rig = Rig::new(SUBJECT.prepare, ScriptedModel::in_order(steps));
    let command = rig.world.script("other", &format!("exec '{}' acp", rig.pinned.command[0]));
    let asks = json!(json!({"permission": {"bash": "ask"}}).to_string());
    rig.world.sh("mkdir -p ~/.local ~/.cache");
    rig.world.configure(&format!(
        "[agents.real]\ncommand = {command}\nenv.OPENCODE_CONFIG_CONTENT = {asks}\n\
         [sandbox]\nwritable = [\"~/.local\", \"~/.cache\", \"~/.config/opencode\"]"
    ));
    rig.world.check("two", "grep two b.txt");
    let run = rig.world.json(&rig.one_task(), 0);
    assert_eq!((&task(&run, "x")["invocations"], &run["cost_usd"]), (&json!(1), &json!(0.00801)));
    assert_has(run["warnings"].to_string(), "cap");
    let requests = rig.model.requests();
    assert!(requests[0].mentions("You are an implementer") && requests[1].mentions("greenrail refused"));
}
