//! Tools that are called while the process that holds the run is suspended.

use super::{
    as_seen,
    client::{Client, Transport},
    shop, with,
};
use crate::world::{assert_has, row};
use rustix::process::Signal;

#[test]
fn cancelling_stops_the_agents_and_says_so_unless_the_version_is_stale() {
    let world = shop("note_process agent; hold x");
    let is_at_work = || !world.noted_processes("agent").is_empty();
    let running = world.spawn(&format!("--json {}", world.one_task("r")));
    world.wait_for_hold("x");
    running.signal(Signal::STOP);
    let run = world.status_until("r", |run| run["warnings"].to_string().contains("is suspended"));
    let cancel = with(as_seen(&run), "reason", "Not now");

    let mut client = Client::plain(&world, Transport::Stdio);
    assert_has(client.refused("cancel_run", with(cancel.clone(), "expected_version", 99)), "not 99");
    assert!(is_at_work());
    assert_has(client.refused("cancel_run", cancel), "its agents and checks are stopped");
    assert!(!is_at_work());
    assert_eq!(row(&running.stop(Signal::CONT).json(), "state abort_reason"), "aborted Not now");
}
