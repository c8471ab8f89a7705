//! Reserves, grants and caps.

use super::*;
use greenrail_core::job::{CallEnd, CallOutcome, Outcome};
use greenrail_types::{money::Usage, time::Millis};

#[test]
fn a_call_waits_for_another_to_settle_and_the_run_waits_when_nothing_fits() {
    let mut scenario = Scenario::with(independent(&["a", "b", "c", "d"]), cap_at(100));
    assert!(scenario.warns("the projected cost, $1.80, is over the cap of $1.00"));
    assert_eq!(scenario.running(), ["a", "b"]);
    scenario.spend("a", 10);
    scenario.succeed("a");
    assert_eq!(scenario.running(), ["b", "c"]);
    assert_eq!(
        (scenario.finish(), scenario.waits(), scenario.view().cost_usd),
        (RunState::Waiting, vec![WaitKind::Budget], 1.0)
    );
    assert_eq!(scenario.view().next, ["greenrail resume run --max-cost USD"]);
    scenario.harness.send_commands(vec![raise_cap(145), RESUME]).unwrap();
    scenario.settle();
    assert_eq!(scenario.finish(), RunState::Verified);
}

#[test]
fn a_call_is_topped_up_as_far_as_the_cap_and_then_stopped_with_its_work_saved() {
    let mut scenario = Scenario::with(independent(&["a", "b"]), cap_at(300));
    assert!(scenario.call("a").grant.cost < Money::cents(200));
    (0..5).for_each(|_| scenario.spend("a", 50));
    assert_eq!(scenario.running(), ["a", "b"], "what `b` held beyond its reserve was taken back");
    scenario.spend("a", 50);
    assert_eq!((scenario.running(), scenario.failure("a").1), (vec!["b"], Some(Class::Budget)));
    scenario.succeed("b");
    assert_eq!((scenario.waits(), scenario.task("a").attempts), (vec![WaitKind::Budget], 0));
    assert!(scenario.task("a").saved.is_some());
}

#[test]
fn a_share_never_keeps_a_call_from_starting_whose_reserve_fits() {
    let dear = TaskSpec { tier: greenrail_types::ids::Tier::frontier(), ..change("b", &[]) };
    // With its judge, the cheap task is expected to take as long, and so goes first.
    let cheap = TaskSpec { judgment: Some(judgment()), ..change("a", &[]) };
    assert_eq!(Scenario::with(vec![cheap, dear], cap_at(145)).running(), ["a", "b"]);

    let scenario = Scenario::with(independent(&["a", "b", "c", "d"]), cap_at(200));
    assert!(scenario.calls().map(|(_, call, _)| call.grant.cost).eq([Money::cents(50); 4]));
    assert!(!scenario.harness.journal.iter().any(|record| matches!(record.event, Event::Granted { .. })));
}

#[test]
fn the_token_cap_binds_likewise() {
    let mut scenario = Scenario::with(independent(&["a", "b"]), |spec| spec.config.run.max_tokens = Some(100_000));
    assert_eq!(scenario.running(), ["a"]);
    assert_eq!(
        (scenario.finish(), scenario.view().next),
        (RunState::Waiting, vec!["greenrail resume run --max-tokens N".into()])
    );
}

#[test]
fn a_review_has_its_reserve_from_the_start() {
    let tasks = || vec![change("a", &[]), review("r", &["a"])];
    let scenario = Scenario::with(tasks(), cap_at(144));
    assert!(scenario.running().is_empty() && scenario.view().waiting[0].question.contains("its required review $1.00"));

    let mut scenario = Scenario::with(tasks(), cap_at(145));
    assert_eq!(scenario.call("a").grant.cost, Money::cents(45));
    assert_eq!(scenario.finish(), RunState::Verified);
}

#[test]
fn judges_get_their_reserves_first() {
    let tasks = vec![TaskSpec { judgment: Some(judgment()), ..change("a", &[]) }, change("b", &[]), change("c", &[])];
    let mut scenario = Scenario::with(tasks, |spec| spec.config.run.parallel = 1);
    scenario.succeed("a");
    scenario.succeed("b");
    assert_eq!((scenario.running(), scenario.call("a").role.as_str()), (vec!["a"], "reviewer"));
}

#[test]
fn no_figure_lowers_the_total() {
    let mut scenario = Scenario::of(independent(&["a"]));
    scenario.act("a", Act::crashes());
    assert_eq!(scenario.view().cost_usd, 0.45, "a call that reports nothing is charged its reserve");

    scenario.harness.spend(scenario.open("a").0, 0, Money::from_usd(-5.0));
    scenario.act("a", Act::crashes());
    assert_eq!(scenario.view().cost_usd, 0.9, "nor does a negative figure count as a report");

    scenario.spend("a", 200);
    let forgetful = CallOutcome { usage: Usage::default(), ..CallOutcome::new(CallEnd::Stopped) };
    scenario.harness.end(scenario.open("a").0, Outcome::Call(Box::new(forgetful)));
    scenario.settle();
    assert_eq!(scenario.view().cost_usd, 2.9, "what was seen stands, though the call's end has lost it");

    scenario.harness.spend(scenario.open("a").0, u64::MAX, Money::from_usd(f64::INFINITY));
    scenario.settle();
    assert_eq!((scenario.waits(), scenario.view().cost_usd), (vec![WaitKind::Budget], Money(u64::MAX).usd()));
}

