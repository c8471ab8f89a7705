//! What a script can answer.

use serde_json::Value;

/// One model response.
#[derive(Clone, Debug)]
pub struct Step {
    pub(super) action: Action,
    pub(super) usage: StepUsage,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Shell(String),
    Tool { name: String, input: Value },
    Say(String),
    Error(ProviderError),
    Hang,
}

/// `input` excludes what was read from or written to the cache, whichever way the API counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepUsage {
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl StepUsage {
    pub const ZERO: Self = Self { input: 0, cached: 0, cache_write: 0, output: 0 };
    /// What a step uses unless it says otherwise.
    pub const DEFAULT: Self = Self { input: 600, cached: 400, cache_write: 0, output: 50 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProviderError {
    /// 429.
    RateLimit,
    /// 429, with this many seconds in `Retry-After`.
    RetryAfter(u64),
    /// 429 from a subscription, with a reset [`Self::RESET_SECONDS`] away.
    UsageLimit,
    /// OpenAI's 429 `insufficient_quota`; Anthropic's 400.
    NoCredit,
    /// 401.
    Unauthorized,
    /// 500.
    Server,
    /// 529.
    Overloaded,
    /// The connection is closed with no response. This needs [`ScriptedModel::with_relay`](super::ScriptedModel::with_relay).
    Dropped,
    /// 404.
    UnknownModel,
    /// 400: the request itself is invalid, so waiting would not help.
    Invalid,
}

impl ProviderError {
    pub const RESET_SECONDS: u64 = 7200;
}

impl Step {
    /// Calls the agent's shell tool, whatever its name and style.
    pub fn shell(command: impl Into<String>) -> Self {
        Self::new(Action::Shell(command.into()))
    }

    /// Calls a tool by the agent's own name for it. A string for `input` makes it one of OpenAI's custom tools.
    pub fn tool(name: impl Into<String>, input: Value) -> Self {
        Self::new(Action::Tool { name: name.into(), input })
    }

    /// Ends the agent's turn with this text.
    pub fn say(text: impl Into<String>) -> Self {
        Self::new(Action::Say(text.into()))
    }

    pub fn error(error: ProviderError) -> Self {
        Self::new(Action::Error(error))
    }

    /// Never answers.
    pub fn hang() -> Self {
        Self::new(Action::Hang)
    }

    pub fn usage(self, usage: StepUsage) -> Self {
        Self { usage, ..self }
    }

    fn new(action: Action) -> Self {
        Self { action, usage: StepUsage::DEFAULT }
    }
}
