//! Work that is started, reviewed and delivered in the browser, with nothing registered.

use super::{WRITES, browse};
use crate::{
    conformance::rig::{Rig, plan_one_task},
    proof::{python, set_agent},
    publishing::put_on_a_forge,
    world::{World, assert_has, assert_has_all, rows, text},
};
use greenrail_testkit::{Program, Release, ScriptedModel, Step, hosted::Flavour};
use serde_json::json;

#[test]
fn a_person_starts_a_run_reviews_it_with_two_comments_and_lands_it() {
    let world = python();
    world.check("red", "false");
    set_agent(
        &world,
        r#"case $task in
        followup-1) hold followup; sed -i 's/os, //' tests/test_work.py; result '{"status": "completed", "summary": "Tested."}'
            task=work case_ test_triple 'self.assertEqual(calc.triple(2), 6)';;
        *) task=work proven; printf '\n\ndef triple(x):\n    return x * 3\n' >>calc.py; echo Math >about.txt
            head -c 4 "$GREENRAIL_ATTACHMENTS/sketch.png" | tail -c 3 >"$SHARED/picture"
            result '{"status": "completed", "summary": "All tests pass."}';;
        esac"#,
    );
    world.sh(r#"echo PASS >"$SHARED/verdict""#);
    browse(&world, "review");

    assert_eq!(rows(&world.json("list", 0), "state"), ["landed"]);
    assert_eq!(world.sh(r#"cat "$SHARED/picture""#), "PNG");
    assert_eq!(rows(&world.json("status", 0)["tasks"], "id"), ["implement", "followup-1"]);
    assert_has_all(
        world.prompt("followup-1 implementer 1"),
        &[
            "Test this too.\n\nThis is about line 14 of calc.py:\n>     return x * 3",
            "Drop os.\n\nThis is about line 1 of",
        ],
    );
    assert_has(world.sh("cat tests/test_work.py"), "test_triple");
}

#[test]
fn a_new_user_has_a_real_project_fixed_by_the_real_codex_in_the_sandbox() {
    const FILE: &str = "inflection/__init__.py";
    let model = ScriptedModel::in_order([
        plan_one_task(),
        Step::shell(format!("sed -i 's/in (11, 12):/in (11, 12, 13):/' {FILE}; touch ~/outside")),
        Step::say(json!({"status": "completed", "summary": "Fixed."}).to_string()),
        Step::shell(format!("sed -i 's/in (11, 12, 13):/&  # The teens end in th./' {FILE}")),
        Step::say(json!({"status": "completed", "summary": "Said.", "no_test_reason": "It is a comment."}).to_string()),
        Step::say("PASS"),
    ]);
    let Rig { mut world, model, pinned } = Rig::bare(|home, model| Program::Codex.prepare(home, model), model);
    world.use_the_machines_registries();
    world.add_python();
    world.add_program(pinned.kind, &pinned.command[0]);
    let package = text(&Release::INFLECTION.fetch().unwrap());
    world.commit(&format!(
        "rm a.txt; cp -R '{package}/.' .; printf '.venv\\n*.egg-info\\n' >>.gitignore; sed -i 's/in (11, 12, 13):/in (11, 12):/' {FILE}"
    ));
    browse(&world, "codex");

    assert_has(world.sh(&format!("cat {FILE}")), "in (11, 12, 13):  # The teens");
    assert_has_all(format!("{:?}", model.requests()), &["Say why these are special.", "Was this ever right?"]);
    assert!(!world.home.join("outside").exists());
}

#[test]
fn a_backlog_is_started_and_its_runs_are_landed_published_and_dismissed_together() {
    let mut world = World::new(&format!(r#"task=$(echo $GREENRAIL_RUN | cut -d- -f2); {WRITES}; spend 0.25"#));
    world.configure("[run]\nplanner = 'single'\nattempts = 1");
    world.check("ok", "test ! -e bad.txt");
    let forge = put_on_a_forge(&mut world, Flavour::GitHub);
    browse(&world, "morning");

    assert_eq!(world.sh("ls"), "a.txt\napples.txt\npears.txt");
    assert_eq!(forge.state().pulls.len(), 3);
    let mut states = rows(&world.json("list", 0), "state dismissed");
    states.sort();
    states.dedup();
    assert_eq!(states, ["failed true", "landed false", "published false"]);
}
