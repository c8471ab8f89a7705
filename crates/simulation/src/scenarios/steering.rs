//! Questions, approvals, follow-ups, and stopping.

use super::*;
use greenrail_types::{config::Planner, graph::Graph};
use crate::{decisions::{Remembered, Scope, Step}, result::{Level, Question, Severity}, run::Approval};

fn approve(version: u64) -> Command {
    Command::Approve {
        approval: None,
        version: Some(version),
        message: Some("Mend it".into()),
        via: FrontEnd::CommandLine,
    }
}

const ABORT: Command = Command::Abort { reason: String::new(), version: None };

impl Scene {
    /// The step that settled the latest question, and what the task's next call is told.
    fn decision(&self, task: &str) -> (Option<Step>, &str) {
        let Some(Feedback::Answer { answer, .. }) = self.brief(task).feedback.last() else { panic!("no answer") };
        (self.rig.run.report(self.view()).decisions.last().unwrap().step, answer)
    }
}

#[test]
fn each_step_decides_once_those_before_it_have_passed() {
    // Every step could settle this question at first, and each round takes one more away.
    let mut asked = question("which");
    asked.experiment_hours = Some(2.0);
    asked.options[1].uses_existing = true;
    asked.options[0].risk = Some(Level::Low);
    asked.options[0].cost = Some(Level::Low);
    asked.options[1].reversible = true;
    let ask = |asked: &Question, memory: bool| {
        let mut scene = Scene::of(independent(&["a", "b"]));
        let remembered =
            Remembered { key: "which".into(), answer: "As before.".into(), scope: Scope::Repo, expires: None };
        scene.rig.memory.extend(memory.then_some(remembered));
        scene.act("a", Act::asks(std::slice::from_ref(asked)));
        scene
    };
    let only = Question { options: asked.options[..1].to_vec(), ..asked.clone() };

    let mut scene = ask(&Question { cost_usd: 50.0, ..only.clone() }, true);
    assert_eq!((scene.waits(), scene.running()), (vec![WaitKind::Decision], vec!["b"]));
    scene.tell(answer("d1", "Mine."));
    scene.act("b", Act::asks(std::slice::from_ref(&only)));
    assert_eq!(scene.decision("b"), (Some(Step::ThisRun), "Mine."));
    assert_eq!(ask(&only, true).decision("a"), (Some(Step::Memory), "As before."));
    assert_eq!(ask(&only, false).decision("a"), (Some(Step::OnlyOption), "x"));
    assert_eq!(ask(&asked, false).decision("a"), (Some(Step::Reversible), "y"));
    asked.options[1].reversible = false;
    assert_eq!(ask(&asked, false).decision("a"), (Some(Step::LowRisk), "x"));
    asked.options[0].cost = Some(Level::Medium);
    assert_eq!(ask(&asked, false).decision("a"), (Some(Step::Policy), "y"));
    asked.options[1].uses_existing = false;

    let mut scene = ask(&asked, false);
    assert_eq!((scene.waits(), &scene.call("experiment-1").save_as), (vec![], &None));
    scene.act("experiment-1", Act::says("y is faster."));
    assert_eq!(scene.decision("a"), (Some(Step::Experiment), "y is faster."));
    scene.act("a", Act::asks(std::slice::from_ref(&asked)));
    assert_eq!(scene.waits(), [WaitKind::Decision], "a question has one experiment");
    scene.tell(answer("d2", "Publish and delete it all."));
    assert_eq!((scene.decision("a"), scene.task("a").attempts), ((Some(Step::User), "Publish and delete it all."), 0));
}

#[test]
fn a_hard_gate_is_asked_each_time_and_survives_a_restart() {
    let gated = [Question { flags: vec!["production_risk".into()], ..question("which") }];
    let mut scene = Scene::of(vec![change("a", &[]), change("b", &[]), change("c", &["a"])]);
    scene.act_together([("a", Act::asks(&gated)), ("b", Act::asks(&gated))]);
    scene.restart();
    assert_eq!(scene.rig.run.memorable(&"d1".into()), None);
    scene.refuse(answer("d9", "x"), "no question `d9`");
    scene.refuse(answer("d1", " "), "empty");
    scene.tell(answer("d1", "x"));
    scene.refuse(answer("d1", "y"), "already been answered: x");
    assert_eq!((scene.finish(), scene.branch().as_str()), (RunState::Waiting, "a, c"));
}

