//! Recognises in an agent's error message that the provider refused the request, why it did, and when to try again.
//!
//! Pass it only error messages, never what a model said: a model may well write about rate limits.

use crate::event::AgentEvent;
use greenrail_core::cause::{ProviderRefusal, RefusalKind, Reset};
use greenrail_types::{
    text,
    time::{Millis, Timestamp},
};
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RefusalCause {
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

fn pattern(pattern: &str) -> Regex {
    Regex::new(&format!("(?i){pattern}")).expect("a valid pattern")
}

/// The first that matches wins: a usage limit comes as a 429 too, and some providers call a rate limit a quota.
static CAUSES: LazyLock<[(RefusalCause, Regex); 9]> = LazyLock::new(|| {
    let status = |codes: &str| format!(r"(?:^|(?:status|code|http|error)\W{{1,3}})(?:{codes})\b");
    [
        (RefusalCause::UsageLimit, "usage[ _]limit|hit your .{0,20}limit|(?:weekly|session|hour) limit reached".to_owned()),
        (RefusalCause::RateLimit, "per[ _-]?(?:min|sec)|(?:token|call) rate limit|resource has been exhausted".to_owned()),
        (
            RefusalCause::NoCredit,
            format!(
                "quota|credit balance|(?:out of|insufficient) (?:credit|balance|extra usage|budget)|spend(?:ing)? (?:cap|limit)|{}",
                status("402")
            ),
        ),
        (RefusalCause::RateLimit, format!("rate[ _-]?limit|too many requests|throttl|resource_?exhausted|{}", status("429"))),
        (RefusalCause::NotAllowed, "plan, upgrade to|account (?:is on hold|has been (?:disabled|suspended))".to_owned()),
        (
            RefusalCause::SignIn,
            format!(
                "unauthorized|authentication[ _](?:error|failed|required)|(?:invalid|incorrect|no|missing) (?:x-)?api.key|\
                 api key is missing|not logged in|(?:sign|log) in again|token .{{0,20}}(?:expired|revoked|refreshed)|\
                 missing environment variable|{}",
                status("401|403")
            ),
        ),
        (
            RefusalCause::UnknownModel,
            format!(
                "model.{{0,100}}(?:not[ _]?found|not exist|not supported)|unknown model|not_found_error|^model: |{}",
                status("404")
            ),
        ),
        (
            RefusalCause::Outage,
            format!(
                "overloaded|high demand|at capacity|(?:capacity|service) (?:is )?unavailable|temporarily unavailable|\
                 internal server error|server had an error|\\bapi_error|bad gateway|gateway time-?out|{}",
                status(r"5\d\d")
            ),
        ),
        (
            RefusalCause::Unreachable,
            "connection (?:error|refused|reset|failed|lost|(?:was )?closed)|(?:unable to|cannot) connect|network error|\
             stream (?:disconnected|ended)|fetch failed|error sending request|request timed out|socket hang up|\
             other side closed|econn(?:refused|reset|aborted)|enotfound|etimedout|eai_again"
                .to_owned(),
        ),
    ]
    .map(|(cause, text)| (cause, pattern(&text)))
});

/// Text that looks like a refusal and is not: a full disk, a line or version number such as 429, and "not your usage
/// limit".
static LOOKALIKES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"disk quota|not your usage limit|line \d+|\.\w+:\d+|\d\.\d+"));

impl RefusalCause {
    pub(super) fn of(error: &str) -> Option<Self> {
        let error = LOOKALIKES.replace_all(error.trim(), "_");
        CAUSES.iter().find(|(_, pattern)| pattern.is_match(&error)).map(|(cause, _)| *cause)
    }

    /// Like [`Self::of`], for a `command` agent. A 403 or a 404 in its errors need not come from a provider, so those
    /// are ignored. Any 429 counts as a rate limit.
    pub(super) fn of_command(error: &str) -> Option<Self> {
        static ANY_429: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b429\b"));
        match Self::of(error) {
            Some(Self::SignIn | Self::UnknownModel) | None => {
                ANY_429.is_match(&LOOKALIKES.replace_all(error, "_")).then_some(Self::RateLimit)
            }
            cause => cause,
        }
    }

    /// Whether it is worth trying again within minutes.
    pub(super) fn is_temporary(self) -> bool {
        matches!(self, Self::RateLimit | Self::Outage | Self::Unreachable)
    }
}

/// How messages name one agent, and what they advise when its sign-in fails.
#[derive(Clone, Copy)]
pub(super) struct AgentLabels {
    pub(super) name: &'static str,
    /// How to sign in, as a sentence without its full stop.
    pub(super) sign_in: &'static str,
}

impl AgentLabels {
    /// If `resets` is given, it wins over a time that `error` names.
    pub(super) fn refusal(self, cause: RefusalCause, error: &str, resets: Option<Reset>) -> AgentEvent {
        AgentEvent::Refusal(self.describe(cause, error, resets).1)
    }

