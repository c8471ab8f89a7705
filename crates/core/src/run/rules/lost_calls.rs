//! Calls whose worker was lost.
//!
//! Such a call ends at once, so that its task can go on elsewhere. Its agent may still be at work out of reach, so the
//! rest of its grant stays set aside until the worker reports. That late result is charged, and its work is never used.

use super::{budget, step::Step};
use crate::{cause::Note, job::Outcome, run::event::Event};
use greenrail_types::{ids::JobId, money::Amount};

pub(super) fn take_late_result(step: &mut Step, id: JobId, outcome: &Outcome) {
    let run = step.run();
    let Some(lost) = run.ledger().lost_call(id) else { return };
    let Outcome::Call(outcome) = outcome else {
        return step.emit(Event::LateResult { id, usage: None, charged: Amount::ZERO });
    };
    let charged = budget::charge(run, id, &lost.call, outcome);
    let usage = budget::final_usage(run, id, outcome);
    let changed_files = outcome.snapshot.as_ref().filter(|work| !work.changes.is_empty());
    let note = Note::WorkerIsBack {
        worker: lost.worker.clone(),
        task: lost.call.subject.clone(),
        cost: charged.cost,
        saved_at: changed_files.map(|work| run.id().shared_ref(&work.commit)),
    };
    step.emit(Event::LateResult { id, usage: Some(usage), charged });
    step.note(note);
}
