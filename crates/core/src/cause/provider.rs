//! A provider's refusal to serve a model, and the pause that follows it.

use super::call::AgentProgram;
use greenrail_types::time::{Millis, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProviderRefusal {
    pub kind: RefusalKind,
    #[serde(alias = "message")]
    pub cause: RefusalCause,
    /// When the provider says that its limit resets.
    pub resets: Option<Reset>,
    /// Whether such trouble usually ends by itself, as a rate limit, a server error or a lost connection does.
    #[serde(default)]
    pub may_pass: bool,
    /// How long the agent had been trying again when the call ended.
    #[serde(default)]
    pub lasted: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RefusalCause {
    /// `agent` reported `error`, in which its adapter recognised `reason`.
    Reported { agent: AgentProgram, reason: RefusalReason, error: ProviderError },
    #[serde(untagged)]
    Recorded(String),
}

/// Why a provider refused. It is finer than [`RefusalKind`], because each reason has its own fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalReason {
    UsageLimit,
    NoCredit,
    RateLimit,
    SignIn,
    /// The sign-in is good, but its plan or organisation may not use the agent.
    NotAllowed,
    UnknownModel,
    Outage,
    Unreachable,
}

impl RefusalReason {
    pub fn kind(self) -> RefusalKind {
        match self {
            Self::UsageLimit | Self::NoCredit => RefusalKind::Quota,
            Self::RateLimit => RefusalKind::RateLimit,
            Self::SignIn | Self::NotAllowed => RefusalKind::Auth,
            Self::UnknownModel | Self::Outage | Self::Unreachable => RefusalKind::Unavailable,
        }
    }

    /// Whether it is worth trying again within minutes.
    pub fn is_temporary(self) -> bool {
        matches!(self, Self::RateLimit | Self::Outage | Self::Unreachable)
    }
}

/// What an agent said of a request that failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ProviderError {
    Message {
        text: String,
    },
    /// An HTTP status, and the agent's own word for the error.
    Status {
        status: u64,
        word: String,
    },
    /// The agent says only that no response came.
    NoResponse,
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

/// A model that is not called for a while, because its provider has refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelCooldown {
    /// The agent and the provider's name for the model, which mean the same in every run.
    pub key: String,
    #[serde(rename = "class")]
    pub kind: RefusalKind,
    #[serde(alias = "message")]
    pub cause: RefusalCause,
    /// `None` lasts until a person resumes the run.
    pub until: Option<Timestamp>,
    /// When the provider began to refuse. Other runs do not learn this.
    #[serde(default)]
    pub since: Option<Timestamp>,
}

impl ModelCooldown {
    /// Whether other runs should leave the model alone too.
    pub fn is_shared(&self) -> bool {
        self.kind == RefusalKind::Quota
    }
}
