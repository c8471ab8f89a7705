//! Landing, on a branch that may have moved, and undoing that.

use super::*;
use crate::model::repo::{NOTES, OwnEdit, Tree};
use greenrail_core::approval::Approval;
use greenrail_types::{snapshot::Inspected, time::Millis};

pub(super) const LAND: Command =
    Command::Land(LandRequest { onto: None, squash: false, partial: false, message: None, companions: Vec::new() });
pub(super) const LAND_PART: Command =
    Command::Land(LandRequest { onto: None, squash: false, partial: true, message: None, companions: Vec::new() });

impl Scenario {
    pub(super) fn user_writes(&mut self, path: usize, content: Content) {
        self.harness.repo.user_commits(&[(path, content)]);
        self.harness.oracle.on_user_write(path);
    }

    /// The user merges their own branch into the run branch.
    fn user_merges(&mut self) {
        self.harness.send_commands_after_editing(OwnEdit::Merge, &[], vec![RESUME]).unwrap();
        self.settle();
    }

    /// The paths in which the user's branch differs from the base.
    fn landed(&self) -> Vec<usize> {
        self.harness.repo.files(&self.harness.repo.user_branch).changes_from(&Tree::default())
    }
}

fn verified(content: Content) -> Scenario {
    let mut scenario = Scenario::of(independent(&["a"]));
    scenario.act("a", writes(A, content));
    scenario
}

#[test]
fn the_gate_runs_again_only_if_the_branch_has_moved() {
    for (has_moved, paths) in [(false, vec![A]), (true, vec![A, NOTES])] {
        let mut scenario = verified(Sound);
        if has_moved {
            scenario.user_writes(NOTES, Sound);
        }
        scenario.tell(LAND);
        assert_eq!((scenario.state(), scenario.landed()), (RunState::Landed, paths));
        assert_eq!(scenario.checks().len(), 2 + usize::from(has_moved));
    }
}

#[test]
fn a_conflict_or_a_red_gate_waits_with_no_fix_task_and_a_follow_up_mends_it() {
    for (path, content) in [(A, Sound), (B, Caller)] {
        let mut scenario = verified(Rename);
        scenario.user_writes(path, content);
        let theirs = scenario.harness.repo.user_branch.clone();
        scenario.tell(LAND);
        assert_eq!((scenario.waits(), scenario.task_ids().len()), (vec![WaitKind::Landing], 1));
        assert_eq!(scenario.harness.repo.user_branch, theirs);
        scenario.tell(follow_up(None, "Mend it."));
        assert_eq!(scenario.finish(), RunState::Verified);
        assert_eq!(scenario.harness.repo.user_branch, theirs);
        scenario.tell(LAND);
        assert_eq!(scenario.state(), RunState::Landed);
    }
}

#[test]
fn a_merge_of_the_users_branch_cannot_go_stale_or_be_replaced_by_other_files() {
    let mut scenario = verified(Rename);
    scenario.user_writes(A, Sound);
    scenario.tell(LAND);
    scenario.tell(follow_up(None, "Mend it."));
    scenario.act_together([("followup-1", Act::asks(&[question("which")]))]);
    let task = greenrail_types::ids::TaskId::new("followup-1");
    scenario.refuse(LAND_PART, "has yet to merge your branch");
    let own_files = scenario.harness.own_fix(&task, &[(B, Sound)]);
    scenario.refuse(own_files, "takes no files of yours");
    scenario.tell(Command::Skip { task: task.clone() });
    scenario.refuse(Command::Retry { task, requirements: None }, "start afresh");
}

#[test]
fn a_partial_landing_leaves_out_the_final_checks_and_the_rest_can_follow() {
    let mut scenario = Scenario::with(independent(&["a", "b"]), |spec| spec.graph.final_checks.push(check(&["late"])));
    scenario.refuse(LAND_PART, "has not finished");
    scenario.act_together([("a", writes(A, LateBug)), ("b", Act::asks(&[question("which")]))]);
    scenario.refuse(LAND, "is not verified");
    scenario.tell(LAND_PART);
    assert_eq!((scenario.landed(), scenario.view().partial), (vec![A], true));
    assert!(scenario.warns("without its final checks"));

    scenario.tell(answer("d1", "x"));
    assert_eq!((scenario.finish(), scenario.view().next), (RunState::Verified, vec!["greenrail land run".into()]));
    scenario.tell(LAND);
    assert_eq!((scenario.state(), scenario.landed(), scenario.view().partial), (RunState::Landed, vec![A, B], false));
}

