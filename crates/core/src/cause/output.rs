//! What a check, a hook or a set-up command printed, and how it ended.

use super::{machine::MachineFault, suite::FailedTest};
use greenrail_types::{
    text::{self, ShortList},
    time::Millis,
};
use serde::{Deserialize, Serialize};

/// Each `tail` is the end of what the program printed, with secrets masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Output {
    /// Nothing is kept of a check that passed.
    Empty,
    Check {
        tail: String,
        end: ProgramEnd,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        fault: Option<Box<MachineFault>>,
        /// The tests that failed, if they could be read and all of the suite loaded. They are shown in place of `tail`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        failing: Option<Box<ShortList<FailedTest>>>,
    },
    /// A set-up command failed, so the check or the hook did not run.
    Setup {
        command: String,
        tail: String,
        end: ProgramEnd,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        fault: Option<Box<MachineFault>>,
    },
    /// Set-up passed, but the tests that would run are no longer those of the tree.
    SetupRewroteTests { paths: Vec<String> },
    Hook {
        hook: String,
        tail: String,
        end: ProgramEnd,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        fault: Option<Box<MachineFault>>,
    },
    /// The commit hooks passed, and left an empty message.
    NoCommitMessage,
    #[serde(untagged)]
    Recorded(String),
}

impl Output {
    /// What the worker found wrong with the machine in this output.
    pub fn fault(&self) -> Option<&MachineFault> {
        match self {
            Self::Check { fault, .. } | Self::Setup { fault, .. } | Self::Hook { fault, .. } => fault.as_deref(),
            Self::Empty | Self::SetupRewroteTests { .. } | Self::NoCommitMessage | Self::Recorded(_) => None,
        }
    }

    /// Keeps at most the last `chars` characters of what the program printed.
    pub(crate) fn cut_to(mut self, chars: usize) -> Self {
        match &mut self {
            Self::Check { tail, .. } | Self::Setup { tail, .. } | Self::Hook { tail, .. } | Self::Recorded(tail) => {
                *tail = text::tail(tail, chars).to_owned();
            }
            Self::Empty | Self::SetupRewroteTests { .. } | Self::NoCommitMessage => {}
        }
        self
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ProgramEnd {
    Exited { code: i32 },
    Signaled { signal: i32 },
    TimedOut { timeout: Millis },
    NotStarted { failure: StartFailure },
}

/// Why a program could not be started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum StartFailure {
    NotFound {
        program: String,
    },
    /// The tree has no such folder to run in, or that is a link which leads out of the tree.
    NoFolder {
        cwd: String,
    },
    /// `detail` is the supervisor's diagnostic.
    Other {
        detail: String,
    },
}
