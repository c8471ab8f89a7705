//! Interprets the attempts at jobs that workers have recorded in the queue.

use super::{Cluster, JobProgress};
use crate::{
    error::{OrRefuse, Result},
    journal::{self, Extras, Journal, now},
    log::OrLog,
};
use greenrail_core::{
    cause::Problem,
    job::{CallEnd, CallOutcome, Job, Outcome},
    run::{Input, World, read_outcome},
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

fn reported(attempt: &JobAttempt, job: Option<&Job>) -> Option<Outcome> {
    let outcome = serde_json::from_str(attempt.outcome.as_deref()?).and_then(|outcome| read_outcome(job, outcome));
    Some(outcome.unwrap_or_else(|cause| Outcome::Broken {
        problem: Problem::UnreadableResult { worker: attempt.worker.clone(), detail: cause.to_string() },
    }))
}

/// The outcome that an attempt gives its job, if it ends the job. If the attempt's lease has run out, the job counts as
/// lost, and whatever the worker reports later is never used as its outcome.
pub(super) fn outcome_for_job(attempt: &JobAttempt, job: &Job) -> Option<Outcome> {
    match (attempt.standing, job) {
        (LeaseStatus::Current, _) => reported(attempt, Some(job)),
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
    if attempt.standing != LeaseStatus::Late {
        return None;
    }
    Some(Input::Late(attempt.job, reported(attempt, None)?))
}

/// Charges late results to a run that has no coordinator, such as one that has ended.
pub(super) fn charge_late_results(cluster: &Cluster, id: &RunId) -> Result<()> {
    let Some(_guard) = cluster.store.hold(id)? else { return Ok(()) };
    let (mut run, next_seq) = journal::load(&*cluster.store, id)?;
    let mut changed = cluster.queue()?.changed_attempts(id)?;
    changed.retain(|attempt| !run.jobs().is_open(attempt.job));
    let world = World::at(now(), run.clock().worked);
    let mut records = Vec::new();
    for result in changed.iter().filter_map(late_result) {
        records.extend(run.receive(result, &world).or_refuse(id).or_log("charge a late result").unwrap_or_default());
    }
    Journal::at(cluster.store.clone(), next_seq).append(&run, &records, Extras::default())?;
    Ok(cluster.queue()?.acknowledge(id, &changed)?)
}
