//! Why an agent's call ended before the agent had finished.

use serde::{Deserialize, Serialize};

/// How an agent's program failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Crash {
    /// The agent could not begin a conversation, though it had none to resume.
    NoSession,
    #[serde(untagged)]
    Recorded(String),
}

/// The limit at which greenrail stopped an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum LimitReached {
    Turns {
        turns: u32,
    },
    #[serde(untagged)]
    Recorded(String),
}
