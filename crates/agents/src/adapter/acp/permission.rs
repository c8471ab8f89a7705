//! Decides an agent's requests for permission.

use super::{super::CallRequest, updates::Call};
use serde_json::json;
use std::{
    io::{self, Write},
    process::{Command, Output, Stdio},
    thread,
};

/// `Err` holds the reason, worded for the model.
pub(super) fn decide(request: &CallRequest, call: &Call) -> Result<(), String> {
    if let Some(command) = call.command() {
        return match ask_gate(&request.gate, &command) {
            Ok(answer) if answer.status.success() => Ok(()),
            Ok(answer) if !answer.stderr.is_empty() => Err(String::from_utf8_lossy(&answer.stderr).into_owned()),
            _ => Err("The shell gate did not allow this command.".into()),
        };
    }
    match call.kind.as_str() {
        "edit" | "delete" | "move" if !request.may_write() => Err("This role is read-only.".into()),
        "fetch" if !request.access.network => Err("This role may not use the network.".into()),
        // Another mode may stop asking.
        "switch_mode" => Err("The mode cannot be changed.".into()),
        _ => Ok(()),
    }
}

fn ask_gate(gate: &[String], command: &str) -> io::Result<Output> {
    let (program, args) = gate.split_first().ok_or(io::ErrorKind::NotFound)?;
    let mut gate = Command::new(program);
    let mut gate = gate.args(args).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let event = json!({"tool_name": "Bash", "tool_input": {"command": command}}).to_string();
    let stdin = gate.stdin.take();
    // The gate may answer before it has read everything.
    thread::Builder::new().spawn(move || stdin.map(|mut stdin| stdin.write_all(event.as_bytes())))?;
    gate.wait_with_output()
}
