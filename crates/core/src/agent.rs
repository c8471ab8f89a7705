//! What every adapter makes of its agent's output.

use crate::{
    failure::FailureClass,
    money::{Money, Tokens},
    time::{Millis, Timestamp},
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AgentEvent {
    /// How to carry on with this conversation. A later one replaces an earlier one.
    Session(Session),
    /// One model response.
    Turn,
    Tool(ToolCall),
    /// An increment. The agent's own `cost` wins over the price table.
    Usage {
        tokens: Tokens,
        cost: Option<Money>,
    },
    /// The agent's own figure for this whole call so far, from agents that give one only now and then.
    Bill {
        cost: Money,
    },
    /// Something that the agent said on the way.
    Message {
        text: String,
    },
    /// The agent has finished, and this is its last word.
    Answer {
        text: String,
    },
    /// The provider refuses. The call ends at once.
    Refusal(Refusal),
    /// The agent reports a failure that is not the provider's refusal.
    Error {
        message: String,
    },
    /// The session to resume is gone, and no model was called.
    SessionLost,
    /// A warning, or output that the adapter does not know. Logged and passed over.
    Note {
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// What the adapter needs to resume, such as running totals that must not be counted twice.
    pub state: serde_json::Value,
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
pub struct Refusal {
    pub kind: RefusalKind,
    /// One line that names the cause and the fix.
    pub message: String,
    /// When the provider says that its limit resets.
    pub resets: Option<Reset>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reset {
    At(Timestamp),
    After(Millis),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalKind {
    Quota,
    RateLimit,
    /// Also a model that the provider does not know.
    Unavailable,
    Auth,
}

impl From<RefusalKind> for FailureClass {
    fn from(kind: RefusalKind) -> Self {
        match kind {
            RefusalKind::Quota => Self::Quota,
            RefusalKind::RateLimit => Self::RateLimit,
            RefusalKind::Unavailable => Self::Unavailable,
            RefusalKind::Auth => Self::Auth,
        }
    }
}
