//! Calls whose worker was lost.
//!
//! Such a call ends at once, so that its task can go on elsewhere. Its agent may still be at work out of reach, so the
//! rest of its grant stays set aside until the worker reports. That late result is charged, and never applied.

use super::Step;
use crate::{
    job::Outcome,
    run::{Event, state::Run},
};
use greenrail_types::{
    ids::JobId,
    money::{Amount, Money},
};

impl Run {
    /// Whether a call has ended without its worker's word, which has yet to come.
    pub fn awaits_late_result(&self, job: JobId) -> bool {
        self.lost.contains_key(&job)
    }

    /// Why a job that is for a worker does not get on.
    pub fn hold_up(&self, job: JobId) -> Option<&str> {
        self.jobs.get(&job)?.held_up.as_deref()
    }

    /// What lost calls may still spend beyond what they were charged.
    pub(crate) fn held_for_lost(&self) -> Amount {
        #[cfg(test)]
        if super::planted::Bug::LostGrantFreed.is_planted() {
            return Amount::ZERO;
        }
        self.lost.keys().map(|id| self.unspent(*id)).sum()
    }

    /// A grant that had no cap holds nothing, or a cap that is set later could never be met.
    fn unspent(&self, id: JobId) -> Amount {
        let Some((lost, record)) = self.lost.get(&id).zip(self.calls.get(&id)) else { return Amount::ZERO };
        let left = |grant: u64, charged| if grant == u64::MAX { 0 } else { grant.saturating_sub(charged) };
        super::budget::counted(self.config(), record.subscription, lost.call.grant.zip(record.charged, left))
    }

    /// What is amiss with the run's workers just now. None of it is in the journal as a warning, since it passes.
    pub(crate) fn worker_warnings(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.active_jobs().filter_map(|(_, open)| open.held_up.clone()).collect();
        lines.sort();
        lines.dedup();
        lines.extend(self.lost.iter().map(|(id, lost)| {
            let cost = self.unspent(*id).cost;
            let more = if cost == Money::ZERO { "more".to_owned() } else { format!("up to {cost} more") };
            let worker = &lost.worker; let task = &lost.call.subject;
            format!("a call of {task} was lost with worker {worker}, and may have cost {more}; that counts against the cap until the worker is back")
        }));
        lines
    }
}

impl Step<'_> {
    pub(super) fn take_late_result(&mut self, id: JobId, outcome: &Outcome) {
        let Some(lost) = self.run.lost.get(&id).cloned() else { return };
        let Outcome::Call(outcome) = outcome else {
            return self.emit(Event::LateResult { id, usage: None, charged: Amount::ZERO });
        };
        let charged = self.run.charge(id, &lost.call, outcome);
        self.emit(Event::LateResult { id, usage: Some(self.run.usage_of(id, outcome)), charged });
        let saved = outcome.snapshot.as_ref().filter(|work| !work.changes.is_empty());
        let saved = saved
            .map(|work| format!(" Its files are in the exchange, at {}.", self.run.spec.id.shared_ref(&work.commit)));
        let worker = &lost.worker;
        let task = &lost.call.subject;
        let cost = charged.cost;
        let text = format!("Worker {worker} is back. Its call of {task} cost {cost}, and its result is not used.");
        self.emit(Event::Noted { text: text + &saved.unwrap_or_default() });
    }

    pub(super) fn note_hold_up(&mut self, id: JobId, reason: Option<String>) {
        if self.run.jobs.get(&id).is_some_and(|open| open.held_up != reason) {
            self.emit(Event::JobHeldUp { id, reason });
        }
    }
}
