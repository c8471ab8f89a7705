//! The description of a call: which program to run, where, and within which limits.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{network::NetworkLimit, sandbox::Policy};

/// What to run, and within which limits. Time spent paused or asleep counts toward none of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    /// The program, looked up in the call's own `PATH`, and its arguments.
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    /// A file rather than a pipe, so that a program that never reads it blocks nothing.
    pub stdin: Option<PathBuf>,
    /// Whether `stdin` is a terminal, which the program then gets for writing too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_terminal: bool,
    /// How long the program may run.
    pub deadline: Duration,
    /// How long it may go without output.
    pub idle: Option<Duration>,
    /// How long the program may keep running after it has sent its result. Also how long its children may keep its
    /// output open after it has exited.
    pub linger_grace: Duration,
    /// The time between SIGTERM and SIGKILL.
    pub term_grace: Duration,
    pub sandbox: Option<Policy>,
    /// What the program may reach. Its sandbox must be a view with a network of its own, on the addresses of this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub network: Option<NetworkLimit>,
    /// The most output kept on disk: half for the head, half for the tail.
    pub log_bytes: u64,
    /// The most room for spool values that are not essential.
    pub spool_bytes: u64,
    /// Settings for the function that makes the [`Monitor`](crate::Monitor). The supervisor does not read them.
    pub monitor: Value,
}

impl Spec {
    /// A spec with the defaults: no input, no idle limit, no sandbox, grace periods of two and three seconds, and 8 MiB
    /// each for the log and the spool.
    pub fn new(argv: Vec<String>, cwd: impl Into<PathBuf>, deadline: Duration) -> Self {
        Self {
            argv,
            cwd: cwd.into(),
            stdin: None,
            has_terminal: false,
            deadline,
            idle: None,
            linger_grace: Duration::from_secs(2),
            term_grace: Duration::from_secs(3),
            sandbox: None,
            network: None,
            log_bytes: 8 << 20,
            spool_bytes: 8 << 20,
            monitor: Value::Null,
        }
    }

    /// The path that `cwd` has for the program.
    pub fn cwd_as_seen(&self) -> &Path {
        let in_view = self.sandbox.as_ref().and_then(|policy| policy.view.as_ref()?.start_in.as_deref());
        in_view.unwrap_or(&self.cwd)
    }
}
