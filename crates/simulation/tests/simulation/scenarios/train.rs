//! Scheduling, the merge train, the base, flakes, judgments and the tamper guard.

use super::*;
use crate::model::{
    agent::home,
    repo::{OLD, PATHS, SCRIPT, TESTS},
};
use greenrail_core::{brief::Assignment, job::Outcome};
use greenrail_types::{check::Check, graph::Order};

/// Eight tasks that finish together, of which this one has a bug.
fn eight(culprit: &str) -> Scenario {
    let mut scenario = Scenario::with(independent(&EIGHT), |spec| spec.config.run.parallel = 8);
    scenario.act_together(EIGHT.map(|id| (id, writes(home(&id.into()), if id == culprit { Bug } else { Sound }))));
    scenario
}

fn with_own_check(id: &str, change: impl FnOnce(&mut Check)) -> TaskSpec {
    let mut check = own_check(&id.into());
    change(&mut check);
    TaskSpec { checks: vec![check], ..super::change(id, &[]) }
}

pub(super) fn judged(id: &str) -> TaskSpec {
    TaskSpec { judgment: Some(judgment()), ..change(id, &[]) }
}

#[test]
fn the_longest_path_goes_first_and_a_dependent_starts_from_the_tip() {
    let tasks = vec![change("a", &[]), change("b", &[]), change("c", &["b"]), change("d", &["c"])];
    let mut scenario = Scenario::with(tasks, |spec| spec.config.run.parallel = 2);
    assert_eq!(scenario.running(), ["b", "a"]);
    scenario.succeed("b");
    assert_eq!((scenario.running(), &scenario.call("c").base), (vec!["a", "c"], scenario.harness.run.head()));
}

#[test]
fn answers_are_passed_whole_and_in_order_and_changesets_as_a_handoff() {
    let reader = TaskSpec { context_from: vec!["y".into(), "a".into(), "x".into()], ..change("b", &[]) };
    let mut scenario = Scenario::of(vec![text("x", &[]), text("y", &[]), change("a", &[]), reader]);
    let mut wordy = writes(A, Sound);
    let greenrail_core::result::Reported::Result(result) = &mut wordy.result else { unreachable!() };
    let risk =
        greenrail_core::result::Issue { severity: greenrail_core::result::Severity::Major, text: "r".repeat(5000) };
    result.summary = "Mend it".into();
    result.issues = vec![risk];
    scenario.act_together([("x", Act::says("é".repeat(40_000))), ("y", Act::says("Short.")), ("a", wordy)]);
    let [y, a, x] = &scenario.brief("b").upstream[..] else { panic!("three inputs") };
    assert_eq!((y.text.as_str(), x.text.len(), a.text.chars().count()), ("Short.", 64 << 10, 1200));
    assert!(a.text.starts_with(&format!("commit: {}\nfiles: src/a\nsummary: Mend it", scenario.harness.run.head())));
}

#[test]
fn eight_tasks_that_finish_together_cost_one_round_of_checks() {
    let scenario = eight("none");
    assert_eq!(scenario.checks(), ["unit", "unit: a, b, c, d, e, f, g, h"], "the gate reuses the car's pass");
    assert_eq!((scenario.state(), scenario.branch().as_str()), (RunState::Verified, "a, b, c, d, e, f, g, h"));
    let log = scenario.harness.repo.log(scenario.harness.run.head());
    assert_eq!(
        log[1],
        "Complete task a\n\nChecks pass; nothing shows that the goal was met.\n\nGreenrail-Run: run\nGreenrail-Task: a\nGreenrail-Model: medium\n"
    );
    assert!(log[8].ends_with("Greenrail-Checks: unit\n"), "only the commit that was itself checked says so");
}

#[test]
fn a_red_car_is_split_until_the_culprit_stands_alone() {
    for culprit in EIGHT {
        let mut scenario = eight(culprit);
        let others: Vec<_> = EIGHT.into_iter().filter(|id| *id != culprit).collect();
        assert_eq!((scenario.running(), scenario.branch()), (vec![culprit], others.join(", ")));
        assert_eq!(
            scenario.correction(culprit),
            (Class::CheckFailed, "check `unit` failed\n$ unit\n1 test failed\n[exit status 1]".into())
        );
        assert!(scenario.checks().len() <= 12, "{:?}", scenario.checks());
        assert_eq!(scenario.finish(), RunState::Verified);
    }
}

