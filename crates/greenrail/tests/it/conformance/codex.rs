use super::{Subject, rig::Rig, work};
use greenrail_testkit::{Program, ScriptedModel, Step};
use serde_json::json;

suite!(Subject {
    prepare: |home, model| Program::Codex.prepare(home, model),
    program: "codex",
    guidance: "AGENTS.md",
    create: |file, line| Step::tool("apply_patch", json!(patch(file, line))),
    spare_tool: None,
    takes_mcp_servers: true,
    extension: None,
});

fn patch(file: &str, line: &str) -> String {
    format!("*** Begin Patch\n*** Add File: {file}\n+{line}\n*** End Patch\n")
}

#[test]
fn a_model_that_calls_its_tools_from_javascript_works_too() {
    work::edits_within_the_walls_and_is_corrected_in_its_session(&Subject {
        prepare: |home, model| Program::CodexCodeMode.prepare(home, model),
        create: |file, line| {
            Step::tool("exec", json!(format!("await tools.apply_patch({})", json!(patch(file, line)))))
        },
        ..SUBJECT
    });
}

#[test]
fn its_own_sandbox_holds_when_ours_is_off() {
    let steps = [Step::shell(r#"echo two >b.txt; echo spoilt >>"$HOME/.gitconfig""#), Step::say("Done.")];
    let rig = Rig::new(SUBJECT.prepare, ScriptedModel::in_order(steps));
    rig.world.configure("sandbox.mode = 'off'");
    rig.world.check("two", "grep two b.txt");
    rig.world.json(&rig.one_task(), 0);
    assert!(!rig.world.sh("cat ~/.gitconfig").contains("spoilt"));
}
