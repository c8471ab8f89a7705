//! What the user does by hand to finished work: commits on the run branch, a fix of a task that is done, and a landing
//! that they reset away.
//!
//! Their work becomes a task, so that it has a place on the run branch and in the report. It has to pass the final gate
//! like any other, but no agent is called to review it or to fix it.

use super::{
    cars, landing, new_tasks,
    step::{Step, World},
};
use crate::{
    approval::Approval,
    cause::Note,
    job::Inspection,
    run::{
        command::{BranchChanges, OwnCommits},
        event::Event,
        state::{Phase, Run, Task},
        task_kind::Origin,
    },
    task_text,
};
use greenrail_types::{
    graph::TaskSpec,
    ids::{Oid, TaskId},
    snapshot::Snapshot,
};

fn next_own_commits_id(run: &Run) -> TaskId {
    run.tasks().fresh_id("own-commits")
}

pub(super) fn next_own_fix_id(run: &Run) -> TaskId {
    run.tasks().fresh_id("own-fix")
}

/// Whether the repository's branches can be compared with the journal now. While a job moves one, they differ by
/// greenrail's own doing. And a plan that may still be replaced has no room for a task of the user's.
pub fn can_reconcile(run: &Run) -> bool {
    // A task that was taken out is still on git's branch, and must not pass for the user's own commit.
    if run.train().stale_tip().is_some() {
        return false;
    }
    // A merge of the user's branch may have to be skipped for their commits, and that cannot be done during its call.
    let mut called = run.jobs().calls().filter_map(|(.., call)| run.tasks().get(&call.task));
    if called.any(|task| task.merges_target().is_some()) {
        return false;
    }
    run.tasks().is_planned()
        && !run.approvals().is_missing(Approval::Plan)
        && run.lifecycle().stopping().is_none()
        && !run.jobs().any_open(|job| job.moves_branch() || job.publishes())
}

/// The run as the next command will find it, for showing it. Nothing is recorded.
pub fn reconciled(mut run: Run, changes: BranchChanges) -> Run {
    let world = World::at(run.clock().updated, run.clock().worked);
    reconcile(&mut Step::new(&mut run, &world), changes);
    run
}

/// Where to save the commits that the user has made on the run branch, and what to look for in them.
pub fn submission_of_own_commits(run: &Run) -> (String, Inspection) {
    let inspection = Inspection { run_base: Some(run.spec().base.clone()), ..Inspection::default() };
    (run.id().saved_ref(&next_own_commits_id(run), 1), inspection)
}

/// Whether the run branch has commits that the user made, and that have not landed.
pub fn has_unlanded_own_commits(run: &Run) -> bool {
    run.tasks().with_ids(run.unlanded_tasks(run.head())).any(|task| matches!(task.origin, Origin::OwnCommits { .. }))
}

fn is_own_fix_of(task: &Task, fixed: &TaskId) -> bool {
    matches!(&task.origin, Origin::OwnFix { of } if of == fixed)
}

/// The work that a fix of this finished task takes the place of, oldest first: the task's own, and earlier fixes. Each
/// comes with its commit on the run branch.
pub fn finished_work_of<'a>(run: &'a Run, id: &TaskId) -> Vec<(&'a Oid, &'a Snapshot)> {
    let merged = run.tasks().with_ids(run.train().merged_tasks());
    let tasks = merged.filter(|task| task.id() == id || is_own_fix_of(task, id));
    tasks.filter_map(|task| task.commit.as_ref().zip(task.attempt.work.as_ref())).collect()
}

pub(super) fn failed_own_fix<'a>(run: &'a Run, fixed: &TaskId) -> Option<&'a Task> {
    run.tasks()
        .visible()
        .find(|task| is_own_fix_of(task, fixed) && matches!(task.phase, Phase::Failed | Phase::Cancelled))
}

fn own_task(run: &Run, id: TaskId, title: String, after: &[&Task]) -> TaskSpec {
    TaskSpec { deliverable: Some(title.clone()), ..new_tasks::continuation(run, id, title, after) }
}

/// Brings the journal in line with what the user has done with git.
pub(super) fn reconcile(step: &mut Step, changes: BranchChanges) {
    if !can_reconcile(step.run()) {
        return;
    }
    for _ in 0..changes.lost_landings.min(step.run().delivery().landings().len()) {
        lose_last_landing(step);
    }
    if let Some(commits) = changes.own_commits {
        adopt(step, commits);
    }
}

fn lose_last_landing(step: &mut Step) {
    let Some(last) = step.run().delivery().landings().last() else { return };
    let note = Note::LandingRemoved { branch: last.branch.clone(), commit: last.moved.to.clone() };
    step.emit(Event::LandingLost);
    step.note(note);
    // A landing or an undo that is under way was asked for with the lost one in place.
    landing::withdraw(step);
}

fn adopt(step: &mut Step, commits: Box<OwnCommits>) {
    cars::keep_first(step, 0);
    if commits.upstream.is_some() {
        skip_target_merges(step);
    }
    let run = step.run();
    let merged: Vec<_> = run.tasks().with_ids(run.train().merged_tasks()).collect();
    let id = next_own_commits_id(run);
    let task = own_task(run, id.clone(), task_text::OWN_COMMITS_TITLE.into(), &merged);
    let dropped =
        merged.iter().filter(|task| task.commit.as_ref().is_some_and(|commit| commits.dropped.contains(commit)));
    let note =
        Note::RunBranchMoved { tip: commits.tip.clone(), dropped: dropped.map(|task| task.id().clone()).collect() };
    step.add_tasks(Origin::OwnCommits { upstream: commits.upstream.clone() }, vec![task]);
    step.emit(Event::BranchAdopted { task: id, commits });
    step.note(note);
    // The user has seen what they wrote, so a landing of the whole run goes on with it.
    if step.run().delivery().has_whole_landing() { landing::restart(step) } else { landing::withdraw(step) }
}

/// The user has merged their branch in themselves. A task that merges an earlier tip of it could undo part of that.
fn skip_target_merges(step: &mut Step) {
    let open =
        step.run().tasks().visible().filter(|task| task.merges_target().is_some() && !task.phase.is_done_or_skipped());
    for task in open.map(|task| task.id().clone()).collect::<Vec<_>>() {
        cars::withdraw(step, &task);
        step.emit_change_of_work(Event::TaskSkipped { task, with_input: false });
    }
}

/// The task that takes the user's fix of a finished task: that of an earlier fix that failed, or else a new one. `None`
/// if the fix changes nothing.
pub(super) fn task_for_own_fix(step: &mut Step, fixed: &TaskId, work: &Snapshot) -> Option<TaskId> {
    let run = step.run();
    if work.changes.is_empty() {
        return None;
    }
    if let Some(earlier) = failed_own_fix(run, fixed) {
        return Some(earlier.id().clone());
    }
    let finished = run.tasks().get(fixed)?;
    let id = next_own_fix_id(run);
    let mut task = own_task(run, id.clone(), task_text::own_fix_title(fixed), &[finished]);
    task.checks.clone_from(&finished.spec.checks);
    step.add_tasks(Origin::OwnFix { of: fixed.clone() }, vec![task]);
    Some(id)
}
