//! The runs of checks, as reports show them.

use crate::strings;
use greenrail_core::{
    cause::CheckEnd,
    job::CheckJob,
    run::state::{CheckRun, StoppedCheck},
};
use greenrail_types::{ids::Oid, text::list};
use serde::Serialize;
use std::fmt::Display;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CheckView {
    pub job: u32,
    pub name: String,
    pub command: String,
    pub purpose: CheckPurpose,
    pub tasks: Vec<String>,
    /// The tasks of the cars ahead, whose work was in the tree and not yet on the run branch.
    pub behind: Vec<String>,
    pub tree: String,
    pub end: CheckEnd,
    pub flaky: bool,
    /// It did not run, since it has passed on the same files with the same environment.
    pub remembered: bool,
    pub ended_ms: u64,
    pub took_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StoppedCheckView {
    pub job: u32,
    pub name: String,
    pub purpose: CheckPurpose,
    pub tasks: Vec<String>,
    pub behind: Vec<String>,
    pub started_ms: u64,
    pub ended_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckPurpose {
    Base,
    Car,
    /// With a task's edits to tests put back.
    TamperGuard,
    Gate,
    /// Several times over, since the check has both failed and passed on one tree.
    Repeat,
}

impl CheckView {
    pub(crate) fn new(check: &CheckRun, base: &Oid) -> Self {
        Self {
            job: check.id.0,
            name: check.job.check.name.clone(),
            command: check.job.check.command_line(),
            purpose: CheckPurpose::of(&check.job, base),
            tasks: strings(&check.job.tasks),
            behind: strings(&check.job.behind),
            tree: check.job.tree.to_string(),
            end: check.outcome.end,
            flaky: check.flaky,
            remembered: check.outcome.is_remembered,
            ended_ms: check.ended.0,
            took_ms: if check.outcome.is_remembered { 0 } else { check.outcome.took.0 },
        }
    }

    /// Such as "`tests` on the base".
    pub fn title(&self) -> String {
        format!("`{}` on {}", self.name, self.purpose.subject(&self.tasks, &self.behind))
    }
}

impl StoppedCheckView {
    pub(crate) fn new(check: &StoppedCheck, base: &Oid) -> Self {
        Self {
            job: check.id.0,
            name: check.job.check.name.clone(),
            purpose: CheckPurpose::of(&check.job, base),
            tasks: strings(&check.job.tasks),
            behind: strings(&check.job.behind),
            started_ms: check.started.0,
            ended_ms: check.ended.0,
        }
    }
}

impl CheckPurpose {
    pub(crate) fn of(job: &CheckJob, base: &Oid) -> Self {
        if job.repeat.is_some() {
            Self::Repeat
        } else if job.restore.is_some() {
            Self::TamperGuard
        } else if !job.tasks.is_empty() {
            Self::Car
        } else if job.commit == *base {
            Self::Base
        } else {
            Self::Gate
        }
    }

    /// What a check with this purpose, for these tasks, runs on.
    pub(crate) fn subject(self, tasks: &[impl Display], behind: &[impl Display]) -> String {
        match self {
            Self::Base => "the base".into(),
            Self::Car if behind.is_empty() => list(tasks),
            Self::Car => format!("{} behind {}", list(tasks), list(behind)),
            Self::TamperGuard if tasks.is_empty() => "the final tree, with the tests put back".into(),
            Self::TamperGuard => format!("{}, with the tests put back", list(tasks)),
            Self::Gate => "the final tree".into(),
            Self::Repeat if tasks.is_empty() => "a tree that it has passed on, repeated".into(),
            Self::Repeat => format!("{}, repeated", list(tasks)),
        }
    }
}
