//! The agents that are at work, for panes and for pi's widget.

use crate::{
    job::Job,
    run::{Phase, Run},
};
use greenrail_types::ids::{JobId, TaskId, Tier};
use std::collections::HashSet;

impl Run {
    pub fn jobs_under_way(&self) -> impl Iterator<Item = (JobId, &Job)> {
        self.active_jobs().map(|(id, open)| (id, &open.job))
    }

    /// A row for each unsettled task that has a workspace, such as `[I1] 8f3a2c · working · implement-api`.
    /// `workspace` gives the label of the one that a task holds.
    pub fn active_workspaces(&self, workspace: impl Fn(&TaskId) -> Option<String>) -> Vec<String> {
        let mut seen = HashSet::new();
        let latest_calls = self.calls.values().rev().filter(|call| seen.insert(&call.task));
        let rows = latest_calls.filter_map(|call| {
            let state = match self.phase(&call.task).filter(|phase| !phase.is_settled())? {
                Phase::Calling => "working",
                Phase::Hooking | Phase::Candidate { .. } => "checking",
                _ => "waiting",
            };
            let initial = call.role.as_str().chars().take(1).flat_map(char::to_uppercase).collect::<String>();
            let label = workspace(&call.task)?;
            let tier = code(&call.tier);
            Some((&call.subject, format!("[{initial}{tier}] {label} · {state} · {}", call.subject)))
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort();
        rows.into_iter().map(|(_, row)| row).collect()
    }
}

fn code(tier: &Tier) -> char {
    match tier.as_str() {
        "fast" => '1',
        "balanced" => '2',
        "frontier" => '3',
        _ => '*',
    }
}
