//! What a review waits for, and asking again for reviews and judgments that later work has made stale.
//!
//! Between the tasks of a graph, its edges say what each verdict covers. Work that is added on the way has no place
//! among those edges, so these rules give it one. The user's own work needs nobody's verdict.

use super::{checks::Verdict, judges, step::Step};
use crate::{
    brief::{CommitRange, Feedback, ReviewAgainReason},
    run::{
        event::Event,
        state::{Phase, Run, Task},
        task_kind::{JudgeKind, Origin, Subject},
    },
};
use greenrail_types::{
    graph::Judgment,
    ids::{Oid, TaskId},
};
use std::collections::HashSet;

/// The changesets that a task comes after, directly or not.
pub(super) fn changesets_before<'a>(run: &'a Run, task: &'a Task) -> impl Iterator<Item = &'a Task> {
    let ancestors = run.tasks().ancestors([task]);
    run.tasks().changesets().filter(move |other| ancestors.contains(other.id()))
}

/// Whether this is a review that still has something to read: a changeset that the user has not skipped.
pub(super) fn is_required_review(run: &Run, task: &Task) -> bool {
    task.is_review && changesets_before(run, task).any(|changeset| !changeset.phase.is_skipped())
}

/// The phases of the tasks that this one waits for. A review also waits for what comes before an input that was skipped.
pub(super) fn awaited_phases(run: &Run, task: &Task) -> Vec<Phase> {
    let tasks = run.tasks();
    let inputs: Vec<_> = task.spec.inputs().filter_map(|input| tasks.phase(input)).collect();
    if task.is_review && tasks.has_ever_skipped() && inputs.iter().all(|phase| phase.is_done_or_skipped()) {
        return tasks.ancestors([task]).into_iter().filter_map(|input| tasks.phase(input)).collect();
    }
    inputs
}

/// Makes the reviews that wait for `parent` wait for the `new` task that came of it too. With no parent, every pending
/// review does.
pub(super) fn put_under_review(step: &mut Step, parent: Option<&TaskId>, new: &TaskId) {
    let tasks = step.run().tasks();
    let before_new = tasks.ancestors(tasks.get(new));
    let later: Vec<_> = match parent {
        // A review that has begun though `parent` was not done has been told to read the patch again.
        Some(parent) => tasks.descendants(parent).filter(|task| !task.phase.is_done_or_skipped()).collect(),
        None => tasks.visible().filter(|task| task.phase == Phase::Pending).collect(),
    };
    let reviews = later.into_iter().filter(|task| task.is_review && !before_new.contains(task.id()));
    let edges = reviews.map(|review| Event::EdgeAdded { task: review.id().clone(), depends_on: new.clone() }).collect();
    step.emit_all(edges);
}

/// The events that have a review read the patch again.
fn read_again(review: &Task, why: ReviewAgainReason) -> Vec<Event> {
    let mut events = Vec::new();
    if review.phase.is_done_or_skipped() {
        events.push(Event::TaskRecalled { task: review.id().clone() });
    }
    if review.attempt.model.is_some() {
        events.push(Event::FeedbackQueued { task: review.id().clone(), feedback: Feedback::ReviewAgain { why } });
    }
    events
}

/// The same because the work of `task` is no longer what the review read.
pub(super) fn read_changed_work(review: &Task, task: &TaskId) -> Vec<Event> {
    read_again(review, ReviewAgainReason::WorkChanged { task: task.clone() })
}

/// If `id` is a skipped changeset that is about to come back, the reviews that went ahead without it have to read it.
pub(super) fn recall_for_skipped(step: &mut Step, id: &TaskId) {
    let tasks = step.run().tasks();
    if tasks.get(id).is_some_and(|task| task.phase.is_skipped() && task.spec.is_changeset()) {
        let reviews = tasks.descendants(id).filter(|task| task.is_review);
        let events = reviews.flat_map(|review| read_again(review, ReviewAgainReason::TaskIsBack { task: id.clone() }));
        step.emit_all(events.collect());
    }
}

/// Whether an agent's work on this task changes what the run had already finished.
pub(super) fn revises_finished_work(task: &Task) -> bool {
    match task.origin {
        Origin::Followup { .. } | Origin::MergeTarget { .. } | Origin::Fix | Origin::Rework => true,
        Origin::MergeRemote { .. } | Origin::OwnFix { .. } => !task.attempt.by_hand && task.attempt.model.is_some(),
        Origin::Graph | Origin::Planner | Origin::Agent { .. } => false,
        Origin::Experiment | Origin::OwnCommits { .. } | Origin::Internal => false,
    }
}

