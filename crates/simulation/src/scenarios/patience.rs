//! A provider's bad minute, and its bad hour.

use super::*;
use crate::{agent::{Refusal, RefusalKind, Reset}, job::CallEnd};
use greenrail_types::time::Millis;

fn with_a_spare() -> Scene {
    Scene::with(independent(&["a"]), |spec| set_tiers(&mut spec.config, [&["s"], &["first", "second"], &["l"]]))
}

fn overloaded() -> Act {
    Act::is_refused(RefusalKind::Unavailable, None)
}

/// Lets a run sleep until it wakes by itself, and gives the seconds.
fn sleep(scene: &mut Scene) -> u64 {
    let sleep = scene.rig.next_deadline().expect("the run does not wake by itself");
    scene.rig.pass_time(sleep);
    scene.settle();
    sleep.0 / 1000
}

/// Refuses each call of `a` for as long as the run waits for the same model. Gives the pauses.
fn refuse_until_it_gives_up(scene: &mut Scene) -> Vec<u64> {
    let mut pauses = Vec::new();
    loop {
        scene.act("a", overloaded());
        if !scene.running().is_empty() || scene.rig.next_deadline().is_none() {
            return pauses;
        }
        pauses.push(sleep(scene));
    }
}

const BACKOFF: [u64; 10] = [2, 2, 4, 8, 16, 30, 30, 30, 30, 28];

#[test]
fn a_passing_error_is_slept_through_on_the_same_model() {
    let mut scene = with_a_spare();
    scene.act("a", overloaded());
    assert!(scene.rig.run.wants_coordinator() && scene.rig.run.notice(&mut Default::default()).is_none());
    assert_eq!((sleep(&mut scene), scene.model("a")), (2, "first"));
    scene.act("a", Act::is_refused(RefusalKind::RateLimit, Some(Reset::After(Millis::seconds(100)))));
    assert_eq!((sleep(&mut scene), scene.model("a")), (100, "first"));
    assert_eq!((scene.finish(), scene.task("a").attempts), (RunState::Verified, 0));
}

#[test]
fn only_a_lasting_refusal_fails_over_and_then_ends_the_sleep() {
    let mut scene = with_a_spare();
    assert_eq!((refuse_until_it_gives_up(&mut scene), scene.model("a")), (BACKOFF.to_vec(), "second"));
    assert_eq!((refuse_until_it_gives_up(&mut scene), scene.model("a")), (BACKOFF.to_vec(), "first"));
    // The first is still down, and is known to be.
    assert_eq!(refuse_until_it_gives_up(&mut scene), [0; 0]);
    assert_eq!((scene.waits(), scene.rig.next_deadline()), (vec![WaitKind::Quota], None));
    assert_eq!(scene.task("a").attempts, 0);
}

#[test]
fn skips_grow_up_to_their_setting() {
    let mut scene = Scene::of(independent(&["a"]));
    refuse_until_it_gives_up(&mut scene);
    scene.tell(Command::Resume { wait: true });
    let mut pauses = Vec::new();
    for _ in 0..4 {
        pauses.push(sleep(&mut scene));
        scene.act("a", overloaded());
    }
    assert_eq!(pauses, [180, 360, 600, 600]);
}

#[test]
fn an_answer_starts_the_patience_afresh_but_not_without_end() {
    let mut scene = Scene::of(independent(&["a"]));
    for _ in 0..50 {
        scene.spend("a", 1);
        scene.act("a", overloaded());
        assert_eq!(sleep(&mut scene), 2);
    }
    scene.spend("a", 1);
    scene.act("a", overloaded());
    assert_eq!((scene.waits(), scene.rig.next_deadline()), (vec![WaitKind::Quota], None));
}

#[test]
fn the_agents_own_retries_count_and_an_unknown_model_gets_none() {
    for (may_pass, lasted) in [(true, Millis::minutes(3)), (false, Millis(0))] {
        let refusal = Refusal { kind: RefusalKind::Unavailable, message: "no".into(), resets: None, may_pass, lasted };
        let mut scene = with_a_spare();
        scene.act("a", Act::ends(CallEnd::Refused(refusal)));
        assert_eq!(scene.model("a"), "second");
    }
}

#[test]
fn a_usage_limit_fails_over_at_once_and_a_short_one_is_slept_through() {
    let limit = || Act::is_refused(RefusalKind::Quota, Some(Reset::After(Millis::minutes(1))));
    let mut scene = with_a_spare();
    scene.act("a", limit());
    assert_eq!(scene.model("a"), "second");
    scene.act("a", limit());
    assert_eq!((sleep(&mut scene), scene.finish()), (60, RunState::Verified));
}