    /// For an error that the agent is going to retry after `wait`. If that cannot help, it is a refusal at once.
    pub(super) fn retry(self, cause: RefusalCause, error: &str, wait: Option<Millis>) -> AgentEvent {
        if cause.is_temporary() {
            let (text, refusal) = self.describe(cause, error, None);
            return AgentEvent::Retry { text, wait, refusal };
        }
        // A wait longer than an agent's own back-off is the provider's `Retry-After`.
        self.refusal(cause, error, wait.filter(|wait| *wait > Millis::seconds(40)).map(Reset::After))
    }

    /// What has happened, in one line, and the refusal, whose message adds the fix.
    fn describe(self, cause: RefusalCause, error: &str, resets: Option<Reset>) -> (String, ProviderRefusal) {
        let wait = "Wait, or add another model to the tier";
        let (kind, what, fix) = match cause {
            RefusalCause::UsageLimit => (RefusalKind::Quota, "has reached its usage limit", wait),
            RefusalCause::NoCredit => (RefusalKind::Quota, "is out of quota or credit", "Check the account's billing"),
            RefusalCause::RateLimit => (RefusalKind::RateLimit, "is rate limited", "Wait, or lower --parallel"),
            RefusalCause::SignIn => (RefusalKind::Auth, "could not sign in", self.sign_in),
            RefusalCause::NotAllowed => {
                (RefusalKind::Auth, "may not use this account", "Check the account with its provider, or use another")
            }
            RefusalCause::UnknownModel => {
                (RefusalKind::Unavailable, "cannot use this model", "Check `model` in greenrail's configuration")
            }
            RefusalCause::Outage => (RefusalKind::Unavailable, "got a server error from its provider", wait),
            RefusalCause::Unreachable => {
                (RefusalKind::Unavailable, "cannot reach its provider", "Check the network and the provider's address")
            }
        };
        let text = format!("{} {what} ({})", self.name, text::headline(&provider_message(error), 300));
        let refusal = ProviderRefusal {
            kind,
            cause: format!("{text}. {fix}.").into(),
            resets: resets.or_else(|| reset_in_message(error)),
            may_pass: cause.is_temporary(),
            lasted: Millis(0),
        };
        (text, refusal)
    }

    pub(super) fn unreadable_usage(self, cause: impl ToString) -> AgentEvent {
        let cause = text::headline(&cause.to_string(), 200);
        let message = format!(
            "{} reports its usage in a form that greenrail cannot read ({cause}), so the cap would not hold; install \
             the release of it that greenrail doctor names as tested, or a newer greenrail, and resume",
            self.name
        );
        AgentEvent::UnreadableUsage { message }
    }

    /// A refusal if `error` reads as one, and else an error.
    pub(super) fn failure(self, error: &str) -> AgentEvent {
        match RefusalCause::of(error) {
            Some(cause) => self.refusal(cause, error, None),
            None => AgentEvent::Error {
                message: format!("{} failed: {}", self.name, text::headline(&provider_message(error), 500)),
            },
        }
    }
}

/// The provider's own sentence, out of a raw response body or Codex's notice of a retry.
fn provider_message(error: &str) -> String {
    static RETRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Reconnecting\W+\d+/\d+ \((.*)\)$"));
    let error = RETRY.replace(error, "$1");
    let (status, body) = error.split_at(error.find('{').unwrap_or(0));
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    body["error"]["message"].as_str().map_or_else(|| error.to_string(), |message| format!("{status}{message}"))
}

/// A reset at a Unix time.
pub(super) fn at_second(second: u64) -> Reset {
    Reset::At(Timestamp(second.saturating_mul(1000)))
}

/// When the limit resets, if the error says so, as in `try again in 1h 30m`, `Try again in ~12 min` or `"resets_at":
/// 1798234511`.
fn reset_in_message(error: &str) -> Option<Reset> {
    static AT: LazyLock<Regex> = LazyLock::new(|| pattern(r"resets_?at\W{1,4}(\d{10})\b"));
    static AFTER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:again|retry|resets?)[ -](?:in|after):? ~?((?:[\d.]+ ?[a-z]+,? ?){1,4})"));
    static PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\d+(?:\.\d+)?) ?(ms|milli|s|m|h|d)"));
    if let Some(at) = AT.captures(error) {
        return at[1].parse().ok().map(at_second);
    }
    let span = AFTER.captures(error)?;
    let parts = PART.captures_iter(&span[1]).map(|part| {
        let unit = match part[2].to_lowercase().as_str() {
            "d" => 86_400_000.0,
            "h" => 3_600_000.0,
            "m" => 60_000.0,
            "s" => 1000.0,
            _ => 1.0,
        };
        Millis((part[1].parse().unwrap_or(0.0_f64) * unit) as u64)
    });
    parts.reduce(|a, b| a + b).map(Reset::After)
}
