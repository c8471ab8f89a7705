//! A change needs a test that fails without it, or else a review.

use super::*;

#[test]
fn a_test_that_fails_without_the_change_proves_it_and_the_report_says_so_first() {
    let world = python();
    let run = run_goal(&world, "r", r"proven; printf '\n\ndef triple(x):\n    return x * 3\n' >>calc.py", 0);
    assert_eq!(calls(&world, "r"), ["implementer -"]);
    assert_has(world.prompt(&world.calls()[0]), "The change needs proof");
    assert_eq!(run["proof"], run["tasks"][0]["proof"]);
    assert_eq!(row(&run["proof"], "level unnoticed/0/name unnoticed/0/line unnoticed/1"), "tests triple 13 -");
    assert!(run["proof"]["tests"][0].as_str().unwrap().ends_with(".py::New::test_double"), "{run:#}");

    let report = world.greenrail("report r").stdout;
    assert_eq!(report.lines().nth(2).map(str::trim), Some("Proven by 1 test that failed before."), "{report}");
    assert_has_all(report, &["New::test_double", "Read first", "calc.py:13 triple"]);
    assert_has(
        world.sh("git log -1 --format=%b greenrail/r"),
        "Proven by 1 test that failed before.\n\nGreenrail-Run: r",
    );
}

#[test]
fn hollow_work_goes_back_once_and_then_the_review_decides() {
    let world = python();
    world.configure("run.attempts = 1");
    let crashes = r"printf '\n\ndef twice(x):\n    return double(x) + 0\n' >>calc.py";
    for (id, script, why) in [
        ("comment", "echo '# TODO' >>calc.py", "no_test"),
        ("empty", "fix; case_ test_double pass", "pass_without_change"),
        (
            "greps",
            r#"echo '# TODO' >>calc.py; case_ test_d 'self.assertIn("TODO", open("calc.py").read())'"#,
            "pass_without_change",
        ),
        ("calls", &format!("fix; {crashes}; case_ test_twice 'calc.twice(2)'"), "assert_nothing"),
        ("names", "fix; case_ test_double 'self.assertTrue(callable(calc.double))'", "notice_nothing"),
        (
            "gutted",
            r"printf '\n\ndef double(x):\n    pass\n' >>calc.py; case_ test_d 'self.assertFalse(calc.double(0))'",
            "notice_nothing",
        ),
    ] {
        let run = run_goal(&world, id, script, 1);
        assert_eq!(calls(&world, id), ["implementer unproven", "implementer rejected", "reviewer -"], "{id}");
        assert_has(first_setback(&world, id), why);
        assert_eq!(row(&run, "proof/level head"), format!("none {}", world.sh("git rev-parse main")));
    }
}

#[test]
fn a_linter_before_the_tests_does_not_save_a_hollow_change() {
    let world = python();
    let bin = greenrail_testkit::tools::python_tools().unwrap();
    world.check(
        "lints",
        &format!("'{}/ruff' check --no-cache --select=RET501,W calc.py; python3 -m unittest", bin.display()),
    );
    world.configure("run.attempts = 1");
    for (id, body) in [("gutted", "pass"), ("real", "print(x)")] {
        let double = format!(r"printf '\n\ndef double(x):\n    {body}\n' >>calc.py");
        set_agent(
            &world,
            &format!("[ $attempt = 1 ] || exit 0; {double}; case_ test_d 'self.assertTrue(calc.double)'"),
        );
        world.json(&format!("run 'Add double' --id {id} --skip-check tests"), 1);
        assert_has(first_setback(&world, id), "notice_nothing");
    }
}

#[test]
fn a_test_that_something_no_longer_happens_counts_if_old_tests_guard_the_rest() {
    let world = python();
    world.commit(
        r#"printf '\n\ndef check(x, errors):\n    if x <= 0:\n        errors.append(x)\n' >>calc.py
        printf '    def test_refuses(self):\n        e = []; calc.check(-1, e); self.assertTrue(e)\n' >>tests/test_calc.py"#,
    );
    let script = r"sed -i 's/x <= 0/x < 0/' calc.py
        printf '    def test_zero(self):\n        e = []; calc.check(0, e); self.assertFalse(e)\n' >>tests/test_calc.py";
    assert_eq!(run_goal(&world, "r", script, 0)["proof"]["tests"], json!(["tests/test_calc.py::Calc::test_zero"]));
}

