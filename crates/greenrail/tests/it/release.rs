//! Real releases of more-itertools, fetched from PyPI. The agents are real, in the sandbox and not root. Their model is
//! a script.

use crate::{
    conformance::rig::{Prepare, Rig, metered, plan_one_task},
    world::{World, assert_has_all, text},
};
use greenrail_testkit::{Program, Release, ScriptedModel, Step};
use serde_json::json;

/// Commits 10.3.0 in place of the world's files, and puts Python on its PATH.
fn with_old_release(world: &World) {
    world.add_python();
    let old = Release::MORE_ITERTOOLS_10_3.fetch().unwrap();
    world.commit(&format!("rm a.txt; cp -R '{}/.' .; git add -f .", text(&old)));
}

#[test]
fn a_release_that_codex_replays_lands_as_upstreams_tree() {
    replays_a_release(|home, model| Program::Codex.prepare(home, model));
}

#[test]
fn a_release_that_claude_code_replays_lands_as_upstreams_tree() {
    replays_a_release(|home, model| Program::Claude.prepare(home, model));
}

/// Has the agent copy its task's file from the new release, and try the package.
fn replaying_model(new: String) -> ScriptedModel {
    ScriptedModel::answering(move |request| {
        let body = request.body.to_string();
        let before = body.split(" to 10.5.0.").next().unwrap();
        let file = before.rsplit("Bring ").next().unwrap();
        match request.tool_results().len() {
            0 => Step::shell(format!("cp '{new}/{file}' '{file}'")),
            1 => Step::shell(
                r#"touch ~/outside; ls ~/outside; python3 -c 'import more_itertools, os; print("uid", os.getuid())'"#,
            ),
            _ => Step::say("Done."),
        }
    })
}

fn replays_a_release(prepare: Prepare) {
    let new = text(&Release::MORE_ITERTOOLS_10_5.fetch().unwrap());
    let rig = Rig::new(prepare, replaying_model(new.clone()));
    let world = &rig.world;
    with_old_release(world);
    let aside = r#"export GIT_DIR="$PWD/.git" GIT_INDEX_FILE="$SHARED/index" GIT_WORK_TREE=."#;
    let upstream = world.sh(&format!("{aside}; cd '{new}'; git add -f .; git write-tree"));
    let changed = world.sh(&format!("git diff --name-only main {upstream}"));
    let tasks = changed.lines().map(|file| {
        let id = file.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "-");
        // 10.5 changes what `circular_shifts` returns, so the tamper guard rightly finds the old tests and
        // its doctest red.
        let may_edit_tests = ["tests/test_more.py", "more_itertools/more.py"].contains(&file);
        let requirements = format!("Bring {file} to 10.5.0.");
        json!({"id": id, "requirements": requirements, "owned_paths": [file], "may_edit_tests": may_edit_tests})
    });
    let tasks: Vec<_> = tasks.collect();
    assert_eq!(tasks.len(), 11, "{changed}");
    world.check("imports", "python3 -c 'import more_itertools'");

    let graph = json!({"tasks": tasks, "final_checks": ["python3 -m unittest"]});
    let run = world.json(&format!("{} --land", world.graph(graph)), 0);
    assert_eq!((&run["state"], rig.calls().len()), (&json!("landed"), 11));
    assert_eq!(world.sh("git rev-parse 'main^{tree}'; git status --porcelain"), upstream);
    assert_eq!(world.sh(&format!("git rev-list --count {}..main", run["base"].as_str().unwrap())), "11");
    let report = world.json("report", 0);
    assert!(report["verified_by"].as_array().unwrap().iter().any(|check| check["command"] == "python3 -m unittest"));

    let user = world.sh("test ! -e ~/outside; test -w ~; id -u");
    assert_ne!(user, "0");
    let tries: Vec<_> = rig.model.requests().iter().filter_map(|it| it.tool_results().get(1).cloned()).collect();
    assert_eq!(tries.len(), 11);
    for output in tries {
        assert_has_all(output, &["/outside", &format!("uid {user}")]);
    }
}

#[test]
fn the_real_codex_fixes_a_bug_at_its_second_try() {
    let [right, bug, wrong] =
        ["n", "n + 1", "n - 1"].map(|count| format!("    return list(islice(iterable, {count}))"));
    let edit = |old: &str, new: &str| {
        let patch =
            format!("*** Begin Patch\n*** Update File: more_itertools/recipes.py\n@@\n-{old}\n+{new}\n*** End Patch");
        Step::tool("apply_patch", json!(patch))
    };
    let (steps, tokens) =
        metered([plan_one_task(), edit(&bug, &wrong), Step::say("Fixed."), edit(&wrong, &right), Step::say("Fixed.")]);
    let rig = Rig::new(|home, model| Program::Codex.prepare(home, model), ScriptedModel::in_order(steps));
    let world = &rig.world;
    with_old_release(world);
    let released = world.sh("git rev-parse 'main^{tree}'");
    world.commit(&format!("sed 's/^{right}$/{bug}/' more_itertools/recipes.py >new; mv new more_itertools/recipes.py"));

    let run =
        world.json("run 'Fix the failing test' --check 'python3 -m unittest tests.test_recipes.TakeTests' --land", 0);
    assert_eq!((&run["state"], &run["tokens"]), (&json!("landed"), &tokens));
    assert_eq!(world.sh("git rev-parse 'main^{tree}'; git status --porcelain"), released);
    let failures: Vec<_> = rig.calls().iter().map(|call| json!([call["role"], call["failure"]])).collect();
    assert_eq!(json!(failures), json!([["scout", null], ["implementer", "check_failed"], ["implementer", null]]));
    // Only the wrong edit makes the test fail in this way.
    let requests = rig.model.requests();
    let failure = "Lists differ: [0, 1, 2, 3] != [0, 1, 2, 3, 4]";
    assert!(!requests[2].mentions(failure) && requests[3].mentions(failure) && requests[3].mentions(&wrong));
}