#[test]
fn what_was_spent_while_no_coordinator_lived_is_counted_once() {
    let mut scenario = Scenario::of(independent(&["a"]));
    scenario.spend("a", 10);
    scenario.harness.crash();
    scenario.harness.spend(scenario.open("a").0, 1, Some(Money::cents(20)));
    scenario.tell(RESUME);
    assert_eq!(
        (scenario.finish(), scenario.view().cost_usd, scenario.task("a").invocations),
        (RunState::Verified, 0.3, 1)
    );
}

#[test]
fn a_subscription_counts_only_against_a_cap_that_the_user_set() {
    for (is_set, state) in [(false, RunState::Verified), (true, RunState::Waiting)] {
        let mut scenario = Scenario::with(independent(&["a"]), |spec| {
            spec.config.models.values_mut().for_each(|model| model.agent = "plan".into());
            spec.config.run.max_cost_is_set = is_set;
        });
        scenario.spend("a", 2000);
        assert_eq!((scenario.finish(), scenario.view().subscription_usd), (state, 20.0));
    }
}

#[test]
fn an_unpriced_model_is_never_shown_as_free_and_holds_a_reserve_only_if_given_one() {
    for (reserve, running, unpriced, cost) in [(None, 2, 2, 0.0), (Some(Money::cents(1)), 1, 0, 0.01)] {
        let mut scenario = Scenario::with(independent(&["a", "b"]), |spec| {
            spec.config.models.values_mut().for_each(|model| {
                model.price = None;
                model.reserve = reserve;
            });
            cap_at(1)(spec);
        });
        assert_eq!(scenario.running().len(), running);
        scenario.finish();
        assert_eq!((scenario.view().unpriced_calls, scenario.view().cost_usd), (unpriced, cost));
    }
}

#[test]
fn the_timeout_counts_working_time_and_stops_calls() {
    let mut scenario = Scenario::with(independent(&["a"]), |spec| spec.config.run.timeout = Some(Millis::minutes(10)));
    scenario.act("a", Act::asks(&[question("which")]));
    scenario.harness.pass_time(Millis::minutes(600));
    scenario.tell(answer("d1", "x"));
    assert_eq!(scenario.harness.next_deadline(), Some(Millis::minutes(10)));
    scenario.spend("a", 1);
    scenario.harness.pass_time(Millis::minutes(10));
    scenario.settle();
    assert_eq!((scenario.waits(), scenario.task("a").files_changed), (vec![WaitKind::Budget], 1));
}

#[test]
fn a_lost_call_keeps_its_grant_until_its_late_result_is_charged() {
    let mut scenario = Scenario::with(independent(&["a"]), |spec| {
        cap_at(100)(spec);
        spec.config.run.on_workers = true;
    });
    let lost = scenario.open("a").0;
    let grant = scenario.call("a").grant.cost;
    assert!(Money::cents(55) < grant && grant < Money::cents(60), "a quarter of what is free, on top of the reserve");
    scenario.spend("a", 10);
    scenario.harness.lose(lost);
    scenario.settle();
    assert_eq!((scenario.waits(), scenario.view().cost_usd), (vec![WaitKind::Budget], 0.1));
    assert!(scenario.warns("a call of a was lost with worker w, and may have cost up to $0.49 more"));
    assert!(scenario.task("a").saved.is_some() && scenario.task("a").attempts == 0);

    scenario.harness.spend_while_lost(lost, 1000);
    // A report that is heard twice is charged once.
    assert!(scenario.harness.report_late(lost) && scenario.harness.report_late(lost));
    scenario.settle();
    let charged = scenario.view().cost_usd;
    assert!(0.1 < charged && charged < 0.2 && !scenario.warns("was lost"), "{charged}");
    scenario.harness.send_commands(vec![RESUME]).unwrap();
    scenario.settle();
    assert_eq!(scenario.brief("a").feedback, [Feedback::Interrupted]);
    assert_eq!(scenario.finish(), RunState::Verified);
}

#[test]
fn a_call_over_its_grant_does_not_wait_for_money_that_a_stalled_call_holds() {
    let mut scenario = Scenario::with(independent(&["a", "b"]), cap_at(400));
    scenario.harness.stall(scenario.open("b").0, &writes(B, Sound));
    scenario.settle();
    scenario.spend("a", 300);
    assert_eq!((scenario.state(), scenario.waits()), (RunState::Waiting, vec![WaitKind::Environment]));
    scenario.tell(RESUME);
    assert_eq!(scenario.task("b").state, TaskState::Done);
}
