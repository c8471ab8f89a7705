//! Each row of the failure table.

use super::*;
use crate::{agent::{RefusalKind, Reset}, job::{CallEnd, Outcome}, result::{AgentResult, Status}, run::tests::model::repo::{PATHS, SCRIPT}};
use greenrail_types::{config::{Effort, OnConflict}, graph::Risk, ids::Tier, time::Millis};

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
        (Class::Unmet, Act::reports(AgentResult::new(Status::Failed)), None),
        (Class::ProgressTimeout, Act::runs_out(true), None),
        (Class::Crashed, Act { edits: vec![(A, Sound)], ..Act::crashes() }, None),
    ];
    for (class, act, findings) in cases {
        let owned_paths = vec![PATHS[A].into(), PATHS[SCRIPT].into()];
        let task = TaskSpec { owned_paths, judgment: (class == Class::Rejected).then(judgment), ..change("a", &[]) };
        let mut scene = Scene::with(vec![task], |spec| spec.config.limits.free_conflicts = 0);
        let fail = |scene: &mut Scene| {
            scene.act("a", act.clone());
            findings.into_iter().for_each(|findings| scene.act("a", Act::says(findings)));
        };

        fail(&mut scene);
        let call = scene.call("a");
        let (told, reason) = scene.correction("a");
        assert_eq!((told, call.model.as_str(), call.number), (class, "medium", 2));
        assert!(call.session.is_some() && reason.contains(findings.unwrap_or_default()), "{class}");
        assert_eq!(call.carry.is_some(), !act.edits.is_empty(), "{class}: its files are in place");

        fail(&mut scene);
        let call = scene.call("a");
        assert_eq!((call.model.as_str(), call.effort, &call.session), ("large", Effort::High, &None), "{class}");
        assert!(call.reason.contains(&format!("escalated from balanced after {class}")), "{}", call.reason);
        assert_eq!((scene.brief("a").digest.len(), scene.task("a").attempts), (1, 2), "{class}");
        assert_eq!(scene.finish(), RunState::Verified, "{class}");
    }
}

#[test]
fn a_task_fails_after_four_attempts_across_restarts_and_blocks_only_its_dependents() {
    let top = TaskSpec { tier: Tier::frontier(), ..change("a", &[]) };
    let mut scene = Scene::of(vec![top, change("b", &["a"]), change("c", &[])]);
    for _ in 0..4 {
        assert_eq!(scene.model("a"), "large");
        scene.act("a", writes(A, Bug));
        scene.restart();
    }
    assert_eq!(scene.finish(), RunState::Failed);
    assert_eq!(scene.failure("a"), (TaskState::Failed, Some(Class::CheckFailed)));
    assert_eq!((scene.task("b").state, scene.branch().as_str()), (TaskState::Blocked, "c"));

    scene.tell(retry("a"));
    scene.act("a", Act::crashes());
    assert_eq!((scene.state(), scene.task("a").invocations), (RunState::Failed, 5));
    scene.tell(retry("a"));
    assert_eq!((scene.finish(), scene.branch().as_str()), (RunState::Verified, "c, a, b"));
}

#[test]
fn the_first_two_conflicts_are_free_unless_conflicts_fail() {
    let collide = |scene: &mut Scene| scene.act_together([("a", writes(A, Sound)), ("b", writes(A, Sound))]);
    let mut scene = Scene::of(independent(&["a", "b"]));
    collide(&mut scene);
    assert_eq!((scene.correction("b").0, &scene.call("b").base), (Class::Conflict, scene.rig.run.head()));
    for attempts in [0, 1] {
        scene.act("b", Act::writes(&[]));
        assert!(scene.correction("b").1.contains("conflict markers are left in: src/a"));
        assert_eq!((scene.task("b").attempts, scene.model("b")), (attempts, "medium"));
    }
    assert_eq!(scene.finish(), RunState::Verified);

    let mut scene = Scene::with(independent(&["a", "b"]), |spec| spec.config.run.on_conflict = OnConflict::Fail);
    collide(&mut scene);
    assert_eq!((scene.state(), scene.failure("b")), (RunState::Failed, (TaskState::Failed, Some(Class::Conflict))));
}

#[test]
fn what_a_call_left_when_its_time_ran_out_is_checked_before_a_retry() {
    for (content, state, invocations) in [(Sound, TaskState::Done, 1), (Bug, TaskState::Running, 2)] {
        let mut scene = Scene::of(independent(&["a"]));
        scene.act("a", Act { edits: vec![(A, content)], ..Act::runs_out(true) });
        assert_eq!((scene.task("a").state, scene.task("a").invocations), (state, invocations));
    }
}

