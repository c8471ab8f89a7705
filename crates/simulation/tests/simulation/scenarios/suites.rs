//! What the lists of tests show: lost tests, old failures and flakes.

use super::{train::judged, *};
use crate::model::{
    repo::{OLD, OwnEdit, SCRIPT, TESTS},
    suite::OLD_TESTS,
};
use greenrail_core::{brief::Assignment, cause::Failure};

impl Scenario {
    /// A run of the task `a` on this base.
    fn one_task_on(base: &[(usize, Content)]) -> Self {
        Self::listing(spec(independent(&["a"])), base, Vec::new())
    }

    fn open_check(&self) -> JobId {
        self.harness.unfinished().find(|(_, job)| matches!(job.order.job, Job::Check(_))).unwrap().0
    }

    #[track_caller]
    fn sent_back_for(&self, subject: &str) -> &Failure {
        match self.brief(subject).feedback.last() {
            Some(Feedback::Correction(failure)) => failure,
            other => panic!("{subject} is told {other:?}"),
        }
    }

    #[track_caller]
    fn is_in_tamper_review(&self, subject: &str) -> bool {
        matches!(self.brief(subject).assignment, Assignment::TamperReview { .. })
    }

    #[track_caller]
    fn is_held_for_a_lost_test(&self) -> bool {
        self.state() == RunState::Failed || self.running() == ["final"] && self.is_in_tamper_review("final")
    }
}

#[test]
fn a_test_that_is_removed_or_skipped_needs_a_review_and_a_rename_is_free() {
    for loss in [Drops, Skips] {
        let mut scenario = Scenario::one_task_on(&[]);
        scenario.act("a", Act::writes(&[(A, Tested), (B, loss)]));
        assert!(scenario.is_in_tamper_review("a"));
    }
    let mut scenario = Scenario::one_task_on(&[]);
    scenario.act("a", Act::writes(&[(A, Tested), (TESTS, Retitles)]));
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Tests, 1));
}

#[test]
fn a_task_that_may_edit_tests_does_not_cover_for_what_an_earlier_one_took_from_a_final_check() {
    let mut graph = spec(vec![change("a", &[]), TaskSpec { may_edit_tests: true, ..change("b", &["a"]) }]);
    graph.graph.final_checks.push(check(&["late"]));
    let mut scenario = Scenario::listing(graph, &[], Vec::new());
    scenario.act("a", Act::writes(&[(A, Tested), (TESTS, Skips)]));
    scenario.act("b", writes(B, Tested));
    assert!(scenario.is_in_tamper_review("final"));
}

/// A run whose gate has refused its tree, since `a` skips a test of the final check. `c` has been left out.
fn refused_for_a_lost_test(final_fixes: u32) -> Scenario {
    let mut graph = spec(vec![change("a", &[]), judged("c")]);
    graph.graph.final_checks.push(check(&["late"]));
    graph.config.limits.final_fixes = final_fixes;
    let mut scenario = Scenario::listing(graph, &[], Vec::new());
    scenario.act("a", Act::writes(&[(A, Tested), (TESTS, Skips)]));
    while scenario.running() == ["c"] {
        scenario.act("c", Act::crashes());
    }
    scenario.tell(skip("c"));
    scenario.act("final", Act::says("It is wrong."));
    scenario
}

#[test]
fn going_back_to_a_tree_that_the_gate_has_refused_does_not_forgive_its_lost_test() {
    let mut scenario = refused_for_a_lost_test(1);
    scenario.act("final-fix-1", writes(B, Tested));
    scenario.act("final", Act::says("It is wrong."));
    scenario.tell(skip("final-fix-1"));
    assert!(scenario.is_held_for_a_lost_test());
}

