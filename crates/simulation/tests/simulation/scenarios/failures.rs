//! Each row of the failure table.

use super::*;
use crate::model::repo::{PATHS, SCRIPT};
use greenrail_core::{
    cause::{RefusalKind, Reset},
    job::{CallEnd, Outcome},
    result::{AgentResult, ResultStatus},
};
use greenrail_messages::Describe;
use greenrail_types::{
    config::{Effort, OnConflict},
    graph::Risk,
    ids::Tier,
    time::Millis,
};

#[test]
fn wrong_work_gets_one_correction_in_its_session_and_then_the_next_tier() {
    let cases = [
        (Class::CheckFailed, writes(A, Bug), None),
        (Class::NoChange, Act::writes(&[]), None),
        (Class::OutOfScope, writes(B, Sound), None),
        (Class::OutOfScope, writes(A, Huge), None),
        (Class::Tampering, writes(SCRIPT, Cheat), Some("It makes every check pass.")),
        (Class::Conflict, writes(A, Markers), None),
        (Class::Rejected, writes(A, Sound), Some("It does not read well.")),
        (Class::Unmet, Act::reports(AgentResult::new(ResultStatus::Failed)), None),
        (Class::ProgressTimeout, Act::runs_out(true), None),
        (Class::Crashed, Act { edits: vec![(A, Sound)], ..Act::crashes() }, None),
    ];
    for (class, act, findings) in cases {
        let owned_paths = vec![PATHS[A].into(), PATHS[SCRIPT].into()];
        let task = TaskSpec { owned_paths, judgment: (class == Class::Rejected).then(judgment), ..change("a", &[]) };
        let mut scenario = Scenario::with(vec![task], |spec| spec.config.limits.free_conflicts = 0);
        let fail = |scenario: &mut Scenario| {
            scenario.act("a", act.clone());
            findings.into_iter().for_each(|findings| scenario.act("a", Act::says(findings)));
        };

        fail(&mut scenario);
        let call = scenario.call("a");
        let (told, reason) = scenario.correction("a");
        assert_eq!((told, call.model.as_str(), call.number), (class, "medium", 2));
        assert!(call.session.is_some() && reason.contains(findings.unwrap_or_default()), "{class}");
        assert_eq!(call.carry.is_some(), !act.edits.is_empty(), "{class}: its files are in place");

        fail(&mut scenario);
        let call = scenario.call("a");
        assert_eq!((call.model.as_str(), call.effort, &call.session), ("large", Effort::High, &None), "{class}");
        assert!(
            call.reason.in_english().contains(&format!("escalated from balanced after {class}")),
            "{:?}",
            call.reason
        );
        assert_eq!((scenario.brief("a").digest.len(), scenario.task("a").attempts), (1, 2), "{class}");
        assert_eq!(scenario.finish(), RunState::Verified, "{class}");
    }
}

#[test]
fn a_task_fails_after_four_attempts_across_restarts_and_blocks_only_its_dependents() {
    let top = TaskSpec { tier: Tier::frontier(), ..change("a", &[]) };
    let mut scenario = Scenario::of(vec![top, change("b", &["a"]), change("c", &[])]);
    for _ in 0..4 {
        assert_eq!(scenario.model("a"), "large");
        scenario.act("a", writes(A, Bug));
        scenario.restart();
    }
    assert_eq!(scenario.finish(), RunState::Failed);
    assert_eq!(scenario.failure("a"), (TaskState::Failed, Some(Class::CheckFailed)));
    assert_eq!((scenario.task("b").state, scenario.branch().as_str()), (TaskState::Blocked, "c"));

    scenario.tell(retry("a"));
    scenario.act("a", Act::crashes());
    assert_eq!((scenario.state(), scenario.task("a").invocations), (RunState::Failed, 5));
    scenario.tell(retry("a"));
    assert_eq!((scenario.finish(), scenario.branch().as_str()), (RunState::Verified, "c, a, b"));
}