#[test]
fn a_broken_contract_bars_the_model_on_every_tier_and_three_are_tried_on_one() {
    let cases = [
        (Class::MalformedResult, Act::garbles()),
        (Class::MalformedResult, Act::asks(&[])),
        (Class::EmptyResponse, Act::says(" ")),
        (Class::NoProgress, Act::runs_out(false)),
    ];
    for (class, act) in cases {
        let mut scene = Scene::with(vec![text("a", &[])], |spec| {
            set_tiers(&mut spec.config, [&["m1", "m2", "m3", "m4"], &["m1", "m5"], &["m2", "m5"]]);
            spec.config.run.attempts = 9;
        });
        for model in ["m1", "m2", "m3", "m5"] {
            assert_eq!(scene.model("a"), model, "{class}");
            scene.act("a", act.clone());
        }
        assert_eq!((scene.failure("a"), scene.task("a").attempts), ((TaskState::Failed, Some(class)), 4));
    }
}

#[test]
fn a_changeset_need_not_say_anything_unless_it_has_criteria() {
    let silent = Act { edits: vec![(A, Sound)], ..Act::says("") };
    let mut scene = Scene::of(independent(&["a"]));
    scene.act("a", silent.clone());
    assert_eq!(scene.state(), RunState::Verified);

    let with_criteria = || vec![TaskSpec { acceptance: vec!["It works.".into()], ..change("a", &[]) }];
    for (act, class) in [(silent, Class::MalformedResult), (writes(A, Sound), Class::Unmet)] {
        let mut scene = Scene::of(with_criteria());
        scene.act("a", act);
        assert_eq!(scene.correction("a").0, class);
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
        let mut scene = Scene::with(independent(&["a"]), |spec| {
            set_tiers(&mut spec.config, [&["s"], &["first", "second"], &["l"]])
        });
        scene.act("a", Act { edits: vec![(A, Bug)], ..Act::is_refused(kind, resets) });
        assert_eq!((scene.model("a"), scene.call("a").carry.is_some()), ("second", true));
        assert_eq!(scene.brief("a").feedback, [Feedback::Interrupted]);
        assert_eq!(scene.rig.skips.len(), usize::from(kind == RefusalKind::Quota), "only a quota binds other runs");

        scene.act("a", Act::is_refused(kind, resets));
        let view = scene.view();
        let until = minutes.map(|minutes| scene.rig.now + Millis::minutes(minutes));
        assert_eq!((scene.waits(), view.waiting[0].until), (vec![WaitKind::Quota], until));
        assert_eq!(scene.failure("a"), (TaskState::Waiting, Some(kind.into())));
        assert_eq!((scene.task("a").attempts, view.cost_usd, scene.rig.next_deadline()), (0, 0.0, None));

        scene.tell(Command::Resume { wait: true });
        assert_eq!(scene.rig.next_deadline(), minutes.map(Millis::minutes));
        scene.rig.pass_time(Millis::minutes(minutes.unwrap_or_default()));
        scene.settle();
        assert_eq!((scene.finish(), scene.view().worked_ms), (RunState::Verified, 0), "{kind:?}");
    }
}

#[test]
fn a_broken_machine_has_the_run_wait_with_its_work_saved() {
    let mut scene = Scene::of(independent(&["a"]));
    scene.rig.end(scene.open("a").0, Outcome::Broken { reason: "the agent cannot start".into() });
    scene.settle();
    assert_eq!((scene.waits(), scene.failure("a").1), (vec![WaitKind::Environment], Some(Class::Environment)));
    assert_eq!((scene.task("a").invocations, scene.view().cost_usd), (0, 0.0));

    scene.tell(RESUME);
    scene.rig.stall(scene.open("a").0, &writes(A, Sound));
    scene.settle();
    assert_eq!(scene.waits(), [WaitKind::Environment]);
    assert!(scene.rig.run.needs_workspace(&"a".into()));
    scene.tell(RESUME);
    assert_eq!((scene.state(), scene.task("a").invocations, scene.task("a").attempts), (RunState::Verified, 1, 0));
}

#[test]
fn a_lost_session_is_replaced_at_no_cost() {
    let mut scene = Scene::of(independent(&["a"]));
    scene.act("a", writes(A, Bug));
    let cost = scene.view().cost_usd;
    scene.act("a", Act::ends(CallEnd::SessionLost));
    assert_eq!((&scene.call("a").session, scene.correction("a").0), (&None, Class::CheckFailed));
    assert_eq!((scene.task("a").attempts, scene.view().cost_usd), (1, cost));
}

#[test]
fn critical_work_starts_on_the_frontier_and_a_role_may_have_its_own_ladder() {
    let scene = Scene::of(vec![TaskSpec { risk: Risk::Critical, ..change("a", &[]) }]);
    assert_eq!((scene.model("a"), scene.call("a").effort), ("large", Effort::High));

    for (ladder, third) in
        [(vec![], "medium"), (vec![Tier::fast(), Tier::frontier()], "large"), (vec![Tier::fast()], "small")]
    {
        let mut scene =
            Scene::with(vec![text("a", &[])], |spec| spec.roles.get_mut(&"scout".into()).unwrap().ladder = ladder);
        scene.act("a", Act::crashes());
        scene.act("a", Act::crashes());
        assert_eq!(scene.model("a"), third);
    }
}
