use super::{Subject, work};
use greenrail_testkit::{Program, Step};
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
