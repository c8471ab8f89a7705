//! The shell gate: decides whether an agent may run a command line, before it runs. It guards against mistakes, and is
//! not a security boundary: it does not look inside scripts or programs.
//!
//! Inside the sandbox, it refuses only what the sandbox would not stop, such as a push. Outside, it also refuses
//! commands that can discard files, and commands whose text it cannot know.
//!
//! `syntax.rs` and `words.rs` find every simple command in the line. `programs.rs` passes each to the rules for its
//! program.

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
use tracing::debug;

pub use bounds::MAX_COMMAND_BYTES;
use refusal::GateRefusal;
use words::{Arg, WordKind};

/// What one agent's commands may do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GatePolicy {
    /// May run commands at all.
    pub shell: bool,
    /// May download, and install packages.
    pub network: bool,
    /// May write with git.
    pub git: bool,
    /// Allows only one literal command at a time: no pipes, lists, redirections, variables or globs.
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

/// Decides whether `command`, a line of bash, may run.
pub fn judge(command: &str, policy: &GatePolicy) -> GateDecision {
    let policy = policy.clone();
    let checked = if policy.shell {
        bounds::run(command, move |text| {
            CommandChecker { policy: &policy, has_downloaded: &Cell::new(false), folder: &RefCell::default(), depth: 0 }
                .script(text)
        })
    } else {
        Err(GateRefusal::NoShell)
    };
    match checked {
        Ok(()) => GateDecision::Allow,
        Err(refusal) => GateDecision::Deny(format!("greenrail refused this command: {refusal}")),
    }
}

/// Answers a `PreToolUse` hook of Codex or Claude Code. Returns the exit code and the text for stderr. Only exit code 2
/// with some text blocks a command, so input that cannot be understood gets that answer too.
pub fn hook(input: &str, policy: &GatePolicy) -> (u8, String) {
    let event: Value = serde_json::from_str(input).unwrap_or_else(|error| {
        debug!(%error, "the hook's input is not JSON; refusing the command");
        Value::Null
    });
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

/// `Ok` if the part that was checked is allowed.
type CheckResult<T = ()> = Result<T, GateRefusal>;

/// The state of checking one command line. Each file of this module adds the methods for one group of rules.
#[derive(Clone, Copy)]
struct CommandChecker<'a> {
    policy: &'a GatePolicy,
    /// Whether an earlier command in the line downloads something. After that, a script of unknown text may be the
    /// download.
    has_downloaded: &'a Cell<bool>,
    /// The current folder after any `cd`, relative to where the command started. Empty if it is not known.
    folder: &'a RefCell<PathBuf>,
    /// How many scripts and wrappers enclose the command that is being checked.
    depth: usize,
}

impl CommandChecker<'_> {
    /// Whether the relaxed rules apply. They do inside the sandbox, where the files that a command can change are
    /// throwaway copies.
    fn is_lenient(self) -> bool {
        !self.policy.strict && !self.policy.throwaway.is_empty()
    }

    /// Refuses, unless the relaxed rules apply. This is for things that only the sandbox makes harmless.
    fn refuse_unless_lenient(self, refusal: GateRefusal) -> CheckResult {
        if self.is_lenient() { Ok(()) } else { Err(refusal) }
    }

    /// Returns the text of a word. If it is not literal and the relaxed rules do not apply, refuses; `what` names the
    /// word in the message.
    fn literal<'w>(self, word: &'w Arg, what: &'static str) -> CheckResult<&'w str> {
        if word.kind != WordKind::Literal {
            self.refuse_unless_lenient(GateRefusal::NotLiteral(what))?;
        }
        Ok(&word.text)
    }

    /// Decides about a script whose text cannot be known. Even the relaxed rules refuse it after a download.
    fn unknown_script(self, refusal: GateRefusal) -> CheckResult {
        self.refuse_unless_lenient(refusal)?;
        if self.has_downloaded.get() { Err(GateRefusal::RunsDownload) } else { Ok(()) }
    }

    /// The gate for one more level of nesting. Refuses past the limit.
    fn deeper(self) -> CheckResult<Self> {
        if self.depth < bounds::MAX_DEPTH {
            Ok(Self { depth: self.depth + 1, ..self })
        } else {
            Err(GateRefusal::TooComplex)
        }
    }
}
