//! Landing, on a branch that may have moved, and undoing that.

use super::*;
use crate::run::tests::model::repo::{NOTES, Tree};

const LAND: Command = Command::Land { onto: None, squash: false, partial: false };
const LAND_PART: Command = Command::Land { onto: None, squash: false, partial: true };

impl Scene {
    fn user_writes(&mut self, path: usize, content: Content) {
        self.rig.repo.user_commits(&[(path, content)]);
        self.rig.oracle.sees_user_write(path);
    }

    /// The paths in which the user's branch differs from the base.
    fn landed(&self) -> Vec<usize> {
        self.rig.repo.files(&self.rig.repo.user_branch).changes_from(&Tree::default())
    }
}

fn verified(content: Content) -> Scene {
    let mut scene = Scene::of(independent(&["a"]));
    scene.act("a", writes(A, content));
    scene
}

#[test]
fn the_gate_runs_again_only_if_the_branch_has_moved() {
    for (has_moved, paths) in [(false, vec![A]), (true, vec![A, NOTES])] {
        let mut scene = verified(Sound);
        if has_moved {
            scene.user_writes(NOTES, Sound);
        }
        scene.tell(LAND);
        assert_eq!((scene.state(), scene.landed()), (RunState::Landed, paths));
        assert_eq!(scene.checks().len(), 2 + usize::from(has_moved));
    }
}

#[test]
fn a_conflict_or_a_red_gate_waits_with_no_fix_task_and_a_follow_up_mends_it() {
    for (path, content) in [(A, Sound), (B, Caller)] {
        let mut scene = verified(Rename);
        scene.user_writes(path, content);
        let theirs = scene.rig.repo.user_branch.clone();
        scene.tell(LAND);
        assert_eq!((scene.waits(), scene.task_ids().len()), (vec![WaitKind::Landing], 1));
        assert_eq!(scene.rig.repo.user_branch, theirs);
        scene.tell(follow_up(None, "Mend it."));
        assert_eq!(scene.finish(), RunState::Verified);
        assert_eq!(scene.rig.repo.user_branch, theirs);
        scene.tell(LAND);
        assert_eq!(scene.state(), RunState::Landed);
    }
}

#[test]
fn a_merge_of_the_users_branch_cannot_go_stale_or_be_replaced_by_other_files() {
    let mut scene = verified(Rename);
    scene.user_writes(A, Sound);
    scene.tell(LAND);
    scene.tell(follow_up(None, "Mend it."));
    scene.act_together([("followup-1", Act::asks(&[question("which")]))]);
    let task = greenrail_types::ids::TaskId::new("followup-1");
    scene.refuse(LAND_PART, "has yet to merge your branch");
    let own_files = scene.rig.own_fix(&task, &[(B, Sound)]);
    scene.refuse(own_files, "takes no files of yours");
    scene.tell(Command::Skip { task: task.clone() });
    scene.refuse(Command::Retry { task, requirements: None }, "start afresh");
}

#[test]
fn a_partial_landing_leaves_out_the_final_checks_and_the_rest_can_follow() {
    let mut scene = Scene::with(independent(&["a", "b"]), |spec| spec.graph.final_checks.push(check(&["late"])));
    scene.refuse(LAND_PART, "has not finished");
    scene.act_together([("a", writes(A, LateBug)), ("b", Act::asks(&[question("which")]))]);
    scene.refuse(LAND, "is not verified");
    scene.tell(LAND_PART);
    assert_eq!((scene.landed(), scene.view().partial), (vec![A], true));
    assert!(scene.warns("without its final checks"));

    scene.tell(answer("d1", "x"));
    assert_eq!((scene.finish(), scene.view().next), (RunState::Verified, vec!["greenrail land run".into()]));
    scene.tell(LAND);
    assert_eq!((scene.state(), scene.landed(), scene.view().partial), (RunState::Landed, vec![A, B], false));
}

#[test]
fn undo_moves_back_or_reverts_and_the_work_can_land_again() {
    for has_moved in [false, true] {
        let mut scene = Scene::with(independent(&["a"]), |spec| spec.options.land = true);
        assert_eq!(scene.finish(), RunState::Landed);
        if has_moved {
            scene.user_writes(NOTES, Sound);
        }
        scene.tell(Command::Undo);
        assert_eq!((scene.state(), scene.landed().contains(&A)), (RunState::Undone, false));
        assert_eq!(scene.rig.repo.user_branch.as_str() == "c0", !has_moved);
        scene.refuse(Command::Undo, "no landing to undo");
        scene.tell(LAND);
        assert_eq!((scene.state(), scene.landed().contains(&A)), (RunState::Landed, true));
    }
}
