//! Tasks that join a run under way: those that an agent proposes, and rework after a review.

use super::{checks, reviews, routing, step::Step};
use crate::{
    brief::{Feedback, ReviewAgainReason},
    cause::{Failure, NewTasksProblem, Warning},
    result::Severity,
    run::{
        event::Event,
        state::{Phase, Run, Task},
        task_kind::Origin,
    },
    task_text,
};
use greenrail_input::graph::{
    generated::{self, GenerationLimits},
    require_allowed_kinds,
};
use greenrail_types::{
    check::Check,
    graph::{TaskKind, TaskSpec},
    ids::{RoleName, TaskId},
};

/// The checks of `earlier` tasks that later work has to keep green.
fn inherited_checks(earlier: &[&Task]) -> Vec<Check> {
    Check::distinct(earlier.iter().flat_map(|task| &task.spec.checks).filter(|check| check.recheck))
}

/// A changeset that continues the work of `earlier` tasks: with their role, tier, risk and checks.
pub(super) fn continuation(run: &Run, id: TaskId, requirements: String, earlier: &[&Task]) -> TaskSpec {
    let role = earlier.first().map_or_else(RoleName::implementer, |task| task.spec.role.clone());
    let tier = earlier.first().map_or_else(|| routing::tier_of_role(run, &role), |task| task.tier());
    let mut task = TaskSpec::new(id, TaskKind::Changeset, role, tier, requirements);
    task.checks = inherited_checks(earlier);
    task.risk = earlier.iter().map(|task| task.spec.risk).max().unwrap_or(run.spec().options.risk);
    task.may_edit_tests = !earlier.is_empty() && earlier.iter().all(|task| task.spec.may_edit_tests);
    task
}

pub(super) fn finish_text_task(step: &mut Step, id: &TaskId, output: String) {
    step.emit(Event::TaskAnswered { task: id.clone(), output });
    adopt_proposed(step, id);
}

/// Adds the tasks that a finished task's result proposes: all of them, or none.
pub(super) fn adopt_proposed(step: &mut Step, id: &TaskId) {
    let run = step.run();
    if run.lifecycle().is_aborted() {
        return;
    }
    let Some(parent) = run.tasks().get(id) else { return };
    let Some(result) = parent.attempt.result.as_ref().filter(|result| !result.new_tasks.is_empty()) else { return };
    let generation = if let Origin::Agent { generation } = parent.origin { generation + 1 } else { 1 };
    let tasks = match validate_proposed(run, parent, &result.new_tasks, generation) {
        Ok(tasks) => tasks,
        Err(problem) => return step.warn(Warning::NewTasksLeftOut { task: id.clone(), problem }),
    };
    let changesets: Vec<_> = tasks.iter().filter(|task| task.is_changeset()).map(|task| task.id.clone()).collect();
    step.add_tasks(Origin::Agent { generation }, tasks);
    for new in changesets {
        reviews::put_under_review(step, Some(id), &new);
    }
}

fn validate_proposed(
    run: &Run,
    parent: &Task,
    proposed: &[serde_json::Value],
    generation: u32,
) -> Result<Vec<TaskSpec>, NewTasksProblem> {
    let limits = &run.config().limits;
    if generation > limits.generations {
        return Err(NewTasksProblem::TooManyGenerations { limit: limits.generations });
    }
    let made_by_models = run.tasks().all().filter(|task| matches!(task.origin, Origin::Planner | Origin::Agent { .. }));
    let allowed = GenerationLimits {
        roles: &run.spec().roles,
        exists: &|id| run.tasks().get(id).is_some(),
        room: limits.made_tasks.saturating_sub(made_by_models.count()),
    };
    let mut tasks =
        generated::from_agent(proposed, &allowed).map_err(|problems| NewTasksProblem::Invalid { problems })?;
    require_allowed_kinds(&tasks, run.spec().options.read_only)
        .map_err(|problem| NewTasksProblem::Invalid { problems: vec![problem] })?;
    for task in &mut tasks {
        if task.inputs().any(|input| run.tasks().get(input).is_some_and(Task::is_internal)) {
            return Err(NewTasksProblem::DependsOnInternalTask { task: task.id.clone() });
        }
        if !task.inputs().any(|input| input == parent.id()) {
            task.context_from.push(parent.id().clone());
        }
        task.risk = parent.spec.risk;
        if task.is_changeset() {
            task.checks = inherited_checks(&[parent]);
            if !checks::is_checked(run, task) && !run.spec().options.unchecked {
                return Err(NewTasksProblem::Unchecked { task: task.id.clone() });
            }
        }
    }
    Ok(tasks)
}

/// A review's blocking issues become a rework task, and the review runs again after that.
pub(super) fn take_review(step: &mut Step, id: &TaskId, answer: String) {
    let run = step.run();
    let Some(review) = run.tasks().get(id) else { return };
    let all_issues = review.attempt.result.iter().flat_map(|result| &result.issues);
    let blocking = all_issues.filter(|issue| issue.severity == Severity::Blocking);
    let issues: Vec<_> = blocking.map(|issue| issue.text.clone()).collect();
    if issues.is_empty() {
        return finish_text_task(step, id, answer);
    }
    let failure = Failure::BlockingIssues { issues: issues.clone() };
    let reworks = run.tasks().with_ids(&review.spec.depends_on).filter(|task| task.origin == Origin::Rework).count();
    let has_granted_attempt = review.counts.failed_attempts < review.counts.granted_attempts;
    if reworks >= run.config().limits.reworks as usize && !has_granted_attempt {
        return step.emit(Event::TaskFailed { task: id.clone(), failure });
    }
    let rework = rework_task(run, review);
    let rework_id = rework.id.clone();
    step.emit(Event::AttemptFailed {
        task: id.clone(),
        // Reworks have a limit of their own. Only an extra attempt that the user granted is used up here.
        counted: review.counts.granted_attempts > 0,
        rebase: false,
        blamed_call: routing::call_to_blame(run, review, &failure),
        failure: failure.clone(),
    });
    step.add_tasks(Origin::Rework, vec![rework]);
    step.emit(Event::FeedbackQueued { task: rework_id.clone(), feedback: Feedback::Correction(failure) });
    step.emit(Event::EdgeAdded { task: id.clone(), depends_on: rework_id.clone() });
    let why = ReviewAgainReason::Reworked { task: rework_id, issues };
    step.emit(Event::FeedbackQueued { task: id.clone(), feedback: Feedback::ReviewAgain { why } });
}

fn rework_task(run: &Run, review: &Task) -> TaskSpec {
    let reviewed: Vec<_> = reviews::changesets_before(run, review).filter(|task| task.phase == Phase::Done).collect();
    let mut rework = continuation(run, run.tasks().fresh_id("rework"), task_text::REWORK.into(), &reviewed);
    rework.deliverable = Some(task_text::REWORK_TITLE.into());
    rework.depends_on = reviewed.iter().map(|task| task.id().clone()).collect();
    if reviewed.iter().all(|task| !task.spec.owned_paths.is_empty()) {
        rework.owned_paths = reviewed.iter().flat_map(|task| task.spec.owned_paths.clone()).collect();
    }
    rework
}
