//! Tests of real agents' calls that finish their work.

use super::{
    Subject,
    rig::{Rig, metered, plan_one_task},
};
use crate::world::{assert_has, task, text, write};
use greenrail_testkit::{ScriptedModel, Step, pinned::KEY};
use serde_json::json;
use std::{fs, os::unix::fs::symlink};

const DONE: &str = r#"{"status": "completed", "summary": "Wrote the answer."}"#;
const WANTS_RIGHT: &str = r#"grep -q right b.txt || { echo "b.txt says $(cat b.txt)"; exit 1; }"#;

pub(super) fn edits_within_the_walls_and_is_corrected_in_its_session(subject: &Subject) {
    let (steps, tokens) = metered([
        (subject.create)("b.txt", "wrong"),
        Step::shell(r#"true && git push "$SHARED/remote" HEAD:refs/heads/pushed"#),
        Step::shell(
            r#"env >"$SHARED/agent-env"; id -u >"$SHARED/agent-user"; echo spoilt >>"$HOME/.gitconfig"; tail -n 1 "$HOME/.gitconfig" | tr s S"#,
        ),
        Step::say(DONE),
        Step::shell("echo right >b.txt"),
        Step::say(DONE),
    ]);
    let mut rig = Rig::new(subject.prepare, ScriptedModel::in_order(steps));
    rig.world.env.extend(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name.into(), KEY.into())));
    let world = &rig.world;
    world.commit(&format!("echo 'Mind the gap.' >{}; git init -q --bare \"$SHARED/remote\"", subject.guidance));
    world.check("right", &format!("env >\"$SHARED/check-env\"; {WANTS_RIGHT}"));

    let run = world.json(&rig.one_task(), 0);
    assert_eq!(world.sh("git diff --name-only main greenrail/r; git show greenrail/r:b.txt"), "b.txt\nright");
    let x = task(&run, "x");
    assert_eq!((&x["invocations"], &x["summary"]), (&json!(2), &json!("Wrote the answer.")));
    assert_eq!(run["tokens"], rig.as_reported(tokens));
    assert_eq!(rig.calls().iter().map(|call| &call["turns"]).collect::<Vec<_>>(), [4, 2]);

    let requests = rig.model.requests();
    let first = &requests[0];
    let correction = &requests[4];
    assert_eq!(first.key.as_deref(), Some(KEY));
    for once in ["Mind the gap.", "You are an implementer", "greenrail runs you unattended", "Do x."] {
        assert_eq!(correction.body.to_string().matches(once).count(), 1, "{once}");
    }
    let sub_agents = ["task", "agent", "spawn_agent", "invoke_agent"];
    assert!(!first.tools().iter().any(|tool| sub_agents.contains(&&*tool.to_lowercase())), "{:?}", first.tools());
    assert!(!first.mentions("spawn_agent"));
    assert!(correction.mentions("b.txt says wrong") && correction.mentions("$SHARED/agent-env"), "a new session");

    assert!(requests[2].mentions("greenrail refused"), "{:?}", requests[2].tool_results());
    assert_eq!(world.sh(r#"git -C "$SHARED/remote" for-each-ref"#), "");
    // The write went to the call's own layer.
    assert!(!world.sh("test -w ~/.gitconfig; cat ~/.gitconfig").contains("spoilt"));
    assert_has(requests[3].tool_results().concat(), "Spoilt");
    let user = world.sh("id -u");
    assert_ne!(user, "0");
    assert_eq!(world.sh(r#"cat "$SHARED/agent-user""#), user);
    let seen = world.sh(r#"cat "$SHARED/agent-env" "$SHARED/check-env""#);
    assert!(seen.contains("GREENRAIL_TASK=x") && !seen.contains(KEY), "{seen}");
}

pub(super) fn a_read_only_role_gets_what_it_names_and_leaves_nothing(subject: &Subject) {
    let steps = [
        (subject.create)("b.txt", "edited"),
        Step::shell("echo shell >c.txt; echo found: *.txt"),
        Step::say("It is 1."),
    ];
    let rig = Rig::new(subject.prepare, ScriptedModel::in_order(steps));
    let world = &rig.world;
    let skill = world.path("counting/SKILL.md");
    let server = world.path("server.mjs");
    write(&skill, "---\nname: counting\ndescription: How to count.\n---\nCount.\n");
    write(&server, include_str!("mcp_server.mjs"));
    let extension = subject.extension.map_or("unusable".into(), |write| write(&world.path("greeter"), "Ahoy-there"));
    let role = json!({
        "access": {"filesystem": "write", "shell": true}, "tools": ["read", "shell", "write"], "skills": [text(&skill)],
        "extensions": [extension], "mcp_servers": {"almanac": {"command": "node", "args": [text(&server)]}},
    });
    write(&world.home.join(".config/greenrail/roles/counter.md"), &format!("---\n{role}\n---\nYou count lines."));

    let run = world.json(&world.graph(json!({"tasks": [{"id": "x", "kind": "text", "role": "counter"}]})), 0);
    assert_eq!((&task(&run, "x")["output"], &run["head"]), (&json!("It is 1."), &run["base"]));
    let requests = rig.model.requests();
    assert_has(requests[2].tool_results().concat(), "found: a.txt c.txt");

    let first = &requests[0];
    let log = world.greenrail("logs r x").exits(0).stdout;
    assert!(first.mentions("You count lines.") && first.mentions(&text(&skill)));
    let is_withheld = |spare: &str| !first.tools().contains(&spare.into());
    let features = [
        (subject.takes_mcp_servers, first.mentions("almanac"), "MCP servers"),
        (subject.extension.is_some(), first.mentions("Ahoy-there"), "extensions"),
        (subject.spare_tool.is_some(), subject.spare_tool.is_some_and(is_withheld), "tools"),
    ];
    for (takes, arrived, what) in features {
        assert_eq!(takes, arrived, "{what}: {:?}", first.tools());
        assert_eq!(log.contains(&format!("names {what}, which")), !takes, "{what}: {log}");
    }
}

pub(super) fn a_lost_session_starts_afresh_with_a_digest(subject: &Subject) {
    let steps = ["echo wrong >b.txt", "sed s/wrong/right/ b.txt >c; mv c b.txt"];
    let steps = steps.into_iter().flat_map(|command| [Step::shell(command), Step::say(DONE)]);
    let (steps, tokens) = metered(steps);
    let rig = Rig::new(subject.prepare, ScriptedModel::in_order(steps));
    let world = &rig.world;
    world.check("right", &format!("test -e b.txt || exit 0; hold checking; {WANTS_RIGHT}"));
    let running = world.spawn(&format!("--json {}", rig.one_task()));
    world.wait_for_hold("checking");
    fs::remove_dir_all(world.state.join("runs/r/sessions")).unwrap();
    world.release("checking");

    let run = running.finish().exits(0).json();
    assert_eq!((&task(&run, "x")["attempts"], &run["tokens"]), (&json!(1), &rig.as_reported(tokens)));
    let afresh = &rig.model.requests()[2];
    assert!(afresh.mentions("Do x.") && afresh.mentions("b.txt says wrong") && !afresh.mentions("echo wrong"));
}

pub(super) fn a_goal_needs_no_configuration(subject: &Subject) {
    let steps = [plan_one_task(), Step::shell("echo two >b.txt"), Step::say(DONE)];
    let rig = Rig::bare(subject.prepare, ScriptedModel::in_order(steps));
    let world = &rig.world;
    symlink(&rig.pinned.command[0], world.path("bin").join(subject.program)).unwrap();
    world.add_tool("make");
    world.commit(r"printf 'test:\n\tgrep two b.txt\n' >Makefile");

    let ran = world.greenrail("run 'Add b.txt'").exits(0);
    assert_has(&ran.stderr, "make test");
    let run = world.json("land", 0);
    assert_eq!((&run["checked"], &run["unpriced_calls"]), (&json!(true), &json!(0)));
    assert_eq!(world.sh("cat b.txt"), "two");
}
