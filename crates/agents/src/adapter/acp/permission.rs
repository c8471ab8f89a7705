//! Answers an ACP agent's request for permission to use a tool. A shell command goes to the shell gate. Other tools
//! are allowed or denied by the role's access.

use super::updates::AcpToolCall;
use crate::adapter::CallRequest;
use greenrail_os::threads;
use serde_json::json;
use std::{
    io::{self, Write},
    process::{Command, Output, Stdio},
    time::Instant,
};
use tracing::{debug, warn};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Permission {
    Allowed,
    /// With the reason, worded for the model.
    Denied(String),
}

pub(super) fn decide(request: &CallRequest, call: &AcpToolCall) -> Permission {
    if let Some(command) = call.command() {
        return decide_command(&request.gate, &command);
    }
    let reason = match call.kind.as_str() {
        "edit" | "delete" | "move" if !request.may_write() => "This role is read-only.",
        "fetch" if !request.access.network => "This role may not use the network.",
        // In another mode, the agent may stop asking for permission.
        "switch_mode" => "The mode cannot be changed.",
        _ => return Permission::Allowed,
    };
    Permission::Denied(reason.to_owned())
}

/// A command is denied unless the gate runs and allows it.
fn decide_command(gate: &[String], command: &str) -> Permission {
    match ask_gate(gate, command) {
        Ok(answer) if answer.status.success() => return Permission::Allowed,
        Ok(answer) if !answer.stderr.is_empty() => {
            return Permission::Denied(String::from_utf8_lossy(&answer.stderr).into_owned());
        }
        Ok(_) => {}
        Err(error) => warn!(%error, "cannot run the shell gate; denying the command"),
    }
    Permission::Denied("The shell gate did not allow this command.".to_owned())
}

/// Runs the gate with the same `PreToolUse` event that Claude Code and Codex give to a hook.
fn ask_gate(gate: &[String], command: &str) -> io::Result<Output> {
    let (program, args) = gate.split_first().ok_or(io::ErrorKind::NotFound)?;
    let started = Instant::now();
    let mut gate = Command::new(program);
    let mut gate = gate.args(args).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let event = json!({"tool_name": "Bash", "tool_input": {"command": command}}).to_string();
    if let Some(mut stdin) = gate.stdin.take() {
        // Write from another thread, since the gate may answer before it has read everything.
        threads::spawn("gate-stdin", move || {
            if let Err(error) = stdin.write_all(event.as_bytes()) {
                debug!(%error, "the shell gate did not read its whole input");
            }
        })?;
    }
    let output = gate.wait_with_output()?;
    debug!(program, status = %output.status, elapsed = ?started.elapsed(), "ran the shell gate");
    Ok(output)
}
