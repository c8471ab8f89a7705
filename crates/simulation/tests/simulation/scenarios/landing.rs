//! Landing, on a branch that may have moved, and undoing that.

use super::*;
use crate::model::repo::{NOTES, Tree};

pub(super) const LAND: Command =
    Command::Land(LandRequest { onto: None, squash: false, partial: false, message: None, companions: Vec::new() });
const LAND_PART: Command =
    Command::Land(LandRequest { onto: None, squash: false, partial: true, message: None, companions: Vec::new() });

impl Scenario {
    pub(super) fn user_writes(&mut self, path: usize, content: Content) {
        self.harness.repo.user_commits(&[(path, content)]);
        self.harness.oracle.on_user_write(path);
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
