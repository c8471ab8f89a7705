//! What a run is once nothing runs: finished, waiting, or asleep.

use super::Step;
use crate::{
    job::Job,
    run::{
        Approval, Event, Status, Wait, WaitKind,
        state::{Run, Stopping},
        task::Phase,
    },
};
use greenrail_types::time::Timestamp;

impl Run {
    /// Everything that the run waits for. The budget and the providers count only once nothing else can go on.
    pub fn waits(&self) -> Vec<Wait> {
        if self.status != Status::Running {
            return self.rested_on.clone();
        }
        let approval = self.pending_approval().map(|approval| match approval {
            Approval::Plan => Wait::new(WaitKind::Plan, "Approve the plan?"),
            Approval::Delivery => Wait::new(WaitKind::Delivery, "Approve the verified change, to make it one commit?"),
            Approval::Publication => Wait::new(WaitKind::Publish, "Approve publishing the run branch?"),
        });
        let halt = self.halt.iter().map(|reason| Wait::new(WaitKind::Environment, reason));
        let obstacle = self
            .landing
            .iter()
            .flat_map(|landing| &landing.obstacle)
            .map(|reason| Wait::new(WaitKind::Landing, reason));
        self.open_questions().chain(approval).chain(halt).chain(obstacle).collect()
    }

    /// Whether it would go on by itself, now or later, if a coordinator held it.
    pub fn wants_coordinator(&self) -> bool {
        !self.interrupted && (self.status == Status::Running || self.sleeps_until().is_some())
    }

    /// Whether part of an aborted run was taken up again, and nothing of that has failed.
    fn has_only_cancelled_work_left(&self) -> bool {
        let has = |phase| self.graph_tasks().any(|task| task.is_required() && task.phase == phase);
        has(Phase::Cancelled) && !has(Phase::Failed)
    }

    /// Whether it is at rest only until it tries a provider again, within minutes.
    pub fn has_short_wait(&self) -> bool {
        !self.interrupted && self.rested_on.iter().any(|wait| wait.short)
    }

    /// Whether the run waits this out by itself.
    pub(crate) fn sleeps_through(&self, wait: &Wait) -> bool {
        wait.until.is_some() && (wait.short || self.spec.options.wait)
    }

    /// When a run that waits for its providers wakes.
    pub(crate) fn sleeps_until(&self) -> Option<Timestamp> {
        self.rested_on.iter().filter(|wait| self.sleeps_through(wait)).filter_map(|wait| wait.until).min()
    }
}

impl Step<'_> {
    pub(super) fn wake(&mut self) {
        if !self.run.interrupted && self.run.sleeps_until().is_some_and(|until| until <= self.world.now) {
            self.emit(Event::RunWoke);
        }
    }

    /// The run's timeout bounds its work up to the final gate.
    pub(super) fn is_out_of_time(&self) -> bool {
        let run = &*self.run;
        let has_work = !run.work_is_over() || (run.work_is_done() && !run.verified && run.gate_failure.is_none());
        run.config().run.timeout.is_some_and(|timeout| self.world.worked >= timeout) && has_work
    }

    /// Stops the work of a run that is out of time. A partial landing or an undo is never cut short by that.
    pub(super) fn wind_down(&mut self) {
        let lands = self.run.landing.as_ref().is_some_and(|landing| self.run.may_land(landing));
        let is_for_landing = |job: &Job| match job {
            Job::Check(job) => job.tasks.is_empty(),
            job => matches!(job, Job::Stage { .. }),
        };
        self.stop_jobs(|job| !(lands && is_for_landing(job)));
        if lands && self.run.halt.is_none() {
            self.land();
        }
    }

    pub(super) fn rest_if_idle(&mut self) {
        if self.run.active_jobs().next().is_some() {
            return;
        }
        match self.run.stopping {
            Some(Stopping::Interrupt) => return self.emit(Event::RunInterrupted),
            Some(Stopping::Abort) => self.cancel_everything(),
            None => {}
        }
        let mut waits = if self.run.stopping.is_some() { Vec::new() } else { self.run.waits() };
        waits.append(&mut self.held);
        if let Some(timeout) =
            self.run.config().run.timeout.filter(|_| self.is_out_of_time() && self.run.aborted.is_none())
        {
            waits.push(Wait::new(
                WaitKind::Budget,
                format!("The run has used its {timeout} of working time. Raise that with --timeout."),
            ));
        }
        let status = match self.run.milestone {
            _ if !waits.is_empty() => Status::Waiting,
            Some(milestone) => milestone,
            None if self.run.aborted.is_some() => Status::Aborted,
            None if self.run.is_published() => Status::Published,
            None if self.run.verified => Status::Verified,
            None if self.run.has_only_cancelled_work_left() => Status::Aborted,
            None => Status::Failed,
        };
        self.emit(Event::RunRested { status, waits });
    }

    fn cancel_everything(&mut self) {
        self.give_up_publishing("the run was aborted".into());
        if !self.run.cars.is_empty() {
            self.emit(Event::CarDropped { keep: 0 });
        }
        if self.run.landing.is_some() {
            self.emit(Event::LandingDropped);
        }
        let unsettled = self.run.tasks.values().filter(|task| !task.phase.is_settled());
        for task in unsettled.map(|task| task.id().clone()).collect::<Vec<_>>() {
            self.emit(Event::TaskCancelled { task });
        }
    }
}
