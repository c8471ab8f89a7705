//! A second worker is given the same orders, as after a kill of the coordinator.

use super::*;
use crate::options::Effect;
use greenrail_core::{cause::Output, job::CallEnd};
use greenrail_types::money::Money;

const WORK: &str = r#"echo >>"$SHARED/calls"; echo two >a.txt; echo '{"type":"usage","cost_usd":1}'"#;

#[test]
fn a_running_call_is_adopted_and_a_finished_one_read() {
    let world = World::new();
    let order = world.call("fix", |_| {});
    let run_config = world.scripted(&format!("{WORK}; {PAUSE}"));
    let first = world.run("r");
    first.worker.start(order.clone(), run_config.clone());
    world.await_pause();

    let second = world.run("r");
    let mut again = order.clone();
    let smaller = Amount { cost: Money::cents(300), tokens: 9 };
    if let Job::Call(call) = &mut again.job {
        call.grant = smaller;
    }
    second.worker.release_except(&|_| false);
    second.worker.start(again, run_config.clone());
    assert_eq!(second.reading().grant, smaller);
    world.unpause();
    let adopted = second.ended();
    assert_eq!(paths(&called(adopted).snapshot.unwrap()), ["a.txt"]);
    first.ended();

    // As if the coordinator had been killed before the snapshot.
    fs::remove_file(world.home.job(&"r".into(), order.id).join("outcome.json")).unwrap();
    let read_back = called(world.run("r").finish(order, run_config));
    assert_eq!((read_back.usage.cost, paths(&read_back.snapshot.unwrap())), (Some(Money::cents(100)), vec!["a.txt"]));
    assert_eq!(read(world.shared.join("calls")), "\n");
}

#[test]
fn a_lost_supervisor_loses_neither_work_nor_usage() {
    let world = World::new();
    let run = world.run("r");
    let script = format!("{WORK}; {PAUSE}");
    let order = world.call("fix", |_| {});
    let id = order.id;
    run.worker.start(order, world.scripted(&script));
    run.reading();
    world.await_pause();
    let marker = world.home.job(&"r".into(), id).join("agent/marker");
    world.sh(&format!("kill -9 {}", crate::files::read_json::<serde_json::Value>(&marker).unwrap()["pid"]));
    let call = called(run.ended());
    assert_eq!((call.end, call.usage.cost), (CallEnd::Stopped, Some(Money::cents(100))));
    assert_eq!(paths(&call.snapshot.unwrap()), ["a.txt"]);
}

#[test]
fn work_that_cannot_be_saved_is_kept_until_it_can() {
    let world = World::new();
    let run = world.run("r");
    // A ref under the snapshot's name keeps git from writing it.
    world.sh("git update-ref refs/greenrail/r/fix/1/blocker HEAD");
    let order = world.call("fix", |_| {});
    let run_config = world.scripted(WORK);
    assert!(matches!(run.finish(order.clone(), run_config.clone()), Outcome::Stalled { .. }));

    run.worker.release_except(&|_| false);
    run.worker.clean_up();
    assert!(broken(run.finish(world.call("fix", |_| {}), run_config.clone())).contains("not saved yet"));
    called(world.run("s").finish(world.call("other", |_| {}), world.scripted("true")));

    world.sh("git update-ref -d refs/greenrail/r/fix/1/blocker");
    assert_eq!(paths(&called(world.run("r").finish(order, run_config)).snapshot.unwrap()), ["a.txt"]);
    assert_eq!(read(world.shared.join("calls")), "\n");
}

#[test]
fn a_running_check_is_adopted_with_its_workspace_as_it_is() {
    let world = World::new();
    let order =
        world.check(&world.base, &format!(r#"echo >>"$SHARED/runs"; touch built; {PAUSE}; test -e built"#), |_| {});
    let first = world.run("r");
    let second = world.run("r");
    first.worker.start(order.clone(), world.run_config());
    world.await_pause();
    second.worker.clean_up();
    assert_eq!(crate::pool::trim(&world.home, 0, Effect::Preview, &|_| false).unwrap().trimmed, []);
    second.worker.start(order, world.run_config());
    checked(world.run("s").finish(world.check(&world.base, "true", |_| {}), world.run_config()));
    world.unpause();
    for run in [first, second] {
        assert_eq!(checked(run.ended()).output, Output::Empty);
    }
    assert_eq!(read(world.shared.join("runs")), "\n");
}

#[test]
fn a_fault_of_the_machine_that_an_earlier_worker_met_only_stops_the_job() {
    let world = World::new();
    // Every write to this device fails as on a full disk.
    let fill = |order: &Order, part: &str| {
        let dir = world.home.job(&"r".into(), order.id).join(part);
        fs::create_dir_all(&dir).unwrap();
        std::os::unix::fs::symlink("/dev/full", dir.join("output.log")).unwrap();
    };
    let check = world.check(&world.base, "echo checked", |_| {});
    fill(&check, "check");
    assert!(broken(world.run("r").finish(check.clone(), world.run_config())).contains("No space left"));
    assert_eq!(world.run("r").finish(check, world.run_config()), Outcome::Stopped);

    let call = world.call("fix", |_| {});
    fill(&call, "agent");
    let first = called(world.run("r").finish(call.clone(), world.scripted(WORK)));
    assert!(matches!(first.end, CallEnd::Broken { .. }), "{:?}", first.end);
    // As if the disk had been too full for the record.
    fs::remove_file(world.home.job(&"r".into(), call.id).join("outcome.json")).unwrap();
    let again = called(world.run("r").finish(call, world.scripted(WORK)));
    assert_eq!((again.end, paths(&again.snapshot.unwrap())), (CallEnd::Stopped, vec!["a.txt"]));
}
