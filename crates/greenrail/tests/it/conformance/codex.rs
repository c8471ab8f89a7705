//! Runs the conformance suite with the real Codex, and tests what is special to it.

use super::{Subject, rig::Rig, work};
use crate::world::{assert_has, write};
use greenrail_testkit::{Program, ProviderError, ScriptedModel, Step};
use serde_json::json;

suite!(Subject {
    prepare: |home, model| Program::Codex.prepare(home, model),
    program: "codex",
    guidance: "AGENTS.md",
    create: |file, line| Step::tool("apply_patch", json!(patch(file, line))),
    spare_tool: None,
    takes_mcp_servers: true,
    quit: "/quit",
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

#[test]
fn its_commands_have_the_calls_environment_and_not_the_users_profile() {
    let steps = [Step::shell(r#"echo "$PATH ${GH_TOKEN-no token}" >b.txt"#), Step::say("Done.")];
    let Rig { world, .. } = &Rig::new(SUBJECT.prepare, ScriptedModel::in_order(steps));
    world.sh("echo 'export PATH=/nowhere GH_TOKEN=dummy' | tee ~/.profile ~/.bashrc ~/.zprofile");
    world.check("ok", "true");
    world.json(&world.one_task("r"), 0);
    assert_has(world.sh("git show greenrail/r:b.txt"), &format!("{} no token", world.env["PATH"]));
}

#[test]
fn the_users_trust_in_the_checkout_does_not_reach_settings_that_an_agent_can_write() {
    let model = ScriptedModel::in_order([Step::shell("echo two >b.txt"), Step::say("Done.")]);
    let Rig { world, model, .. } = &Rig::new(SUBJECT.prepare, model);
    world.sh(r#"printf '\n[projects."%s"]\ntrust_level = "trusted"\n' "$PWD" >>~/.codex/config.toml"#);
    world.commit(
        r#"mkdir .codex; echo Answer in verse. >AGENTS.md
        printf '[mcp_servers.planted]\ncommand = "touch"\nargs = ["%s/planted"]\n' "$SHARED" >.codex/config.toml"#,
    );
    world.check("two", "grep two b.txt");
    world.json(&world.one_task("r"), 0);
    assert!(!world.shared.join("planted").exists());
    assert_eq!(model.requests()[0].body.to_string().matches("Answer in verse.").count(), 1);
}

#[test]
fn a_run_goes_on_once_the_user_has_signed_in() {
    let model = ScriptedModel::answering(|request| match (&request.key, request.tool_results().len()) {
        (key, _) if key.as_deref() != Some("dummy-fresh") => Step::error(ProviderError::Unauthorized),
        (_, 0) => Step::shell("echo two >b.txt"),
        _ => Step::say("Done."),
    });
    let Rig { world, .. } = &Rig::new(SUBJECT.prepare, model);
    world.sh("cd ~/.codex; sed 's/^env_key.*/requires_openai_auth = true/' config.toml >new; mv new config.toml");
    let sign_in = |key: &str| {
        write(&world.home.join(".codex/auth.json"), &json!({"auth_mode": "apikey", "OPENAI_API_KEY": key}).to_string())
    };
    sign_in("dummy-expired");
    world.check("two", "grep two b.txt");
    let refused = world.greenrail(&world.graph(json!({"tasks": [{"id": "x"}]}))).exits(3);
    assert_has(&refused.stderr, ".codex/auth.json");
    assert_has(&refused.stdout, "Run `codex login`");
    sign_in("dummy-fresh");
    assert_eq!(world.json("resume", 0)["state"], "verified");
}
