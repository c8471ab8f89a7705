//! The one word that says how a run stands.

use greenrail_core::run::{Run, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

/// Whether a process is working on a run. An unfinished run that nobody holds has been interrupted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Coordinator,
    Nobody,
}

impl Holder {
    pub fn of(is_held: bool) -> Self {
        if is_held { Self::Coordinator } else { Self::Nobody }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Planning,
    Running,
    Waiting,
    /// Unfinished, and held by no coordinator.
    Interrupted,
    Verified,
    Landed,
    Published,
    Undone,
    Failed,
    Aborted,
    // Only in a list of runs. Its journal is damaged or from a newer greenrail, and `warnings` says which.
    Unreadable,
}

impl RunState {
    pub fn of(run: &Run, holder: Holder) -> Self {
        match run.status() {
            Status::Running if holder == Holder::Nobody || run.lifecycle().is_interrupted() => Self::Interrupted,
            Status::Running if !run.tasks().is_planned() => Self::Planning,
            Status::Running => Self::Running,
            Status::Waiting => Self::Waiting,
            Status::Verified => Self::Verified,
            Status::Landed => Self::Landed,
            Status::Published => Self::Published,
            Status::Undone => Self::Undone,
            Status::Failed => Self::Failed,
            Status::Aborted => Self::Aborted,
        }
    }

    /// Whether nothing more happens unless a person asks for something new.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Planning | Self::Running | Self::Waiting | Self::Interrupted | Self::Unreadable)
    }
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
