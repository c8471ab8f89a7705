//! Keeps the machine from idle sleep, where the system offers that.

use greenrail_core::ids::RunId;
use std::{
    os::unix::process::CommandExt,
    process::{ChildStdin, Command, Stdio},
    thread,
};

/// The system's program holds sleep off for as long as a `cat` runs, and that reads this pipe. So the hold ends when
/// this is dropped, and also when the process is killed.
pub(super) struct Awake {
    _pipe: Option<ChildStdin>,
}

impl Awake {
    pub(super) fn hold(run: &RunId) -> Self {
        let why = format!("--why=Agents are working on {run}");
        let (program, args) = if cfg!(target_os = "macos") {
            ("caffeinate", vec!["-i"])
        } else {
            ("systemd-inhibit", vec!["--what=idle", "--who=greenrail", &why])
        };
        let mut command = Command::new(program);
        command.args(args).arg("cat").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let pipe = command.process_group(0).spawn().ok().and_then(|mut child| {
            let pipe = child.stdin.take();
            thread::spawn(move || child.wait());
            pipe
        });
        Self { _pipe: pipe }
    }
}
