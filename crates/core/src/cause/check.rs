//! How a check ended.

use super::output::Output;
use greenrail_types::{
    check::{Argv, Check},
    time::Millis,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckEnd {
    Passed,
    Failed,
    TimedOut,
    CannotStart,
    SetupFailed,
}

/// One run of a check, with all that is needed to tell a person or an agent about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckReport {
    pub name: String,
    pub command: Argv,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<Box<str>>,
    pub timeout: Millis,
    pub end: CheckEnd,
    pub output: Output,
}

impl CheckReport {
    pub(crate) fn is_of(&self, check: &Check) -> bool {
        self.name == check.name && self.command == check.command
    }
}
