//! What the operating system refuses or lacks.

use greenrail_types::time::Millis;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OsError {
    /// The system's own words.
    pub text: String,
    pub shortage: Option<Shortage>,
}

/// What has run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortage {
    DiskSpace,
    OpenFilesOfProcess,
    OpenFilesOfSystem,
}

/// Why a system has no sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxLack {
    Landlock,
    SandboxExec,
}

/// What a system's sandbox cannot promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxCaveat {
    AllowsTruncation,
    UntestedOnMacos,
}

/// How a short-lived program failed, such as `tmux` or the user's command for notices.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToolFailure {
    NotStarted {
        program: String,
        error: String,
    },
    TimedOut {
        program: String,
        timeout: Millis,
    },
    /// `status` is in the system's words, and `message` is the first line of the program's stderr.
    Failed {
        program: String,
        status: String,
        message: String,
    },
    /// Herdr made a pane, and did not say which.
    PaneNotNamed,
    Other {
        detail: String,
    },
}
