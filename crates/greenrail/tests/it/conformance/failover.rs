//! One provider's agent takes over from another's.

use super::rig::{Rig, adopt, metered};
use crate::world::task;
use greenrail_testkit::{Program, ProviderError, ScriptedModel, Step};
use serde_json::json;

#[test]
fn claude_code_finishes_from_the_files_that_codex_left_at_its_usage_limit() {
    let (mut steps, tokens) =
        metered([Step::shell("echo codex >b.txt"), Step::shell("echo claude >>b.txt"), Step::say("Done.")]);
    steps.insert(1, Step::error(ProviderError::UsageLimit));
    let mut rig = Rig::new(|home, model| Program::Codex.prepare(home, model), ScriptedModel::in_order(steps));
    let claude = Program::Claude.prepare(&rig.world.home, &rig.model);
    adopt(&mut rig.world, &claude);
    let world = &rig.world;
    world.configure(&claude.toml("spare"));
    world.configure("[tiers]\nbalanced = [\"real\", \"spare\"]");
    for (name, pinned) in [("real", &rig.pinned), ("spare", &claude)] {
        let script = format!(r#"env | grep -o '^[A-Z_]*_KEY' >"$SHARED/{name}"; exec '{}' "$@""#, pinned.command[0]);
        world.configure(&format!("[agents.{name}]\ncommand = {}", world.script(name, &script)));
    }
    world.check("both", "test ! -e b.txt || grep claude b.txt");

    let run = world.json(&rig.one_task(), 0);
    assert_eq!(world.sh("git show greenrail/r:b.txt"), "codex\nclaude");
    let calls: Vec<_> = rig.calls().iter().map(|call| json!([call["model"], call["failure"]])).collect();
    assert_eq!(calls, [json!(["real", "quota"]), json!(["spare", null])]);
    assert_eq!((&task(&run, "x")["attempts"], &run["tokens"]), (&json!(0), &tokens));
    let takeover = &rig.model.requests()[2];
    assert!(takeover.mentions("Do x.") && takeover.mentions("The earlier work on this task is in the files"));

    // Each program saw its own provider's key, and not the other's.
    assert_eq!(world.sh(r#"cat "$SHARED/real" "$SHARED/spare""#), "SCRIPTED_PROVIDER_KEY\nANTHROPIC_API_KEY");
}