#[test]
fn the_first_two_conflicts_are_free_unless_conflicts_fail() {
    let collide = |scenario: &mut Scenario| scenario.act_together([("a", writes(A, Sound)), ("b", writes(A, Sound))]);
    let mut scenario = Scenario::of(independent(&["a", "b"]));
    collide(&mut scenario);
    assert_eq!((scenario.correction("b").0, &scenario.call("b").base), (Class::Conflict, scenario.harness.run.head()));
    for attempts in [0, 1] {
        scenario.act("b", Act::writes(&[]));
        assert!(scenario.correction("b").1.contains("conflict markers are left in: src/a"));
        assert_eq!((scenario.task("b").attempts, scenario.model("b")), (attempts, "medium"));
    }
    assert_eq!(scenario.finish(), RunState::Verified);

    let mut scenario = Scenario::with(independent(&["a", "b"]), |spec| spec.config.run.on_conflict = OnConflict::Fail);
    collide(&mut scenario);
    assert_eq!(
        (scenario.state(), scenario.failure("b")),
        (RunState::Failed, (TaskState::Failed, Some(Class::Conflict)))
    );
}

#[test]
fn what_a_call_left_when_its_time_ran_out_is_checked_before_a_retry() {
    for (content, state, invocations) in [(Sound, TaskState::Done, 1), (Bug, TaskState::Running, 2)] {
        let mut scenario = Scenario::of(independent(&["a"]));
        scenario.act("a", Act { edits: vec![(A, content)], ..Act::runs_out(true) });
        assert_eq!((scenario.task("a").state, scenario.task("a").invocations), (state, invocations));
    }
}

#[test]
fn a_broken_contract_bars_the_model_on_every_tier_and_three_are_tried_on_one() {
    let cases = [
        (Class::MalformedResult, Act::gives_malformed_result()),
        (Class::MalformedResult, Act::asks(&[])),
        (Class::EmptyResponse, Act::says(" ")),
        (Class::NoProgress, Act::runs_out(false)),
    ];
    for (class, act) in cases {
        let mut scenario = Scenario::with(vec![text("a", &[])], |spec| {
            set_tiers(&mut spec.config, [&["m1", "m2", "m3", "m4"], &["m1", "m5"], &["m2", "m5"]]);
            spec.config.run.attempts = 9;
        });
        for model in ["m1", "m2", "m3", "m5"] {
            assert_eq!(scenario.model("a"), model, "{class}");
            scenario.act("a", act.clone());
        }
        assert_eq!((scenario.failure("a"), scenario.task("a").attempts), ((TaskState::Failed, Some(class)), 4));
    }
}

#[test]
fn a_changeset_need_not_say_anything_unless_it_has_criteria() {
    let silent = Act { edits: vec![(A, Sound)], ..Act::says("") };
    let mut scenario = Scenario::of(independent(&["a"]));
    scenario.act("a", silent.clone());
    assert_eq!(scenario.state(), RunState::Verified);

    let with_criteria = || vec![TaskSpec { acceptance: vec!["It works.".into()], ..change("a", &[]) }];
    for (act, class) in [(silent, Class::MalformedResult), (writes(A, Sound), Class::Unmet)] {
        let mut scenario = Scenario::of(with_criteria());
        scenario.act("a", act);
        assert_eq!(scenario.correction("a").0, class);
    }
}

