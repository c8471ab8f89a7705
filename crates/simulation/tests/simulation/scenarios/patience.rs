//! A provider's bad minute, and its bad hour.

use super::*;
use greenrail_core::{
    cause::{ProviderRefusal, RefusalKind, Reset},
    job::CallEnd,
    run::rules,
};
use greenrail_types::time::Millis;
use greenrail_view::Notice;

fn with_a_spare() -> Scenario {
    Scenario::with(independent(&["a"]), |spec| set_tiers(&mut spec.config, [&["s"], &["first", "second"], &["l"]]))
}

fn overloaded() -> Act {
    Act::is_refused(RefusalKind::Unavailable, None)
}

/// Lets a run sleep until it wakes by itself, and gives the seconds.
fn sleep(scenario: &mut Scenario) -> u64 {
    let sleep = scenario.harness.next_deadline().expect("the run does not wake by itself");
    scenario.harness.pass_time(sleep);
    scenario.settle();
    sleep.0 / 1000
}

/// Refuses each call of `a` for as long as the run waits for the same model. Gives the pauses.
fn refuse_until_it_gives_up(scenario: &mut Scenario) -> Vec<u64> {
    let mut pauses = Vec::new();
    loop {
        scenario.act("a", overloaded());
        if !scenario.running().is_empty() || scenario.harness.next_deadline().is_none() {
            return pauses;
        }
        pauses.push(sleep(scenario));
    }
}

const BACKOFF: [u64; 10] = [2, 2, 4, 8, 16, 30, 30, 30, 30, 28];

#[test]
fn a_passing_error_is_slept_through_on_the_same_model() {
    let mut scenario = with_a_spare();
    scenario.act("a", overloaded());
    assert!(
        rules::wants_coordinator(&scenario.harness.run)
            && Notice::due(&scenario.harness.run, &mut Default::default()).is_none()
    );
    assert_eq!((sleep(&mut scenario), scenario.model("a")), (2, "first"));
    scenario.act("a", Act::is_refused(RefusalKind::RateLimit, Some(Reset::After(Millis::seconds(100)))));
    assert_eq!((sleep(&mut scenario), scenario.model("a")), (100, "first"));
    assert_eq!((scenario.finish(), scenario.task("a").attempts), (RunState::Verified, 0));
}

#[test]
fn only_a_lasting_refusal_fails_over_and_then_ends_the_sleep() {
    let mut scenario = with_a_spare();
    assert_eq!((refuse_until_it_gives_up(&mut scenario), scenario.model("a")), (BACKOFF.to_vec(), "second"));
    assert_eq!((refuse_until_it_gives_up(&mut scenario), scenario.model("a")), (BACKOFF.to_vec(), "first"));
    // The first is still down, and is known to be.
    assert_eq!(refuse_until_it_gives_up(&mut scenario), [0; 0]);
    assert_eq!((scenario.waits(), scenario.harness.next_deadline()), (vec![WaitKind::Quota], None));
    assert_eq!(scenario.task("a").attempts, 0);
}

#[test]
fn cooldowns_grow_up_to_their_setting() {
    let mut scenario = Scenario::of(independent(&["a"]));
    refuse_until_it_gives_up(&mut scenario);
    scenario.tell(Command::Resume { wait: true });
    let mut pauses = Vec::new();
    for _ in 0..4 {
        pauses.push(sleep(&mut scenario));
        scenario.act("a", overloaded());
    }
    assert_eq!(pauses, [180, 360, 600, 600]);
}

#[test]
fn an_answer_starts_the_patience_afresh_but_not_without_end() {
    let mut scenario = Scenario::of(independent(&["a"]));
    for _ in 0..50 {
        scenario.spend("a", 1);
        scenario.act("a", overloaded());
        assert_eq!(sleep(&mut scenario), 2);
    }
    scenario.spend("a", 1);
    scenario.act("a", overloaded());
    assert_eq!((scenario.waits(), scenario.harness.next_deadline()), (vec![WaitKind::Quota], None));
}

#[test]
fn the_agents_own_retries_count_and_an_unknown_model_gets_none() {
    for (may_pass, lasted) in [(true, Millis::minutes(3)), (false, Millis(0))] {
        let refusal = ProviderRefusal {
            kind: RefusalKind::Unavailable,
            cause: refusal_cause(RefusalKind::Unavailable),
            resets: None,
            may_pass,
            lasted,
        };
        let mut scenario = with_a_spare();
        scenario.act("a", Act::ends(CallEnd::Refused(refusal)));
        assert_eq!(scenario.model("a"), "second");
    }
}

#[test]
fn a_usage_limit_fails_over_at_once_and_a_short_one_is_slept_through() {
    let limit = || Act::is_refused(RefusalKind::Quota, Some(Reset::After(Millis::minutes(1))));
    let mut scenario = with_a_spare();
    scenario.act("a", limit());
    assert_eq!(scenario.model("a"), "second");
    scenario.act("a", limit());
    assert_eq!((sleep(&mut scenario), scenario.finish()), (60, RunState::Verified));
}
