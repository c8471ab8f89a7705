//! Reading what workers have left in the queue.

use super::{Cluster, JobProgress};
use crate::{
    error::Result,
    journal::{self, Extras, Journal, now},
    log::OrLog,
};
use greenrail_core::{
    job::{CallEnd, CallOutcome, Job, Outcome},
    run::{Input, World},
};
use greenrail_store::queue::{JobAttempt, LeaseStatus};
use greenrail_types::ids::RunId;

pub(super) fn progress(attempt: &JobAttempt) -> JobProgress {
    attempt
        .reading
        .as_deref()
        .and_then(|text| serde_json::from_str(text).or_log("read the progress that a worker reported"))
        .unwrap_or_default()
}

fn reported(attempt: &JobAttempt) -> Option<Outcome> {
    Some(serde_json::from_str(attempt.outcome.as_deref()?).unwrap_or_else(|cause| Outcome::Broken {
        reason: format!(
            "the result from worker {} cannot be read ({cause}); run the same greenrail everywhere, and resume",
            attempt.worker
        ),
    }))
}

/// How an attempt ends its job, if it does. This is the fence: what a late one reports is never the job's outcome.
pub(super) fn ending(attempt: &JobAttempt, job: &Job) -> Option<Outcome> {
    match (attempt.standing, job) {
        (LeaseStatus::Current, _) => reported(attempt),
        (LeaseStatus::Late, Job::Call(_)) => {
            let JobProgress { reading, checkpoint, .. } = progress(attempt);
            let usage = reading.map(|reading| reading.usage).unwrap_or_default();
            let lost = CallOutcome::new(CallEnd::Lost { worker: attempt.worker.clone() });
            Some(Outcome::Call(Box::new(CallOutcome { usage, snapshot: checkpoint, ..lost })))
        }
        (LeaseStatus::Late, _) => Some(Outcome::Stopped),
    }
}

pub(super) fn late_result(attempt: &JobAttempt) -> Option<Input> {
    reported(attempt).filter(|_| attempt.standing == LeaseStatus::Late).map(|outcome| Input::Late(attempt.job, outcome))
}

/// Brings late results to the ledger of a run that has no coordinator, such as one that has ended.
pub(super) fn settle_unheld(cluster: &Cluster, id: &RunId) -> Result<()> {
    let Some(_guard) = cluster.store.hold(id)? else { return Ok(()) };
    let (mut run, next_seq) = journal::load(&*cluster.store, id)?;
    let mut news = cluster.queue()?.changed_attempts(id)?;
    news.retain(|attempt| !run.is_open(attempt.job));
    let world = World { now: now(), worked: run.worked(), skips: &[], memory: &[] };
    let mut records = Vec::new();
    for result in news.iter().filter_map(late_result) {
        records.extend(run.receive(result, &world).or_log("charge a late result").unwrap_or_default());
    }
    Journal::at(cluster.store.clone(), next_seq).append(&run, &records, Extras::default())?;
    Ok(cluster.queue()?.acknowledge(id, &news)?)
}
