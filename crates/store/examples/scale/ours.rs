//! The store's own queue. Each worker has a store of its own and listens, as a `greenrail worker` does, and each run
//! has a holder that is woken, and reads and acknowledges the outcomes.

use crate::BYTES;
use anyhow::{Context, Result, ensure};
use greenrail_store::{
    NewRun, PgStore, Queue, Store, StoreGuard, Wakeups,
    queue::{LeaseStatus, NewJob},
};
use greenrail_testkit::postgres::Postgres;
use greenrail_types::{
    ids::{JobId, RunId},
    time::{Millis, Timestamp},
};
use std::{
    sync::Barrier,
    thread,
    time::{Duration, Instant},
};

const RUNS: usize = 8;
const NEEDS: [&str; 2] = ["agent", "check"];

pub(crate) struct Figures {
    pub jobs_a_second: f64,
    /// The mean, the median and the 99th percentile.
    pub claim_ms: [f64; 3],
}

fn open(server: &Postgres) -> Result<PgStore> {
    Ok(PgStore::open(&server.url(), &server.dir().join("unused"))?)
}

pub(crate) fn run(server: &Postgres, workers: usize, jobs: usize) -> Result<Figures> {
    let holder = open(server)?;
    let queue = holder.queue().context("no queue")?;
    server.sql("TRUNCATE runs, woken CASCADE")?;
    let mut held = Vec::new();
    let mut listeners = Vec::new();
    for id in (0..RUNS).map(|run| RunId::new(format!("bench-{run}"))) {
        held.push((id.clone(), holder.hold(&id)?.context("the run is held")?));

        holder.create(&NewRun {
            id: id.clone(),
            repo: String::new(),
            created: Timestamp(0),
            records: Vec::new(),
            summary: String::new(),
        })?;
        let rules = queue.put_rules(&id, "{}")?;
        let job = |(number, need): (u32, &&str)| NewJob {
            id: JobId(number),
            need: need.to_string(),
            order: "x".repeat(BYTES),
            rules,
            preferred: None,
        };
        queue.enqueue(&id, &(1..).zip(NEEDS.iter().cycle()).take(jobs / RUNS).map(job).collect::<Vec<_>>())?;
    }
    server.sql("ANALYZE jobs; CHECKPOINT")?;

    let stores = (0..workers).map(|_| open(server)).collect::<Result<Vec<_>>>()?;
    let names: Vec<_> = (0..workers).map(|number| format!("worker-{number}")).collect();
    for (store, name) in stores.iter().zip(&names) {
        listeners.push(store.queue().context("no queue")?.listen_for_signals(name)?);
    }
    let start = &Barrier::new(workers + 1);
    let (took, mut claims) = thread::scope(|scope| {
        let follow = |(id, guard): &(RunId, StoreGuard)| {
            let id = id.clone();
            let wakeups = guard.wakeups();
            scope.spawn(move || follow(queue, &id, &wakeups, jobs / RUNS))
        };
        let holders: Vec<_> = held.iter().map(follow).collect();
        let threads: Vec<_> =
            stores.iter().zip(&names).map(|(store, name)| scope.spawn(move || work(store, name, start))).collect();
        let began = Instant::now();
        start.wait();
        let claims: Result<Vec<_>> = threads.into_iter().map(|thread| thread.join().expect("no panic")).collect();
        // The holders would wait for ever for the jobs of a worker that failed.
        let claims = claims.inspect_err(|_| held.clear())?;
        holders.into_iter().try_for_each(|holder| holder.join().expect("no panic"))?;
        anyhow::Ok((began.elapsed(), claims.concat()))
    })?;
    ensure!(claims.len() == jobs && queue.counts()?.ended == jobs as u64, "not every job was done once");
    claims.sort();
    let mean = claims.iter().sum::<Duration>() / u32::try_from(jobs)?;
    let claim_ms = [mean, claims[jobs / 2], claims[jobs * 99 / 100]].map(|took| took.as_secs_f64() * 1000.0);
    drop((held, listeners, stores));
    drop(holder);
    // A store's listener leaves within a second, and the other side must not pay for it.
    while server.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'greenrail'")? != "0" {
        thread::sleep(Duration::from_millis(200));
    }
    Ok(Figures { jobs_a_second: jobs as f64 / took.as_secs_f64(), claim_ms })
}

fn follow(queue: &dyn Queue, id: &RunId, wakeups: &Wakeups, mut open_jobs: usize) -> Result<()> {
    while open_jobs > 0 && wakeups.recv() {
        let news = queue.changed_attempts(id)?;
        queue.acknowledge(id, &news)?;
        open_jobs -= news.len();
    }
    Ok(())
}

/// Gives how long each claim took.
fn work(store: &PgStore, name: &str, start: &Barrier) -> Result<Vec<Duration>> {
    start.wait();
    let queue = store.queue().context("no queue")?;
    let needs = NEEDS.map(String::from);
    let outcome = "x".repeat(BYTES);
    let mut claims = Vec::new();
    loop {
        let began = Instant::now();
        let Some(claim) = queue.claim(name, &needs, Millis::seconds(30))? else { return Ok(claims) };
        claims.push(began.elapsed());
        ensure!(queue.finish(&claim.lease, &outcome)? == LeaseStatus::Current, "an attempt was late");
    }
}