/// Whether a review that did not wait for `task` has to read the patch again, now that `task` is on the run branch.
fn is_outdated_by(run: &Run, review: &Task, task: &Task) -> bool {
    let reviewed = run.tasks().ancestors([review]);
    // A review does not wait for what is added behind an input that is done.
    if reviewed.contains(task.id()) {
        return matches!(review.phase, Phase::Calling | Phase::Done);
    }
    match task.origin {
        Origin::Rework => task.spec.depends_on.iter().any(|reworked| reviewed.contains(reworked)),
        Origin::Agent { .. } => {
            let mut earlier = run.tasks().ancestors([task]).into_iter().filter_map(|id| run.tasks().get(id));
            task.spec.context_from.contains(review.id()) || earlier.any(revises_finished_work)
        }
        _ => revises_finished_work(task),
    }
}

/// Sends back the reviews that this task has made stale by reaching the run branch.
pub(super) fn recall_outdated(step: &mut Step, id: &TaskId) {
    let run = step.run();
    let Some(task) = run.tasks().get(id).filter(|task| task.commit.is_some()) else { return };
    let is_added = revises_finished_work(task) || matches!(task.origin, Origin::Agent { .. });
    if !is_added && !run.train().was_rewound() {
        return;
    }
    // A task that comes back after a rewind is as its reviews read it, unless its agent has been called since.
    let last_call = |task: &Task| run.ledger().last_call_of(task.id());
    let is_stale = |review: &&Task| {
        review.is_review && (is_added || last_call(task) > last_call(review)) && is_outdated_by(run, review, task)
    };
    // The review also waits for the follow-ups that are still under way, so that it is not paid for once for each.
    let is_followup = |task: &&Task| task.spec.is_changeset() && matches!(task.origin, Origin::Followup { .. });
    let mut awaited: Vec<_> = run.tasks().unsettled().filter(is_followup).collect();
    // A review counts its own reworks by its edges, so it gets no edge to the rework of another review.
    if task.origin != Origin::Rework {
        awaited.push(task);
    }
    let mut events = Vec::new();
    for review in run.tasks().visible().filter(is_stale) {
        for new in &awaited {
            if !review.spec.depends_on.contains(new.id()) && !run.tasks().ancestors([*new]).contains(review.id()) {
                events.push(Event::EdgeAdded { task: review.id().clone(), depends_on: new.id().clone() });
            }
        }
        events.extend(read_changed_work(review, id));
    }
    step.emit_all(events);
}

/// The task that a follow-up is about, through any follow-ups in between. `None` if it is about the whole run.
fn followed_up<'a>(run: &'a Run, mut task: &'a Task) -> Option<&'a TaskId> {
    while let Origin::Followup { after } = &task.origin {
        task = run.tasks().get(after.as_ref()?)?;
    }
    Some(task.id())
}

/// The judgments that this task's work has to pass again, each with the finished tasks that it was passed for.
fn outdated_judgments<'a>(run: &'a Run, task: &Task) -> Vec<(Judgment, Vec<&'a Task>)> {
    let mut outdated: Vec<(Judgment, Vec<&Task>)> = Vec::new();
    if !revises_finished_work(task) {
        return outdated;
    }
    let about = followed_up(run, task);
    let paths: HashSet<_> = task.changed_paths().collect();
    for earlier in run.tasks().with_ids(run.train().merged_tasks()) {
        let Some(judgment) = &earlier.spec.judgment else { continue };
        let is_meant = about.is_none_or(|about| about == earlier.id());
        if is_meant || earlier.changed_paths().any(|path| paths.contains(path)) {
            match outdated.iter_mut().find(|(known, _)| known == judgment) {
                Some((_, tasks)) => tasks.push(earlier),
                None => outdated.push((judgment.clone(), vec![earlier])),
            }
        }
    }
    outdated
}

/// Asks for the earlier tasks' judgments again, on their work together with this task's, which ends at the commit `upto`.
pub(super) fn repeat_judgments(step: &mut Step, id: &TaskId, upto: &Oid, key: &str) -> Verdict {
    let run = step.run();
    let Some(task) = run.tasks().get(id) else { return Verdict::Green };
    let mut questions = Vec::new();
    for (by, earlier) in outdated_judgments(run, task) {
        let bases = earlier.iter().filter_map(|task| Some(&task.attempt.work.as_ref()?.base));
        let from = bases.min_by_key(|base| run.train().position(base)).unwrap_or(&run.spec().base);
        let patch = CommitRange { from: from.clone(), to: upto.clone() };
        let earlier: Vec<_> = earlier.iter().map(|task| task.id().clone()).collect();
        let key = judges::key_of_repeat(key, &earlier[0]);
        questions.push((JudgeKind::Again { criterion: by.criterion.clone(), earlier }, by, patch, key));
    }
    for (kind, by, patch, key) in questions {
        let verdict = judges::ask(step, &Subject::Task(id.clone()), kind, &by, patch, &key);
        if !verdict.is_green() {
            return verdict;
        }
    }
    Verdict::Green
}
