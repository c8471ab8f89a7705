//! Reviews, rework, new tasks, and the final gate with its fixes.

use super::*;
use greenrail_core::result::{AgentResult, ResultStatus, Severity};
use greenrail_types::config::Effort;
use serde_json::{Value, json};

fn reviewed() -> Scenario {
    let mut scenario = Scenario::of(vec![change("a", &[]), review("r", &["a"])]);
    scenario.succeed("a");
    scenario
}

fn proposes(path: usize, new_tasks: &[Value]) -> Act {
    let result = AgentResult { new_tasks: new_tasks.to_vec(), ..AgentResult::new(ResultStatus::Completed) };
    Act { edits: vec![(path, Sound)], ..Act::reports(result) }
}

#[test]
fn a_red_gate_starts_a_frontier_fix_at_most_twice() {
    let mut scenario = Scenario::with(independent(&["a"]), |spec| {
        spec.graph.final_checks.push(check(&["late"]));
        spec.config.limits.output_chars = 6;
    });
    scenario.act("a", writes(A, LateBug));
    for fix in ["final-fix-1", "final-fix-2"] {
        assert_eq!((scenario.model(fix), scenario.call(fix).effort), ("large", Effort::High));
        assert_eq!(
            scenario.correction(fix),
            (Class::CheckFailed, "check `late` failed\n$ late\nfailed\n[exit status 1]".into())
        );
        scenario.act(fix, writes(B, Sound));
    }
    assert_eq!((scenario.state(), scenario.view().failure.unwrap().class), (RunState::Failed, Class::CheckFailed));

    scenario.tell(Command::Finalize);
    assert_eq!((scenario.state(), scenario.task_ids().len()), (RunState::Failed, 3));
    scenario.tell(follow_up(None, "Mend `late`."));
    assert_eq!(scenario.finish(), RunState::Verified);
}

#[test]
fn the_final_judge_reads_the_whole_patch_after_the_checks_and_again_after_a_fix() {
    let mut scenario = Scenario::with(independent(&["a"]), |spec| spec.graph.final_judgment = Some(judgment()));
    scenario.succeed("a");
    let patch = scenario.brief("final").assignment.patch().unwrap();
    assert_eq!((&patch.from, &patch.to), (&commit_id(0), scenario.harness.run.head()));
    scenario.act("final", Act::says("It misses the point."));
    assert!(scenario.correction("final-fix-1").1.ends_with("It misses the point."));
    scenario.succeed("final-fix-1");
    assert_eq!((scenario.running(), scenario.state()), (vec!["final"], RunState::Running));
    assert_eq!(scenario.finish(), RunState::Verified);
}

#[test]
fn blocking_issues_get_one_rework_and_a_second_review() {
    for (second, state) in [(Severity::Major, RunState::Verified), (Severity::Blocking, RunState::Failed)] {
        let mut scenario = reviewed();
        scenario.act("r", Act::objects(Severity::Blocking));
        assert_eq!(
            scenario.correction("rework-1"),
            (Class::Rejected, "the review found blocking issues\n- It leaks.".into())
        );
        scenario.succeed("rework-1");
        assert_eq!(&scenario.brief("r").assignment.patch().unwrap().to, scenario.harness.run.head());
        scenario.act("r", Act::objects(second));
        assert_eq!((scenario.state(), scenario.task_ids().len()), (state, 3));
    }
}

#[test]
fn a_review_that_cannot_be_read_is_no_approval_and_cannot_be_skipped() {
    for act in [Act::says("Looks fine to me."), Act::gives_malformed_result()] {
        let mut scenario = reviewed();
        scenario.act("r", act);
        assert_eq!((scenario.state(), scenario.failure("r").1), (RunState::Failed, Some(Class::MalformedResult)));
        scenario.refuse(skip("r"), "never skipped");
        scenario.refuse(
            Command::Land(LandRequest { partial: true, ..LandRequest::default() }),
            "has not passed its required review",
        );
    }
}

#[test]
fn a_review_waits_for_the_work_behind_a_skipped_task() {
    let mut scenario = Scenario::of(vec![change("a", &[]), text("t", &["a"]), review("r", &["t"])]);
    scenario.tell(skip("t"));
    assert_eq!(scenario.running(), ["a"]);
    scenario.succeed("a");
    assert_eq!(scenario.running(), ["r"]);
}

#[test]
fn work_that_comes_back_after_a_skip_is_reviewed() {
    let tasks = vec![change("a", &[]), change("b", &[]), review("r", &["a", "b"])];
    let mut scenario = Scenario::with(tasks, |spec| spec.config.run.attempts = 1);
    scenario.act("b", Act::crashes());
    scenario.tell(skip("b"));
    assert_eq!((scenario.finish(), scenario.view().partial), (RunState::Verified, true));
    scenario.tell(retry("b"));
    scenario.succeed("b");
    assert_eq!(scenario.running(), ["r"]);
}

