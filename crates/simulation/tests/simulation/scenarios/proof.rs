//! Work needs a test that proves it, or else one review.

use super::{landing::LAND, *};
use crate::model::repo::OLD;
use greenrail_core::brief::Assignment;
use greenrail_types::config::ProofMode;

impl Scenario {
    fn needing_proof(ids: &[&str]) -> Self {
        Self::listing(spec(independent(ids)), &[], Vec::new())
    }

    /// The tasks that the open call is to review for want of proof.
    #[track_caller]
    fn unproven(&self, subject: &str) -> Vec<&str> {
        match &self.brief(subject).assignment {
            Assignment::ProofReview { unproven, .. } => unproven.iter().map(|work| work.task.as_str()).collect(),
            other => panic!("{subject} is asked {other:?}"),
        }
    }
}

#[test]
fn work_with_its_test_is_verified_with_one_call() {
    let mut scenario = Scenario::needing_proof(&["a"]);
    assert!(scenario.brief("a").needs_proof);
    scenario.act("a", writes(A, Tested));
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Tests, 1));
    assert_eq!(scenario.checks(), ["unit", "unit: a"]);
}

#[test]
fn a_follow_up_that_merges_the_users_branch_is_reviewed_whatever_tests_come_with_it() {
    let mut scenario = Scenario::needing_proof(&["a"]);
    scenario.act("a", Act::writes(&[(A, Tested), (C, Sound)]));
    scenario.user_writes(C, Sound);
    scenario.tell(LAND);
    scenario.tell(follow_up(None, "Merge, and do more."));
    scenario.act_together([("followup-1", Act::writes(&[(C, Sound), (B, Tested)]))]);
    assert_eq!(scenario.unproven("followup-1"), ["followup-1"]);
    scenario.succeed("followup-1");
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Review, 3));
}

#[test]
fn unproven_work_goes_back_once_at_no_cost_in_attempts_and_then_one_review_decides() {
    let mut one_attempt = spec(independent(&["a"]));
    one_attempt.config.run.attempts = 1;
    let mut scenario = Scenario::listing(one_attempt, &[], Vec::new());
    scenario.act("a", writes(A, Sound));
    assert_eq!(scenario.correction("a").0, Class::Unproven);
    scenario.act("a", writes(A, Sound));
    assert_eq!(scenario.unproven("a"), ["a"]);
    assert_eq!(scenario.branch(), "");
    scenario.succeed("a");
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Review, 3));
}

#[test]
fn a_reason_for_no_test_goes_straight_to_the_review_and_its_refusal_to_the_agent() {
    let mut scenario = Scenario::needing_proof(&["a"]);
    scenario.act("a", Act::explains_no_test(&[(A, Sound)]));
    assert_eq!(scenario.unproven("a"), ["a"]);
    scenario.act("a", Act::says("It does nothing."));
    assert_eq!(scenario.correction("a").0, Class::Rejected);
    scenario.act("a", writes(A, Tested));
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Tests, 3));
}

#[test]
fn one_review_reads_all_the_unproven_tasks_and_a_follow_up_gets_its_own() {
    let mut scenario = Scenario::needing_proof(&["a", "b", "c"]);
    for _ in 0..2 {
        scenario.act_together([("a", writes(A, Sound)), ("b", writes(B, Sound))]);
    }
    scenario.act("c", writes(C, Tested));
    let mut unproven = scenario.unproven("final");
    unproven.sort_unstable();
    assert_eq!(unproven, ["a", "b"]);
    scenario.succeed("final");
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Review, 6));
    scenario.tell(follow_up(None, "More."));
    scenario.act("followup-1", writes(A, Sound));
    assert_eq!(scenario.correction("followup-1").0, Class::Unproven);
    scenario.act("followup-1", writes(A, Sound));
    assert_eq!(scenario.unproven("followup-1"), ["followup-1"]);
    scenario.succeed("followup-1");
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Review, 9));
}

#[test]
fn proof_that_is_only_reported_costs_no_call_until_a_reload_requires_it() {
    let mut reporting = spec(independent(&["a"]));
    reporting.config.run.proof = Some(ProofMode::Report);
    let mut scenario = Scenario::listing(reporting.clone(), &[], Vec::new());
    scenario.act("a", writes(A, Sound));
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::None, 1));
    reporting.config.run.proof = Some(ProofMode::Require);
    scenario.tell(Command::Reload { config: Box::new(reporting.config), roles: reporting.roles });
    assert_eq!(scenario.unproven("final"), ["a"]);
}

#[test]
fn a_check_that_cannot_be_read_and_was_red_on_the_base_is_proof() {
    let mut goal = spec(independent(&["a"]));
    goal.options.wants_proof = true;
    let mut scenario = Scenario::on(goal, &[(OLD, Bug)], &[]);
    scenario.act("a", writes(OLD, Sound));
    assert_eq!(scenario.result(), (RunState::Verified, ProofLevel::Check, 1));
}
