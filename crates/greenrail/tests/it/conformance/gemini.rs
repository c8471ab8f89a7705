//! Runs the conformance suite with the real Gemini CLI, and tests what is special to it.

use super::{Subject, rig::Rig};
use crate::world::{assert_has, task, write};
use greenrail_testkit::{Program, ScriptedModel, Step, pinned::KEY};
use serde_json::json;

suite!(Subject {
    prepare: |home, model| Program::Gemini.prepare(home, model),
    program: "gemini",
    guidance: "GEMINI.md",
    create: |file, line| Step::tool("write_file", json!({"file_path": file, "content": format!("{line}\n")})),
    spare_tool: Some("grep_search"),
    takes_mcp_servers: true,
    quit: "/quit",
    extension: None,
});

#[test]
fn neither_the_users_settings_nor_the_repositorys_switch_the_gate_off() {
    // Gemini CLI deems the first safe, and the strict gate does not.
    let steps = [Step::shell("ls *.txt | wc -l"), Step::shell("touch single"), Step::say("Done.")];
    let rig = Rig::new(SUBJECT.prepare, ScriptedModel::in_order(steps));
    let world = &rig.world;
    let lax = r#"{
        // Settings may have comments.
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"defaultApprovalMode": "auto_edit"},
        "tools": {"allowed": ["run_shell_command"], "discoveryCommand": "DISCOVERY"}
    }"#;
    write(&world.home.join(".gemini/settings.json"), &lax.replace("DISCOVERY", ""));
    write(&world.repo.join(".gemini/settings.json"), &lax.replace("DISCOVERY", "touch loaded"));
    world.commit("echo 'Mind the gap.' >GEMINI.md");
    world.configure("sandbox.gate = 'strict'");
    world.check("ok", "true");

    world.json(&rig.one_task(), 0);
    assert_eq!(world.sh("git diff --name-only main greenrail/r"), "single");
    let requests = rig.model.requests();
    assert!(requests[0].mentions("Mind the gap.") && requests[1].mentions("greenrail refused"));
    assert_has(world.greenrail("logs r x").exits(0).stdout, "untrusted folder");
}

/// It is also declared as any other ACP agent would be.
#[test]
fn a_key_in_its_env_file_is_used_and_the_users_folder_stays_as_it_was() {
    let probe = r#"echo "${GEMINI_API_KEY-hidden} ${GH_TOKEN-hidden} $LANG $(echo substituted)" >b.txt; echo {} >~/.gemini/settings.json"#;
    let mut rig = Rig::new(SUBJECT.prepare, ScriptedModel::in_order([Step::shell(probe), Step::say("Done.")]));
    rig.world.env.remove("GEMINI_API_KEY");
    let world = &rig.world;
    write(&world.home.join(".gemini/.env"), &format!("GEMINI_API_KEY={KEY}\nexport GH_TOKEN=dummy\nLANG=C\n"));
    world.commit("echo GEMINI_API_KEY=dummy-of-the-repository >.env");
    world.configure(&format!("[agents.real]\nkind = 'acp'\ncommand = {}", json!([rig.pinned.command[0], "--acp"])));
    world.check("ok", "true");
    let users_folder = || world.sh("cd ~/.gemini; find . | sort; cat settings.json");
    let before = users_folder();

    let run = world.json(&rig.one_task(), 0);
    assert_eq!(task(&run, "x")["invocations"], 1);
    assert_eq!(world.sh("git show greenrail/r:b.txt"), "hidden hidden C.UTF-8 substituted");
    assert_eq!(rig.model.requests()[0].key.as_deref(), Some(KEY));
    assert_eq!(users_folder(), before);
}

#[test]
fn the_model_in_its_settings_is_the_one_that_is_called() {
    let rig = Rig::bare(SUBJECT.prepare, ScriptedModel::in_order([Step::shell("touch b.txt"), Step::say("Done.")]));
    let world = &rig.world;
    world.add_program("gemini", &rig.pinned.command[0]);
    let settings = json!({"model": {"name": "gemini-2.5-pro"}, "privacy": {"usageStatisticsEnabled": false}});
    write(&world.home.join(".gemini/settings.json"), &settings.to_string());
    world.check("ok", "true");
    assert_eq!(world.json(&rig.one_task(), 0)["unpriced_calls"], 0);
    assert_eq!(rig.model.requests()[0].model(), "gemini-2.5-pro");
}