#[test]
fn one_set_up_serves_all_trials_even_if_git_does_not_ignore_what_it_installs() {
    let world = python();
    let setup = world.script("setup", r#"mkdir -p .venv/lib; touch .venv/lib/a uv.lock; echo >>"$SHARED/set-ups""#);
    world.configure(&format!("limits.flake_repeats = 6\nworkspace.setup = [{setup}]"));
    assert_eq!(run_goal(&world, "r", "proven", 0)["proof"]["level"], "tests");
    // For the agent, the base, the suite and the proof; and once more, since set-up might have read the change.
    assert!(world.sh(r#"wc -l <"$SHARED/set-ups""#).parse::<u32>().unwrap() <= 5);
    assert!(!world.sh("git ls-tree -r greenrail/r").contains(".venv"));
}

#[test]
fn the_old_tests_need_not_meet_a_threshold_of_coverage_on_the_new_code() {
    let world = python();
    let bin = greenrail_testkit::tools::python_tools().unwrap();
    let coverage = format!("'{}/coverage'", bin.display());
    world.check("covers", &format!("{coverage} run -m unittest; {coverage} report --fail-under=100"));
    set_agent(
        &world,
        r"fix; printf '    def test_d(self):\n        assert calc.double(2) == 4\n' >>tests/test_calc.py",
    );
    assert_eq!(world.json("run 'Add double' --id r --skip-check tests", 0)["proof"]["level"], "tests");
    assert_eq!(calls(&world, "r"), ["implementer -"]);
}

#[test]
fn a_knock_out_that_keeps_a_test_from_loading_is_noticed() {
    let world = python();
    let script = r"proven; printf '\n\ndef unused():\n    print(1)\n' >>calc.py
        sed -i 's/^import calc/import calc\nassert calc.double(1) == 2/' $file";
    assert_eq!(row(&run_goal(&world, "r", script, 0)["proof"], "level unnoticed/0/name unnoticed/1"), "tests unused -");
}

#[test]
fn old_tests_in_a_file_that_does_not_load_without_the_change_prove_nothing() {
    let world = python();
    world.configure("run.attempts = 1");
    let script = r"fix; sed -i 's/a + b/b + a/' calc.py
        sed -i 's/^import calc/import calc\nfrom calc import double/' tests/test_calc.py";
    run_goal(&world, "r", script, 1);
    assert_eq!(calls(&world, "r")[0], "implementer unproven");
}

#[test]
fn documents_a_stated_reason_and_a_project_with_no_test_go_straight_to_the_review() {
    let world = python();
    pass_reviews(&world);
    let reason = r#"echo '# tidy' >>calc.py; result '{"status": "completed", "no_test_reason": "Only a comment."}'"#;
    for (id, script) in [("documents", "echo More >README.md"), ("reason", reason)] {
        assert_eq!(run_goal(&world, id, script, 0)["proof"]["level"], "review");
        assert_eq!(calls(&world, id), ["implementer -", "reviewer -"]);
        assert_has(world.sh(&format!("git log -1 --format=%b greenrail/{id}")), "Reviewed, not proven.");
    }
    assert_has_all(world.prompt(world.calls().last().unwrap()), &["your verdict alone", "Only a comment.", "+# tidy"]);

    let world = World::requiring_proof("[ $role = reviewer ] && echo PASS || echo two >a.txt");
    let run = world.json("run Change --id r --planner single --check true", 0);
    assert_eq!((run["proof"]["level"].as_str(), calls(&world, "r").len()), (Some("review"), 2));
}

#[test]
fn a_check_that_lists_no_test_proves_a_change_if_it_was_red_on_the_base() {
    let world = World::requiring_proof("echo two >a.txt");
    let run = world.json("run Change --id r --planner single --check 'grep -q two a.txt'", 0);
    assert_eq!(row(&run["proof"], "level checks/0"), "check grep -q two a.txt");
    assert_eq!(calls(&world, "r"), ["implementer -"]);

    // That check is green by now, so it says nothing about a follow-up.
    world.agent("scripted", "[ $role = reviewer ] && echo PASS || echo more >b.txt");
    let run = world.json("followup r 'Add b'", 0);
    assert_eq!(row(&run, "proof/level tasks/0/proof/level tasks/1/proof/level"), "review check review");
}

#[test]
fn a_graph_only_reports_proof_unless_it_is_required() {
    let world = python();
    set_agent(&world, "case $task in a) proven;; b) touch made;; *) echo \"# $task\" >$task.py;; esac");
    let tasks = json!([{"id": "a"}, {"id": "b", "checks": ["test -e made"]}, {"id": "c"}, {"id": "d"}]);
    let graph = world.graph(json!({"tasks": tasks}));
    let run = world.json(&graph, 0);
    let levels = ["a", "b", "c"].map(|id| task(&run, id)["proof"]["level"].clone());
    assert_eq!((json!(levels), &run["proof"]["level"]), (json!(["tests", "check", "none"]), &json!("none")));
    assert_has(world.greenrail("report r").stdout, "Checks pass; nothing shows that the goal was met.");
    assert_eq!(world.calls().len(), 4);

    pass_reviews(&world);
    let run = world.json(&format!("{graph} --id s --proof require"), 0);
    let reviews = calls(&world, "s").into_iter().filter(|call| call.starts_with("reviewer")).count();
    assert_eq!((&run["proof"]["level"], reviews), (&json!("review"), 1));
    assert_has_all(world.prompt("final reviewer 1"), &["Do c.", "Do d."]);

    set_agent(&world, "echo '# TODO' >>calc.py");
    assert_eq!(world.json("run Anything --proof report", 0)["proof"]["level"], "none");
}

#[test]
fn the_reserve_of_the_review_is_held() {
    let world = python();
    world.configure("[models.priced]\nagent = 'scripted'\nreserve_usd = 1\n[tiers]\nbalanced = ['priced']");
    set_agent(&world, "proven");
    let run = world.json("run 'Add double' --max-cost 1.5", 3);
    assert_has(row(&run, "waiting/0/question"), "its required review $1.00");
    assert!(world.calls().is_empty());
}

#[test]
fn an_agent_is_shown_the_failing_tests_and_not_the_end_of_the_log() {
    let world = python();
    world.configure("run.attempts = 2\nlimits.output_chars = 1000");
    let noise = "import atexit; atexit.register(print, 'noise ' * 2000)";
    run_goal(&world, "r", &format!("sed -i 's/a + b/a - b/' calc.py; echo \"{noise}\" >>calc.py"), 1);
    let prompt = world.prompt(world.calls().last().unwrap());
    assert_has_all(&prompt, &["failing: tests/test_calc.py::Calc::test_add", "-1 != 3"]);
    assert!(!prompt.contains("noise noise"), "{prompt}");
}
