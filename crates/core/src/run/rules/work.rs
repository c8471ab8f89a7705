//! From a changeset's files to a candidate for the merge train: what is wrong with them at a glance, and commit hooks.

use super::{
    checks, commit_message, lockfiles, machine_faults, orders,
    routing::{self, NextBase},
    secrets,
    step::Step,
};
use crate::{
    cause::{Failure, Note, UnfitFile, UnmetCriterion, Warning},
    evidence::{self, CriterionState, Finding},
    job::{HooksJob, HooksOutcome, Job, RelockJob, RelockOutcome},
    result::{AgentResult, ResultStatus},
    run::{
        event::Event,
        state::{Phase, Run, Task},
    },
};
use greenrail_types::{
    check::PathSet,
    ids::TaskId,
    snapshot::{Change, ChangeStatus, Entry, Snapshot},
};

/// Each acceptance criterion, compared with the task's files and with the commands that were seen or that greenrail runs.
pub fn acceptance(run: &Run, task: &Task) -> Vec<Finding> {
    let attempt = &task.attempt;
    let no_result = AgentResult::new(ResultStatus::Completed);
    let checks = run.config().checks.iter().chain(&task.spec.checks).map(|check| check.command.to_string());
    let commands = attempt.commands.as_ref().map(|seen| seen.iter().cloned().chain(checks).collect::<Vec<_>>());
    let result = attempt.result.as_ref().unwrap_or(&no_result);
    evidence::compare(&task.spec.acceptance, result, &attempt.missing_files, commands.as_deref())
}

pub(super) fn unmet_criteria(run: &Run, task: &Task) -> Option<Failure> {
    let mut criteria = Vec::new();
    for finding in acceptance(run, task) {
        if let CriterionState::Unmet(reason) = finding.state {
            criteria.push(UnmetCriterion { id: finding.id, criterion: finding.criterion, reason });
        }
    }
    if criteria.is_empty() { None } else { Some(Failure::CriteriaUnmet { criteria }) }
}

/// The first reason why a changeset's files cannot be a candidate, if there is one.
pub(super) fn flaw_in_files(run: &Run, task: &Task) -> Option<Failure> {
    let Some(work) = &task.attempt.work else { return Some(Failure::NoChange) };
    if !work.with_secrets.is_empty() {
        return Some(Failure::SecretsInFiles { paths: work.with_secrets.clone() });
    }
    if !work.changed_submodules.is_empty() {
        return Some(Failure::ChangedSubmodules { paths: work.changed_submodules.clone() });
    }
    let claims_done = task.attempt.result.as_ref().is_some_and(|result| result.status == ResultStatus::Completed);
    // A judge can tell whether it was right to change nothing.
    let may_be_empty = task.merges().is_some() || (claims_done && task.spec.judgment.is_some());
    if work.changes.is_empty() && !may_be_empty {
        return Some(Failure::NoChange);
    }
    if !work.conflicted.is_empty() {
        return Some(Failure::ConflictMarkers { paths: work.conflicted.clone() });
    }
    if !work.clashes.is_empty() {
        return Some(Failure::MigrationNumberTaken { clashes: work.clashes.clone() });
    }
    if !task.spec.owned_paths.is_empty() {
        let owned = PathSet::validated(&task.spec.owned_paths);
        let is_foreign =
            |path: &&str| !owned.contains(path) && !lockfiles::goes_with_owned_manifest(task, &owned, path);
        let paths: Vec<_> = task.changed_paths().filter(is_foreign).map(str::to_owned).collect();
        if !paths.is_empty() {
            return Some(Failure::OutsideOwnedPaths { owned: task.spec.owned_paths.clone(), paths });
        }
    }
    let limit = run.config().limits.file_bytes;
    let files: Vec<_> = work.changes.iter().filter_map(|it| Some((it.path.clone(), why_unfit(it, limit)?))).collect();
    if !files.is_empty() {
        return Some(Failure::UnfitFiles { files });
    }
    if !work.missing_outputs.is_empty() {
        return Some(Failure::MissingOutputs { paths: work.missing_outputs.clone() });
    }
    None
}

