//! Titles for the jobs that are under way, for logs, panes and pi's widget.

use greenrail_core::{
    job::Job,
    run::{Run, state::Phase},
};
use greenrail_types::ids::{TaskId, Tier};
use std::collections::HashSet;

/// The tasks that a job's logs belong to, and a title for those logs. `None` for a job that prints nothing.
pub fn job_heading(job: &Job) -> Option<(Vec<TaskId>, String)> {
    match job {
        Job::Call(call) => {
            Some((vec![call.subject.clone()], format!("{} {} on {}", call.role, call.number, call.model)))
        }
        Job::Check(job) => Some((job.tasks.clone(), format!("check `{}` on {}", job.check.name, job.commit.short()))),
        Job::Hooks(job) => Some((vec![job.task.clone()], "commit hooks".into())),
        Job::Relock(job) => Some((vec![job.task.clone()], "lockfiles".into())),
        Job::Prove(job) => Some((vec![job.task.clone()], format!("proof of {}", job.work.to.short()))),
        Job::Merge(_) | Job::Advance(_) | Job::Stage(_) | Job::Land(_) | Job::Push(_) | Job::Propose(_) => None,
    }
}

/// A row for each unsettled task that has a workspace, such as `[I1] 8f3a2c · working · implement-api`. The brackets
/// hold the role's initial and the tier's number. `workspace` gives the label of the workspace that a task holds.
pub fn active_workspaces(run: &Run, workspace: impl Fn(&TaskId) -> Option<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    let latest_calls = run.ledger().records().rev().filter(|call| seen.insert(&call.task));
    let rows = latest_calls.filter_map(|call| {
        let state = match run.tasks().phase(&call.task).filter(|phase| !phase.is_settled())? {
            Phase::Calling => "working",
            Phase::InHooks | Phase::Candidate { .. } => "checking",
            _ => "waiting",
        };
        let initial = call.role.as_str().chars().take(1).flat_map(char::to_uppercase).collect::<String>();
        let label = workspace(&call.task)?;
        Some((&call.subject, format!("[{initial}{}] {label} · {state} · {}", number_of(&call.tier), call.subject)))
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    rows.into_iter().map(|(_, row)| row).collect()
}

fn number_of(tier: &Tier) -> char {
    match tier.as_str() {
        "fast" => '1',
        "balanced" => '2',
        "frontier" => '3',
        _ => '*',
    }
}