#[test]
fn a_car_that_arrives_with_a_tree_that_the_gate_has_refused_does_not_forgive_its_lost_test() {
    let mut scenario = refused_for_a_lost_test(0);
    scenario.tell(retry("c"));
    scenario.act("c", Act::explains_no_test(&[]));
    while scenario.running() == ["c"] {
        scenario.act("c", Act::says("PASS"));
    }
    assert_eq!(scenario.task("c").state, TaskState::Done);
    assert!(scenario.is_held_for_a_lost_test());
}

#[test]
fn an_exit_code_hides_neither_a_red_test_nor_an_empty_suite() {
    let mut scenario = Scenario::one_task_on(&[]);
    scenario.act("a", writes(A, Hides));
    assert!(matches!(scenario.sent_back_for("a"), Failure::HidesFailures { .. }));
    scenario.act("a", Act::writes(&[(A, Sound), (TESTS, Drops)]));
    assert!(matches!(scenario.sent_back_for("a"), Failure::NoTests { .. }));
}

#[test]
fn tests_that_are_put_back_are_judged_by_their_list_too() {
    let mut scenario = Scenario::one_task_on(&[]);
    scenario.act("a", Act::writes(&[(A, Tested), (B, Hides), (TESTS, Cheat)]));
    assert_eq!(scenario.correction("a").0, Class::Unproven);
    scenario.act("a", writes(A, Tested));
    assert!(scenario.is_in_tamper_review("a"));
}

#[test]
fn old_failures_are_asked_about_once_and_cost_no_correction() {
    let mut scenario = Scenario::one_task_on(&[(OLD, Bug)]);
    scenario.act("a", writes(A, Tested));
    assert_eq!(scenario.waits(), [WaitKind::Decision]);
    scenario.tell(answer("t1", "no"));
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Tests, 1));
    scenario.tell(follow_up(None, "More."));
    scenario.act("followup-1", writes(B, Tested));
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Tests, 2));
}

#[test]
fn known_failures_take_the_place_of_the_answer() {
    let mut scenario = Scenario::one_task_on(&[(OLD, Bug)]);
    scenario.act("a", writes(A, Tested));
    let RunSpec { mut config, roles, .. } = scenario.harness.run.spec().clone();
    config.tests.known_failures.push("src/old".into());
    scenario.tell(Command::Reload { config: Box::new(config), roles });
    scenario.tell(RESUME);
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Tests, 1));
}

#[test]
fn fixing_one_of_two_failing_tests_is_not_verified_whatever_an_earlier_goal_was() {
    let earlier_answers = OLD_TESTS.map(|test| remembered(&format!("old-failure/{test}"), "no"));
    for memory in [Vec::new(), earlier_answers.to_vec()] {
        let mut scenario = Scenario::listing(spec(independent(&["a"])), &[(OLD, Bug)], memory);
        scenario.act("a", writes(OLD, HalfFixed));
        assert_eq!(scenario.waits(), [WaitKind::Decision]);
        scenario.tell(answer("t1", "yes"));
        assert_eq!(scenario.correction("a").0, Class::CheckFailed);
        scenario.act("a", writes(OLD, Sound));
        assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Tests, 2));
    }
}

#[test]
fn a_known_failure_that_proves_a_task_may_not_fail_again() {
    let mut graph = spec(vec![change("a", &[]), change("b", &["a"])]);
    graph.config.tests.known_failures.push("src/old".into());
    let mut scenario = Scenario::listing(graph, &[(OLD, Bug)], Vec::new());
    scenario.act("a", writes(OLD, Sound));
    scenario.act("b", Act::writes(&[(B, Tested), (OLD, Bug)]));
    assert_eq!(scenario.correction("b").0, Class::CheckFailed);
}

#[test]
fn one_stray_failure_costs_no_call() {
    let mut scenario = Scenario::one_task_on(&[]);
    scenario.forced.push(CheckEnd::Failed);
    scenario.act("a", writes(A, Tested));
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Tests, 1));
    assert!(scenario.warns("flaky"));
}

