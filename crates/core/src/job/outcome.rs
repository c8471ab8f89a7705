//! What a worker answers. Each kind of job has its own type of result, and any job can also end without one.

use super::{
    Job,
    branches::{AdvanceOutcome, LandJob, LandOutcome, MergeOutcome, StageOutcome},
    call::{Call, CallEnd, CallOutcome},
    check::{CheckJob, CheckOutcome},
    hooks::{HooksJob, HooksOutcome},
    prove::{ProveJob, ProveOutcome},
    publish::{ProposeOutcome, PushJob, PushOutcome},
    relock::{RelockJob, RelockOutcome},
};
use crate::cause::Problem;
use greenrail_types::snapshot::Snapshot;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Outcome {
    Call(Box<CallOutcome>),
    #[serde(rename = "checked")]
    Check(CheckOutcome),
    Hooks(HooksOutcome),
    Relock(RelockOutcome),
    Prove(ProveOutcome),
    #[serde(rename = "merged")]
    Merge(MergeOutcome),
    #[serde(rename = "advanced")]
    Advance(AdvanceOutcome),
    Stage(StageOutcome),
    Land(LandOutcome),
    Push(PushOutcome),
    Propose(ProposeOutcome),

    /// The job was stopped on request, or its supervisor was lost, before it had a result.
    Stopped,
    /// An agent has run, and its work could not be saved. The job stays open, and is ordered again on `resume`.
    Stalled {
        #[serde(alias = "reason")]
        problem: Problem,
    },
    /// The job could not be done, and nothing was spent on it.
    Broken {
        #[serde(alias = "reason")]
        problem: Problem,
    },
}

/// A job together with its outcome. Code that matches on this cannot pair a job with the result of another kind.
#[derive(Clone, Copy, Debug)]
pub enum EndedJob<'a> {
    Call(&'a Call, &'a CallOutcome),
    Check(&'a CheckJob, &'a CheckOutcome),
    Hooks(&'a HooksJob, &'a HooksOutcome),
    Relock(&'a RelockJob, &'a RelockOutcome),
    Prove(&'a ProveJob, &'a ProveOutcome),
    Merge(&'a MergeOutcome),
    Advance(&'a AdvanceOutcome),
    Stage(&'a StageOutcome),
    Land(&'a LandJob, &'a LandOutcome),
    Push(&'a PushJob, &'a PushOutcome),
    Propose(&'a ProposeOutcome),
    Stopped(&'a Job),
    Stalled(&'a Job, &'a Problem),
    Broken(&'a Job, &'a Problem),
}

impl<'a> EndedJob<'a> {
    /// Outcomes also come from files and from other machines, so the compiler cannot rule out a result of the wrong
    /// kind. A job that gets one is broken.
    pub fn new(job: &'a Job, outcome: &'a Outcome) -> Self {
        const WRONG_KIND: &Problem = &Problem::WrongKindOfOutcome;
        match (job, outcome) {
            (Job::Call(call), Outcome::Call(outcome)) => Self::Call(call, outcome),
            (Job::Check(job), Outcome::Check(outcome)) => Self::Check(job, outcome),
            (Job::Hooks(job), Outcome::Hooks(outcome)) => Self::Hooks(job, outcome),
            (Job::Relock(job), Outcome::Relock(outcome)) => Self::Relock(job, outcome),
            (Job::Prove(job), Outcome::Prove(outcome)) => Self::Prove(job, outcome),
            (Job::Merge(_), Outcome::Merge(outcome)) => Self::Merge(outcome),
            (Job::Advance(_), Outcome::Advance(outcome)) => Self::Advance(outcome),
            (Job::Stage(_), Outcome::Stage(outcome)) => Self::Stage(outcome),
            (Job::Land(job), Outcome::Land(outcome)) => Self::Land(job, outcome),
            (Job::Push(job), Outcome::Push(outcome)) => Self::Push(job, outcome),
            (Job::Propose(_), Outcome::Propose(outcome)) => Self::Propose(outcome),
            (job, Outcome::Stopped) => Self::Stopped(job),
            (job, Outcome::Stalled { problem }) => Self::Stalled(job, problem),
            (job, Outcome::Broken { problem }) => Self::Broken(job, problem),
            (
                job,
                Outcome::Call(_)
                | Outcome::Check(_)
                | Outcome::Hooks(_)
                | Outcome::Relock(_)
                | Outcome::Prove(_)
                | Outcome::Merge(_)
                | Outcome::Advance(_)
                | Outcome::Stage(_)
                | Outcome::Land(_)
                | Outcome::Push(_)
                | Outcome::Propose(_),
            ) => Self::Broken(job, WRONG_KIND),
        }
    }
}

impl Outcome {
    /// Whether the job was cut short: on request, or because its supervisor or its worker was lost.
    pub(crate) fn is_stopped(&self) -> bool {
        matches!(self, Self::Stopped)
            || matches!(self, Self::Call(call) if matches!(call.end, CallEnd::Stopped | CallEnd::Lost { .. }))
    }

    /// The same, but with a job that a fault of the machine has ended counted as cut short.
    pub fn stopped_if_broken(self) -> Self {
        match self {
            Self::Broken { .. } => Self::Stopped,
            Self::Call(call) if matches!(call.end, CallEnd::Broken { .. }) => {
                Self::Call(Box::new(CallOutcome { end: CallEnd::Stopped, ..*call }))
            }
            other => other,
        }
    }

    /// The files that the job saved, if it saved any.
    pub fn snapshot(&self) -> Option<&Snapshot> {
        match self {
            Self::Call(call) => call.snapshot.as_ref(),
            Self::Hooks(HooksOutcome::Passed { snapshot, .. }) | Self::Relock(RelockOutcome::Resolved { snapshot }) => {
                Some(snapshot)
            }
            Self::Hooks(HooksOutcome::Failed { .. })
            | Self::Relock(RelockOutcome::Conflict { .. })
            | Self::Check(_)
            | Self::Prove(_)
            | Self::Merge(_)
            | Self::Advance(_)
            | Self::Stage(_)
            | Self::Land(_)
            | Self::Push(_)
            | Self::Propose(_)
            | Self::Stopped
            | Self::Stalled { .. }
            | Self::Broken { .. } => None,
        }
    }
}
