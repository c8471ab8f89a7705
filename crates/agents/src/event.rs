//! The events that every adapter turns its agent's output into, and their one-line forms for people. Events are stored
//! in a job's log, so their serialised names must not change.

use greenrail_core::{
    cause::{Crash, Problem, ProviderRefusal, RefusalCause},
    job::Session,
};
use greenrail_messages::{Describe, RefusalSummary};
use greenrail_types::{
    money::{Money, Tokens},
    text,
    time::Millis,
};
use serde::{Deserialize, Serialize};

const ACTIVITY_CHARS: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AgentEvent {
    /// How to carry on with this conversation. A later one replaces an earlier one.
    Session(Session),
    /// One model response.
    Turn,
    Tool(ToolCall),
    /// A shell command is over, or the gate has refused it.
    CommandEnd(CommandEnd),
    /// Usage since the previous report. If the agent gives a `cost`, that is used and not the price table.
    Usage {
        tokens: Tokens,
        cost: Option<Money>,
    },
    /// The agent's own figure for this whole call so far, from agents that give one only now and then.
    #[serde(rename = "bill")]
    TotalCost {
        cost: Money,
    },
    /// Something that the agent said on the way.
    Message {
        text: String,
    },
    /// The agent has finished, and this is its final message.
    Answer {
        text: String,
    },
    /// A request has failed, and the agent is going to send it again.
    Retry {
        /// How long the agent waits first, if it says.
        wait: Option<Millis>,
        /// What the call ends with if the provider does not recover.
        refusal: ProviderRefusal,
    },
    /// The provider refuses. The call ends at once.
    Refusal(ProviderRefusal),
    /// The agent reports a failure that is not the provider's refusal.
    Error {
        #[serde(alias = "message")]
        crash: Crash,
    },
    /// The agent reports its usage in a form that the adapter cannot read, so no cap would hold. The call ends at once.
    UnreadableUsage {
        #[serde(alias = "message")]
        problem: Problem,
    },
    /// The session to resume is gone, and no model was called.
    SessionLost,
    /// A warning, or output that the adapter does not know. It is logged, and has no other effect.
    Note {
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// `shell` for every agent's shell tool.
    pub name: String,
    /// The command line, or the file.
    pub detail: String,
    /// Tells calls apart whose `detail` is alike, such as two edits of one file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandEnd {
    pub command: String,
    /// What it printed, or why the gate refused it.
    pub output: String,
    /// `None` if it did not run to an exit, or the agent does not say.
    pub exit_code: Option<i32>,
    /// Whether the gate refused it.
    pub refused: bool,
}

impl CommandEnd {
    pub fn refused(command: &str, reason: &str) -> Self {
        Self { command: command.to_owned(), output: reason.to_owned(), exit_code: None, refused: true }
    }

    /// How it ended, in one line. That names the command, since an agent may run several at once.
    pub fn status_line(&self) -> String {
        let status = match self.exit_code {
            _ if self.refused => "refused by the gate".to_owned(),
            Some(code) => format!("exit code {code}"),
            None => "no exit code".to_owned(),
        };
        format!("{status}: {}", text::headline(&self.command, 80))
    }
}

/// One line that says what the agent is doing. `None` for an event that tells a person nothing.
pub fn activity_of(event: &AgentEvent) -> Option<String> {
    match event {
        AgentEvent::Tool(tool) if tool.name == "shell" => activity_line(&format!("$ {}", tool.detail)),
        AgentEvent::Tool(tool) => activity_line(&format!("{} {}", tool.name, tool.detail)),
        AgentEvent::Message { text } => activity_line(text),
        AgentEvent::Error { crash } => activity_line(&crash.in_english()),
        AgentEvent::Retry { wait, refusal } => activity_line(&retry_line(&refusal.cause, *wait)),
        _ => None,
    }
}

/// One line about a retry. The cause comes last, since a narrow terminal may cut off the end.
pub fn retry_line(cause: &RefusalCause, wait: Option<Millis>) -> String {
    let text = RefusalSummary(cause).in_english();
    match wait {
        Some(wait) => format!("retrying in {wait}: {text}"),
        None => format!("retrying: {text}"),
    }
}

/// `text` as one short line. `None` if it is blank.
pub fn activity_line(text: &str) -> Option<String> {
    Some(text::headline(&anstream::adapter::strip_str(text).to_string(), ACTIVITY_CHARS))
        .filter(|line| !line.is_empty())
}
