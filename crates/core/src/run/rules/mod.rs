//! Chooses a run's next events.
//!
//! [`Run::receive`] records an input, such as a job's outcome or a person's command, with what directly follows from it.
//! [`Run::decide`] then lets each rule look at the state and do what is due, over and over until none has anything to
//! add. No rule remembers anything outside the state, so a new coordinator continues exactly where a dead one stopped.
//!
//! Each file holds the rules of one subject, as functions. Those that take a `&Run` only answer a question. Those that
//! take a `Step` may record events.

mod base;
mod batching;
mod budget;
mod call_results;
mod calls;
mod cap_needs;
mod cars;
mod checks;
mod collisions;
mod commands;
mod commit_message;
mod companions;
mod conflicts;
mod cooldowns;
mod followups;
mod forecast;
mod gate;
mod guards;
mod idle;
mod job_config;
mod job_ends;
mod judges;
mod known_failures;
mod ladder;
mod landing;
mod landing_requests;
mod left_out;
mod lessons;
mod lockfiles;
mod lost_calls;
mod machine_faults;
mod network;
mod new_tasks;
mod old_failures;
mod orders;
mod own_work;
mod planning;
mod proof;
mod proof_reviews;
mod publishing;
mod questions;
mod reload;
mod remembered;
mod repair;
mod reviews;
mod rewind;
mod routing;
mod secrets;
mod sharing;
mod step;
mod stopping;
mod suite_questions;
mod tamper_guard;
mod test_edits;
mod test_lists;
mod train;
mod work;

pub use budget::{held_for_lost_calls, is_short_of_tokens, running_amounts, spent, unspent_grant_of_lost};
pub use calls::needs_workspace;
pub use cap_needs::{CapNeeds, cap_needs};
pub use checks::is_checked;
pub use commit_message::text_of as commit_text;
pub use companions::{as_companion, can_carry};
pub use forecast::{cost_beside_frontier, cost_range};
pub use gate::pending_approval;
pub use guards::visible_task;
pub use idle::{has_short_wait, sleeps_through, sleeps_until, waits, wants_coordinator};
pub use job_config::config_for_jobs;
pub use ladder::next_route;
pub use landing_requests::{landing_message, part_to_land};
pub use lessons::lessons;
pub use network::{NETWORK_QUESTION, is_network_limited, open_network_key};
pub use orders::{guarded_checks, order, submission};
pub use own_work::{can_reconcile, finished_work_of, has_unlanded_own_commits, reconciled, submission_of_own_commits};
pub use planning::projection;
pub use proof::{proof_of_run, requires_proof};
pub use publishing::{fresh_remarks, is_publishing, require_publishable};
pub use questions::memorable_question;
pub use secrets::{NO, YES, is_yes, remembered_secrets};
pub use sharing::share_of;
pub use step::{Share, World};
pub use stopping::{call_for_person, task_to_take_over};
pub use suite_questions::answers_to_remember;
pub use test_edits::may_edit_tests;
pub use work::acceptance;

use super::{
    command::Command,
    event::{Event, MeasuredChange, Record},
    spec::RunSpec,
    state::{Activity, Run},
};
use crate::{
    cause::{HoldUp, Note, Refused, Warning},
    job::{Outcome, Reading},
};
use greenrail_types::{ids::JobId, time::Millis};
use step::Step;

/// What reaches a run from outside.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Ended(JobId, Outcome),
    Reading(JobId, Reading),
    /// What came of a job after it had ended as lost.
    Late(JobId, Outcome),
    /// Why a job makes no progress, or `None` once it does.
    HeldUp(JobId, Option<HoldUp>),
    /// What went wrong beside a job, and does not change its outcome.
    Warned(Warning),
    Measured(MeasuredChange),
    /// All of these, or none.
    Commands(Vec<Command>),
}

impl Run {
    /// A new run and its first records. What it does first is left to [`Run::decide`].
    pub fn start(spec: RunSpec, warnings: Vec<Warning>, notes: Vec<Note>, world: &World) -> (Self, Vec<Record>) {
        let mut run = Self::new(spec.clone(), world.now);
        let first = Record { at: world.now, worked: Millis(0), event: Event::RunStarted { spec: Box::new(spec) } };
        let mut step = Step::new(&mut run, world);
        for note in notes {
            step.note(note);
        }
        for warning in warnings {
            step.warn(warning);
        }
        secrets::recall(&mut step);
        network::recall(&mut step);
        suite_questions::recall(&mut step);
        planning::plan_without_a_model(&mut step);
        forecast::warn_of_low_cap(&mut step);
        let records = [first].into_iter().chain(step.into_records()).collect();
        (run, records)
    }

