//! How a call ended. The supervisor writes this to `outcome.json` in the call's directory.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The result of a call. It is written once, after all the call's processes are gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessOutcome {
    pub end: EndReason,
    /// How long the program ran, not counting pauses or the time that the machine slept.
    pub duration: Duration,
    /// The last 32 KiB of stdout and stderr together, masked.
    pub tail: String,
    /// The last 32 KiB of stderr, masked.
    pub stderr_tail: String,
    /// What [`Monitor::end`](crate::Monitor::end) returned.
    pub summary: Value,
    /// How many spool values did not fit.
    pub spool_dropped: u64,
    /// Processes that outlived SIGKILL, such as one that changed its user. Normally empty.
    pub survivors: Vec<i32>,
    /// The first few hosts that the limit on its network kept it from, masked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused_hosts: Vec<String>,
}

/// Why the program ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EndReason {
    Exited {
        code: i32,
    },
    /// It was killed by a signal that the supervisor did not send.
    Signaled {
        signal: i32,
    },
    CouldNotStart {
        cause: String,
        /// The program's name, if the cause is that it was not found.
        #[serde(default)]
        missing: Option<String>,
    },
    /// It ran past [`Spec::deadline`](crate::Spec::deadline).
    Deadline,
    /// It printed nothing for longer than [`Spec::idle`](crate::Spec::idle).
    Idle,
    /// The monitor reported that the program had finished, but the program did not exit, and was stopped.
    Lingered,
    Stopped {
        by: StoppedBy,
        reason: Value,
    },
    /// The supervisor could not go on (a full disk, say), and killed the program.
    Broken {
        cause: String,
    },
}

impl fmt::Display for EndReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited { code } => write!(f, "exit status {code}"),
            Self::Signaled { signal } => write!(f, "killed by signal {signal}"),
            Self::CouldNotStart { cause, .. } | Self::Broken { cause } => f.write_str(cause),
            Self::Deadline | Self::Idle => f.write_str("timed out"),
            Self::Lingered => f.write_str("finished, and was stopped when it stayed"),
            Self::Stopped { .. } => f.write_str("stopped"),
        }
    }
}

/// Who asked for a call to be stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoppedBy {
    /// [`SupervisedCall::stop`](crate::SupervisedCall::stop).
    Request,
    /// A [`MonitorAction`](crate::MonitorAction).
    Monitor,
    /// SIGTERM, SIGINT or SIGHUP to the supervisor. The reason is null.
    Signal,
}
