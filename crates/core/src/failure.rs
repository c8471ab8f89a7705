//! The ways in which a call goes wrong.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Failure {
    pub class: FailureClass,
    /// One line, and then the detail: check output, findings or paths.
    pub message: String,
}

impl Failure {
    pub fn new(class: FailureClass, message: impl Into<String>) -> Self {
        Self { class, message: message.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureClass {
    CheckFailed,
    NoChange,
    OutOfScope,
    Tampering,
    Conflict,
    Rejected,
    Unmet,
    ProgressTimeout,
    Crashed,
    MalformedResult,
    EmptyResponse,
    NoProgress,
    Quota,
    RateLimit,
    Unavailable,
    Auth,
    Budget,
    Environment,
}

/// Whose fault a failure is, which decides what comes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The work is wrong or unfinished: correct it, then climb.
    Work,
    /// The model cannot keep the contract: bar it for this task.
    Protocol,
    /// The provider refuses: skip the model for a while.
    Provider,
    /// Nobody's: wait.
    Circumstance,
}

impl FailureClass {
    pub fn fault(self) -> Fault {
        use FailureClass::*;
        match self {
            CheckFailed | NoChange | OutOfScope | Tampering | Conflict | Rejected | Unmet | ProgressTimeout
            | Crashed => Fault::Work,
            MalformedResult | EmptyResponse | NoProgress => Fault::Protocol,
            Quota | RateLimit | Unavailable | Auth => Fault::Provider,
            Budget | Environment => Fault::Circumstance,
        }
    }
}

impl fmt::Display for FailureClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What to do about a file that could not be used.
pub fn next_step(cause: &std::io::Error) -> &'static str {
    // The same numbers on Linux and macOS. The standard library has no kind for either.
    const ENFILE: i32 = 23;
    const EMFILE: i32 = 24;
    match cause.raw_os_error() {
        Some(EMFILE) => "raise `ulimit -n`, or lower `parallel`",
        Some(ENFILE) => "close other programs, or raise the system's limit on open files",
        _ => "check its permissions and the free space",
    }
}