#[test]
fn a_refusing_provider_is_skipped_for_its_time_and_costs_no_attempt() {
    let cases = [
        (RefusalKind::Quota, None, Some(6 * 60)),
        (RefusalKind::Quota, Some(Reset::After(Millis::minutes(42))), Some(42)),
        (RefusalKind::RateLimit, Some(Reset::After(Millis::minutes(4))), Some(4)),
        (RefusalKind::Auth, None, None),
    ];
    for (kind, resets, minutes) in cases {
        let mut scenario = Scenario::with(independent(&["a"]), |spec| {
            set_tiers(&mut spec.config, [&["s"], &["first", "second"], &["l"]])
        });
        scenario.act("a", Act { edits: vec![(A, Bug)], ..Act::is_refused(kind, resets) });
        assert_eq!((scenario.model("a"), scenario.call("a").carry.is_some()), ("second", true));
        assert_eq!(scenario.brief("a").feedback, [Feedback::Interrupted]);
        assert_eq!(
            scenario.harness.cooldowns.len(),
            usize::from(kind == RefusalKind::Quota),
            "only a quota binds other runs"
        );

        scenario.act("a", Act::is_refused(kind, resets));
        let view = scenario.view();
        let until = minutes.map(|minutes| scenario.harness.now + Millis::minutes(minutes));
        assert_eq!((scenario.waits(), view.waiting[0].until), (vec![WaitKind::Quota], until));
        assert_eq!(scenario.failure("a"), (TaskState::Waiting, Some(kind.into())));
        assert_eq!((scenario.task("a").attempts, view.cost_usd, scenario.harness.next_deadline()), (0, 0.0, None));

        scenario.tell(Command::Resume { wait: true });
        assert_eq!(scenario.harness.next_deadline(), minutes.map(Millis::minutes));
        scenario.harness.pass_time(Millis::minutes(minutes.unwrap_or_default()));
        scenario.settle();
        assert_eq!((scenario.finish(), scenario.view().worked_ms), (RunState::Verified, 0), "{kind:?}");
    }
}

#[test]
fn a_broken_machine_has_the_run_wait_with_its_work_saved() {
    let mut scenario = Scenario::of(independent(&["a"]));
    scenario.harness.end(scenario.open("a").0, Outcome::Broken { problem: problem("the agent cannot start") });
    scenario.settle();
    assert_eq!((scenario.waits(), scenario.failure("a").1), (vec![WaitKind::Environment], Some(Class::Environment)));
    assert_eq!((scenario.task("a").invocations, scenario.view().cost_usd), (0, 0.0));

    scenario.tell(RESUME);
    scenario.harness.stall(scenario.open("a").0, &writes(A, Sound));
    scenario.settle();
    assert_eq!(scenario.waits(), [WaitKind::Environment]);
    assert!(scenario.harness.run.tasks().is_unsettled(&"a".into()));
    scenario.tell(RESUME);
    assert_eq!(
        (scenario.state(), scenario.task("a").invocations, scenario.task("a").attempts),
        (RunState::Verified, 1, 0)
    );
}

#[test]
fn a_lost_session_is_replaced_at_no_cost() {
    let mut scenario = Scenario::of(independent(&["a"]));
    scenario.act("a", writes(A, Bug));
    let cost = scenario.view().cost_usd;
    scenario.act("a", Act::ends(CallEnd::SessionLost));
    assert_eq!((&scenario.call("a").session, scenario.correction("a").0), (&None, Class::CheckFailed));
    assert_eq!((scenario.task("a").attempts, scenario.view().cost_usd), (1, cost));
}

#[test]
fn critical_work_starts_on_the_frontier_and_a_role_may_have_its_own_ladder() {
    let scenario = Scenario::of(vec![TaskSpec { risk: Risk::Critical, ..change("a", &[]) }]);
    assert_eq!((scenario.model("a"), scenario.call("a").effort), ("large", Effort::High));

    for (ladder, third) in
        [(vec![], "medium"), (vec![Tier::fast(), Tier::frontier()], "large"), (vec![Tier::fast()], "small")]
    {
        let mut scenario =
            Scenario::with(vec![text("a", &[])], |spec| spec.roles.get_mut(&"scout".into()).unwrap().ladder = ladder);
        scenario.act("a", Act::crashes());
        scenario.act("a", Act::crashes());
        assert_eq!(scenario.model("a"), third);
    }
}