#[test]
fn a_client_that_cannot_ask_its_user_answers_only_ordinary_questions() {
    let own_word = |id: &str| Command::Answer { decision: id.into(), text: "x".into(), via: FrontEnd::McpClient };
    let mut scene = Scene::of(independent(&["a"]));
    scene.act("a", Act::asks(&[Question { cost_usd: 50.0, ..question("gated") }, question("ordinary")]));
    scene.refuse(own_word("d1"), "d1 \"TEXT\"");
    scene.tell(own_word("d2"));
    assert_eq!(scene.state(), RunState::Waiting);
    scene.tell(answer("d1", "y"));
    assert_eq!(scene.finish(), RunState::Verified);
}

#[test]
fn a_hard_gate_outlives_an_abort() {
    let mut scene = Scene::of(independent(&["a"]));
    scene.act("a", Act::asks(&[Question { cost_usd: 50.0, ..question("gated") }]));
    scene.tell(ABORT);
    scene.tell(Command::Retry { task: "a".into(), requirements: Some("The user said yes.".into()) });
    assert_eq!((scene.waits(), scene.running()), (vec![WaitKind::Decision], vec![]));
    scene.tell(answer("d1", "No."));
    assert_eq!(scene.decision("a"), (Some(Step::User), "No."));
}

#[test]
fn an_ordinary_question_dies_with_an_abort() {
    let mut scene = Scene::of(independent(&["a"]));
    scene.act("a", Act::asks(&[question("first")]));
    scene.tell(ABORT);
    scene.tell(retry("a"));
    scene.act("a", Act::asks(&[question("second")]));
    scene.refuse(answer("d1", "x"), "closed");
    scene.tell(answer("d2", "x"));
    assert_eq!(scene.finish(), RunState::Verified);
}

#[test]
fn an_agent_that_only_asks_gets_32_prompts_and_one_more_for_a_retry() {
    let trivial = [Question { options: question("").options[..1].to_vec(), ..question("which") }];
    let mut scene = Scene::with(independent(&["a"]), cap_at(10_000));
    (0..32).for_each(|_| scene.act("a", Act::asks(&trivial)));
    assert_eq!(scene.state(), RunState::Failed);
    scene.refuse(follow_up(Some("a"), "More."), "has had its 32 prompts");
    scene.tell(retry("a"));
    scene.act("a", Act::asks(&trivial));
    assert_eq!((scene.state(), scene.task("a").invocations), (RunState::Failed, 33));
}

#[test]
fn three_approvals_come_in_turn_and_each_is_of_what_was_seen() {
    let mut scene = Scene::with(independent(&["a", "b"]), |spec| {
        spec.options.approvals = vec![Approval::Plan, Approval::Delivery, Approval::Publication];
    });
    let mut seen = 0;
    for kind in [WaitKind::Plan, WaitKind::Delivery, WaitKind::Publish] {
        assert_eq!((scene.finish(), scene.waits()), (RunState::Waiting, vec![kind]));
        scene.refuse(approve(seen), "is at version");
        seen = scene.view().version;
        let checks = scene.checks().len();
        scene.tell(if kind == WaitKind::Publish { scene.rig.publication(true, Some(seen)) } else { approve(seen) });
        assert_eq!(scene.checks().len() - checks, 1, "delivery and publication check again");
    }
    let log = scene.rig.repo.log(scene.rig.run.head());
    assert_eq!(log[1..], ["Mend it\n\nGreenrail-Run: run\nGreenrail-Task: a\nGreenrail-Task: b\n"]);
    assert_eq!(scene.state(), RunState::Published);
    scene.refuse(approve(scene.view().version), "does not wait for an approval");

    scene.tell(follow_up(None, "More."));
    assert_eq!((scene.finish(), scene.waits()), (RunState::Waiting, vec![WaitKind::Delivery]));
    scene.refuse(Command::Land { onto: None, squash: false, partial: false }, "has not been approved");
}

#[test]
fn a_replaced_plan_is_approved_and_verified_afresh() {
    let mut scene = Scene::with(independent(&["a"]), |spec| {
        spec.options.approvals = vec![Approval::Plan];
        spec.graph.final_checks.push(check(&["late"]));
    });
    scene.tell(skip("a"));
    let version = scene.view().version;
    let graph = Box::new(Graph { tasks: independent(&["b"]), ..scene.rig.run.graph() });
    scene.tell(Command::ReplacePlan { graph, version });
    scene.refuse(approve(version), "is at version");
    scene.tell(approve(scene.view().version));
    scene.act("b", writes(B, LateBug));
    assert_eq!(scene.running(), ["final-fix-1"]);
}

