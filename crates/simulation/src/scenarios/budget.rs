//! Reserves, grants and caps.

use super::*;
use crate::job::{CallEnd, CallOutcome, Outcome};
use greenrail_types::{money::Usage, time::Millis};

#[test]
fn a_call_waits_for_another_to_settle_and_the_run_waits_when_nothing_fits() {
    let mut scene = Scene::with(independent(&["a", "b", "c", "d"]), cap_at(100));
    assert!(scene.warns("the projected cost, $1.80, is over the cap of $1.00"));
    assert_eq!(scene.running(), ["a", "b"]);
    scene.spend("a", 10);
    scene.succeed("a");
    assert_eq!(scene.running(), ["b", "c"]);
    assert_eq!(
        (scene.finish(), scene.waits(), scene.view().cost_usd),
        (RunState::Waiting, vec![WaitKind::Budget], 1.0)
    );
    assert_eq!(scene.view().next, ["greenrail resume run --max-cost USD"]);
    scene.rig.obey(vec![raise_cap(145), RESUME]).unwrap();
    scene.settle();
    assert_eq!(scene.finish(), RunState::Verified);
}

#[test]
fn a_call_is_topped_up_as_far_as_the_cap_and_then_stopped_with_its_work_saved() {
    let mut scene = Scene::with(independent(&["a", "b"]), cap_at(300));
    assert!(scene.call("a").grant.cost < Money::cents(200));
    (0..5).for_each(|_| scene.spend("a", 50));
    assert_eq!(scene.running(), ["a", "b"], "what `b` held beyond its reserve was taken back");
    scene.spend("a", 50);
    assert_eq!((scene.running(), scene.failure("a").1), (vec!["b"], Some(Class::Budget)));
    scene.succeed("b");
    assert_eq!((scene.waits(), scene.task("a").attempts), (vec![WaitKind::Budget], 0));
    assert!(scene.task("a").saved.is_some());
}

#[test]
fn a_share_never_keeps_a_call_from_starting_whose_reserve_fits() {
    let dear = TaskSpec { tier: greenrail_types::ids::Tier::frontier(), ..change("b", &[]) };
    // With its judge, the cheap task is expected to take as long, and so goes first.
    let cheap = TaskSpec { judgment: Some(judgment()), ..change("a", &[]) };
    assert_eq!(Scene::with(vec![cheap, dear], cap_at(145)).running(), ["a", "b"]);

    let scene = Scene::with(independent(&["a", "b", "c", "d"]), cap_at(200));
    assert!(scene.calls().map(|(_, call, _)| call.grant.cost).eq([Money::cents(50); 4]));
    assert!(!scene.rig.journal.iter().any(|record| matches!(record.event, Event::Granted { .. })));
}

#[test]
fn the_token_cap_binds_likewise() {
    let mut scene = Scene::with(independent(&["a", "b"]), |spec| spec.config.run.max_tokens = Some(100_000));
    assert_eq!(scene.running(), ["a"]);
    assert_eq!(
        (scene.finish(), scene.view().next),
        (RunState::Waiting, vec!["greenrail resume run --max-tokens N".into()])
    );
}

#[test]
fn a_review_has_its_reserve_from_the_start() {
    let tasks = || vec![change("a", &[]), review("r", &["a"])];
    let scene = Scene::with(tasks(), cap_at(144));
    assert!(scene.running().is_empty() && scene.view().waiting[0].question.contains("its required review $1.00"));

    let mut scene = Scene::with(tasks(), cap_at(145));
    assert_eq!(scene.call("a").grant.cost, Money::cents(45));
    assert_eq!(scene.finish(), RunState::Verified);
}

#[test]
fn judges_get_their_reserves_first() {
    let tasks = vec![TaskSpec { judgment: Some(judgment()), ..change("a", &[]) }, change("b", &[]), change("c", &[])];
    let mut scene = Scene::with(tasks, |spec| spec.config.run.parallel = 1);
    scene.succeed("a");
    scene.succeed("b");
    assert_eq!((scene.running(), scene.call("a").role.as_str()), (vec!["a"], "reviewer"));
}

#[test]
fn no_figure_lowers_the_total() {
    let mut scene = Scene::of(independent(&["a"]));
    scene.act("a", Act::crashes());
    assert_eq!(scene.view().cost_usd, 0.45, "a call that reports nothing is charged its reserve");

    scene.rig.spend(scene.open("a").0, 0, Money::from_usd(-5.0));
    scene.act("a", Act::crashes());
    assert_eq!(scene.view().cost_usd, 0.9, "nor does a negative figure count as a report");

    scene.spend("a", 200);
    let forgetful = CallOutcome { usage: Usage::default(), ..CallOutcome::new(CallEnd::Stopped) };
    scene.rig.end(scene.open("a").0, Outcome::Call(Box::new(forgetful)));
    scene.settle();
    assert_eq!(scene.view().cost_usd, 2.9, "what was seen stands, though the call's end has lost it");

    scene.rig.spend(scene.open("a").0, u64::MAX, Money::from_usd(f64::INFINITY));
    scene.settle();
    assert_eq!((scene.waits(), scene.view().cost_usd), (vec![WaitKind::Budget], Money(u64::MAX).usd()));
}

