//! Chooses a run's next events.
//!
//! An input is recorded and answered first. Then each lane (planning, questions, calls, the base, the train, the gate,
//! landing) looks at the state and does what is due, over and over until none has anything to add. No lane remembers
//! anything outside the state, so a new coordinator takes up exactly where a dead one stopped.

mod base;
mod boarding;
mod budget;
mod calls;
mod checks;
mod commands;
mod conflicts;
mod gate;
mod growth;
mod health;
mod judges;
mod landing;
mod lost;
mod message;
mod outdated;
mod own_work;
mod planning;
#[cfg(test)]
pub(super) mod planted;
mod publishing;
mod questions;
mod repair;
mod rest;
mod routing;
mod settle;
mod train;

pub use budget::projected_cost;
pub(crate) use judges::PASS;
pub(super) use routing::first_tier;

use super::{Command, Event, Record, Refused, RunSpec, Skip, Status, Wait, state::Run, task::Phase};
use crate::{
    decisions::Remembered,
    failure::{Failure, FailureClass},
    job::{CallEnd, CallOutcome, Job, Outcome, Reading},
};
use greenrail_types::{
    ids::{JobId, TaskId},
    money::Amount,
    time::{Millis, Timestamp},
};

/// What the rules need to know from outside the run.
#[derive(Clone, Copy, Debug)]
pub struct World<'a> {
    pub now: Timestamp,
    /// The run's working time so far: none of it spent at rest, or with the machine asleep.
    pub worked: Millis,
    /// Models that other runs found exhausted.
    pub skips: &'a [Skip],
    /// The user's remembered answers that apply to this repository.
    pub memory: &'a [Remembered],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Ended(JobId, Outcome),
    Reading(JobId, Reading),
    /// What came of a job after it had ended as lost.
    Late(JobId, Outcome),
    /// Why a job does not get on, or `None` once it does.
    HeldUp(JobId, Option<String>),
    /// All of these, or none.
    Commands(Vec<Command>),
}

impl Run {
    /// A new run and its first records. What it does first is left to [`Run::decide`].
    pub fn start(spec: RunSpec, warnings: Vec<String>, notes: Vec<String>, world: &World) -> (Self, Vec<Record>) {
        let mut run = Self::new(spec.clone(), world.now);
        let first = Record { at: world.now, worked: Millis(0), event: Event::RunStarted { spec: Box::new(spec) } };
        let mut step = Step { run: &mut run, world, records: vec![first], held: Vec::new() };
        notes.into_iter().for_each(|text| step.emit(Event::Noted { text }));
        warnings.into_iter().for_each(|text| step.warn(text));
        step.plan_without_a_model();
        let records = step.records;
        (run, records)
    }

    /// Records an input and what directly follows from it. A refusal leaves the run as it was.
    pub fn receive(&mut self, input: Input, world: &World) -> Result<Vec<Record>, Refused> {
        // Commands are rare, and one may be refused after another was accepted, so they work on a copy.
        let mut copy = matches!(input, Input::Commands(_)).then(|| self.clone());
        let mut step = Step { run: copy.as_mut().unwrap_or(self), world, records: Vec::new(), held: Vec::new() };
        match input {
            Input::Ended(id, outcome) => step.end_job(id, outcome),
            Input::Reading(id, reading) => step.meter(id, reading),
            Input::Late(id, outcome) => step.take_late_result(id, &outcome),
            Input::HeldUp(id, reason) => step.note_hold_up(id, reason),
            Input::Commands(commands) => step.obey_all(commands)?,
        }
        let records = step.records;
        if let Some(copy) = copy {
            *self = copy;
        }
        Ok(records)
    }

    /// Does all that is due. Inputs that arrive together are received first, so that their candidates share a car.
    pub fn decide(&mut self, world: &World) -> Vec<Record> {
        let mut step = Step { run: self, world, records: Vec::new(), held: Vec::new() };
        step.wake();
        while !step.run.is_at_rest() {
            let before = step.records.len();
            step.advance();
            if step.records.len() == before {
                step.rest_if_idle();
                break;
            }
        }
        step.records
    }

    /// How soon [`Run::decide`] has something to do even if no input comes.
    pub fn next_deadline(&self, world: &World) -> Option<Millis> {
        match self.status {
            _ if self.interrupted => None,
            Status::Running => {
                let skips = self.skips.iter().chain(world.skips).filter_map(|skip| skip.until);
                let resets = skips.filter(|until| *until > world.now).map(|until| until.since(world.now));
                let timeout = self.config().run.timeout.filter(|timeout| *timeout > world.worked);
                let goes_on = self.stopping.is_none() && self.halt.is_none() && timeout == self.config().run.timeout;
                let departure = goes_on.then(|| self.next_departure(&[])).flatten();
                let from_now = |due: Millis| Millis(due.0.saturating_sub(world.worked.0));
                resets.chain(timeout.into_iter().chain(departure).map(from_now)).min()
            }
            _ => self.sleeps_until().map(|until| until.since(world.now)),
        }
    }
}

/// One turn of the rules. Each event is applied as it is chosen, so later rules see its effect.
struct Step<'a> {
    run: &'a mut Run,
    world: &'a World<'a>,
    records: Vec<Record>,
    /// What keeps ready tasks from being called: the budget, or the providers.
    held: Vec<Wait>,
}

