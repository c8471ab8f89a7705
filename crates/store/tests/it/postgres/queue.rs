//! Jobs between coordinators and workers.

use super::{Team, until};
use crate::suite::{TestStore, new_run, with_run};
use greenrail_store::{Error, queue::*};
use greenrail_types::{
    ids::{JobId, RunId},
    money::{Amount, Money},
    time::Millis,
};
use std::{iter, thread};

pub(super) const HOUR: Millis = Millis::minutes(60);

pub(super) fn job(id: u32) -> NewJob {
    NewJob { id: JobId(id), need: "check".into(), order: format!("order {id}"), rules: RulesId(1), preferred: None }
}

pub(super) fn info(name: &str) -> WorkerInfo {
    WorkerInfo { name: name.into(), version: "1".into(), slots: 2, offers: vec!["check".into()], draining: false }
}

pub(super) fn claim(queue: &dyn Queue, worker: &str) -> Option<Lease> {
    queue.claim(worker, &["check".into()], HOUR).unwrap().map(|claim| claim.lease)
}

#[test]
fn a_job_goes_to_a_fit_worker_and_its_reports_come_back() {
    let team = Team::new();
    let (store, id) = with_run(&team);
    let other = team.open();
    let queue = store.queue().unwrap();
    let worker = other.queue().unwrap();
    let rules = queue.put_rules(&id, "rules").unwrap();
    assert_eq!(queue.put_rules(&id, "rules").unwrap(), rules);
    assert_ne!(queue.put_rules(&id, "others").unwrap(), rules);
    let guard = store.hold(&id).unwrap().unwrap();
    let work = worker.listen_for_work().unwrap();
    let signals = worker.listen_for_signals("w").unwrap();

    let call = [NewJob { need: "claude".into(), rules, ..job(1) }];
    queue.enqueue(&id, &call).unwrap();
    assert!(work.wakeups().recv());
    assert_eq!(claim(worker, "w"), None);
    queue.signal(&id, JobId(1), Signal::RefuseGrant).unwrap();
    let claimed = worker.claim("w", &["check".into(), "claude".into()], HOUR).unwrap().unwrap();
    let lease = claimed.lease.clone();
    assert_eq!((claimed.order.as_str(), claimed.signals.grant_refused), ("order 1", true));
    assert_eq!(worker.rules(claimed.rules).unwrap().unwrap(), "rules");
    assert_eq!(worker.claimed(&lease).unwrap(), Some(claimed));

    let grant = Amount { cost: Money(5), tokens: u64::MAX };
    for signal in [Signal::Grant(grant), Signal::Stop] {
        queue.signal(&id, lease.job, signal).unwrap();
    }
    assert!(signals.wakeups().recv());
    let all = JobSignals { stop: true, grant: Some(grant), grant_refused: true };
    assert_eq!(worker.held_by("w").unwrap(), [(lease.clone(), all)]);

    assert_eq!(worker.report(&lease, "spent").unwrap(), LeaseStatus::Current);
    assert!(guard.wakeups().recv());
    let first = queue.changed_attempts(&id).unwrap();
    assert_eq!(worker.finish(&lease, "done").unwrap(), LeaseStatus::Current);
    assert!(guard.wakeups().recv());
    queue.acknowledge(&id, &first).unwrap();
    let news = queue.changed_attempts(&id).unwrap();
    assert_eq!((news[0].reading.as_deref(), news[0].outcome.as_deref()), (Some("spent"), Some("done")));
    queue.acknowledge(&id, &news).unwrap();

    worker.finish(&lease, "again").unwrap();
    queue.enqueue(&id, &call).unwrap();
    assert_eq!(worker.heartbeat(&info("w"), std::slice::from_ref(&lease), HOUR).unwrap(), []);
    assert_eq!((queue.changed_attempts(&id).unwrap(), queue.attempts(&id, lease.job).unwrap()), (vec![], news));
    assert_eq!(queue.counts().unwrap(), Counts { ended: 1, ..Counts::default() });
}

#[test]
fn many_workers_claim_each_job_once() {
    let team = Team::new();
    let (store, id) = with_run(&team);
    store.queue().unwrap().enqueue(&id, &(1..=300).map(job).collect::<Vec<_>>()).unwrap();
    let work = || {
        let store = team.open();
        iter::from_fn(|| claim(store.queue().unwrap(), "w")).map(|lease| lease.job.0).collect::<Vec<_>>()
    };
    let mut claimed = thread::scope(|scope| [(); 8].map(|()| scope.spawn(work)).map(|it| it.join().unwrap())).concat();
    claimed.sort_unstable();
    assert_eq!(claimed, (1..=300).collect::<Vec<_>>());
}

