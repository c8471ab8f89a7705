//! Why an agent's call ended before the agent had finished, or left no result that can be used.

use greenrail_types::text::ShortList;
use serde::{Deserialize, Serialize};

/// The program behind an agent. Messages name it, and say how to sign in to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentProgram {
    ClaudeCode,
    Codex,
    Pi,
    GeminiCli,
    OpenCode,
    /// Any program that speaks the Agent Client Protocol.
    Acp,
    /// The user's own command.
    Command,
}

/// How an agent's program failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Crash {
    /// The agent could not begin a conversation, though it had none to resume.
    NoSession,
    /// The agent reported an error that is not its provider's refusal.
    Failed {
        agent: AgentProgram,
        error: String,
    },
    /// A `command` agent printed an `error` event.
    CommandFailed {
        error: String,
    },
    /// The program ended and reported no error. `stderr_line` is the line that most likely says why.
    Exited {
        agent: AgentProgram,
        exit: ProcessExit,
        stderr_line: Option<String>,
    },
    /// The agent gave its answer, and then its program failed.
    ExitedAfterAnswer {
        exit: ProcessExit,
        stderr: String,
    },
    /// The program exited with code 0 before it had answered.
    OutputEnded {
        agent: AgentProgram,
    },
    /// An ACP agent ended its turn with this `stopReason` of the protocol.
    StoppedEarly {
        reason: String,
    },
    WorkspaceRemoved {
        dir: String,
    },
    /// The agent left changes in `git stash`. greenrail has put them back in the files.
    ChangesInStash {
        paths: ShortList,
    },
    #[serde(untagged)]
    Recorded(String),
}

/// How a process ended that greenrail did not stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProcessExit {
    Code(i32),
    Signal(i32),
}

/// The limit at which greenrail stopped an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum LimitReached {
    Turns {
        turns: u32,
    },
    /// The agent could have had more turns, if it had been making progress.
    TurnsWithoutProgress {
        turns: u32,
    },
    ToolCalls {
        calls: u32,
    },
    /// `call` is the tool's name and its argument.
    RepeatedToolCall {
        call: String,
    },
    Timeout,
    IdleTimeout,
    #[serde(untagged)]
    Recorded(String),
}

/// Why an agent cannot be run on this machine. Another call would fail in the same way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AgentProblem {
    /// `detail` is what the parser said.
    UnreadableSettings {
        path: String,
        detail: String,
    },
    /// `HOME` is not set, so the agent's settings cannot be found.
    NoHome,
    /// The shell gate has no command. This is a bug.
    NoGate,
    CodexRoleTooLong,
    CodexSettingTooLong {
        key: String,
    },
    /// `cause` is what the supervisor said.
    SupervisorFailed {
        cause: String,
    },
    /// No cap on cost or tokens would hold.
    UnreadableUsage {
        agent: AgentProgram,
        cause: UsageProblem,
    },
}

/// Why an agent's usage cannot be read. Usually a newer release of the agent has changed its format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum UsageProblem {
    /// `detail` is what the parser said.
    Invalid { detail: String },
    /// Codex has used tokens, and its session file has no record of them.
    NoUsageRecord,
    /// OpenCode has used tokens, and told greenrail's plugin nothing.
    NoStepFinish,
}

/// What is wrong with the JSON result that an agent gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ResultProblem {
    TooLarge {
        limit_kib: usize,
    },
    /// `detail` is what the parser said.
    InvalidJson {
        detail: String,
    },
    NotAnObject,
    /// `path` leads to the value, and is `None` for the result itself. `detail` is what the parser said.
    WrongValue {
        path: Option<String>,
        detail: String,
    },
    #[serde(untagged)]
    Recorded(String),
}