impl Step<'_> {
    fn emit(&mut self, event: Event) {
        let record = Record { at: self.world.now, worked: self.world.worked.max(self.run.worked), event };
        self.run.apply(&record);
        self.records.push(record);
        #[cfg(test)]
        assert!(self.records.len() < 100_000, "the rules go round in circles");
    }

    fn warn(&mut self, text: String) {
        if !self.run.warnings.contains(&text) {
            self.emit(Event::Warned { text });
        }
    }

    fn halt(&mut self, reason: String) {
        #[cfg(test)]
        if planted::Bug::StateBesideJournal.is_planted() {
            self.run.halt.get_or_insert(reason.clone());
        }
        if self.run.halt.is_none() {
            self.emit(Event::RunHalted { reason });
        }
    }

    /// Halts the run for what kept a task's call from working.
    fn halt_for(&mut self, task: &TaskId, reason: String) {
        self.fail_attempt(task, Failure::new(FailureClass::Environment, &reason), false);
        self.halt(reason);
    }

    fn start_job(&mut self, job: Job) {
        self.emit(Event::JobStarted { id: JobId(self.run.last_job + 1), job });
    }

    /// A job that moves a branch is always seen through.
    fn stop_jobs(&mut self, matches: impl Fn(&Job) -> bool) {
        let stoppable = |job: &Job| !matches!(job, Job::Advance { .. } | Job::Land { .. });
        let open =
            self.run.active_jobs().filter(|(_, open)| !open.stopping && stoppable(&open.job) && matches(&open.job));
        for id in open.map(|(id, _)| id).collect::<Vec<_>>() {
            self.emit(Event::JobStopping { id });
        }
    }

    fn advance(&mut self) {
        self.held.clear();
        self.strand_dependents();
        self.withdraw_outdated_landing();
        self.dismiss_idle_judges();
        if self.run.stopping.is_some() {
            return self.stop_jobs(|_| true);
        }
        if self.is_out_of_time() {
            return self.wind_down();
        }
        self.mind_base();
        if self.run.halt.is_none() {
            self.plan();
            self.follow_questions();
            self.check_base();
            self.start_calls();
            self.run_hooks();
            self.drive_train();
            self.pass_gate();
            self.deliver();
            self.land();
            self.publish();
        }
        self.adjust_grants();
    }

    /// A task whose input will never be done shares its fate.
    fn strand_dependents(&mut self) {
        let mut from = 0;
        while let Some((&place, &index)) = self.run.roster.endangered.range(from..).next() {
            from = place + 1;
            let task = &self.run.tasks[index];
            let inputs = self.run.awaited(task);
            let id = task.id().clone();
            // A review goes ahead without a skipped input: the rest of the work still needs it.
            if inputs.contains(&Phase::Skipped) && !self.run.reviews_other_work(task) {
                self.emit(Event::TaskSkipped { task: id, stranded: true, revives_all: false });
            } else if inputs.into_iter().any(|phase| phase.is_lost() && phase != Phase::Skipped) {
                self.emit(Event::TaskBlocked { task: id });
            }
        }
    }

    /// A job that lost its supervisor is started again at no cost in attempts, so something else has to end that.
    fn mind_loss(&mut self, job: &Job) {
        const MOST_IN_A_ROW: u32 = 3;
        let Some(program) = job.program() else { return };
        if self.run.losses.get(&program).is_some_and(|earlier| earlier + 1 >= MOST_IN_A_ROW) {
            let or_worker = if self.run.config().run.on_workers { ", or lost with its worker," } else { "" };
            self.halt(format!(
                "The supervisor of {program} was killed from outside{or_worker} {MOST_IN_A_ROW} times in a row. See whether \
                 memory or disk space ran out, and resume."
            ));
        }
    }

    fn end_job(&mut self, id: JobId, outcome: Outcome) {
        let Some(open) = self.run.jobs.get(&id).cloned() else { return };
        let outcome = match outcome {
            Outcome::Stalled { reason } if self.run.aborted.is_none() => {
                self.emit(Event::JobStalled { id });
                return self.halt(reason);
            }
            Outcome::Stalled { reason } => {
                self.warn(reason);
                Outcome::Call(Box::new(CallOutcome::new(CallEnd::Stopped)))
            }
            outcome => outcome,
        };
        if outcome.is_stopped() && !open.stopping {
            self.mind_loss(&open.job);
        }
        if let (Job::Call(call), Outcome::Call(outcome)) = (&open.job, &outcome) {
            return self.end_call(id, call, outcome);
        }
        self.emit(Event::JobEnded { id, outcome: outcome.clone(), charged: Amount::ZERO });
        match (open.job, outcome) {
            // What the remote has done stands, though the job was told to stop.
            (job, outcome @ (Outcome::Proposed { .. } | Outcome::Obstructed { .. })) if job.publishes() => {
                self.end_publishing_job(outcome);
            }
            _ if open.stopping => {}
            (Job::Call(call), Outcome::Broken { reason }) => self.halt_for(&call.task, reason),
            (_, Outcome::Broken { reason }) => self.halt(reason),
            (Job::Check(job), Outcome::Checked(_)) => self.note_check(&job),
            (Job::Hooks { task, .. }, outcome) => self.end_hooks(&task, outcome),
            (Job::Merge { .. }, Outcome::Merged { merged, conflict }) => self.end_merge(merged, conflict),
            (Job::Advance { .. }, Outcome::Advanced { commits }) => self.end_advance(commits),
            (Job::Stage { .. } | Job::Land { .. }, outcome) => self.end_landing_job(outcome),
            _ => {}
        }
    }
}
