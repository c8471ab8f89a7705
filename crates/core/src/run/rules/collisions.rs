//! Keeps a car's suite from failing, or being failed by, its proof or its run with tests put back. That happens if the
//! tests need one port or one database.
//!
//! They start side by side, since most suites do not mind. But a failure on either side stands only once it has been
//! seen without the other.

use super::step::Step;
use crate::{
    job::{CheckJob, Job, ProveJob, Suite},
    run::state::{CheckCacheKey, Run, Task},
};
use greenrail_types::{check::Check, ids::Oid};

/// Whether the proof of this task's work on `tree` needs its suites to itself.
pub(super) fn proof_runs_alone(run: &Run, task: &Task, tree: &Oid, suites: &[Suite]) -> bool {
    let earlier = task.attempt.trial.as_deref().filter(|(job, _)| job.tree == *tree);
    // Without a second run, nothing would tell a collision from a failure.
    run.config().limits.flake_reruns == 0
        || suites.iter().any(|suite| run.checks().was_flaky(&suite.check))
        || earlier.is_some_and(|(_, outcome)| outcome.wavered.iter().any(|tests| !tests.is_empty()))
}

/// Whether the check may run with tests put back before it has passed without that.
pub(super) fn may_run_early(run: &Run, check: &Check) -> bool {
    let history = run.checks();
    let is_steady =
        history.has_ever_passed(check) && !history.was_flaky(check) && run.waverings().to_repeat(check).is_none();
    run.config().limits.flake_reruns > 0 && !check.exclusive && is_steady
}

/// Whether the check runs to confirm a failure.
fn is_second_look(run: &Run, job: &CheckJob) -> bool {
    job.repeat.is_some() || run.checks().history(&CheckCacheKey::of(job)).is_some_and(|it| it.failures > 0)
}

fn runs_check(proof: &ProveJob, check: &Check) -> bool {
    proof.suites.iter().any(|suite| suite.check.key() == check.key())
}

fn must_take_turns(run: &Run, proof: &ProveJob, job: &CheckJob) -> bool {
    runs_check(proof, &job.check) && (proof.is_alone || is_second_look(run, job))
}

/// Says whether the check can start. The first car's work is probably going back if it has failed, so whatever is in
/// the way of its second run is stopped.
pub(super) fn make_way_for(step: &mut Step, job: &CheckJob) -> bool {
    let is_first_car = !job.tasks.is_empty() && job.behind.is_empty();
    let is_beside = |other: &CheckJob| other.restore.is_some() && other.check == job.check && other.tree == job.tree;
    if is_first_car && is_second_look(step.run(), job) {
        step.stop_jobs(|other| matches!(other, Job::Prove(proof) if !proof.is_alone && runs_check(proof, &job.check)));
        let is_early = |other: &Job| matches!(other, Job::Check(early) if is_beside(early));
        // The tamper guard needs all its runs, and would start a stopped one again. So they only wait for each other.
        if job.restore.is_none() {
            step.stop_jobs(is_early);
        }
        if step.run().jobs().any_open(is_early) {
            return false;
        }
    }
    let run = step.run();
    !run.jobs().any_open(|other| match other {
        Job::Prove(proof) => must_take_turns(run, proof, job),
        Job::Check(other) => is_first_car && is_beside(other) && is_second_look(run, other),
        _ => false,
    })
}

pub(super) fn proof_must_wait(run: &Run, proof: &ProveJob) -> bool {
    // A new proof would get in the way of the check that others are being stopped for.
    let is_making_way = run.jobs().all().any(|(_, open)| open.is_stopping && matches!(open.job, Job::Prove(_)));
    is_making_way
        || run.jobs().any_open(|other| {
            if let Job::Prove(other) = other {
                (proof.is_alone || other.is_alone) && other.suites.iter().any(|suite| runs_check(proof, &suite.check))
            } else {
                matches!(other, Job::Check(job) if must_take_turns(run, proof, job))
            }
        })
}