#[test]
fn of_two_that_are_red_only_together_the_later_is_corrected_on_the_tip() {
    let mut scenario = Scenario::of(independent(&["a", "b"]));
    scenario.act_together([("a", writes(A, Rename)), ("b", writes(B, Caller))]);
    assert_eq!((scenario.branch().as_str(), scenario.correction("b").0), ("a", Class::CheckFailed));
    assert_eq!(&scenario.call("b").base, scenario.harness.run.head());
}

#[test]
fn a_car_runs_the_checks_of_tasks_that_its_members_could_not_see() {
    for (recheck, expected) in [(true, "own src/a: b"), (false, "unit: b")] {
        let mut scenario = Scenario::of(vec![with_own_check("a", |check| check.recheck = recheck), change("b", &[])]);
        scenario.finish();
        assert_eq!(scenario.checks().last().unwrap(), expected);
    }
    let mut scenario = Scenario::of(vec![with_own_check("a", |_| {}), change("b", &["a"])]);
    scenario.finish();
    assert_eq!(scenario.checks()[4..], ["unit: b", "own src/a"], "`b` could see it, so only the gate runs it again");
}

#[test]
fn a_check_with_paths_runs_on_a_car_only_if_one_changed() {
    let mut scenario = Scenario::with(vec![change("a", &[]), change("b", &["a"])], |spec| {
        spec.config.checks[0].paths = vec![PATHS[A].into()];
    });
    scenario.finish();
    assert_eq!(scenario.checks(), ["unit", "unit: a", "unit"]);
}

#[test]
fn declared_order_holds_candidates_back_but_passes_over_tasks_that_fail_or_wait() {
    let declared = || {
        Scenario::with(independent(&["a", "b", "c"]), |spec| {
            spec.graph.order = Order::Declared;
            spec.config.run.parallel = 2;
            spec.config.run.attempts = 1;
        })
    };
    let mut scenario = declared();
    scenario.succeed("b");
    assert_eq!(
        (scenario.branch().as_str(), scenario.running()),
        ("", vec!["a", "c"]),
        "a held candidate takes no slot"
    );
    scenario.succeed("c");
    scenario.succeed("a");
    assert_eq!(scenario.branch(), "a, b, c");

    for act in [Act::crashes(), Act::asks(&[question("which")])] {
        let mut scenario = declared();
        scenario.succeed("b");
        scenario.act("a", act);
        assert_eq!(scenario.branch(), "b");
    }
}

#[test]
fn a_check_that_is_red_on_the_base_gates_only_the_last_changeset_until_it_has_passed() {
    let red_base =
        || Scenario::on(spec(vec![change("a", &[]), change("b", &["a"]), change("c", &["b"])]), &[(OLD, Bug)], &[]);
    let mut scenario = red_base();
    assert!(scenario.warns("check `unit` is red on the base"));
    scenario.act("a", writes(A, Sound));
    assert_eq!(scenario.brief("b").red_at_base[0].output, failed_output("1 test failed"));
    scenario.act("b", writes(B, Sound));
    scenario.act("c", writes(C, Sound));
    assert_eq!((scenario.branch().as_str(), scenario.correction("c").0), ("a, b", Class::CheckFailed));
    assert_eq!(scenario.finish(), RunState::Verified);

    let mut scenario = red_base();
    scenario.act("a", writes(OLD, Sound));
    scenario.act("b", writes(B, Bug));
    assert_eq!((scenario.correction("b").0, scenario.brief("b").red_at_base.len()), (Class::CheckFailed, 0));
}

#[test]
fn a_check_that_cannot_run_on_the_base_is_the_environment_and_elsewhere_is_red() {
    for end in [CheckEnd::CannotStart, CheckEnd::TimedOut, CheckEnd::SetupFailed] {
        let mut scenario = Scenario::on(spec(independent(&["a"])), &[], &[end]);
        scenario.succeed("a");
        assert_eq!((scenario.state(), scenario.waits()), (RunState::Waiting, vec![WaitKind::Environment]));
        scenario.forced = vec![CheckEnd::Passed, end, end];
        scenario.tell(RESUME);
        assert_eq!(scenario.correction("a").0, Class::CheckFailed, "{end:?}");
    }
}

