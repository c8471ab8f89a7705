//! Records a worker's outcome, and hands it to the rule for its kind of job.

use super::{
    batching, call_results, checks, landing, left_out, machine_faults, publishing, routing, step::Step, stopping,
    train, work,
};
use crate::{
    cause::{HoldUp, Problem, Warning},
    job::{CallEnd, CallOutcome, EndedJob, HooksOutcome, Job, Outcome, ProposeOutcome, PushOutcome},
    run::event::Event,
};
use greenrail_types::{ids::JobId, money::Amount};

/// A job whose supervisor was lost is started again at no cost in attempts, so this has to end that.
const MOST_LOSSES_IN_A_ROW: u32 = 3;

pub(super) fn end_job(step: &mut Step, id: JobId, mut outcome: Outcome) {
    let Some(open) = step.run().jobs().get(id).cloned() else { return };
    if let Outcome::Stalled { problem } = outcome {
        if !step.run().lifecycle().is_aborted() {
            step.emit(Event::JobStalled { id });
            return step.block(problem);
        }
        // An aborted run is not resumed, so the job cannot stay open.
        step.warn(Warning::WorkNotSaved { problem });
        outcome = Outcome::Call(Box::new(CallOutcome::new(CallEnd::Stopped)));
    }
    if outcome.is_stopped() && !open.is_stopping {
        block_after_repeated_loss(step, &open.job);
    }
    if let Job::Check(job) = &open.job
        && let Outcome::Check(whole) = outcome
    {
        outcome = Outcome::Check(checks::shortened(step.run(), job, whole));
    }
    let ended = EndedJob::new(&open.job, &outcome);
    let lacked_a_secret = step.run().secrets().is_outdated(id);
    // A call's end is recorded with its charge, by its own rule.
    if !matches!(ended, EndedJob::Call(..)) {
        let inconclusive = match ended {
            EndedJob::Check(job, outcome) => {
                lacked_a_secret
                    || checks::is_not_installed(step.run(), job, outcome)
                    || left_out::is_inconclusive(step.run(), job, outcome)
            }
            EndedJob::Prove(..) => lacked_a_secret,
            _ => false,
        };
        step.emit(Event::JobEnded { id, outcome: outcome.clone(), charged: Amount::ZERO, inconclusive });
    }
    match ended {
        // What an agent or a remote has done stands, even if its job was told to stop.
        EndedJob::Call(call, outcome) => call_results::end_call(step, id, call, outcome),
        EndedJob::Propose(ProposeOutcome::Proposed { .. }) => publishing::complete(step),
        EndedJob::Push(_, PushOutcome::Failed { failure }) | EndedJob::Propose(ProposeOutcome::Failed { failure }) => {
            publishing::give_up(step, failure.clone());
        }
        // Of any other job that was told to stop, nothing is wanted any more.
        _ if open.is_stopping => {}
        // These run again, with what a person has let through since.
        EndedJob::Check(..) | EndedJob::Hooks(_, HooksOutcome::Failed { .. }) if lacked_a_secret => {}
        EndedJob::Check(job, outcome) => {
            checks::end_check(step, job, outcome);
            if left_out::standing(step.run(), &job.check) == left_out::Standing::Counts {
                machine_faults::warn_of_fault_on_base(step, job, outcome);
            }
            left_out::warn_of_each(step);
        }
        EndedJob::Hooks(job, outcome) => work::end_hooks(step, &job.task, outcome),
        EndedJob::Relock(job, outcome) => work::end_relock(step, &job.task, outcome),
        EndedJob::Merge(outcome) => batching::end_merge(step, outcome),
        EndedJob::Advance(outcome) => train::end_advance(step, &outcome.commits),
        EndedJob::Stage(outcome) => landing::end_stage(step, outcome),
        EndedJob::Land(_, outcome) => landing::end_land(step, outcome),
        EndedJob::Broken(Job::Call(call), problem) => routing::block_for(step, &call.task, problem.clone()),
        EndedJob::Broken(_, problem) | EndedJob::Stalled(_, problem) => step.block(problem.clone()),
        // The rule that started the job finds its work still to do, or goes on to the next job.
        EndedJob::Stopped(_) | EndedJob::Prove(..) | EndedJob::Push(_, PushOutcome::Pushed) => {}
    }
    if let (Job::Call(call), Some(then)) = (&open.job, open.after_call) {
        stopping::after_call(step, &call.task, then);
    }
}

fn block_after_repeated_loss(step: &mut Step, job: &Job) {
    let run = step.run();
    let Some(program) = job.program() else { return };
    if run.jobs().losses_in_a_row(&program) + 1 >= MOST_LOSSES_IN_A_ROW {
        let on_workers = run.config().run.on_workers;
        step.block(Problem::SupervisorKilled { program, times: MOST_LOSSES_IN_A_ROW, on_workers });
    }
}

pub(super) fn note_hold_up(step: &mut Step, id: JobId, reason: Option<HoldUp>) {
    if step.run().jobs().get(id).is_some_and(|open| open.hold_up != reason) {
        step.emit(Event::JobHeldUp { id, reason });
    }
}
