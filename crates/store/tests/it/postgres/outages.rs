//! Restarts, cut connections and lost answers.

use super::{
    Team,
    queue::{HOUR, claim, info, job},
    relay::Relay,
    until,
};
use crate::suite::{TestStore, new_run, step, with_run};
use greenrail_store::{Error, PgStore, Store, queue::LeaseStatus};
use greenrail_types::ids::RunId;
use std::{thread, time::Duration};

#[test]
fn a_write_whose_answer_is_lost_is_made_once() {
    let team = Team::new();
    let id = RunId::from("run");
    let relay = Relay::to(&team.server);
    let store = team.open_at(&relay.url).unwrap();
    let _guard = store.hold(&id).unwrap().unwrap();
    assert_eq!(relay.losing("COMMIT", || store.create(&new_run("run", "repo", 1))).unwrap(), 1);
    assert_eq!(relay.losing("COMMIT", || store.append(&id, 1, &step("1"))).unwrap(), 2);
    // Before its commit, this time.
    assert_eq!(relay.losing("UPDATE 1", || store.append(&id, 2, &step("2"))).unwrap(), 3);
    assert_eq!(store.records(&id, 0).unwrap().iter().map(|it| &it.json).collect::<Vec<_>>(), ["0", "1", "2"]);
    let entry = relay.losing("COMMIT", || store.send(&id, "once")).unwrap();
    assert_eq!(store.pending(&id).unwrap().iter().map(|it| it.id).collect::<Vec<_>>(), [entry]);
    assert!(relay.losing("COMMIT", || store.withdraw(entry)).unwrap());

    let queue = store.queue().unwrap();
    queue.enqueue(&id, &[job(1), job(2)]).unwrap();
    let lease = relay.losing("UPDATE 1", || claim(queue, "w")).unwrap();
    assert_eq!((lease.job.0, queue.counts().unwrap().leased), (1, 1));
    assert_eq!(relay.losing("CALL", || queue.finish(&lease, "done")).unwrap(), LeaseStatus::Current);
    assert_eq!(queue.changed_attempts(&id).unwrap()[0].revision, 1);
    assert!(team.open().hold(&id).unwrap().is_none());
}

#[test]
fn holders_listeners_and_writers_ride_out_a_crash() {
    let mut team = Team::new();
    let (store, id) = with_run(&team);
    let other = team.open();
    let guard = store.hold(&id).unwrap().unwrap();
    let work = other.queue().unwrap().listen_for_work().unwrap();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| assert!(other.wait_free(&id, crate::suite::PATIENCE).unwrap()));
        until(|| team.sql("SELECT count(*) FROM pg_stat_activity WHERE query LIKE '%FROM pg_locks%'") != "1");
        team.server.crash().unwrap();
        let sender = scope.spawn(|| other.send(&id, "sent while it was down").unwrap());
        team.server.resume().unwrap();
        let entry = sender.join().unwrap();
        assert!(work.wakeups().recv() && guard.wakeups().recv());
        assert_eq!(store.pending(&id).unwrap()[0].id, entry);
        // With no write of the holder's to set it off.
        until(|| other.is_held(&id).unwrap());
        assert_eq!(store.append(&id, 1, &step("1")).unwrap(), 2);
        store.queue().unwrap().enqueue(&id, &[job(1)]).unwrap();
        assert!(work.wakeups().recv() && !waiter.is_finished());
        drop(guard);
    });
}

#[test]
fn a_holder_that_was_cut_off_goes_on_unless_another_has_taken_its_run() {
    let team = Team::new();
    let (other, id) = with_run(&team);
    let relay = Relay::to(&team.server);
    let holder = team.open_at(&relay.url).unwrap();
    let guard = holder.hold(&id).unwrap().unwrap();
    relay.cut();
    relay.restore();
    assert_eq!(holder.append(&id, 1, &step("1")).unwrap(), 2);
    assert!(other.hold(&id).unwrap().is_none());

    relay.cut();
    // What the server's keepalives do in the end.
    team.sql("SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory'");
    let _taken = other.hold(&id).unwrap().unwrap();
    relay.restore();
    while holder.pending(&id).is_ok() {
        assert!(guard.wakeups().recv());
    }
    let message = holder.append(&id, 2, &step("2")).unwrap_err().to_string();
    assert!(message.starts_with("another process took over run while"), "{message}");
    drop(guard);
    assert!(holder.is_held(&id).unwrap());
    assert_eq!(other.append(&id, 2, &step("2")).unwrap(), 3);
}

#[test]
fn a_lease_that_ran_out_while_the_server_was_down_runs_once_more() {
    let mut team = Team::new();
    let (store, id) = with_run(&team);
    let queue = store.queue().unwrap();
    queue.enqueue(&id, &[job(1)]).unwrap();
    let lease = claim(queue, "w").unwrap();
    team.sql("UPDATE jobs SET renewed = now() - interval '1 day'");
    team.server.restart().unwrap();
    queue.heartbeat(&info("other"), &[], HOUR).unwrap();
    assert!(!queue.cancel(&id, lease.job).unwrap());
    assert_eq!(queue.finish(&lease, "done").unwrap(), LeaseStatus::Current);
}

#[test]
fn a_server_that_stays_away_is_named_and_used_again_when_it_is_back() {
    let mut team = Team::new();
    let store = PgStore::open_with_timeout(&team.server.url(), team.local.path(), Duration::from_millis(50)).unwrap();
    team.server.stop().unwrap();
    assert!(matches!(store.create(&new_run("run", "repo", 1)), Err(Error::Unreachable { .. })));
    team.server.resume().unwrap();
    assert_eq!(store.create(&new_run("run", "repo", 1)).unwrap(), 1);
}
