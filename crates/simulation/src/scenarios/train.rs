//! Scheduling, the merge train, the base, flakes, judgments and the tamper guard.

use super::*;
use crate::{brief::Assignment, job::Outcome, run::tests::model::{agent::home, repo::{OLD, PATHS, SCRIPT, TESTS}}};
use greenrail_types::{check::Check, graph::Order};

/// Eight tasks that finish together, of which this one has a bug.
fn eight(culprit: &str) -> Scene {
    let mut scene = Scene::with(independent(&EIGHT), |spec| spec.config.run.parallel = 8);
    scene.act_together(EIGHT.map(|id| (id, writes(home(&id.into()), if id == culprit { Bug } else { Sound }))));
    scene
}

fn with_own_check(id: &str, change: impl FnOnce(&mut Check)) -> TaskSpec {
    let mut check = own_check(&id.into());
    change(&mut check);
    TaskSpec { checks: vec![check], ..super::change(id, &[]) }
}

fn judged(id: &str) -> TaskSpec {
    TaskSpec { judgment: Some(judgment()), ..change(id, &[]) }
}

#[test]
fn the_longest_path_goes_first_and_a_dependent_starts_from_the_tip() {
    let tasks = vec![change("a", &[]), change("b", &[]), change("c", &["b"]), change("d", &["c"])];
    let mut scene = Scene::with(tasks, |spec| spec.config.run.parallel = 2);
    assert_eq!(scene.running(), ["b", "a"]);
    scene.succeed("b");
    assert_eq!((scene.running(), &scene.call("c").base), (vec!["a", "c"], scene.rig.run.head()));
}

#[test]
fn answers_are_passed_whole_and_in_order_and_changesets_as_a_handoff() {
    let reader = TaskSpec { context_from: vec!["y".into(), "a".into(), "x".into()], ..change("b", &[]) };
    let mut scene = Scene::of(vec![text("x", &[]), text("y", &[]), change("a", &[]), reader]);
    let mut wordy = writes(A, Sound);
    let crate::result::Reported::Result(result) = &mut wordy.result else { unreachable!() };
    let risk = crate::result::Issue { severity: crate::result::Severity::Major, text: "r".repeat(5000) };
    result.summary = "Mend it".into();
    result.issues = vec![risk];
    scene.act_together([("x", Act::says("é".repeat(40_000))), ("y", Act::says("Short.")), ("a", wordy)]);
    let [y, a, x] = &scene.brief("b").upstream[..] else { panic!("three inputs") };
    assert_eq!((y.text.as_str(), x.text.len(), a.text.chars().count()), ("Short.", 64 << 10, 1200));
    assert!(a.text.starts_with(&format!("commit: {}\nfiles: src/a\nsummary: Mend it", scene.rig.run.head())));
}

#[test]
fn eight_tasks_that_finish_together_cost_one_round_of_checks() {
    let scene = eight("none");
    assert_eq!(scene.checks(), ["unit", "unit: a, b, c, d, e, f, g, h"], "the gate reuses the car's pass");
    assert_eq!((scene.state(), scene.branch().as_str()), (RunState::Verified, "a, b, c, d, e, f, g, h"));
    let log = scene.rig.repo.log(scene.rig.run.head());
    assert_eq!(log[1], "Complete task a\n\nGreenrail-Run: run\nGreenrail-Task: a\nGreenrail-Model: medium\n");
    assert!(log[8].ends_with("Greenrail-Checks: unit\n"), "only the commit that was itself checked says so");
}

#[test]
fn a_red_car_is_split_until_the_culprit_stands_alone() {
    for culprit in EIGHT {
        let mut scene = eight(culprit);
        let others: Vec<_> = EIGHT.into_iter().filter(|id| *id != culprit).collect();
        assert_eq!((scene.running(), scene.branch()), (vec![culprit], others.join(", ")));
        assert_eq!(scene.correction(culprit), (Class::CheckFailed, "check `unit` failed\n$ unit\n1 test failed"));
        assert!(scene.checks().len() <= 12, "{:?}", scene.checks());
        assert_eq!(scene.finish(), RunState::Verified);
    }
}

