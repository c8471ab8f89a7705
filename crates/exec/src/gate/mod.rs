//! The shell gate: judges a command line before an agent runs it. What it cannot read, it refuses.
//! It is a guard rail, not a wall: it does not look inside scripts or programs.

mod bounds;
mod git;
mod programs;
mod refusal;
mod syntax;
mod tools;
mod words;
mod wrappers;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use bounds::MAX_COMMAND_BYTES;
use refusal::Refusal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GatePolicy {
    /// May run commands at all.
    pub shell: bool,
    /// May download, and install packages.
    pub network: bool,
    /// May write with git.
    pub git: bool,
    /// Only one literal command at a time.
    pub strict: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgment {
    Allow,
    /// The reason, worded for the model.
    Deny(String),
}

pub fn judge(command: &str, policy: &GatePolicy) -> Judgment {
    let gate = Gate { policy: *policy, depth: 0 };
    let checked =
        if policy.shell { bounds::run(command, move |text| gate.script(text)) } else { Err(Refusal::NoShell) };
    match checked {
        Ok(()) => Judgment::Allow,
        Err(refusal) => Judgment::Deny(format!("greenrail refused this command: {refusal}")),
    }
}

/// Answers a `PreToolUse` hook of Codex or Claude Code with the exit code and the text for stderr.
/// Only exit code 2 with some text blocks a command, so input that makes no sense gets that too.
pub fn hook(input: &str, policy: &GatePolicy) -> (u8, String) {
    let event: Value = serde_json::from_str(input).unwrap_or_default();
    let is_shell = |tool: &str| ["bash", "shell", "exec_command"].contains(&tool.to_ascii_lowercase().as_str());
    if event["tool_name"].as_str().is_some_and(|tool| !is_shell(tool)) {
        return (0, String::new());
    }
    match event["tool_input"]["command"].as_str().map(|command| judge(command, policy)) {
        Some(Judgment::Allow) => (0, String::new()),
        Some(Judgment::Deny(reason)) => (2, reason),
        None => {
            (2, "greenrail refused this command: the hook's input is not JSON with `tool_input.command`.".to_owned())
        }
    }
}

type Checked<T = ()> = Result<T, Refusal>;

/// The walk over a command line. Its methods are spread over this module's files.
#[derive(Clone, Copy)]
struct Gate {
    policy: GatePolicy,
    depth: usize,
}

impl Gate {
    fn deeper(self) -> Checked<Self> {
        if self.depth < bounds::MAX_DEPTH {
            Ok(Self { depth: self.depth + 1, ..self })
        } else {
            Err(Refusal::TooComplex)
        }
    }
}