#[test]
fn undo_moves_back_or_reverts_and_the_work_can_land_again() {
    for has_moved in [false, true] {
        let mut scenario = Scenario::with(independent(&["a"]), |spec| spec.options.land = true);
        assert_eq!(scenario.finish(), RunState::Landed);
        if has_moved {
            scenario.user_writes(NOTES, Sound);
        }
        scenario.tell(Command::Undo);
        assert_eq!((scenario.state(), scenario.landed().contains(&A)), (RunState::Undone, false));
        assert_eq!(scenario.harness.repo.user_branch == commit_id(0), !has_moved);
        scenario.refuse(Command::Undo, "no landing to undo");
        scenario.tell(LAND);
        assert_eq!((scenario.state(), scenario.landed().contains(&A)), (RunState::Landed, true));
    }
}

#[test]
fn a_part_from_before_the_users_own_merge_does_not_land() {
    let mut scenario = Scenario::of(vec![change("a", &[]), change("b", &["a"]), review("r", &["b"])]);
    scenario.succeed("a");
    scenario.succeed("b");
    scenario.act("r", Act::asks(&[question("which")]));
    scenario.user_writes(NOTES, Sound);
    scenario.user_merges();
    scenario.refuse(LAND_PART, "review");
}

#[test]
fn the_users_own_merge_ends_an_agents_merge_of_an_earlier_tip() {
    let mut scenario = verified(Sound);
    scenario.user_writes(A, Sound);
    scenario.user_writes(NOTES, Sound);
    scenario.tell(LAND);
    scenario.tell(follow_up(None, "Mend it."));
    scenario.act("followup-1", Act::asks(&[question("which")]));
    scenario.user_writes(NOTES, Sound);
    scenario.user_merges();
    assert!(scenario.task("followup-1").skipped);
    scenario.tell(LAND);
    assert_eq!(scenario.state(), RunState::Landed);
}

#[test]
fn a_reload_while_the_users_branch_moves_does_not_lose_the_landing() {
    let mut scenario = verified(Sound);
    scenario.harness.send_commands(vec![LAND]).unwrap();
    scenario.harness.step(0);
    let stage = scenario.harness.unfinished().next().unwrap().0;
    scenario.harness.carry_out(stage);
    scenario.harness.step(1);
    assert!(scenario.harness.unfinished().any(|(_, job)| matches!(job.order.job, Job::Land(_))));
    let found = Inspected { edited_tests: vec!["tests/t".into()], ..Inspected::default() };
    scenario.tell(Command::Reinspect { found: vec![("a".into(), found)] });
    scenario.tell(Command::Undo);
    assert_eq!((scenario.state(), scenario.landed()), (RunState::Undone, vec![]));
}

#[test]
fn a_squash_keeps_what_was_pushed_and_what_the_user_has_merged_in() {
    let approve = || Command::Approve { approval: None, version: None, message: None, via: FrontEnd::CommandLine };
    let mut scenario = Scenario::with(independent(&["a"]), |spec| spec.options.approvals = vec![Approval::Delivery]);
    scenario.finish();
    scenario.tell(approve());
    scenario.tell(scenario.harness.publication(true, None));
    let pushed = scenario.harness.repo.run_branch.clone();
    scenario.user_writes(NOTES, Sound);
    scenario.tell(LAND);
    scenario.user_merges();
    scenario.tell(follow_up(None, "More."));
    scenario.finish();
    scenario.tell(approve());
    let repo = &scenario.harness.repo;
    assert!([&pushed, &repo.user_branch].iter().all(|commit| repo.is_ancestor(commit, &repo.run_branch)));
    assert_eq!(scenario.state(), RunState::Verified);
}

#[test]
fn a_task_is_taken_out_even_if_the_run_is_out_of_time() {
    let timeout = Millis::minutes(10);
    let mut scenario = Scenario::with(independent(&["a", "b"]), |spec| spec.config.run.timeout = Some(timeout));
    scenario.succeed("a");
    scenario.harness.pass_time(timeout);
    scenario.settle();
    scenario.tell(skip("a"));
    assert_eq!((scenario.waits(), &scenario.harness.repo.run_branch), (vec![WaitKind::Budget], &commit_id(0)));
}

#[test]
fn a_task_stays_if_another_of_its_car_has_landed() {
    let mut scenario = Scenario::of(vec![change("a", &[]), change("b", &[]), review("r", &["b"])]);
    scenario.act_together([("a", writes(A, Sound)), ("b", writes(B, Sound))]);
    scenario.act("r", Act::asks(&[question("which")]));
    scenario.tell(LAND_PART);
    assert_eq!(scenario.landed(), [A]);
    scenario.refuse(skip("b"), "checked together with a");
}