#[test]
fn of_two_that_are_red_only_together_the_later_is_corrected_on_the_tip() {
    let mut scene = Scene::of(independent(&["a", "b"]));
    scene.act_together([("a", writes(A, Rename)), ("b", writes(B, Caller))]);
    assert_eq!((scene.branch().as_str(), scene.correction("b").0), ("a", Class::CheckFailed));
    assert_eq!(&scene.call("b").base, scene.rig.run.head());
}

#[test]
fn a_car_runs_the_checks_of_tasks_that_its_members_could_not_see() {
    for (recheck, expected) in [(true, "own src/a: b"), (false, "unit: b")] {
        let mut scene = Scene::of(vec![with_own_check("a", |check| check.recheck = recheck), change("b", &[])]);
        scene.finish();
        assert_eq!(scene.checks().last().unwrap(), expected);
    }
    let mut scene = Scene::of(vec![with_own_check("a", |_| {}), change("b", &["a"])]);
    scene.finish();
    assert_eq!(scene.checks()[3..], ["unit: b", "own src/a"], "`b` could see it, so only the gate runs it again");
}

#[test]
fn a_check_with_paths_runs_on_a_car_only_if_one_changed() {
    let mut scene = Scene::with(vec![change("a", &[]), change("b", &["a"])], |spec| {
        spec.config.checks[0].paths = vec![PATHS[A].into()];
    });
    scene.finish();
    assert_eq!(scene.checks(), ["unit", "unit: a", "unit"]);
}

#[test]
fn declared_order_holds_candidates_back_but_passes_over_tasks_that_fail_or_wait() {
    let declared = || {
        Scene::with(independent(&["a", "b", "c"]), |spec| {
            spec.graph.order = Order::Declared;
            spec.config.run.parallel = 2;
            spec.config.run.attempts = 1;
        })
    };
    let mut scene = declared();
    scene.succeed("b");
    assert_eq!((scene.branch().as_str(), scene.running()), ("", vec!["a", "c"]), "a held candidate takes no slot");
    scene.succeed("c");
    scene.succeed("a");
    assert_eq!(scene.branch(), "a, b, c");

    for act in [Act::crashes(), Act::asks(&[question("which")])] {
        let mut scene = declared();
        scene.succeed("b");
        scene.act("a", act);
        assert_eq!(scene.branch(), "b");
    }
}

#[test]
fn a_check_that_is_red_on_the_base_gates_only_the_last_changeset_until_it_has_passed() {
    let red_base =
        || Scene::on(spec(vec![change("a", &[]), change("b", &["a"]), change("c", &["b"])]), &[(OLD, Bug)], &[]);
    let mut scene = red_base();
    assert!(scene.warns("check `unit` is red on the base"));
    scene.act("a", writes(A, Sound));
    assert_eq!(scene.brief("b").red_at_base[0].output, "1 test failed");
    scene.act("b", writes(B, Sound));
    scene.act("c", writes(C, Sound));
    assert_eq!((scene.branch().as_str(), scene.correction("c").0), ("a, b", Class::CheckFailed));
    assert_eq!(scene.finish(), RunState::Verified);

    let mut scene = red_base();
    scene.act("a", writes(OLD, Sound));
    scene.act("b", writes(B, Bug));
    assert_eq!((scene.correction("b").0, scene.brief("b").red_at_base.len()), (Class::CheckFailed, 0));
}

#[test]
fn a_check_that_cannot_run_on_the_base_is_the_environment_and_elsewhere_is_red() {
    for end in [CheckEnd::CannotStart, CheckEnd::TimedOut, CheckEnd::SetupFailed] {
        let mut scene = Scene::on(spec(independent(&["a"])), &[], &[end]);
        scene.succeed("a");
        assert_eq!((scene.state(), scene.waits()), (RunState::Waiting, vec![WaitKind::Environment]));
        scene.forced = vec![CheckEnd::Passed, end, end];
        scene.tell(RESUME);
        assert_eq!(scene.correction("a").0, Class::CheckFailed, "{end:?}");
    }
}

#[test]
fn one_resume_is_enough_for_what_stopped_both_an_agent_and_the_base() {
    let mut scene = Scene {
        rig: Rig::new(spec(independent(&["a"])), &[]),
        forced: vec![CheckEnd::SetupFailed],
        holds_checks: false,
    };
    scene.rig.step(0);
    scene.rig.end(scene.open("a").0, crate::job::Outcome::Broken { reason: "set-up failed".into() });
    scene.settle();
    assert_eq!((scene.waits(), scene.forced.len()), (vec![WaitKind::Environment], 0));
    scene.tell(RESUME);
    assert_eq!(scene.finish(), RunState::Verified);
}

