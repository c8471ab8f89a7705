//! The shell gate: judges a command line before an agent runs it. It is a guard rail, not a wall: it does not look
//! inside scripts or programs.
//!
//! Inside the sandbox it refuses only what the sandbox would not stop. Outside, it also refuses what can discard files,
//! and what it cannot read.

mod bounds;
mod deletes;
mod forges;
mod git;
mod programs;
mod refusal;
mod syntax;
mod tools;
mod words;
mod wrappers;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{
    cell::{Cell, RefCell},
    path::PathBuf,
};

pub use bounds::MAX_COMMAND_BYTES;
use refusal::Refusal;
use words::{Arg, Kind};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GatePolicy {
    /// May run commands at all.
    pub shell: bool,
    /// May download, and install packages.
    pub network: bool,
    /// May write with git.
    pub git: bool,
    /// Only one literal command at a time.
    pub strict: bool,
    /// The workspace and the call's other throwaway folders, if the sandbox confines the call. Otherwise empty.
    #[serde(default)]
    pub throwaway: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GateDecision {
    Allow,
    /// The reason, worded for the model.
    Deny(String),
}

pub fn judge(command: &str, policy: &GatePolicy) -> GateDecision {
    let policy = policy.clone();
    let checked = if policy.shell {
        bounds::run(command, move |text| {
            Gate { policy: &policy, has_downloaded: &Cell::new(false), folder: &RefCell::default(), depth: 0 }
                .script(text)
        })
    } else {
        Err(Refusal::NoShell)
    };
    match checked {
        Ok(()) => GateDecision::Allow,
        Err(refusal) => GateDecision::Deny(format!("greenrail refused this command: {refusal}")),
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
        Some(GateDecision::Allow) => (0, String::new()),
        Some(GateDecision::Deny(reason)) => (2, reason),
        None => {
            (2, "greenrail refused this command: the hook's input is not JSON with `tool_input.command`.".to_owned())
        }
    }
}

type Checked<T = ()> = Result<T, Refusal>;

/// The walk over a command line. Its methods are spread over this module's files.
#[derive(Clone, Copy)]
struct Gate<'a> {
    policy: &'a GatePolicy,
    /// Whether the walk has passed a program that downloads. Text that is unknown after that may be the download.
    has_downloaded: &'a Cell<bool>,
    /// Where `cd` has led, from where the command started. Empty if that is not known.
    folder: &'a RefCell<PathBuf>,
    depth: usize,
}

impl Gate<'_> {
    /// Whether files that the command changes or deletes are throwaway copies.
    fn is_lenient(self) -> bool {
        !self.policy.strict && !self.policy.throwaway.is_empty()
    }

    /// For what the gate cannot see through, which only the sandbox makes harmless.
    fn unless_lenient(self, refusal: Refusal) -> Checked {
        if self.is_lenient() { Ok(()) } else { Err(refusal) }
    }

    /// The text of a word as far as it is known, or a refusal that calls the word `what`.
    fn literal<'w>(self, word: &'w Arg, what: &'static str) -> Checked<&'w str> {
        if word.kind != Kind::Literal {
            self.unless_lenient(Refusal::NotLiteral(what))?;
        }
        Ok(&word.text)
    }

    /// For text that is going to run, and that cannot be known.
    fn unknown_script(self, refusal: Refusal) -> Checked {
        self.unless_lenient(refusal)?;
        if self.has_downloaded.get() { Err(Refusal::RunsDownload) } else { Ok(()) }
    }

    fn deeper(self) -> Checked<Self> {
        if self.depth < bounds::MAX_DEPTH {
            Ok(Self { depth: self.depth + 1, ..self })
        } else {
            Err(Refusal::TooComplex)
        }
    }
}