#[test]
fn one_resume_is_enough_for_what_stopped_both_an_agent_and_the_base() {
    let mut scenario = Scenario {
        harness: Harness::new(spec(independent(&["a"])), &[]),
        forced: vec![CheckEnd::SetupFailed],
        holds_checks: false,
    };
    scenario.harness.step(0);
    scenario
        .harness
        .end(scenario.open("a").0, greenrail_core::job::Outcome::Broken { problem: problem("set-up failed") });
    scenario.settle();
    assert_eq!((scenario.waits(), scenario.forced.len()), (vec![WaitKind::Environment], 0));
    scenario.tell(RESUME);
    assert_eq!(scenario.finish(), RunState::Verified);
}

#[test]
fn a_red_check_is_run_once_more_and_a_pass_then_counts_as_flaky() {
    let mut scenario = Scenario::of(independent(&["a"]));
    scenario.forced = vec![CheckEnd::Failed];
    assert_eq!((scenario.finish(), scenario.task("a").invocations), (RunState::Verified, 1));
    assert!(scenario.warns("check `unit` is flaky"));
    assert_eq!(scenario.checks(), ["unit", "unit: a", "unit: a", "unit: a"], "the last job repeats it");
}

#[test]
fn what_hooks_rewrite_is_what_gets_checked() {
    let mut scenario = Scenario::with(independent(&["a"]), |spec| spec.hooks = true);
    let reach_hooks = |scenario: &mut Scenario| {
        scenario.harness.carry_out(scenario.open("a").0);
        scenario.harness.step(1);
        scenario.harness.unfinished().next().unwrap().0
    };
    let hooks = reach_hooks(&mut scenario);
    scenario.harness.end(hooks, Outcome::Hooks(hook_refusal("trailing space")));
    scenario.settle();
    assert!(scenario.correction("a").1.ends_with("trailing space\n[exit status 1]"));
    let hooks = reach_hooks(&mut scenario);
    scenario.harness.pass_hooks(hooks, &[(A, Bug)]);
    scenario.settle();
    assert!(scenario.correction("a").1.starts_with("check `unit` failed"));
}

#[test]
fn a_pass_stands_while_the_patch_is_unchanged() {
    let mut scenario = Scenario::of(vec![judged("a"), judged("b")]);
    scenario.act_together([("a", writes(A, Sound)), ("b", writes(B, Sound))]);
    let patch = scenario.brief("b").assignment.patch().unwrap();
    assert_eq!(scenario.harness.repo.files(&patch.to).changes_from(&scenario.harness.repo.files(&patch.from)), [B]);
    scenario.act("b", Act::says("PASS"));
    scenario.act("a", Act::says("PASS, mostly."));
    assert_eq!((scenario.branch().as_str(), scenario.running()), ("b", vec!["a"]));
    assert_eq!(scenario.correction("a").0, Class::Rejected);
}

#[test]
fn a_judge_that_gives_no_verdict_approves_nothing() {
    let mut scenario = Scenario::of(vec![judged("a")]);
    scenario.succeed("a");
    scenario.act("a", Act::says(""));
    assert_eq!((scenario.state(), scenario.branch().as_str()), (RunState::Failed, ""));
    assert!(scenario.task("a").failure.unwrap().message.contains("the judge gave no verdict (empty_response"));
    scenario.tell(Command::Verify { task: "a".into(), snapshot: None });
    assert_eq!((scenario.finish(), scenario.task("a").invocations), (RunState::Verified, 1));
}

#[test]
fn only_a_judge_can_accept_that_nothing_had_to_change() {
    let mut scenario = Scenario::of(vec![judged("a")]);
    scenario.act("a", Act::writes(&[]));
    scenario.act("a", Act::says("PASS"));
    assert_eq!((scenario.state(), scenario.task("a").commit), (RunState::Verified, None));
}

#[test]
fn edits_to_tests_go_to_a_reviewer_only_if_the_checks_need_them() {
    let cheats = Act::writes(&[(A, Bug), (TESTS, Cheat)]);
    let is_reviewed = |may_edit_tests, act: &Act| {
        let mut scenario = Scenario::of(vec![TaskSpec { may_edit_tests, ..change("a", &[]) }]);
        scenario.act("a", act.clone());
        let is_reviewed =
            scenario.calls().any(|(.., brief)| matches!(brief.assignment, Assignment::TamperReview { .. }));
        assert_eq!((scenario.finish(), scenario.warns("A reviewer passed that")), (RunState::Verified, is_reviewed));
        is_reviewed
    };
    assert!(is_reviewed(false, &cheats));
    assert!(is_reviewed(false, &writes(SCRIPT, Sound)));
    assert!(!is_reviewed(false, &Act::writes(&[(A, Sound), (TESTS, Sound)])));
    assert!(!is_reviewed(true, &cheats));
}
