//! The ways to give a run its work: a file, a pipe, attachments, a list of tasks, and a choice of agent.

use super::*;
use crate::publishing::{put_on_a_forge, tickets};
use greenrail_testkit::hosted::Flavour;

#[test]
fn a_goal_comes_from_a_file_or_a_pipe_and_a_bare_path_is_refused() {
    let world = obedient();
    world.add_greenrail();
    write(&world.repo.join("SPEC.md"), "\u{feff}# Greet\r\n\r\nSay hello.\r\n");
    let goal =
        |command: &str| world.sh(&format!("{command} --dry-run --json")).parse::<Value>().unwrap()["goal"].clone();
    for command in ["greenrail run --file SPEC.md", "greenrail run - <SPEC.md", "cat SPEC.md | greenrail run --file -"]
    {
        assert_eq!(goal(command).as_str().unwrap().trim(), "# Greet\n\nSay hello.", "{command}");
    }
    for (args, why) in [
        ("run SPEC.md", "put --file before it"),
        ("run docs/missing.md", "there is no such file"),
        ("run --file missing.md", "missing.md"),
        ("run -", "is empty"),
        ("run Greet --attach missing.png", "cannot attach missing.png"),
        ("run Greet --attach /dev/zero", "over 20 MiB"),
        ("run Greet --model nonesuch", "there is no model"),
        ("run Greet --agent scriptd", "scripted"),
    ] {
        assert_has(world.greenrail(args).exits(2).stderr, why);
    }
    assert_has(world.sh("yes | greenrail run - 2>&1 || echo exit $?"), "exit 2");
    assert_eq!((world.json("list", 0), world.calls().len()), (json!([]), 0));
}

#[test]
fn attachments_and_named_files_reach_the_agent_and_never_the_commit() {
    let mut world = World::new(
        r#"ls . notes >"$SHARED/seen" || true; cat "$GREENRAIL_ATTACHMENTS"/* notes/plan.txt >>"$SHARED/seen" || true
        echo $GREENRAIL_RUN >b.txt; git add -A"#,
    );
    world.configure("run.planner = 'single'\nsandbox.network = 'open'");
    world.check("ok", "test ! -e notes");
    world.commit("echo ignored.txt >.gitignore");
    let forge = put_on_a_forge(&mut world, Flavour::GitHub);
    world.sh("mkdir notes; echo planned >notes/plan.txt; touch other.txt ignored.txt; echo drawn >'../the mock.txt'");

    world.sh("touch 仕様.md 'my idea.md' credentials.json; mkdir design; touch design/a.svg");

    let goal =
        "Follow notes/plan.txt, my idea.md, design/ and ignored.txt. この仕様.mdを読む。Never read credentials.json";
    world.json(&format!("run '{goal}' --attach '../the mock.txt' --id r"), 0);
    let seen = world.sh(r#"cat "$SHARED/seen""#);
    assert_has_all(&seen, &["notes:\nplan.txt", "planned", "drawn", "仕様.md", "my idea.md", "design"]);
    assert!(["other.txt", "ignored.txt", "credentials"].iter().all(|name| !seen.contains(name)), "{seen}");
    assert_has(world.prompt("implement implementer 1"), "the mock.txt");
    assert_eq!(world.sh("git diff --name-only main greenrail/r"), "b.txt");

    world.json(&format!("run --from {}", tickets::file(&forge, Some(goal))), 0);
    assert!(!world.sh(r#"cat "$SHARED/seen""#).contains("plan"));
}

#[test]
fn agent_and_model_hold_for_one_run() {
    let world = World::tiered("did");
    world.agent("second", "echo second >b.txt");
    world.configure("run.planner = 'single'\n[models.theirs]\nagent = 'second'");
    let model = |flags: &str| world.json(&format!("run Greet --dry-run {flags}"), 0)["tasks"][0]["model"].clone();
    assert_eq!([model("--model big"), model("--agent second"), model("")], ["big", "theirs", "mid"]);
    assert_has(world.greenrail("run Greet --agent second --model big").exits(2).stderr, "of the agent second");
    world.json("run Greet --agent second --land", 0);
    assert_eq!(world.sh("cat b.txt"), "second");
}

#[test]
fn a_list_of_spec_kit_runs_as_a_graph() {
    let world = World::new(r#"ls t*.txt >"$SHARED/$task" || true; touch $task.txt"#);
    world.check("ok", "true");
    write(
        &world.repo.join("specs/001-cart/tasks.md"),
        "# Tasks: Cart\n\n## Phase 1\n\n- [x] T001 Set up\n- [ ] T002 [P] Model\n- [ ] T003 [P] View\n\n\
         ## Phase 2\n\n- [ ] T004 [US1] Join them\n",
    );
    world.commit("echo Carts >specs/001-cart/spec.md");
    let plan = world.json("run --graph specs/001-cart/tasks.md --dry-run", 0);
    assert_eq!(rows(&plan["tasks"], "id depends_on"), ["t002 []", "t003 []", r#"t004 ["t002","t003"]"#]);
    world.json("run --file specs/001-cart/tasks.md", 0);
    assert_eq!(world.sh(r#"cat "$SHARED/t004""#), "t002.txt\nt003.txt");
    assert_has(world.prompt("t004 implementer 1"), "specs/001-cart/spec.md");
}
