//! Several verified runs land together: one stages the others' work on top of its own, and checks the result once.

use super::{checks, guards, job_config, known_failures, landing, landing_requests, step::Step};
use crate::{
    cause::{Note, Refused},
    job::{Carried, Companion},
    run::{
        command::LandRequest,
        event::{Event, Status},
        state::Run,
    },
};
use greenrail_types::ids::RunId;

/// What another run needs to land this one. `None` if it has to land by itself, or cannot.
pub fn as_companion(run: &Run, request: &LandRequest) -> Option<Companion> {
    let kind = landing_requests::kind_of_landing(run, request).ok()?;
    // A final judgment is of this run's patch alone, and this run pays for it.
    let can_be_carried = run.status() != Status::Running
        && run.gate().has_passed()
        && run.has_unlanded_commits()
        && run.approvals().squash_message().is_none()
        && run.spec().graph.final_judgment.is_none();
    let intent = landing::intent(run, &kind, None)?;
    can_be_carried.then(|| Companion {
        run: run.id().clone(),
        head: run.head().clone(),
        intent,
        checks: checks::gate_checks(run),
    })
}

/// Whether `other`'s checks would mean the same, and be confined in the same way, if `leader` ran them.
pub fn can_carry(leader: &Run, other: &Run) -> bool {
    let [own, others] = [leader, other].map(job_config::config_for_jobs);
    let has_same_excuses = checks::gate_checks(other)
        .iter()
        .all(|check| known_failures::excused(leader, &check.key()) == known_failures::excused(other, &check.key()));
    own.has_same_checks_and_setup(&others)
        && own.sandbox == others.sandbox
        && own.run.may_lack_network_limit == others.run.may_lack_network_limit
        && has_same_excuses
}

/// Records that the run `by` has landed this one. Nothing happens if that is known, or if the run has worked since.
pub(super) fn record_landing(step: &mut Step, by: RunId, branch: String, carried: Carried) -> Result<(), Refused> {
    let run = step.run();
    guards::require_idle_run(run)?;
    let note = Note::LandedWith { run: by };
    let is_known = run.delivery().has_known_move(&carried.moves);
    if !is_known && *run.head() == carried.head && run.has_unlanded_commits() && run.gate().has_passed() {
        step.emit(Event::RunResumed { wait: false });
        step.emit(Event::LandedByOther { branch, moves: carried.moves });
        step.note(note);
    }
    Ok(())
}