#[test]
fn runs_take_turns_and_so_do_needs() {
    let team = Team::new();
    let store = team.open();
    let queue = store.queue().unwrap();
    let enqueue = |run: &str, jobs: Vec<NewJob>| {
        store.create(&new_run(run, "repo", 1)).unwrap();
        queue.enqueue(&run.into(), &jobs).unwrap();
    };
    let runs = |count| (0..count).map(|_| claim(queue, "w").unwrap().run.to_string()).collect::<String>();
    // A job that nobody takes must not hold the rounds back.
    enqueue("x", vec![NewJob { need: "absent".into(), ..job(1) }]);
    enqueue("a", (1..=50).map(job).collect());
    assert_eq!(runs(10), "aaaaaaaaaa");
    enqueue("b", (1..=3).map(job).collect());
    enqueue("c", vec![job(1)]);
    queue.enqueue(&"c".into(), &[job(2)]).unwrap();
    assert_eq!(runs(10), "abcabcabaa");

    let either = || queue.claim("w", &["check".into(), "absent".into()], HOUR).unwrap().unwrap().need;
    assert_ne!(either(), either());
}

#[test]
fn runs_that_queue_one_job_at_a_time_do_not_starve_a_wide_one() {
    let team = Team::new();
    let store = team.open();
    let queue = store.queue().unwrap();
    for (run, jobs) in [("w", 3), ("a", 1), ("b", 1)] {
        store.create(&new_run(run, "repo", 1)).unwrap();
        queue.enqueue(&run.into(), &(1..=jobs).map(job).collect::<Vec<_>>()).unwrap();
    }
    let serve = |_| {
        let lease = claim(queue, "w").unwrap();
        if lease.run.as_str() != "w" {
            queue.enqueue(&lease.run, &[job(lease.job.0 + 1)]).unwrap();
        }
        lease.run.to_string()
    };
    assert_eq!((0..11).map(serve).collect::<String>(), "wabwabwabab");
}

#[test]
fn a_late_attempt_is_kept_and_never_counts() {
    let team = Team::new();
    let (store, id) = with_run(&team);
    let queue = store.queue().unwrap();
    queue.enqueue(&id, &[job(1), job(2), job(3)]).unwrap();
    let guard = store.hold(&id).unwrap().unwrap();
    let leases = [(); 3].map(|()| queue.claim("w", &["check".into()], Millis(1)).unwrap().unwrap().lease);
    until(|| queue.open_jobs(Some(&id)).unwrap().iter().all(|job| job.worker.is_none()));
    assert!(queue.cancel(&id, JobId(3)).unwrap() && guard.wakeups().recv());
    queue.report(&leases[0], "spent").unwrap();
    queue.acknowledge(&id, &queue.changed_attempts(&id).unwrap()).unwrap();

    // It renews the second in time, and so ends the first.
    assert_eq!(queue.heartbeat(&info("w"), &leases[1..], HOUR).unwrap(), leases[2..]);
    let seen = || {
        let news = queue.changed_attempts(&id).unwrap();
        queue.acknowledge(&id, &news).unwrap();
        news.into_iter().map(|it| (it.job.0, it.standing, it.reading, it.outcome)).collect::<Vec<_>>()
    };
    assert_eq!(seen(), [(1, LeaseStatus::Late, Some("spent".into()), None)]);
    assert_eq!(claim(queue, "other"), None);
    assert_eq!(queue.report(&leases[0], "more").unwrap(), LeaseStatus::Late);
    assert_eq!([(); 2].map(|()| queue.finish(&leases[0], "done").unwrap()), [LeaseStatus::Late; 2]);
    assert_eq!(seen(), [(1, LeaseStatus::Late, Some("more".into()), Some("done".into()))]);
    assert_eq!(queue.workers().unwrap()[0].jobs, leases[1..2]);
    assert_eq!(queue.counts().unwrap(), Counts { leased: 1, ended: 2, late_attempts: 2, ..Counts::default() });
}