#[test]
fn new_tasks_join_under_the_review_unless_one_is_invalid() {
    let more = json!({"id": "b", "requirements": "More."});
    let mut scenario = Scenario::of(vec![change("a", &[]), review("r", &["a"])]);
    scenario.act("a", proposes(A, std::slice::from_ref(&more)));
    assert_eq!((scenario.running(), scenario.task("r").depends_on), (vec!["b"], vec!["a".to_owned(), "b".to_owned()]));

    let mut scenario = Scenario::of(independent(&["a"]));
    scenario.act("a", proposes(A, &[more, json!({"id": "c", "requirements": "More.", "tier": "frontier"})]));
    assert_eq!((scenario.state(), scenario.task_ids().len()), (RunState::Verified, 1));
    assert!(scenario.warns("the new tasks that a proposed were left out"));
}

#[test]
fn agents_make_twelve_tasks_at_most() {
    let mut scenario = Scenario::of(independent(&["n0"]));
    for number in 0..=12 {
        let next = json!({"id": format!("n{}", number + 1), "requirements": "More."});
        scenario.act(&format!("n{number}"), proposes(A, &[next]));
    }
    assert_eq!((scenario.state(), scenario.task_ids().len()), (RunState::Verified, 13));
}

#[test]
fn a_review_reads_a_rework_that_was_added_behind_an_input_which_is_done() {
    let tasks = vec![change("a", &[]), review("first", &["a"]), change("b", &["first"]), review("last", &["b"])];
    let mut scenario = Scenario::of(tasks);
    ["a", "first", "b"].into_iter().for_each(|task| scenario.succeed(task));
    scenario.act("last", Act::objects(Severity::Blocking));
    scenario.succeed("rework-1");
    scenario.act("first", Act::objects(Severity::Blocking));
    scenario.succeed("last");
    scenario.succeed("rework-2");
    assert!(scenario.running().contains(&"last"));
    assert_eq!(scenario.finish(), RunState::Verified);
}

#[test]
fn a_failed_fix_is_advised_for_a_retry_if_a_review_waits_for_it() {
    let mut scenario = Scenario::with(vec![change("a", &[]), change("b", &[]), review("r", &["a"])], |spec| {
        spec.graph.final_checks.push(check(&["late"]));
    });
    scenario.act_together([("a", writes(A, LateBug)), ("b", writes(B, Sound))]);
    assert_eq!(scenario.finish(), RunState::Verified);
    // The fix comes back for its turn on the run branch, and is stopped.
    scenario.harness.send_commands(vec![skip("b"), Command::Stop { task: "final-fix-1".into() }]).unwrap();
    scenario.settle();
    scenario.finish();
    scenario.tell(follow_up(Some("a"), "More."));
    scenario.finish();
    assert_eq!(scenario.task("r").state, TaskState::Blocked);
    assert_eq!(scenario.view().next[0], "greenrail resume run --retry final-fix-1");
}

#[test]
fn a_fix_on_an_empty_run_branch_cannot_cheat_the_checks_of_its_car() {
    let mut scenario = Scenario::with(independent(&["a"]), |spec| spec.graph.final_checks.push(check(&["late"])));
    scenario.act("a", writes(A, LateBug));
    scenario.act("final-fix-1", Act::asks(&[question("which")]));
    scenario.tell(skip("a"));
    scenario.tell(answer("d1", "x"));
    scenario.act("final-fix-1", Act::writes(&[(B, Bug), (crate::model::repo::TESTS, Cheat)]));
    assert_eq!(scenario.branch(), "");
    assert!(matches!(scenario.brief("final-fix-1").assignment, greenrail_core::brief::Assignment::TamperReview { .. }));
}

#[test]
fn a_task_that_comes_back_after_a_rewind_is_reviewed_again_only_if_an_agent_has_changed_it() {
    for is_changed in [false, true] {
        let mut scenario = Scenario::of(vec![change("a", &[]), change("b", &[]), review("r", &["b"])]);
        ["a", "b", "r"].into_iter().for_each(|task| scenario.succeed(task));
        let more = is_changed.then(|| follow_up(Some("b"), "More."));
        scenario.harness.send_commands([skip("a")].into_iter().chain(more).collect()).unwrap();
        scenario.settle();
        assert_eq!(scenario.finish(), RunState::Verified);
        assert_eq!(scenario.task("r").invocations, 1 + u32::from(is_changed));
    }
}
