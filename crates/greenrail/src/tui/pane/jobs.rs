//! Lists the agent calls or the checks whose logs the pane can show, and picks the one to show first.

use super::Selection;
use crate::tui::tab::Tab;
use greenrail_core::cause::CheckEnd;
use greenrail_view::{ActivityKind, CheckPurpose, TaskState};

pub(super) struct JobEntry {
    pub id: u32,
    pub title: String,
    is_running: bool,
    /// Whether this is a check that failed on the run's work. A failure on the base commit does not count, because the
    /// run may be meant to fix it.
    has_failed: bool,
}

/// The calls of the selection for the transcript tab, or else its checks, oldest first.
pub(super) fn of(Selection { live, task, .. }: Selection, tab: Tab) -> Vec<JobEntry> {
    let concerns = |tasks: &[String]| task.is_none_or(|task| tasks.contains(&task.id));
    if tab == Tab::Transcript {
        let calls = live.report.calls.iter().filter(|call| concerns(std::slice::from_ref(&call.task)));
        let jobs = calls.map(|call| JobEntry {
            id: call.job,
            title: format!("{}: {} on {}", call.task, call.role, call.model),
            is_running: call.ended_ms.is_none(),
            has_failed: false,
        });
        return jobs.collect();
    }
    let ended = live.report.checks.iter().filter(|check| concerns(&check.tasks)).map(|check| JobEntry {
        id: check.job,
        title: format!("{}: {}", if check.end == CheckEnd::Passed { "pass" } else { "red" }, check.title()),
        is_running: false,
        has_failed: check.end != CheckEnd::Passed && check.purpose != CheckPurpose::Base,
    });
    let running = live
        .active
        .iter()
        .filter(|job| matches!(job.kind, ActivityKind::Check | ActivityKind::Hooks) && concerns(&job.tasks))
        .map(|job| JobEntry {
            id: job.job,
            title: format!("running: {}", job.title),
            is_running: true,
            has_failed: false,
        });
    ended.chain(running).collect()
}

/// The index of the job to show. It is the first of these that exists: the job that the user chose, the latest running
/// job, the latest failed check of unfinished work, and the last job.
pub(super) fn shown(jobs: &[JobEntry], chosen: Option<u32>, Selection { live, task, .. }: Selection) -> Option<usize> {
    let run = &live.report.run;
    let is_unfinished = match task {
        Some(task) => task.state != TaskState::Done,
        None => run.failure.is_some() || run.tasks.iter().any(|task| task.state != TaskState::Done),
    };
    (jobs.iter().position(|job| Some(job.id) == chosen))
        .or_else(|| jobs.iter().rposition(|job| job.is_running))
        .or_else(|| jobs.iter().rposition(|job| job.has_failed && is_unfinished))
        .or(jobs.len().checked_sub(1))
}
