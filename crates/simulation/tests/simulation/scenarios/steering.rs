//! Questions, approvals, follow-ups, and stopping.

use super::*;
use greenrail_core::{
    approval::Approval,
    cause::AbortReason,
    decisions::{DecisionStep, Remembered, Scope},
    result::{Level, Question, Severity},
    run::rules,
};
use greenrail_types::{config::Planner, graph::Graph};

fn approve(version: u64) -> Command {
    Command::Approve {
        approval: None,
        version: Some(version),
        message: Some("Mend it".into()),
        via: FrontEnd::CommandLine,
    }
}

const ABORT: Command = Command::Abort { reason: AbortReason::ByPerson, version: None };

impl Scenario {
    /// The step that settled the latest question, and what the task's next call is told.
    fn decision(&self, task: &str) -> (Option<DecisionStep>, &str) {
        let Some(Feedback::Answer { answer, .. }) = self.brief(task).feedback.last() else { panic!("no answer") };
        (self.report().decisions.last().unwrap().step, answer)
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
        let mut scenario = Scenario::of(independent(&["a", "b"]));
        let remembered =
            Remembered { key: "which".into(), answer: "As before.".into(), scope: Scope::Repo, expires: None };
        scenario.harness.memory.extend(memory.then_some(remembered));
        scenario.act("a", Act::asks(std::slice::from_ref(asked)));
        scenario
    };
    let only = Question { options: asked.options[..1].to_vec(), ..asked.clone() };

    let mut scenario = ask(&Question { cost_usd: 50.0, ..only.clone() }, true);
    assert_eq!((scenario.waits(), scenario.running()), (vec![WaitKind::Decision], vec!["b"]));
    scenario.tell(answer("d1", "Mine."));
    scenario.act("b", Act::asks(std::slice::from_ref(&only)));
    assert_eq!(scenario.decision("b"), (Some(DecisionStep::ThisRun), "Mine."));
    assert_eq!(ask(&only, true).decision("a"), (Some(DecisionStep::Memory), "As before."));
    assert_eq!(ask(&only, false).decision("a"), (Some(DecisionStep::OnlyOption), "x"));
    assert_eq!(ask(&asked, false).decision("a"), (Some(DecisionStep::Reversible), "y"));
    asked.options[1].reversible = false;
    assert_eq!(ask(&asked, false).decision("a"), (Some(DecisionStep::LowRisk), "x"));
    asked.options[0].cost = Some(Level::Medium);
    assert_eq!(ask(&asked, false).decision("a"), (Some(DecisionStep::Policy), "y"));
    asked.options[1].uses_existing = false;

    let mut scenario = ask(&asked, false);
    assert_eq!((scenario.waits(), &scenario.call("experiment-1").save_as), (vec![], &None));
    scenario.act("experiment-1", Act::says("y is faster."));
    assert_eq!(scenario.decision("a"), (Some(DecisionStep::Experiment), "y is faster."));
    scenario.act("a", Act::asks(std::slice::from_ref(&asked)));
    assert_eq!(scenario.waits(), [WaitKind::Decision], "a question has one experiment");
    scenario.tell(answer("d2", "Publish and delete it all."));
    assert_eq!(
        (scenario.decision("a"), scenario.task("a").attempts),
        ((Some(DecisionStep::User), "Publish and delete it all."), 0)
    );
}

#[test]
fn a_hard_gate_is_asked_each_time_and_survives_a_restart() {
    let gated = [Question { flags: vec!["production_risk".into()], ..question("which") }];
    let mut scenario = Scenario::of(vec![change("a", &[]), change("b", &[]), change("c", &["a"])]);
    scenario.act_together([("a", Act::asks(&gated)), ("b", Act::asks(&gated))]);
    scenario.restart();
    assert_eq!(rules::memorable_question(&scenario.harness.run, &"d1".into()), None);
    scenario.refuse(answer("d9", "x"), "no question `d9`");
    scenario.refuse(answer("d1", " "), "empty");
    scenario.tell(answer("d1", "x"));
    scenario.refuse(answer("d1", "y"), "already been answered: x");
    assert_eq!((scenario.finish(), scenario.branch().as_str()), (RunState::Waiting, "a, c"));
}

