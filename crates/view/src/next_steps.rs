//! What is safe to do next with a run. Both the commands in `next` and a front end's buttons are made from this.

use crate::run_state::{Holder, RunState};
use greenrail_core::{
    cause::{FailureClass, Wait, WaitKind},
    run::{Run, rules, state::Phase},
};
use greenrail_messages::NextStep;

/// The most likely first.
pub(crate) fn next_steps(run: &Run, state: RunState, waits: &[Wait], holder: Holder) -> Vec<NextStep> {
    let mut steps: Vec<_> = waits.iter().flat_map(|wait| ways_past(run, wait)).collect();
    if state.has_ended() && run.gate().has_passed() {
        steps.extend(after_publishing(run));
    }
    match state {
        RunState::Planning | RunState::Running if steps.is_empty() => steps.push(NextStep::FollowLogs),
        RunState::Interrupted => steps.insert(0, NextStep::Resume),
        _ if has_verified_change(run, state) => {
            steps.push(if run.delivery().target().is_some() { NextStep::Land } else { NextStep::LandOntoBranch });
        }
        RunState::Failed | RunState::Aborted | RunState::Landed | RunState::Undone if !run.gate().has_passed() => {
            steps.extend(repairs(run));
        }
        _ => {}
    }
    // The coordinator sleeps until a provider's limit resets, and `resume` is refused while it holds the run.
    if holder == Holder::Coordinator && rules::sleeps_until(run).is_some() {
        steps.retain(|step| !step.takes_the_run());
        steps.extend([NextStep::FollowLogs, NextStep::Abort]);
    }
    steps.dedup();
    steps
}

fn has_verified_change(run: &Run, state: RunState) -> bool {
    let may_land = matches!(state, RunState::Verified | RunState::Undone | RunState::Aborted);
    may_land && run.gate().has_passed() && run.has_unlanded_commits()
}

/// A run that has been published before: publish again if that failed or is out of date, and else take in the review.
fn after_publishing(run: &Run) -> Option<NextStep> {
    let publishing = run.publishing();
    let last = publishing.approved()?;
    if publishing.failure().is_some() || !run.is_published() {
        return Some(if last.draft.is_some() { NextStep::Publish } else { NextStep::PushOnly });
    }
    publishing.pull_request().map(|_| NextStep::FollowupFromPullRequest)
}

fn ways_past(run: &Run, wait: &Wait) -> Vec<NextStep> {
    match wait.kind() {
        WaitKind::Decision => vec![NextStep::Answer { question: wait.id() }],
        WaitKind::Plan | WaitKind::Delivery => vec![NextStep::Approve],
        WaitKind::Publish => vec![NextStep::Publish],
        WaitKind::Budget => match wait.tasks.first() {
            None => vec![NextStep::RaiseTimeout],
            Some(task) if rules::is_short_of_tokens(run, task) => vec![NextStep::RaiseTokenCap],
            Some(_) => vec![NextStep::RaiseCostCap],
        },
        WaitKind::Quota if wait.until.is_some() => {
            [NextStep::ResumeAndWait].into_iter().chain(wait.tasks.first().map(NextStep::retry)).collect()
        }
        WaitKind::Quota | WaitKind::Environment => vec![NextStep::Resume],
        WaitKind::Takeover => wait.tasks.iter().map(|task| NextStep::TakeOver { task: task.clone() }).collect(),
        WaitKind::Landing => match run.delivery().landing() {
            Some(landing) if landing.upstream().is_some() => vec![NextStep::FollowupToMerge, NextStep::Resume],
            // No follow-up can fix a partial landing or an undo, and until that is given up, it hides the run's repairs.
            Some(landing) if !landing.kind.is_whole() => vec![NextStep::Resume, NextStep::Abort],
            _ => vec![NextStep::Resume],
        },
    }
}

fn repairs(run: &Run) -> Vec<NextStep> {
    let stuck: Vec<_> = run.tasks().retriable().filter(|task| run.tasks().is_needed(task)).collect();
    let mut steps = Vec::new();
    // A retry takes up only the tasks that it names, so this is the way to continue all of an aborted run.
    if stuck.len() > 1 && stuck.iter().any(|task| task.phase == Phase::Cancelled) {
        steps.push(NextStep::Retry { tasks: stuck.iter().map(|task| task.id().clone()).collect() });
    }
    if let Some(task) = stuck.first() {
        steps.extend([NextStep::retry(task.id()), NextStep::Logs { task: task.id().clone() }]);
        if task.changed_paths().next().is_some() {
            steps.push(NextStep::Open { task: Some(task.id().clone()) });
        }
    } else if let Some(failure) = run.gate().failure() {
        // No agent of a read-only run can turn a check green. What is red there is the user's own commits.
        let only_user_can_fix = run.spec().options.read_only && failure.class() == FailureClass::CheckFailed;
        steps.push(if only_user_can_fix { NextStep::Open { task: None } } else { NextStep::Followup { task: None } });
        steps.push(NextStep::Finalize);
    } else if run.tasks().is_planned() {
        steps.push(NextStep::Finalize);
    }
    if rules::part_to_land(run).is_ok() {
        steps.push(NextStep::LandPart);
    }
    steps
}
