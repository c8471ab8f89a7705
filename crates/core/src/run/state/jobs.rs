//! The jobs that have been started, and whose outcome the journal does not have yet.

use crate::{
    cause::{HoldUp, Program},
    job::{Call, Job, Outcome},
    run::{event::AfterCall, state::Clock},
};
use greenrail_types::{
    ids::JobId,
    money::Amount,
    time::{Millis, Timestamp},
};
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Jobs {
    open: BTreeMap<JobId, OpenJob>,
    /// The number of the latest job. Numbers are never used twice.
    last: u32,
    /// For each program, how many times in a row its supervisor was lost.
    losses: HashMap<Program, u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OpenJob {
    pub job: Job,
    pub started: Timestamp,
    /// The run's working time when the job started.
    pub worked_before: Millis,
    /// The job has been told to stop.
    pub is_stopping: bool,
    /// Its agent's work could not be saved. The job is ordered again on `resume`.
    pub is_stalled: bool,
    pub hold_up: Option<HoldUp>,
    /// For a call: how many items of its task's feedback it was given.
    pub feedback_given: usize,
    /// For a call: the grant that its supervisor is known to enforce.
    pub acknowledged_grant: Amount,
    /// For a call: it has spent its grant, and gets no more.
    pub is_refused_more: bool,
    /// For a call that a person has broken off.
    pub after_call: Option<AfterCall>,
}

impl Jobs {
    pub fn get(&self, id: JobId) -> Option<&OpenJob> {
        self.open.get(&id)
    }

    pub fn all(&self) -> impl Iterator<Item = (JobId, &OpenJob)> {
        self.open.iter().map(|(id, open)| (*id, open))
    }

    /// The open jobs that are not stalled. A new coordinator has to order these again.
    pub fn active(&self) -> impl Iterator<Item = (JobId, &OpenJob)> {
        self.all().filter(|(_, open)| !open.is_stalled)
    }

    pub fn active_ids(&self) -> impl Iterator<Item = JobId> {
        self.active().map(|(id, _)| id)
    }

    pub fn calls(&self) -> impl Iterator<Item = (JobId, &OpenJob, &Call)> {
        self.all().filter_map(|(id, open)| match &open.job {
            Job::Call(call) => Some((id, open, &**call)),
            _ => None,
        })
    }

    /// Whether such a job is open, even if it has been told to stop.
    pub fn any_open(&self, matches: impl Fn(&Job) -> bool) -> bool {
        self.open.values().any(|open| matches(&open.job))
    }

    /// Whether such a job is open, and has not been told to stop.
    pub fn any_wanted(&self, matches: impl Fn(&Job) -> bool) -> bool {
        self.open.values().any(|open| !open.is_stopping && matches(&open.job))
    }

    pub fn any_stalled(&self) -> bool {
        self.open.values().any(|open| open.is_stalled)
    }

    pub fn is_open(&self, id: JobId) -> bool {
        self.open.contains_key(&id)
    }

    pub fn is_stopping(&self, id: JobId) -> bool {
        self.get(id).is_some_and(|open| open.is_stopping)
    }

    pub fn is_refused_more(&self, id: JobId) -> bool {
        self.get(id).is_some_and(|open| open.is_refused_more)
    }

    pub fn hold_up(&self, id: JobId) -> Option<&HoldUp> {
        self.get(id)?.hold_up.as_ref()
    }

    /// A call's grant, if that has changed since its supervisor last showed which one it enforces.
    pub fn unacknowledged_grant(&self, id: JobId) -> Option<Amount> {
        let (_, open, call) = self.calls().find(|(other, ..)| *other == id)?;
        (open.acknowledged_grant != call.grant).then_some(call.grant)
    }

    pub fn next_id(&self) -> JobId {
        JobId(self.last + 1)
    }

    pub(crate) fn losses_in_a_row(&self, program: &Program) -> u32 {
        self.losses.get(program).copied().unwrap_or_default()
    }

    pub(super) fn start(&mut self, id: JobId, job: &Job, clock: Clock, feedback_given: usize) {
        let open = OpenJob {
            job: job.clone(),
            started: clock.updated,
            worked_before: clock.worked,
            is_stopping: false,
            is_stalled: false,
            hold_up: None,
            feedback_given,
            acknowledged_grant: if let Job::Call(call) = job { call.grant } else { Amount::ZERO },
            is_refused_more: false,
            after_call: None,
        };
        self.open.insert(id, open);
        self.last = id.0;
    }

    pub(super) fn end(&mut self, id: JobId, outcome: &Outcome) -> Option<OpenJob> {
        let open = self.open.remove(&id)?;
        if let Some(program) = open.job.program() {
            if outcome.is_stopped() && !open.is_stopping {
                *self.losses.entry(program).or_default() += 1;
            } else {
                self.losses.remove(&program);
            }
        }
        Some(open)
    }

    pub(super) fn edit(&mut self, id: JobId, change: impl FnOnce(&mut OpenJob)) {
        if let Some(open) = self.open.get_mut(&id) {
            change(open);
        }
    }

    /// A person who resumes the run may have fixed whatever stalled or killed its jobs.
    pub(super) fn resume(&mut self) {
        self.losses.clear();
        for open in self.open.values_mut() {
            open.is_stalled = false;
        }
    }
}
