//! One turn of the rules: the run to read, and the means to record events.

use crate::{
    approval::Approval,
    cause::{ModelCooldown, Note, Problem, Wait, Warning},
    decisions::Remembered,
    job::Job,
    run::{
        event::{Event, Record},
        state::Run,
        task_kind::Origin,
    },
};
use greenrail_types::{
    graph::TaskSpec,
    money::Money,
    time::{Millis, Timestamp},
};
use serde::{Deserialize, Serialize};

/// Far more than any one step records.
const MOST_RECORDS: usize = 1_000_000;

/// What the rules need to know from outside the run.
#[derive(Clone, Copy, Debug)]
pub struct World<'a> {
    pub now: Timestamp,
    /// The run's working time so far: none of it spent idle, or with the machine asleep.
    pub worked: Millis,
    /// Models whose quota other runs found used up.
    pub cooldowns: &'a [ModelCooldown],
    /// The user's remembered answers that apply to this repository.
    pub memory: &'a [Remembered],
    /// What the other runs of its backlog take, in sum.
    pub others: Share,
}

impl World<'_> {
    /// A world with no other run in it, and no remembered answer.
    pub const fn at(now: Timestamp, worked: Millis) -> Self {
        Self {
            now,
            worked,
            cooldowns: &[],
            memory: &[],
            others: Share { calls: 0, held: Money::ZERO, unspent: Money::ZERO },
        }
    }
}

/// What a run takes of the limits that its backlog shares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub calls: usize,
    /// What it has spent, and what it may spend without asking.
    pub held: Money,
    /// The part of `held` that it will either spend or give back, with no help from anyone.
    pub unspent: Money,
}

impl Share {
    /// What would still be held if the running calls gave back all that they can.
    pub(super) fn needed(self) -> Money {
        Money(self.held.0.saturating_sub(self.unspent.0))
    }
}

/// Each event is applied as soon as it is chosen, so later rules see its effect. `run` is private, so that no rule can
/// change it without the record that the journal needs.
pub(super) struct Step<'a> {
    run: &'a mut Run,
    records: Vec<Record>,
    pub world: &'a World<'a>,
    /// What keeps ready tasks from being called just now: a cap, or their providers.
    pub held: Vec<Wait>,
    /// Whether a call waits only for another run of the backlog to end one of its own.
    pub waits_for_others: bool,
}

impl<'a> Step<'a> {
    pub(super) fn new(run: &'a mut Run, world: &'a World<'a>) -> Self {
        Self { run, records: Vec::new(), world, held: Vec::new(), waits_for_others: false }
    }

    pub(super) fn run(&self) -> &Run {
        self.run
    }

    pub(super) fn records(&self) -> &[Record] {
        &self.records
    }

    pub(super) fn into_records(self) -> Vec<Record> {
        self.records
    }

    pub(super) fn emit(&mut self, event: Event) {
        let record = Record { at: self.world.now, worked: self.world.worked.max(self.run.clock().worked), event };
        self.run.apply(&record);
        self.records.push(record);
        debug_assert!(self.records.len() < MOST_RECORDS, "the rules go round in circles");
    }

    pub(super) fn emit_all(&mut self, events: Vec<Event>) {
        for event in events {
            self.emit(event);
        }
    }

    /// For an event that changes what the run has to do. The approval of the plan still holds, but a person who approved
    /// the finished work has to look at it again.
    pub(super) fn emit_change_of_work(&mut self, event: Event) {
        self.emit(event);
        self.emit(Event::WorkReopened { voided: vec![Approval::Delivery, Approval::Publication] });
    }

    pub(super) fn add_tasks(&mut self, origin: Origin, tasks: Vec<TaskSpec>) {
        self.emit_change_of_work(Event::TasksAdded { origin, tasks });
    }

    pub(super) fn note(&mut self, note: Note) {
        self.emit(Event::Noted { note });
    }

    /// Each warning is given once.
    pub(super) fn warn(&mut self, warning: Warning) {
        if !self.run.warnings().contains(&warning) {
            self.emit(Event::Warned { warning });
        }
    }

    /// Keeps new jobs from starting until a person resumes the run. Only the first problem is shown.
    pub(super) fn block(&mut self, problem: Problem) {
        if self.run.lifecycle().blocked_on_environment().is_none() {
            self.emit(Event::RunBlocked { problem });
        }
    }

    pub(super) fn start_job(&mut self, job: Job) {
        self.emit(Event::JobStarted { id: self.run.jobs().next_id(), job });
    }

    /// A job that moves a branch is never stopped.
    pub(super) fn stop_jobs(&mut self, matches: impl Fn(&Job) -> bool) {
        let active = self.run.jobs().active();
        let to_stop = active.filter(|(_, open)| !open.is_stopping && !open.job.moves_branch() && matches(&open.job));
        let events = to_stop.map(|(id, _)| Event::JobStopping { id }).collect();
        self.emit_all(events);
    }
}