#[test]
fn a_job_is_handed_back_or_cancelled_only_while_nothing_was_spent_on_it() {
    let team = Team::new();
    let (store, id) = with_run(&team);
    let queue = store.queue().unwrap();
    queue.enqueue(&id, &[job(1), job(2)]).unwrap();
    assert_eq!([(); 2].map(|()| queue.cancel(&id, JobId(2)).unwrap()), [true; 2]);
    let first = claim(queue, "a").unwrap();
    assert!(!queue.cancel(&id, first.job).unwrap());
    queue.release(&first).unwrap();
    assert_eq!((queue.changed_attempts(&id).unwrap(), queue.open_jobs(None).unwrap()[0].attempts), (vec![], 0));

    let second = claim(queue, "b").unwrap();
    assert_eq!((second.job, second.fence), (first.job, Fence(2)));
    queue.release(&first).unwrap();
    assert_eq!(queue.finish(&first, "stale").unwrap(), LeaseStatus::Late);
    assert_eq!(queue.report(&second, "spent").unwrap(), LeaseStatus::Current);
    queue.release(&second).unwrap();
    assert_eq!((queue.changed_attempts(&id).unwrap()[0].standing, claim(queue, "c")), (LeaseStatus::Late, None));
}

#[test]
fn a_preferred_worker_is_waited_for_unless_it_is_slow_draining_or_gone() {
    let team = Team::new();
    let (store, id) = with_run(&team);
    let queue = store.queue().unwrap();
    let beat = |info: WorkerInfo| queue.heartbeat(&info, &[], HOUR).unwrap();
    let prefer = |number, worker: &str, wait| {
        let preferred = Some(WorkerPreference { worker: worker.into(), wait });
        queue.enqueue(&id, &[NewJob { preferred, ..job(number) }]).unwrap();
    };
    let others = || iter::from_fn(|| claim(queue, "other")).map(|lease| lease.job.0).collect::<Vec<_>>();
    for name in ["kept", "slow", "drains", "leaves"] {
        beat(info(name));
    }
    for (number, worker, wait) in
        [(1, "kept", HOUR), (2, "slow", Millis(0)), (3, "drains", HOUR), (4, "leaves", HOUR), (5, "unknown", HOUR)]
    {
        prefer(number, worker, wait);
    }
    assert_eq!(others(), [5]);
    beat(info("other"));
    assert_eq!(others(), [2]);
    beat(WorkerInfo { draining: true, ..info("drains") });
    assert_eq!(others(), [3]);
    queue.unregister_worker("leaves").unwrap();
    assert_eq!(others(), [4]);
    assert_eq!(claim(queue, "kept").unwrap().job, JobId(1));

    queue.heartbeat(&info("slow"), &[], Millis(0)).unwrap();
    let workers: Vec<_> = queue.workers().unwrap().into_iter().map(|it| (it.info.name, it.alive)).collect();
    assert_eq!(
        workers,
        [("drains", true), ("kept", true), ("other", true), ("slow", false)].map(|(n, a)| (n.into(), a))
    );
}

#[test]
fn logs_are_bounded_and_all_goes_with_the_run() {
    let team = Team::new();
    let (store, id) = with_run(&team);
    let queue = store.queue().unwrap();
    let rules = queue.put_rules(&id, "rules").unwrap();
    queue.enqueue(&id, &[job(1), job(2)]).unwrap();
    let lease = claim(queue, "w").unwrap();
    for (offset, bytes) in [(0, "a\0b"), (3, "lost"), (7, "too"), (3, "cd"), (3, "cd"), (5, "e")] {
        queue.write_log(&lease, "out", offset, bytes.as_bytes()).unwrap();
    }
    let read = |offset| String::from_utf8(queue.read_log(&lease, "out", offset).unwrap()).unwrap();
    assert_eq!([0, 2, 3, 6, u64::MAX].map(read), ["a\0bcde", "bcde", "cde", "", ""]);
    queue.write_log(&lease, "big", 0, &vec![7; LOG_LIMIT as usize + 5]).unwrap();
    queue.write_log(&lease, "big", LOG_LIMIT + 5, b"more").unwrap();
    let files = |job| queue.log_files(&id, job).unwrap().into_iter().map(|it| (it.name, it.len)).collect::<Vec<_>>();
    assert_eq!(files(None), [("big".into(), LOG_LIMIT), ("out".into(), 6)]);
    assert_eq!(files(Some(JobId(2))), []);

    let signals = queue.listen_for_signals("w").unwrap();
    store.delete(&id).unwrap();
    assert!(signals.wakeups().recv());
    queue.write_log(&lease, "out", 6, b"f").unwrap();
    assert_eq!((files(None), queue.rules(rules).unwrap()), (vec![], None));
    assert_eq!(
        (queue.finish(&lease, "done").unwrap(), queue.counts().unwrap()),
        (LeaseStatus::Late, Counts::default())
    );
    assert!(matches!(queue.enqueue(&RunId::from("run"), &[job(3)]), Err(Error::NoSuchRun(_))));
}