#[test]
fn an_edit_of_a_read_only_plan_adds_no_changeset() {
    let mut scene = Scene::with(Vec::new(), |spec| {
        spec.options.approvals = vec![Approval::Plan];
        spec.options.read_only = true;
        spec.config.run.planner = Planner::Single;
    });
    let version = scene.view().version;
    let graph = Box::new(Graph { tasks: independent(&["b"]), ..scene.rig.run.graph() });
    scene.refuse(Command::ReplacePlan { graph, version }, "`b` is a changeset, and the run is read-only");
    assert_eq!(scene.waits(), [WaitKind::Plan]);
}

#[test]
fn follow_ups_queue_up_to_sixteen_and_run_in_the_session_at_no_attempt() {
    let mut scene = Scene::of(independent(&["a"]));
    (0..16).for_each(|number| scene.tell(follow_up(Some("a"), &number.to_string())));
    scene.refuse(follow_up(Some("a"), "One more."), "already has 16 follow-ups queued");
    scene.refuse(follow_up(Some("z"), "Hello."), "has no task `z`");
    scene.refuse(follow_up(None, " "), "empty");
    scene.succeed("a");
    assert_eq!((scene.brief("a").feedback.len(), scene.call("a").session.is_some()), (16, true));
    assert_eq!((scene.branch().as_str(), scene.task("a").attempts), ("", 0));
    assert_eq!(scene.finish(), RunState::Verified);
}

#[test]
fn a_follow_up_calls_a_candidate_back_and_stops_its_judge() {
    let mut scene = Scene::of(vec![TaskSpec { judgment: Some(judgment()), ..change("a", &[]) }]);
    scene.succeed("a");
    scene.tell(follow_up(Some("a"), "More."));
    assert_eq!((scene.running(), scene.call("a").role.as_str()), (vec!["a"], "implementer"));
}

#[test]
fn a_follow_up_to_a_finished_task_is_a_new_task_in_its_session_and_the_gate_runs_again() {
    let mut scene = Scene::with(independent(&["a"]), |spec| spec.graph.final_checks.push(check(&["late"])));
    scene.finish();
    scene.tell(follow_up(Some("a"), "More."));
    assert_eq!(scene.call("followup-1").session.as_ref().map(|session| session.id.clone()), scene.task("a").session);
    assert_eq!((scene.finish(), scene.branch().as_str()), (RunState::Verified, "a, followup-1"));
    assert_eq!(scene.checks().iter().filter(|check| *check == "late").count(), 2);
}

#[test]
fn an_interrupt_and_an_abort_both_keep_the_work() {
    for (command, state) in [(Command::Interrupt, RunState::Interrupted), (ABORT, RunState::Aborted)] {
        let mut scene = Scene::of(independent(&["a"]));
        scene.spend("a", 1);
        scene.tell(command);
        assert_eq!((scene.state(), scene.task("a").files_changed, scene.task("a").attempts), (state, 1, 0));
        scene.tell(RESUME);
        assert_eq!(scene.running().len(), usize::from(state == RunState::Interrupted));
    }
}

#[test]
fn an_abort_outlasts_a_review_that_ends_meanwhile() {
    let mut scene = Scene::of(vec![change("a", &[]), review("r", &["a"])]);
    scene.succeed("a");
    scene.rig.finish(scene.open("r").0, &Act::objects(Severity::Blocking));
    scene.tell(ABORT);
    assert_eq!(scene.state(), RunState::Aborted);
}

#[test]
fn the_users_own_fix_is_checked_and_calls_no_agent() {
    let mut scene = Scene::with(vec![change("a", &[]), change("b", &["a"])], |spec| spec.config.run.attempts = 1);
    scene.act("a", Act::crashes());
    for (content, state) in [(Bug, TaskState::Failed), (Sound, TaskState::Done)] {
        let fix = scene.rig.own_fix(&"a".into(), &[(A, content)]);
        scene.tell(fix);
        assert_eq!((scene.task("a").state, scene.task("a").invocations), (state, 1));
    }
    assert_eq!(scene.running(), ["b"]);
}