fn why_unfit(change: &Change, limit: u64) -> Option<UnfitFile> {
    if change.status == ChangeStatus::Deleted {
        return None;
    }
    match change.entry {
        Entry::File { bytes, bytes_before } if bytes_before > limit => {
            let added = bytes.saturating_sub(bytes_before);
            (added > limit).then_some(UnfitFile::GrewTooMuch { bytes: added, limit })
        }
        Entry::File { bytes, .. } => (bytes > limit).then_some(UnfitFile::TooLarge { bytes, limit }),
        Entry::Link { leaves_tree } => leaves_tree.then_some(UnfitFile::LinkLeavesRepository),
        Entry::Gitlink => Some(UnfitFile::NestedRepository),
    }
}

pub(super) fn warn_of_left_out(step: &mut Step, task: &TaskId, work: Option<&Snapshot>) {
    if let Some(files) = work.and_then(|work| work.left_out.as_deref()) {
        step.warn(Warning::FilesLeftOut { task: task.clone(), files: files.clone() });
    }
}

/// Sends a changeset's files on towards the train, or back to its agent with what is wrong with them.
pub(super) fn submit(step: &mut Step, id: &TaskId) {
    let run = step.run();
    match run.tasks().get(id).and_then(|task| flaw_in_files(run, task)) {
        Some(flaw) => routing::fail_attempt(step, id, flaw, NextBase::Same),
        None if run.spec().hooks => step.emit(Event::HooksDue { task: id.clone() }),
        None => step.emit(Event::CandidateReady { task: id.clone() }),
    }
}

pub(super) fn run_hooks(step: &mut Step) {
    let due: Vec<_> = step.run().tasks().in_hooks().map(|task| task.id().clone()).collect();
    if !due.is_empty() && secrets::must_ask_first(step) {
        return;
    }
    for id in due {
        let run = step.run();
        let is_running = run.jobs().any_open(|job| job.rewrites() == Some(&id));
        if is_running || !checks::has_free_slot(run) {
            continue;
        }
        if let Some(task) = run.tasks().get(&id)
            && let Some(work) = task.attempt.change()
        {
            let save_as = orders::next_saved_ref(run, task);
            step.start_job(if task.needs_relock {
                Job::Relock(RelockJob { task: id, work, onto: run.head().clone(), save_as })
            } else {
                Job::Hooks(HooksJob { task: id, work, message: commit_message::of_task(run, task), save_as })
            });
        }
    }
}

/// Hooks may rewrite the files, so what they leave is looked over again.
pub(super) fn end_hooks(step: &mut Step, id: &TaskId, outcome: &HooksOutcome) {
    let run = step.run();
    let Some(task) = run.tasks().get(id).filter(|task| task.phase == Phase::InHooks) else { return };
    let failure = match outcome {
        HooksOutcome::Passed { .. } => flaw_in_files(run, task),
        HooksOutcome::Failed { output, control } => {
            if machine_faults::holds_up_hooks(step, output, control.as_deref()) {
                return;
            }
            Some(Failure::HooksRefused { output: output.clone() })
        }
    };
    match failure {
        Some(failure) => routing::fail_attempt(step, id, failure, NextBase::Same),
        None => step.emit(Event::CandidateReady { task: id.clone() }),
    }
}

pub(super) fn end_relock(step: &mut Step, id: &TaskId, outcome: &RelockOutcome) {
    match outcome {
        RelockOutcome::Resolved { .. } => {
            let note = Note::Relocked { task: id.clone() };
            if !step.run().notes().contains(&note) {
                step.note(note);
            }
            submit(step, id);
        }
        RelockOutcome::Conflict { paths } => {
            let failure = Failure::ConflictWithRunBranch { paths: paths.clone() };
            routing::fail_attempt(step, id, failure, NextBase::RunBranchTip);
        }
    }
}
