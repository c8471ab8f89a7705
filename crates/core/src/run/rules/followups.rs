//! The user's follow-ups. One for an unfinished task goes to its agent, and any other becomes a task of its own.

use super::{cars, checks, guards, landing, new_tasks, repair, reviews, routing, step::Step};
use crate::{
    brief::Feedback,
    cause::Refused,
    run::{
        event::Event,
        state::{Landing, Phase, Run, Task},
        task_kind::Origin,
    },
    task_text,
    user_review::UserReview,
};
use greenrail_types::{
    check::Check,
    graph::{TaskKind, TaskSpec},
    ids::{RoleName, TaskId},
};

/// The id that the next follow-up gets if it becomes a task.
pub(super) fn next_id(run: &Run) -> TaskId {
    run.tasks().fresh_id("followup")
}

/// Returns the task that has the follow-up.
pub(super) fn follow_up(step: &mut Step, target: Option<TaskId>, text: String) -> Result<TaskId, Refused> {
    let run = step.run();
    if text.trim().is_empty() {
        return Err(Refused::EmptyFollowup);
    }
    if !run.tasks().is_planned() {
        return Err(Refused::NoPlanYet);
    }
    guards::require_no_moving_branch(run)?;
    let task = target.as_ref().map(|id| guards::visible_task(run, id)).transpose()?;
    if let Some(task) = task {
        guards::require_no_skipped_target_merge(task)?;
    }
    let taken_by = match task {
        Some(task) if !cars::is_past_recall(run, task) => {
            require_room_in_queue(run, task)?;
            let id = task.id().clone();
            tell_agent(step, id.clone(), task.phase, text);
            id
        }
        _ => {
            let (origin, spec) = followup_task(run, task, text)?;
            let id = spec.id.clone();
            add_task(step, origin, spec);
            id
        }
    };
    guards::continue_run(step);
    Ok(taken_by)
}

pub(super) fn take_review(step: &mut Step, mut review: UserReview) -> Result<(), Refused> {
    let run = step.run();
    if review.comments.iter().any(|comment| comment.text.trim().is_empty()) {
        return Err(Refused::EmptyComment);
    }
    let has_comments = !review.comments.is_empty();
    review.comments.retain(|comment| !run.requests().has_taken(&comment.id));
    if has_comments && review.comments.is_empty() && review.note.trim().is_empty() {
        return Ok(());
    }
    // The journal may name only commits that the run keeps.
    let is_kept = |task: &Task| task.commit.as_ref() == Some(&review.seen);
    if review.seen != run.spec().base && !run.tasks().visible().any(is_kept) {
        review.seen = run.head().clone();
    }
    let taken_by = follow_up(step, review.task.clone(), task_text::user_review(&review))?;
    step.emit(Event::ReviewSent { review: Box::new(review), taken_by });
    Ok(())
}

fn require_room_in_queue(run: &Run, task: &Task) -> Result<(), Refused> {
    let limits = &run.config().limits;
    let open_call = run.jobs().calls().find(|(.., call)| call.task == *task.id()).map(|(_, open, _)| open);
    let taken = open_call.map_or(task.feedback.delivered_count(), |open| open.feedback_given);
    let queue = task.feedback.all().get(taken..).unwrap_or_default();
    let queued = queue.iter().filter(|feedback| matches!(feedback, Feedback::Followup { .. })).count();
    if queued >= limits.queued_followups {
        return Err(Refused::TooManyFollowups { task: Some(task.id().clone()), queued });
    }
    if task.counts.prompts + u32::from(open_call.is_some()) >= limits.prompts {
        return Err(Refused::OutOfPrompts { task: task.id().clone(), prompts: limits.prompts });
    }
    Ok(())
}

fn tell_agent(step: &mut Step, id: TaskId, phase: Phase, text: String) {
    match phase {
        Phase::InHooks | Phase::Candidate { .. } => {
            cars::withdraw(step, &id);
            step.emit(Event::TaskRecalled { task: id.clone() });
        }
        Phase::Failed | Phase::Cancelled | Phase::Skipped { .. } => repair::reopen_task(step, &id),
        Phase::Pending | Phase::Calling | Phase::Asking | Phase::Blocked | Phase::Done => {}
    }
    step.emit(Event::FeedbackQueued { task: id, feedback: Feedback::Followup { text } });
}

fn add_task(step: &mut Step, origin: Origin, spec: TaskSpec) {
    let id = spec.id.clone();
    let is_changeset = spec.is_changeset();
    step.add_tasks(origin, vec![spec]);
    if is_changeset {
        reviews::put_under_review(step, None, &id);
    }
    landing::withdraw(step);
}

/// The task for a follow-up of the finished task `after`, or else of the whole run. If the run waits because the user's
/// branch has moved, the task also merges that branch in.
fn followup_task(run: &Run, after: Option<&Task>, text: String) -> Result<(Origin, TaskSpec), Refused> {
    let most_queued = run.config().limits.queued_followups;
    let is_queued = |task: &&Task| matches!(task.origin, Origin::Followup { .. }) && task.phase == Phase::Pending;
    if run.tasks().visible().filter(is_queued).count() >= most_queued {
        return Err(Refused::TooManyFollowups { task: None, queued: most_queued });
    }
    let upstream = run.delivery().landing().and_then(Landing::upstream).cloned();
    let follows_a_change = match after {
        Some(task) => task.spec.is_changeset(),
        None => run.tasks().changesets().next().is_some(),
    };
    let changes_files = upstream.is_some() || (follows_a_change && !run.spec().options.read_only);
    let mut task = if changes_files { changeset_after(run, after, text)? } else { text_task_after(run, after, text) };
    let after = after.map(|task| task.id().clone());
    task.context_from.extend(after.clone());
    let origin = match upstream {
        Some(upstream) => Origin::MergeTarget { upstream },
        None => Origin::Followup { after },
    };
    Ok((origin, task))
}

fn text_task_after(run: &Run, after: Option<&Task>, text: String) -> TaskSpec {
    let role = after.map_or_else(RoleName::scout, |task| task.spec.role.clone());
    let tier = after.map_or_else(|| routing::tier_of_role(run, &role), |task| task.spec.tier.clone());
    TaskSpec::new(next_id(run), TaskKind::Text, role, tier, text)
}

fn changeset_after(run: &Run, after: Option<&Task>, text: String) -> Result<TaskSpec, Refused> {
    let earlier = match after {
        Some(task) if task.spec.is_changeset() => vec![task],
        _ => run.tasks().changesets().filter(|task| task.phase == Phase::Done).collect(),
    };
    let mut task = new_tasks::continuation(run, next_id(run), text, &earlier);
    if !checks::is_checked(run, &task) {
        task.checks = Check::distinct(run.tasks().changesets().flat_map(|task| &task.spec.checks));
    }
    if !checks::is_checked(run, &task) && !run.spec().options.unchecked {
        return Err(Refused::FollowupWouldBeUnchecked);
    }
    Ok(task)
}