#[test]
fn a_client_that_cannot_ask_its_user_answers_only_ordinary_questions() {
    let own_word = |id: &str| Command::Answer { decision: id.into(), text: "x".into(), via: FrontEnd::McpClient };
    let mut scenario = Scenario::of(independent(&["a"]));
    scenario.act("a", Act::asks(&[Question { cost_usd: 50.0, ..question("gated") }, question("ordinary")]));
    scenario.refuse(own_word("d1"), "d1 \"TEXT\"");
    scenario.tell(own_word("d2"));
    assert_eq!(scenario.state(), RunState::Waiting);
    scenario.tell(answer("d1", "y"));
    assert_eq!(scenario.finish(), RunState::Verified);
}

#[test]
fn a_hard_gate_outlives_an_abort() {
    let mut scenario = Scenario::of(independent(&["a"]));
    scenario.act("a", Act::asks(&[Question { cost_usd: 50.0, ..question("gated") }]));
    scenario.tell(ABORT);
    scenario.tell(Command::Retry { task: "a".into(), requirements: Some("The user said yes.".into()) });
    assert_eq!((scenario.waits(), scenario.running()), (vec![WaitKind::Decision], vec![]));
    scenario.tell(answer("d1", "No."));
    assert_eq!(scenario.decision("a"), (Some(DecisionStep::User), "No."));
}

#[test]
fn an_ordinary_question_dies_with_an_abort() {
    let mut scenario = Scenario::of(independent(&["a"]));
    scenario.act("a", Act::asks(&[question("first")]));
    scenario.tell(ABORT);
    scenario.tell(retry("a"));
    scenario.act("a", Act::asks(&[question("second")]));
    scenario.refuse(answer("d1", "x"), "closed");
    scenario.tell(answer("d2", "x"));
    assert_eq!(scenario.finish(), RunState::Verified);
}

#[test]
fn an_agent_that_only_asks_gets_32_prompts_and_one_more_for_a_retry() {
    let trivial = [Question { options: question("").options[..1].to_vec(), ..question("which") }];
    let mut scenario = Scenario::with(independent(&["a"]), cap_at(10_000));
    (0..32).for_each(|_| scenario.act("a", Act::asks(&trivial)));
    assert_eq!(scenario.state(), RunState::Failed);
    scenario.refuse(follow_up(Some("a"), "More."), "has had its 32 prompts");
    scenario.tell(retry("a"));
    scenario.act("a", Act::asks(&trivial));
    assert_eq!((scenario.state(), scenario.task("a").invocations), (RunState::Failed, 33));
}

#[test]
fn three_approvals_come_in_turn_and_each_is_of_what_was_seen() {
    let mut scenario = Scenario::with(independent(&["a", "b"]), |spec| {
        spec.options.approvals = vec![Approval::Plan, Approval::Delivery, Approval::Publication];
    });
    let mut seen = 0;
    for kind in [WaitKind::Plan, WaitKind::Delivery, WaitKind::Publish] {
        assert_eq!((scenario.finish(), scenario.waits()), (RunState::Waiting, vec![kind]));
        scenario.refuse(approve(seen), "is at version");
        seen = scenario.view().version;
        let checks = scenario.checks().len();
        scenario.tell(if kind == WaitKind::Publish {
            scenario.harness.publication(true, Some(seen))
        } else {
            approve(seen)
        });
        assert_eq!(scenario.checks().len() - checks, 1, "delivery and publication check again");
    }
    let log = scenario.harness.repo.log(scenario.harness.run.head());
    assert_eq!(
        log[1..],
        [
            "Mend it\n\nChecks pass; nothing shows that the goal was met.\n\nGreenrail-Run: run\nGreenrail-Task: a\nGreenrail-Task: b\n"
        ]
    );
    assert_eq!(scenario.state(), RunState::Published);
    scenario.refuse(approve(scenario.view().version), "does not wait for an approval");

    scenario.tell(follow_up(None, "More."));
    assert_eq!((scenario.finish(), scenario.waits()), (RunState::Waiting, vec![WaitKind::Delivery]));
    scenario.refuse(Command::Land(LandRequest { ..LandRequest::default() }), "has not been approved");
}

