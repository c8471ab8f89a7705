//! Keeps the machine from idle sleep, where the system offers that.

use crate::{log::OrLog, threads};
use greenrail_types::ids::RunId;
use std::{
    os::unix::process::CommandExt,
    process::{ChildStdin, Stdio},
};

/// Keeps the machine awake while it exists. The system's program prevents sleep for as long as a `cat` runs, and that
/// `cat` reads this pipe. So it ends when this value is dropped, and also when the process is killed.
pub(super) struct Awake {
    _pipe: Option<ChildStdin>,
}

impl Awake {
    pub(super) fn hold(run: &RunId) -> Self {
        let mut command = greenrail_os::keep_awake_command(&format!("Agents are working on {run}"));
        command.arg("cat").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let Some(mut child) = command.process_group(0).spawn().or_log("keep the machine awake") else {
            return Self { _pipe: None };
        };
        let pipe = child.stdin.take();
        threads::reap("keep-awake", child);
        Self { _pipe: pipe }
    }
}