    /// Records an input and what directly follows from it. A refusal leaves the run as it was.
    pub fn receive(&mut self, input: Input, world: &World) -> Result<Vec<Record>, Refused> {
        // One command may be refused after another was accepted. Commands are rare, so they can work on a copy.
        let mut copy = matches!(input, Input::Commands(_)).then(|| self.clone());
        let mut step = Step::new(copy.as_mut().unwrap_or(self), world);
        match input {
            Input::Ended(id, outcome) => job_ends::end_job(&mut step, id, outcome),
            Input::Reading(id, reading) => budget::meter(&mut step, id, reading),
            Input::Late(id, outcome) => lost_calls::take_late_result(&mut step, id, &outcome),
            Input::HeldUp(id, reason) => job_ends::note_hold_up(&mut step, id, reason),
            Input::Warned(warning) => step.warn(warning),
            Input::Measured(change) => step.emit(Event::Measured { change: Box::new(change) }),
            Input::Commands(commands) => commands::apply_commands(&mut step, commands)?,
        }
        let records = step.into_records();
        if let Some(copy) = copy {
            *self = copy;
        }
        Ok(records)
    }

    /// Does all that is due. Receive the inputs that arrive together first, so that their tasks can share a car.
    pub fn decide(&mut self, world: &World) -> Vec<Record> {
        let mut step = Step::new(self, world);
        idle::wake(&mut step);
        while !step.run().lifecycle().is_at_rest() {
            let before = step.records().len();
            apply_each_rule(&mut step);
            if step.records().len() == before {
                idle::become_idle_if_nothing_runs(&mut step);
                break;
            }
        }
        step.into_records()
    }

    /// How soon [`Run::decide`] has something to do even if no input comes.
    pub fn next_deadline(&self, world: &World) -> Option<Millis> {
        match self.lifecycle().activity() {
            Activity::Interrupted => None,
            Activity::Idle { .. } => sleeps_until(self).map(|until| until.since(world.now)),
            Activity::Running | Activity::Stopping(_) => deadline_while_running(self, world),
        }
    }
}

/// The earliest of: a cooldown's end, the run's timeout, the time at which the next car may leave, and the next look
/// at the other runs of a backlog.
fn deadline_while_running(run: &Run, world: &World) -> Option<Millis> {
    let cooldown_ends = run.cooldowns().all().iter().chain(world.cooldowns).filter_map(|cooldown| cooldown.until);
    let mut deadlines: Vec<_> = cooldown_ends.filter(|end| *end > world.now).map(|end| end.since(world.now)).collect();
    let from_now = |due: Millis| Millis(due.0.saturating_sub(world.worked.0));
    let timeout = run.config().run.timeout;
    let is_past_timeout = timeout.is_some_and(|timeout| timeout <= world.worked);
    if !is_past_timeout {
        deadlines.extend(timeout.map(from_now));
        if run.lifecycle().stopping().is_none() && run.lifecycle().blocked_on_environment().is_none() {
            deadlines.extend(batching::next_departure(run, &[]).map(from_now));
            if run.spec().options.shared.is_some() && (calls::could_start_one(run) || budget::any_is_paused(run)) {
                deadlines.push(sharing::LOOK_AGAIN);
            }
        }
    }
    deadlines.into_iter().min()
}

fn apply_each_rule(step: &mut Step) {
    step.held.clear();
    step.waits_for_others = false;
    repair::settle_tasks_with_stuck_inputs(step);
    landing::withdraw_if_outdated(step);
    judges::dismiss_unneeded(step);
    if step.run().lifecycle().stopping().is_some() {
        return step.stop_jobs(|_| true);
    }
    if idle::is_out_of_time(step) {
        return idle::wind_down(step);
    }
    base::block_if_checks_cannot_run(step);
    secrets::ask_if_blocked(step);
    if step.run().lifecycle().blocked_on_environment().is_none() && !rewind::move_branch(step) {
        planning::plan(step);
        questions::follow_up_on_questions(step);
        base::run_checks(step);
        rewind::resubmit(step);
        calls::start_calls(step);
        work::run_hooks(step);
        train::drive(step);
        proof::try_own_checks_on_base(step);
        gate::run_final_gate(step);
        gate::squash_if_approved(step);
        landing::land(step);
        publishing::publish(step);
    }
    budget::adjust_grants(step);
}
