//! Reviews, rework, new tasks, and the final gate with its fixes.

use super::*;
use greenrail_types::config::Effort;
use crate::result::{AgentResult, Severity, Status};
use serde_json::{Value, json};

fn reviewed() -> Scene {
    let mut scene = Scene::of(vec![change("a", &[]), review("r", &["a"])]);
    scene.succeed("a");
    scene
}

fn proposes(path: usize, new_tasks: &[Value]) -> Act {
    let result = AgentResult { new_tasks: new_tasks.to_vec(), ..AgentResult::new(Status::Completed) };
    Act { edits: vec![(path, Sound)], ..Act::reports(result) }
}

#[test]
fn a_red_gate_starts_a_frontier_fix_at_most_twice() {
    let mut scene = Scene::with(independent(&["a"]), |spec| {
        spec.graph.final_checks.push(check(&["late"]));
        spec.config.limits.output_chars = 6;
    });
    scene.act("a", writes(A, LateBug));
    for fix in ["final-fix-1", "final-fix-2"] {
        assert_eq!((scene.model(fix), scene.call(fix).effort), ("large", Effort::High));
        assert_eq!(scene.correction(fix), (Class::CheckFailed, "check `late` failed\n$ late\nfailed"));
        scene.act(fix, writes(B, Sound));
    }
    assert_eq!((scene.state(), scene.view().failure.unwrap().class), (RunState::Failed, Class::CheckFailed));

    scene.tell(Command::Finalize);
    assert_eq!((scene.state(), scene.task_ids().len()), (RunState::Failed, 3));
    scene.tell(follow_up(None, "Mend `late`."));
    assert_eq!(scene.finish(), RunState::Verified);
}

#[test]
fn the_final_judge_reads_the_whole_patch_after_the_checks_and_again_after_a_fix() {
    let mut scene = Scene::with(independent(&["a"]), |spec| spec.graph.final_judgment = Some(judgment()));
    scene.succeed("a");
    let patch = scene.brief("final").assignment.patch().unwrap();
    assert_eq!((patch.from.as_str(), &patch.to), ("c0", scene.rig.run.head()));
    scene.act("final", Act::says("It misses the point."));
    assert!(scene.correction("final-fix-1").1.ends_with("It misses the point."));
    scene.succeed("final-fix-1");
    assert_eq!((scene.running(), scene.state()), (vec!["final"], RunState::Running));
    assert_eq!(scene.finish(), RunState::Verified);
}

#[test]
fn blocking_issues_get_one_rework_and_a_second_review() {
    for (second, state) in [(Severity::Major, RunState::Verified), (Severity::Blocking, RunState::Failed)] {
        let mut scene = reviewed();
        scene.act("r", Act::objects(Severity::Blocking));
        assert_eq!(scene.correction("rework-1"), (Class::Rejected, "the review found blocking issues\n- It leaks."));
        scene.succeed("rework-1");
        assert_eq!(&scene.brief("r").assignment.patch().unwrap().to, scene.rig.run.head());
        scene.act("r", Act::objects(second));
        assert_eq!((scene.state(), scene.task_ids().len()), (state, 3));
    }
}

#[test]
fn a_review_that_cannot_be_read_is_no_approval_and_cannot_be_skipped() {
    for act in [Act::says("Looks fine to me."), Act::garbles()] {
        let mut scene = reviewed();
        scene.act("r", act);
        assert_eq!((scene.state(), scene.failure("r").1), (RunState::Failed, Some(Class::MalformedResult)));
        scene.refuse(skip("r"), "never skipped");
        scene.refuse(Command::Land { onto: None, squash: false, partial: true }, "has not passed its required review");
    }
}

#[test]
fn a_review_waits_for_the_work_behind_a_skipped_task() {
    let mut scene = Scene::of(vec![change("a", &[]), text("t", &["a"]), review("r", &["t"])]);
    scene.tell(skip("t"));
    assert_eq!(scene.running(), ["a"]);
    scene.succeed("a");
    assert_eq!(scene.running(), ["r"]);
}

#[test]
fn work_that_comes_back_after_a_skip_is_reviewed() {
    let tasks = vec![change("a", &[]), change("b", &[]), review("r", &["a", "b"])];
    let mut scene = Scene::with(tasks, |spec| spec.config.run.attempts = 1);
    scene.act("b", Act::crashes());
    scene.tell(skip("b"));
    assert_eq!((scene.finish(), scene.view().partial), (RunState::Verified, true));
    scene.tell(retry("b"));
    scene.succeed("b");
    assert_eq!(scene.running(), ["r"]);
}

#[test]
fn new_tasks_join_under_the_review_unless_one_is_invalid() {
    let more = json!({"id": "b", "requirements": "More."});
    let mut scene = Scene::of(vec![change("a", &[]), review("r", &["a"])]);
    scene.act("a", proposes(A, std::slice::from_ref(&more)));
    assert_eq!((scene.running(), scene.task("r").depends_on), (vec!["b"], vec!["a".to_owned(), "b".to_owned()]));

    let mut scene = Scene::of(independent(&["a"]));
    scene.act("a", proposes(A, &[more, json!({"id": "c", "requirements": "More.", "tier": "frontier"})]));
    assert_eq!((scene.state(), scene.task_ids().len()), (RunState::Verified, 1));
    assert!(scene.warns("the new tasks that a proposed were left out"));
}

#[test]
fn agents_make_twelve_tasks_at_most() {
    let mut scene = Scene::of(independent(&["n0"]));
    for number in 0..=12 {
        let next = json!({"id": format!("n{}", number + 1), "requirements": "More."});
        scene.act(&format!("n{number}"), proposes(A, &[next]));
    }
    assert_eq!((scene.state(), scene.task_ids().len()), (RunState::Verified, 13));
}