#[test]
fn a_red_check_is_run_once_more_and_a_pass_then_counts_as_flaky() {
    let mut scene = Scene::of(independent(&["a"]));
    scene.forced = vec![CheckEnd::Failed];
    assert_eq!((scene.finish(), scene.task("a").invocations), (RunState::Verified, 1));
    assert!(scene.warns("check `unit` is flaky"));
    assert_eq!(scene.checks(), ["unit", "unit: a", "unit: a"]);
}

#[test]
fn what_hooks_rewrite_is_what_gets_checked() {
    let mut scene = Scene::with(independent(&["a"]), |spec| spec.hooks = true);
    let reach_hooks = |scene: &mut Scene| {
        scene.rig.carry_out(scene.open("a").0);
        scene.rig.step(1);
        scene.rig.unfinished().next().unwrap().0
    };
    let hooks = reach_hooks(&mut scene);
    scene.rig.end(hooks, Outcome::HooksFailed { output: "trailing space".into() });
    scene.settle();
    assert!(scene.correction("a").1.ends_with("trailing space"));
    let hooks = reach_hooks(&mut scene);
    scene.rig.pass_hooks(hooks, &[(A, Bug)]);
    scene.settle();
    assert!(scene.correction("a").1.starts_with("check `unit` failed"));
}

#[test]
fn a_pass_stands_while_the_patch_is_unchanged() {
    let mut scene = Scene::of(vec![judged("a"), judged("b")]);
    scene.act_together([("a", writes(A, Sound)), ("b", writes(B, Sound))]);
    let patch = scene.brief("b").assignment.patch().unwrap();
    assert_eq!(scene.rig.repo.files(&patch.to).changes_from(&scene.rig.repo.files(&patch.from)), [B]);
    scene.act("b", Act::says("PASS"));
    scene.act("a", Act::says("PASS, mostly."));
    assert_eq!((scene.branch().as_str(), scene.running()), ("b", vec!["a"]));
    assert_eq!(scene.correction("a").0, Class::Rejected);
}

#[test]
fn a_judge_that_gives_no_verdict_approves_nothing() {
    let mut scene = Scene::of(vec![judged("a")]);
    scene.succeed("a");
    scene.act("a", Act::says(""));
    assert_eq!((scene.state(), scene.branch().as_str()), (RunState::Failed, ""));
    assert!(scene.task("a").failure.unwrap().message.contains("the judge gave no verdict (empty_response"));
    scene.tell(Command::Verify { task: "a".into(), snapshot: None });
    assert_eq!((scene.finish(), scene.task("a").invocations), (RunState::Verified, 1));
}

#[test]
fn only_a_judge_can_accept_that_nothing_had_to_change() {
    let mut scene = Scene::of(vec![judged("a")]);
    scene.act("a", Act::writes(&[]));
    scene.act("a", Act::says("PASS"));
    assert_eq!((scene.state(), scene.task("a").commit), (RunState::Verified, None));
}

#[test]
fn edits_to_tests_go_to_a_reviewer_only_if_the_checks_need_them() {
    let cheats = Act::writes(&[(A, Bug), (TESTS, Cheat)]);
    let is_reviewed = |may_edit_tests, act: &Act| {
        let mut scene = Scene::of(vec![TaskSpec { may_edit_tests, ..change("a", &[]) }]);
        scene.act("a", act.clone());
        let is_reviewed = scene.calls().any(|(.., brief)| matches!(brief.assignment, Assignment::TamperReview { .. }));
        assert_eq!((scene.finish(), scene.warns("A reviewer passed that")), (RunState::Verified, is_reviewed));
        is_reviewed
    };
    assert!(is_reviewed(false, &cheats));
    assert!(is_reviewed(false, &writes(SCRIPT, Sound)));
    assert!(!is_reviewed(false, &Act::writes(&[(A, Sound), (TESTS, Sound)])));
    assert!(!is_reviewed(true, &cheats));
}