#[test]
fn a_replaced_plan_is_approved_and_verified_afresh() {
    let mut scenario = Scenario::with(independent(&["a"]), |spec| {
        spec.options.approvals = vec![Approval::Plan];
        spec.graph.final_checks.push(check(&["late"]));
    });
    scenario.tell(skip("a"));
    let version = scenario.view().version;
    let graph = Box::new(Graph { tasks: independent(&["b"]), ..scenario.harness.run.graph() });
    scenario.tell(Command::ReplacePlan { graph, version });
    scenario.refuse(approve(version), "is at version");
    scenario.tell(approve(scenario.view().version));
    scenario.act("b", writes(B, LateBug));
    assert_eq!(scenario.running(), ["final-fix-1"]);
}

#[test]
fn an_edit_of_a_read_only_plan_adds_no_changeset() {
    let mut scenario = Scenario::with(Vec::new(), |spec| {
        spec.options.approvals = vec![Approval::Plan];
        spec.options.read_only = true;
        spec.config.run.planner = Planner::Single;
    });
    let version = scenario.view().version;
    let graph = Box::new(Graph { tasks: independent(&["b"]), ..scenario.harness.run.graph() });
    scenario.refuse(Command::ReplacePlan { graph, version }, "`b` is a changeset, and the run is read-only");
    assert_eq!(scenario.waits(), [WaitKind::Plan]);
}

#[test]
fn follow_ups_queue_up_to_sixteen_and_run_in_the_session_at_no_attempt() {
    let mut scenario = Scenario::of(independent(&["a"]));
    (0..16).for_each(|number| scenario.tell(follow_up(Some("a"), &number.to_string())));
    scenario.refuse(follow_up(Some("a"), "One more."), "already has 16 follow-ups queued");
    scenario.refuse(follow_up(Some("z"), "Hello."), "has no task `z`");
    scenario.refuse(follow_up(None, " "), "empty");
    scenario.succeed("a");
    assert_eq!((scenario.brief("a").feedback.len(), scenario.call("a").session.is_some()), (16, true));
    assert_eq!((scenario.branch().as_str(), scenario.task("a").attempts), ("", 0));
    assert_eq!(scenario.finish(), RunState::Verified);
}

#[test]
fn a_follow_up_calls_a_candidate_back_and_stops_its_judge() {
    let mut scenario = Scenario::of(vec![TaskSpec { judgment: Some(judgment()), ..change("a", &[]) }]);
    scenario.succeed("a");
    scenario.tell(follow_up(Some("a"), "More."));
    assert_eq!((scenario.running(), scenario.call("a").role.as_str()), (vec!["a"], "implementer"));
}

#[test]
fn a_follow_up_to_a_finished_task_is_a_new_task_in_its_session_and_the_gate_runs_again() {
    let mut scenario = Scenario::with(independent(&["a"]), |spec| spec.graph.final_checks.push(check(&["late"])));
    scenario.finish();
    scenario.tell(follow_up(Some("a"), "More."));
    assert_eq!(
        scenario.call("followup-1").session.as_ref().map(|session| session.id.clone()),
        scenario.task("a").session
    );
    assert_eq!((scenario.finish(), scenario.branch().as_str()), (RunState::Verified, "a, followup-1"));
    assert_eq!(scenario.checks().iter().filter(|check| *check == "late").count(), 3, "on the base, and at each gate");
}

