//! What a run is once nothing runs: finished, waiting for a person, or asleep until a provider is back.

use super::{gate, landing, network, publishing, questions, rewind, secrets, step::Step, suite_questions};
use crate::{
    cause::{PublishFailure, Wait, WaitCause},
    job::Job,
    run::{
        event::{Event, Status},
        state::{DeliveryEnd, Landing, Phase, Run, StopKind},
    },
};
use greenrail_types::time::Timestamp;

/// Everything that the run waits for. Caps and providers show only once the run is idle, since until then other work
/// may free them.
pub fn waits(run: &Run) -> Vec<Wait> {
    if run.status() != Status::Running {
        return run.lifecycle().idle_waits().to_vec();
    }
    let mut waits: Vec<_> = questions::waits(run).chain(secrets::wait(run)).chain(network::wait(run)).collect();
    waits.extend(suite_questions::wait(run));
    for task in run.tasks().asking().filter(|task| task.is_taken_over).map(|task| task.id().clone()) {
        waits.push(Wait { tasks: vec![task.clone()], ..Wait::new(WaitCause::TakenOver { task }) });
    }
    if let Some(approval) = gate::pending_approval(run) {
        waits.push(Wait::new(WaitCause::Approval { approval }));
    }
    if let Some(problem) = run.lifecycle().blocked_on_environment()
        && !secrets::is_asking_about(run, problem)
        && network::obstacle_behind(problem).is_none()
    {
        waits.push(Wait::new(WaitCause::Environment { problem: problem.clone() }));
    }
    if let Some(obstacle) = run.delivery().landing().and_then(Landing::obstacle) {
        waits.push(Wait::new(WaitCause::Landing { obstacle: obstacle.clone() }));
    }
    waits
}

/// Whether the run would go on by itself, now or later, if a coordinator held it.
pub fn wants_coordinator(run: &Run) -> bool {
    !run.lifecycle().is_at_rest() || sleeps_until(run).is_some()
}

/// Whether the run is idle only until it tries a provider again, within minutes.
pub fn has_short_wait(run: &Run) -> bool {
    run.lifecycle().idle_waits().iter().any(|wait| wait.short)
}

/// Whether the run waits this out by itself.
pub fn sleeps_through(run: &Run, wait: &Wait) -> bool {
    wait.until.is_some() && (wait.short || run.spec().options.wait)
}

/// When a run that waits for its providers wakes.
pub fn sleeps_until(run: &Run) -> Option<Timestamp> {
    run.lifecycle().idle_waits().iter().filter(|wait| sleeps_through(run, wait)).filter_map(|wait| wait.until).min()
}

pub(super) fn wake(step: &mut Step) {
    if sleeps_until(step.run()).is_some_and(|until| until <= step.world.now) {
        step.emit(Event::RunWoke);
    }
}

/// The run's timeout bounds its work up to and including the final gate.
pub(super) fn is_out_of_time(step: &Step) -> bool {
    let run = step.run();
    let has_work = !run.tasks().all_settled() || (run.tasks().all_required_done() && run.gate().is_open());
    has_work && run.config().run.timeout.is_some_and(|timeout| step.world.worked >= timeout)
}

/// Stops the work of a run that is out of time. That never holds up a partial landing, an undo, or taking a task out.
pub(super) fn wind_down(step: &mut Step) {
    let run = step.run();
    let is_landing = run.delivery().landing().is_some_and(|landing| landing::may_proceed(run, landing));
    let is_for_landing = |job: &Job| match job {
        Job::Check(job) => job.tasks.is_empty(),
        job => matches!(job, Job::Stage(_)),
    };
    step.stop_jobs(|job| !(is_landing && is_for_landing(job)));
    if step.run().lifecycle().blocked_on_environment().is_none() && !rewind::move_branch(step) && is_landing {
        landing::land(step);
    }
}

pub(super) fn become_idle_if_nothing_runs(step: &mut Step) {
    if step.waits_for_others || step.run().jobs().active().next().is_some() {
        return;
    }
    let mut waits = match step.run().lifecycle().stopping() {
        Some(StopKind::Interrupt) => return step.emit(Event::RunInterrupted),
        Some(StopKind::Abort) => {
            cancel_everything(step);
            Vec::new()
        }
        None => waits(step.run()),
    };
    waits.append(&mut step.held);
    let run = step.run();
    if let Some(limit) = run.config().run.timeout
        && is_out_of_time(step)
        && !run.lifecycle().is_aborted()
    {
        waits.push(Wait::new(WaitCause::Timeout { limit }));
    }
    let status = if waits.is_empty() { final_status(run) } else { Status::Waiting };
    step.emit(Event::RunIdle { status, waits });
}

fn final_status(run: &Run) -> Status {
    match run.delivery().last_delivery() {
        Some(DeliveryEnd::Landed) => Status::Landed,
        Some(DeliveryEnd::Undone) => Status::Undone,
        None if run.lifecycle().is_aborted() => Status::Aborted,
        None if run.is_published() => Status::Published,
        None if run.gate().has_passed() => Status::Verified,
        None if has_only_cancelled_work_left(run) => Status::Aborted,
        None => Status::Failed,
    }
}

/// Whether part of an aborted run was taken up again, and nothing of that part has failed.
fn has_only_cancelled_work_left(run: &Run) -> bool {
    let has = |phase| run.tasks().visible().any(|task| task.phase == phase && run.tasks().is_needed(task));
    has(Phase::Cancelled) && !has(Phase::Failed)
}

fn cancel_everything(step: &mut Step) {
    publishing::give_up(step, PublishFailure::Aborted);
    if !step.run().train().cars().is_empty() {
        step.emit(Event::CarDropped { keep: 0 });
    }
    if step.run().delivery().landing().is_some() {
        step.emit(Event::LandingDropped);
    }
    let unsettled = step.run().tasks().all().filter(|task| !task.phase.is_settled());
    let events = unsettled.map(|task| Event::TaskCancelled { task: task.id().clone() }).collect();
    step.emit_all(events);
}
