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
    time::{Millis, Timestamp},
};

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
}

/// Each event is applied as soon as it is chosen, so later rules see its effect. `run` is private, so that no rule can
/// change it without the record that the journal needs.
pub(super) struct Step<'a> {
    run: &'a mut Run,
    records: Vec<Record>,
    pub world: &'a World<'a>,
    /// What keeps ready tasks from being called just now: a cap, or their providers.
    pub held: Vec<Wait>,
}

impl<'a> Step<'a> {
    pub(super) fn new(run: &'a mut Run, world: &'a World<'a>) -> Self {
        Self { run, records: Vec::new(), world, held: Vec::new() }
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
