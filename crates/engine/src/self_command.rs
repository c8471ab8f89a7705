//! The command lines with which greenrail starts its own hidden subcommands. [`crate::internal`] runs them.

use greenrail_exec::{gate::GatePolicy, open_files};
use greenrail_os::{installed_program, same_program};
use greenrail_types::ids::RunId;
use std::{ffi::OsString, io, process::Command};

pub(crate) const SUPERVISE: &str = greenrail_exec::SUPERVISOR_ARGUMENT;
pub(crate) const GATE: &str = "__gate";
pub(crate) const ACP: &str = "__acp";
pub(crate) const COORDINATE: &str = "__coordinate";
pub(crate) const NOTIFY: &str = "__notify";
pub(crate) const SIGN_IN: &str = "__sign_in";
pub(crate) const SCRIPTED: &str = "__scripted";
pub(crate) const BACKGROUND: &str = "__background";
pub(crate) const TERMINAL: &str = "__terminal";
/// The subcommand that runs in an agent's pane. The binary handles it, not the engine, because it draws on a terminal.
pub const PANE: &str = "__pane";

/// The command line of a supervisor. It names this same version of greenrail, even if the installed one has been
/// upgraded.
#[cfg(not(test))]
pub(crate) fn supervisor() -> io::Result<Vec<OsString>> {
    Ok(vec![same_program()?.into(), SUPERVISE.into()])
}

/// In unit tests the program is the test harness, so a supervisor is one of its tests.
#[cfg(test)]
pub(crate) fn supervisor() -> io::Result<Vec<OsString>> {
    let test = ["--exact", "internal::tests::a_supervisor_needs_a_call", "--nocapture"];
    Ok([same_program()?.into()].into_iter().chain(test.map(OsString::from)).collect())
}

/// The command that starts a detached coordinator for a run.
pub(crate) fn coordinator(run: &RunId) -> io::Result<Command> {
    let mut command = Command::new(same_program()?);
    open_files::restore_in(&mut command).args([COORDINATE, run.as_str()]);
    Ok(command)
}

/// The command that does the work that it reads on stdin. Its kind is only there to show in `ps`.
pub(crate) fn background(kind: &str) -> io::Result<Command> {
    let mut command = Command::new(same_program()?);
    open_files::restore_in(&mut command).args([BACKGROUND, kind]);
    Ok(command)
}

/// The command that sends the notice that it reads on stdin. The run's id is only there to show in `ps`.
pub(crate) fn notice_sender(run: &str) -> io::Result<Command> {
    let mut command = Command::new(same_program()?);
    open_files::restore_in(&mut command).args([NOTIFY, run]);
    Ok(command)
}

/// The command that keeps a call's copy of a sign-in fresh. The agent's kind is only there to show in `ps`.
pub(crate) fn sign_in_refresher(kind: &str) -> io::Result<Command> {
    let mut command = Command::new(same_program()?);
    open_files::restore_in(&mut command).args([SIGN_IN, kind]);
    Ok(command)
}

pub(crate) fn gate(policy: &GatePolicy) -> io::Result<Vec<String>> {
    Ok(vec![installed_program()?.to_string_lossy().into(), GATE.to_owned(), serde_json::to_string(policy)?])
}

pub(crate) fn acp_bridge() -> io::Result<Vec<String>> {
    Ok(vec![installed_program()?.to_string_lossy().into(), ACP.to_owned()])
}

pub(crate) fn on_terminal() -> io::Result<Vec<String>> {
    Ok(vec![installed_program()?.to_string_lossy().into(), TERMINAL.to_owned()])
}

pub(crate) fn demo_agent() -> io::Result<Vec<String>> {
    Ok(vec![installed_program()?.to_string_lossy().into(), SCRIPTED.to_owned(), "demo".to_owned()])
}
