//! Reads a provider's refusal out of an error's text. Never give it what a model said.

use crate::event::AgentEvent;
use greenrail_core::agent::{Refusal, RefusalKind, Reset};
use greenrail_types::{
    text,
    time::{Millis, Timestamp},
};
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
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
static CAUSES: LazyLock<[(Cause, Regex); 9]> = LazyLock::new(|| {
    let status = |codes: &str| format!(r"(?:^|(?:status|code|http|error)\W{{1,3}})(?:{codes})\b");
    [
        (Cause::UsageLimit, "usage[ _]limit|hit your .{0,20}limit|(?:weekly|session|hour) limit reached".to_owned()),
        (Cause::RateLimit, "per[ _-]?(?:min|sec)|(?:token|call) rate limit|resource has been exhausted".to_owned()),
        (
            Cause::NoCredit,
            format!(
                "quota|credit balance|(?:out of|insufficient) (?:credit|balance|extra usage|budget)|spend(?:ing)? (?:cap|limit)|{}",
                status("402")
            ),
        ),
        (Cause::RateLimit, format!("rate[ _-]?limit|too many requests|throttl|resource_?exhausted|{}", status("429"))),
        (Cause::NotAllowed, "plan, upgrade to|account (?:is on hold|has been (?:disabled|suspended))".to_owned()),
        (
            Cause::SignIn,
            format!(
                "unauthorized|authentication[ _](?:error|failed|required)|(?:invalid|incorrect|no|missing) (?:x-)?api.key|\
                 api key is missing|not logged in|(?:sign|log) in again|token .{{0,20}}(?:expired|revoked|refreshed)|\
                 missing environment variable|{}",
                status("401|403")
            ),
        ),
        (
            Cause::UnknownModel,
            format!(
                "model.{{0,100}}(?:not[ _]?found|not exist|not supported)|unknown model|not_found_error|^model: |{}",
                status("404")
            ),
        ),
        (
            Cause::Outage,
            format!(
                "overloaded|high demand|at capacity|(?:capacity|service) (?:is )?unavailable|temporarily unavailable|\
                 internal server error|server had an error|\\bapi_error|bad gateway|gateway time-?out|{}",
                status(r"5\d\d")
            ),
        ),
        (
            Cause::Unreachable,
            "connection (?:error|refused|reset|failed|lost|(?:was )?closed)|(?:unable to|cannot) connect|network error|\
             stream (?:disconnected|ended)|fetch failed|error sending request|request timed out|socket hang up|\
             other side closed|econn(?:refused|reset|aborted)|enotfound|etimedout|eai_again"
                .to_owned(),
        ),
    ]
    .map(|(cause, text)| (cause, pattern(&text)))
});

/// Words of a refusal that mean something else: a full disk, a line's number, and a denial.
static LOOKALIKES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"disk quota|not your usage limit|line \d+|\.\w+:\d+|\d\.\d+"));

impl Cause {
    pub(super) fn of(error: &str) -> Option<Self> {
        let error = LOOKALIKES.replace_all(error.trim(), "_");
        CAUSES.iter().find(|(_, pattern)| pattern.is_match(&error)).map(|(cause, _)| *cause)
    }

    /// For a `command` agent. Its own errors may well speak of a 403 or a 404, and any 429 is a rate limit.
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
    pub(super) fn may_pass(self) -> bool {
        matches!(self, Self::RateLimit | Self::Outage | Self::Unreachable)
    }
}

/// How to speak of one agent.
#[derive(Clone, Copy)]
pub(super) struct Voice {
    pub(super) name: &'static str,
    /// How to sign in, as a sentence without its full stop.
    pub(super) sign_in: &'static str,
}

impl Voice {
    /// `resets` counts before a time that `error` names.
    pub(super) fn refusal(self, cause: Cause, error: &str, resets: Option<Reset>) -> AgentEvent {
        AgentEvent::Refusal(self.describe(cause, error, resets).1)
    }

    /// For an error that the agent is going to retry after `wait`. If that cannot help, it is a refusal at once.
    pub(super) fn retry(self, cause: Cause, error: &str, wait: Option<Millis>) -> AgentEvent {
        if cause.may_pass() {
            let (text, refusal) = self.describe(cause, error, None);
            return AgentEvent::Retry { text, wait, refusal };
        }
        // A wait longer than an agent's own back-off is the provider's `Retry-After`.
        self.refusal(cause, error, wait.filter(|wait| *wait > Millis::seconds(40)).map(Reset::After))
    }

    /// What has happened, in one line, and the refusal, whose message adds the fix.
    fn describe(self, cause: Cause, error: &str, resets: Option<Reset>) -> (String, Refusal) {
        let wait = "Wait, or add another model to the tier";
        let (kind, what, fix) = match cause {
            Cause::UsageLimit => (RefusalKind::Quota, "has reached its usage limit", wait),
            Cause::NoCredit => (RefusalKind::Quota, "is out of quota or credit", "Check the account's billing"),
            Cause::RateLimit => (RefusalKind::RateLimit, "is rate limited", "Wait, or lower --parallel"),
            Cause::SignIn => (RefusalKind::Auth, "could not sign in", self.sign_in),
            Cause::NotAllowed => {
                (RefusalKind::Auth, "may not use this account", "Check the account with its provider, or use another")
            }
            Cause::UnknownModel => {
                (RefusalKind::Unavailable, "cannot use this model", "Check `model` in greenrail's configuration")
            }
            Cause::Outage => (RefusalKind::Unavailable, "got a server error from its provider", wait),
            Cause::Unreachable => {
                (RefusalKind::Unavailable, "cannot reach its provider", "Check the network and the provider's address")
            }
        };
        let text = format!("{} {what} ({})", self.name, text::headline(&gist(error), 300));
        let refusal = Refusal {
            kind,
            message: format!("{text}. {fix}."),
            resets: resets.or_else(|| named_reset(error)),
            may_pass: cause.may_pass(),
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
        match Cause::of(error) {
            Some(cause) => self.refusal(cause, error, None),
            None => {
                AgentEvent::Error { message: format!("{} failed: {}", self.name, text::headline(&gist(error), 500)) }
            }
        }
    }
}

/// The provider's own sentence, out of a raw response body or Codex's notice of a retry.
fn gist(error: &str) -> String {
    static RETRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Reconnecting\W+\d+/\d+ \((.*)\)$"));
    let error = RETRY.replace(error, "$1");
    let (status, body) = error.split_at(error.find('{').unwrap_or(0));
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    body["error"]["message"].as_str().map_or_else(|| error.to_string(), |message| format!("{status}{message}"))
}

pub(super) fn at_second(second: u64) -> Reset {
    Reset::At(Timestamp(second.saturating_mul(1000)))
}

/// As in `try again in 1h 30m`, `Try again in ~12 min` or `"resets_at": 1798234511`.
fn named_reset(error: &str) -> Option<Reset> {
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