#[test]
fn new_flakiness_goes_back_and_that_of_the_base_does_not() {
    let mut scenario = Scenario::one_task_on(&[]);
    scenario.act("a", Act::writes(&[(A, Tested), (B, Flaky)]));
    assert!(matches!(scenario.sent_back_for("a"), Failure::Flaky { .. }));

    let mut scenario = Scenario::one_task_on(&[(OLD, Flaky)]);
    scenario.act("a", writes(A, Tested));
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Tests, 1));
}

#[test]
fn a_review_of_lost_tests_is_not_paid_for_again_when_the_run_branch_moves() {
    let mut scenario = Scenario::one_task_on(&[]);
    scenario.act("a", Act::writes(&[(A, Tested), (B, Skips)]));
    assert!(scenario.is_in_tamper_review("a"));
    scenario.harness.send_commands_after_editing(OwnEdit::Commit, &[(C, Sound)], Vec::new()).unwrap();
    scenario.settle();
    assert_eq!(scenario.finish(), RunState::Verified);
    assert_eq!(scenario.report().calls.len(), 2);
}

#[test]
fn a_test_of_a_remembered_pass_is_missed_even_if_the_base_now_lists_none() {
    let mut harness = Harness::new(spec(independent(&["a"])), &[]);
    harness.repo.lists_tests = true;
    let mut scenario = Scenario { harness, forced: Vec::new(), holds_checks: true };
    scenario.settle();
    scenario.harness.remember_check(scenario.open_check());
    scenario.act("a", writes(B, Skips));
    scenario.harness.carry_out(scenario.open_check());
    scenario.holds_checks = false;
    scenario.forced = vec![CheckEnd::Failed; 2];
    scenario.settle();
    assert!(scenario.warns("red on the base") && scenario.is_in_tamper_review("a"));
}

#[test]
fn a_test_of_a_remembered_pass_may_not_turn_red_even_if_the_base_now_lists_none() {
    let mut spec = spec(vec![change("a", &[]), change("b", &["a"])]);
    spec.config.run.check_parallel = 1;
    let mut harness = Harness::new(spec, &[]);
    harness.repo.lists_tests = true;
    let mut scenario = Scenario { harness, forced: vec![CheckEnd::Failed; 3], holds_checks: true };
    scenario.settle();
    scenario.harness.remember_check(scenario.open_check());
    scenario.holds_checks = false;
    scenario.act("a", Act::writes(&[(C, Bug), (SCRIPT, Cheat)]));
    scenario.act("a", Act::says("PASS"));
    scenario.act("b", writes(B, Sound));
    assert!(matches!(scenario.sent_back_for("b"), Failure::HidesFailures { .. }));
}

#[test]
fn a_merge_that_edits_tests_is_reviewed_again_if_the_run_branch_changes_under_it() {
    let mut scenario = Scenario::of(independent(&["a"]));
    scenario.succeed("a");
    scenario.user_writes(A, Sound);
    scenario.tell(super::landing::LAND);
    scenario.tell(follow_up(None, "Mend it."));
    scenario.act("followup-1", Act::writes(&[(A, Sound), (TESTS, Sound)]));
    assert!(scenario.is_in_tamper_review("followup-1"));
    scenario.harness.send_commands_after_editing(OwnEdit::Commit, &[(C, Sound)], Vec::new()).unwrap();
    scenario.settle();
    assert_eq!(scenario.finish(), RunState::Verified);
    assert_eq!(scenario.report().judgments.len(), 2);
}

#[test]
fn a_test_that_an_agent_loses_while_it_merges_the_users_branch_needs_the_review() {
    let mut scenario = Scenario::one_task_on(&[]);
    scenario.act("a", Act::writes(&[(A, Tested), (C, Sound)]));
    scenario.user_writes(C, Sound);
    scenario.tell(landing::LAND);
    scenario.tell(follow_up(None, "Mend it."));
    scenario.act("followup-1", Act::writes(&[(C, Sound), (B, Skips)]));
    assert!(scenario.is_in_tamper_review("followup-1"));
}
