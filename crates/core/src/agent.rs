//! An agent's session, and a provider's refusal.

use crate::failure::FailureClass;
use greenrail_types::time::{Millis, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// What the adapter needs to resume, such as running totals that must not be counted twice.
    pub state: serde_json::Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub kind: RefusalKind,
    /// One line that names the cause and the fix.
    pub message: String,
    /// When the provider says that its limit resets.
    pub resets: Option<Reset>,
    /// Whether such trouble usually passes by itself, as a rate limit, a server error or a lost connection does.
    #[serde(default)]
    pub may_pass: bool,
    /// How long the agent had been trying again when the call ended.
    #[serde(default)]
    pub lasted: Millis,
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