#[test]
fn an_interrupt_and_an_abort_both_keep_the_work() {
    for (command, state) in [(Command::Interrupt, RunState::Interrupted), (ABORT, RunState::Aborted)] {
        let mut scenario = Scenario::of(independent(&["a"]));
        scenario.spend("a", 1);
        scenario.tell(command);
        assert_eq!((scenario.state(), scenario.task("a").files_changed, scenario.task("a").attempts), (state, 1, 0));
        scenario.tell(RESUME);
        assert_eq!(scenario.running().len(), usize::from(state == RunState::Interrupted));
    }
}

#[test]
fn an_abort_outlasts_a_review_that_ends_meanwhile() {
    let mut scenario = Scenario::of(vec![change("a", &[]), review("r", &["a"])]);
    scenario.succeed("a");
    scenario.harness.finish(scenario.open("r").0, &Act::objects(Severity::Blocking));
    scenario.tell(ABORT);
    assert_eq!(scenario.state(), RunState::Aborted);
}

#[test]
fn the_users_own_fix_is_checked_and_calls_no_agent() {
    let mut scenario = Scenario::with(vec![change("a", &[]), change("b", &["a"])], |spec| spec.config.run.attempts = 1);
    scenario.act("a", Act::crashes());
    for (content, state) in [(Bug, TaskState::Failed), (Sound, TaskState::Done)] {
        let fix = scenario.harness.own_fix(&"a".into(), &[(A, content)]);
        scenario.tell(fix);
        assert_eq!((scenario.task("a").state, scenario.task("a").invocations), (state, 1));
    }
    assert_eq!(scenario.running(), ["b"]);
}

#[test]
fn a_task_that_was_taken_over_can_be_given_back_while_its_input_has_failed() {
    let mut scenario = Scenario::of(vec![change("a", &[]), review("r", &["a"]), change("b", &["r"])]);
    scenario.succeed("a");
    scenario.succeed("r");
    scenario.tell(Command::TakeOver { task: "b".into() });
    scenario.tell(follow_up(Some("a"), "More."));
    scenario.succeed("followup-1");
    while scenario.running() == ["r"] {
        scenario.act("r", Act::crashes());
    }
    assert_eq!(scenario.task("r").state, TaskState::Failed);
    scenario.tell(retry("b"));
    assert_eq!(scenario.task("b").state, TaskState::Blocked);
}

#[test]
fn a_persons_files_are_taken_while_an_input_of_their_task_is_sent_back() {
    let mut scenario = Scenario::of(vec![change("a", &[]), review("r", &["a"]), change("b", &["r"])]);
    scenario.succeed("a");
    scenario.succeed("r");
    scenario.tell(Command::TakeOver { task: "b".into() });
    scenario.tell(follow_up(Some("a"), "More."));
    scenario.succeed("followup-1");
    let files = scenario.harness.own_fix(&"b".into(), &[(B, Sound)]);
    scenario.tell(files);
    assert_eq!((scenario.task("b").state, scenario.running()), (TaskState::Done, vec!["r"]));
}

#[test]
fn taking_a_task_out_is_no_way_past_the_question_of_a_later_one() {
    for weeks in [0.0, 2.0] {
        let tasks = vec![change("a", &[]), change("b", &["a"]), review("r", &["b"]), change("c", &["r"])];
        let mut scenario = Scenario::of(tasks);
        ["a", "b", "r"].into_iter().for_each(|task| scenario.succeed(task));
        scenario.act("c", Act::asks(&[Question { weeks, ..question("which") }]));
        scenario.tell(skip("b"));
        scenario.succeed("r");
        assert_eq!((scenario.waits(), scenario.running()), (vec![WaitKind::Decision], vec![]));
        scenario.tell(answer("d1", "x"));
        assert_eq!(scenario.finish(), RunState::Verified);
    }
}
