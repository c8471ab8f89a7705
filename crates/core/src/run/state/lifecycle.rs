//! Whether a run is working, stopping or idle, and what keeps it from working.

use crate::{
    cause::{AbortReason, Output, Problem, Wait},
    run::event::Status,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lifecycle {
    activity: Activity,
    abort: Abort,
    /// What a person has to fix. Until they resume the run, jobs that are open finish, and no new one starts.
    blocked_on_environment: Option<Problem>,
    /// The outputs of the checks and hooks that have blocked the run for a fault of the machine.
    reported_faults: Vec<Output>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Activity {
    #[default]
    Running,
    /// Nothing new starts, and open jobs are being stopped.
    Stopping(StopKind),
    /// Stopped by a signal, and not yet resumed.
    Interrupted,
    /// Nothing runs. `waits` is what the run waited for when it became idle.
    Idle { status: Status, waits: Vec<Wait> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopKind {
    Abort,
    Interrupt,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Abort {
    #[default]
    Never,
    InForce(AbortReason),
    /// The user has taken part of the run up again. The reason still explains the tasks that stay cancelled.
    Lifted(AbortReason),
}

impl Lifecycle {
    pub fn activity(&self) -> &Activity {
        &self.activity
    }

    /// A run that is stopping or interrupted has not finished, and so counts as running.
    pub fn status(&self) -> Status {
        match &self.activity {
            Activity::Idle { status, .. } => *status,
            Activity::Running | Activity::Stopping(_) | Activity::Interrupted => Status::Running,
        }
    }

    /// Whether a coordinator has nothing left to do or to listen for.
    pub fn is_at_rest(&self) -> bool {
        matches!(self.activity, Activity::Interrupted | Activity::Idle { .. })
    }

    pub fn is_interrupted(&self) -> bool {
        matches!(self.activity, Activity::Interrupted)
    }

    pub fn stopping(&self) -> Option<StopKind> {
        match self.activity {
            Activity::Stopping(kind) => Some(kind),
            Activity::Running | Activity::Interrupted | Activity::Idle { .. } => None,
        }
    }

    /// What an idle run waits for. Empty for any other.
    pub fn idle_waits(&self) -> &[Wait] {
        match &self.activity {
            Activity::Idle { waits, .. } => waits,
            Activity::Running | Activity::Stopping(_) | Activity::Interrupted => &[],
        }
    }

    pub fn abort_reason(&self) -> Option<&AbortReason> {
        match &self.abort {
            Abort::InForce(reason) => Some(reason),
            Abort::Never | Abort::Lifted(_) => None,
        }
    }

    pub fn is_aborted(&self) -> bool {
        self.abort_reason().is_some()
    }

    pub fn blocked_on_environment(&self) -> Option<&Problem> {
        self.blocked_on_environment.as_ref()
    }

    pub fn reported_faults(&self) -> &[Output] {
        &self.reported_faults
    }

    pub(super) fn begin_stopping(&mut self, abort: Option<&AbortReason>) {
        match abort {
            Some(reason) => {
                self.activity = Activity::Stopping(StopKind::Abort);
                self.abort = Abort::InForce(reason.clone());
            }
            None => self.activity = Activity::Stopping(StopKind::Interrupt),
        }
    }

    pub(super) fn interrupt(&mut self) {
        self.activity = Activity::Interrupted;
    }

    pub(super) fn become_idle(&mut self, status: Status, waits: &[Wait]) {
        self.activity = Activity::Idle { status, waits: waits.to_vec() };
        if let (Status::Aborted, Abort::Lifted(reason)) = (status, &self.abort) {
            self.abort = Abort::InForce(reason.clone());
        }
    }

    pub(super) fn wake(&mut self) {
        self.activity = Activity::Running;
    }

    /// An abort that has begun is always completed, so resuming does not end it.
    pub(super) fn resume(&mut self) {
        self.blocked_on_environment = None;
        if self.stopping() != Some(StopKind::Abort) {
            self.activity = Activity::Running;
        }
    }

    pub(super) fn block(&mut self, problem: &Problem) {
        self.blocked_on_environment = Some(problem.clone());
        if matches!(problem, Problem::CheckFailsOnMachine { .. } | Problem::HooksFailOnMachine { .. }) {
            self.reported_faults.extend(problem.output().cloned());
        }
    }

    /// The user wants more of an aborted run. An abort that is still stopping jobs is not lifted.
    pub(super) fn lift_abort(&mut self) {
        if let Abort::InForce(reason) = &self.abort
            && self.stopping() != Some(StopKind::Abort)
        {
            self.abort = Abort::Lifted(reason.clone());
        }
    }

    /// The user has removed the landing of a run that ended with it.
    pub(super) fn lose_landing(&mut self) {
        if let Activity::Idle { status: status @ Status::Landed, .. } = &mut self.activity {
            *status = Status::Undone;
        }
    }
}