#[test]
fn what_was_spent_while_no_coordinator_lived_is_counted_once() {
    let mut scene = Scene::of(independent(&["a"]));
    scene.spend("a", 10);
    scene.rig.crash();
    scene.rig.spend(scene.open("a").0, 1, Some(Money::cents(20)));
    scene.tell(RESUME);
    assert_eq!((scene.finish(), scene.view().cost_usd, scene.task("a").invocations), (RunState::Verified, 0.3, 1));
}

#[test]
fn a_subscription_counts_only_against_a_cap_that_the_user_set() {
    for (is_set, state) in [(false, RunState::Verified), (true, RunState::Waiting)] {
        let mut scene = Scene::with(independent(&["a"]), |spec| {
            spec.config.models.values_mut().for_each(|model| model.agent = "plan".into());
            spec.config.run.max_cost_is_set = is_set;
        });
        scene.spend("a", 2000);
        assert_eq!((scene.finish(), scene.view().subscription_usd), (state, 20.0));
    }
}

#[test]
fn an_unpriced_model_is_never_shown_as_free_and_holds_a_reserve_only_if_given_one() {
    for (reserve, running, unpriced, cost) in [(None, 2, 2, 0.0), (Some(Money::cents(1)), 1, 0, 0.01)] {
        let mut scene = Scene::with(independent(&["a", "b"]), |spec| {
            spec.config.models.values_mut().for_each(|model| {
                model.price = None;
                model.reserve = reserve;
            });
            cap_at(1)(spec);
        });
        assert_eq!(scene.running().len(), running);
        scene.finish();
        assert_eq!((scene.view().unpriced_calls, scene.view().cost_usd), (unpriced, cost));
    }
}

#[test]
fn the_timeout_counts_working_time_and_stops_calls() {
    let mut scene = Scene::with(independent(&["a"]), |spec| spec.config.run.timeout = Some(Millis::minutes(10)));
    scene.act("a", Act::asks(&[question("which")]));
    scene.rig.pass_time(Millis::minutes(600));
    scene.tell(answer("d1", "x"));
    assert_eq!(scene.rig.next_deadline(), Some(Millis::minutes(10)));
    scene.spend("a", 1);
    scene.rig.pass_time(Millis::minutes(10));
    scene.settle();
    assert_eq!((scene.waits(), scene.task("a").files_changed), (vec![WaitKind::Budget], 1));
}

#[test]
fn a_lost_call_keeps_its_grant_until_its_late_result_is_charged() {
    let mut scene = Scene::with(independent(&["a"]), |spec| {
        cap_at(100)(spec);
        spec.config.run.on_workers = true;
    });
    let lost = scene.open("a").0;
    let grant = scene.call("a").grant.cost;
    assert!(Money::cents(55) < grant && grant < Money::cents(60), "a quarter of what is free, on top of the reserve");
    scene.spend("a", 10);
    scene.rig.lose(lost);
    scene.settle();
    assert_eq!((scene.waits(), scene.view().cost_usd), (vec![WaitKind::Budget], 0.1));
    assert!(scene.warns("a call of a was lost with worker w, and may have cost up to $0.49 more"));
    assert!(scene.task("a").saved.is_some() && scene.task("a").attempts == 0);

    scene.rig.spend_astray(lost, 1000);
    // A report that is heard twice is charged once.
    assert!(scene.rig.report_late(lost) && scene.rig.report_late(lost));
    scene.settle();
    let charged = scene.view().cost_usd;
    assert!(0.1 < charged && charged < 0.2 && !scene.warns("was lost"), "{charged}");
    scene.rig.obey(vec![RESUME]).unwrap();
    scene.settle();
    assert_eq!(scene.brief("a").feedback, [Feedback::Interrupted]);
    assert_eq!(scene.finish(), RunState::Verified);
}

#[test]
fn a_call_over_its_grant_does_not_wait_for_money_that_a_stalled_call_holds() {
    let mut scene = Scene::with(independent(&["a", "b"]), cap_at(400));
    scene.rig.stall(scene.open("b").0, &writes(B, Sound));
    scene.settle();
    scene.spend("a", 300);
    assert_eq!((scene.state(), scene.waits()), (RunState::Waiting, vec![WaitKind::Environment]));
    scene.tell(RESUME);
    assert_eq!(scene.task("b").state, TaskState::Done);
}
