//! The messages of commits: from the agent, from a bare summary, and from the user.

use super::*;

fn message(world: &World, commit: &str) -> String {
    world.sh(&format!("git log -1 --format=%B {commit}"))
}

#[test]
fn the_agent_proposes_a_message_in_the_logs_style_and_a_bare_summary_makes_one_too() {
    let proposed =
        reports(json!({"summary": "Did it.", "commit": {"subject": "feat(x): add x", "body": "It was missing."}}));
    let summary = "## Summary\n\nI added a reader for the configuration files of the legacy importer, so that old \
        projects open again. Fixes #12.\n\n- One\n- Two";
    let bare = reports(json!({ "summary": summary }));
    let world = World::new(&format!("touch $task.txt; if [ $task = x ]; then {proposed}; else {bare}; fi"));
    world.check("ok", "true");
    world.configure("run.sign_off = true");
    world.sh("git commit -q --allow-empty -m 'fix(parser): accept tabs'");
    world.json(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]})), 0);

    assert_has(world.prompt("x implementer 1"), "fix(parser): accept tabs");
    assert!(message(&world, "greenrail/r~").starts_with("feat(x): add x\n\nIt was missing.\n"));
    let made = message(&world, "greenrail/r");
    assert!(made.starts_with("Added a reader for the configuration files of the legacy importer\n\n"), "{made}");
    assert_has_all(&made, &["projects open again", "Fixes (#12)", "- One\n- Two"]);
    let signers = world.sh("git log --format='%(trailers:key=Signed-off-by,valueonly,separator=;)' -2 greenrail/r");
    assert_eq!(signers, "Tester <tester@example.com>\nTester <tester@example.com>");
}

#[test]
fn the_user_gives_or_edits_the_message_of_a_landing() {
    let mut world = obedient();
    run_script(&world, "b", "touch b");
    run_script(&world, "c", &format!("touch c; {}", reports(json!({"summary": "Add c."}))));
    assert_has(world.greenrail("land b c --message Both").exits(2).stderr, "land that run by itself");
    world.json("land b --message 'Add b\n\nCloses #3'", 0);
    assert!(message(&world, "main").starts_with("Add b\n\nCloses #3\n"));

    world.env.insert("GIT_EDITOR".into(), ": >".into());
    assert_eq!(world.json("land c --edit", 2)["error"]["code"], "empty_message");
    world.script("editor", r#"echo "chore: $(cat "$1")" >"$1""#);
    world.env.insert("GIT_EDITOR".into(), "sh ../editor.sh".into());
    world.json("land c --edit", 0);
    assert_has_all(message(&world, "main"), &["chore: Add c\n", "Greenrail-Run: c"]);
}
