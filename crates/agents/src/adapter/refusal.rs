//! Recognises in an agent's error message that the provider refused the request, why it did, and when to try again.
//!
//! Pass it only error messages, never what a model said: a model may well write about rate limits.

use crate::event::AgentEvent;
use greenrail_core::cause::{
    AgentProblem, AgentProgram, Crash, Problem, ProviderError, ProviderRefusal, RefusalCause, RefusalReason, Reset,
    UsageProblem,
};
use greenrail_types::{
    text,
    time::{Millis, Timestamp},
};
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

fn pattern(pattern: &str) -> Regex {
    Regex::new(&format!("(?i){pattern}")).expect("a valid pattern")
}

/// The first that matches wins: a usage limit comes as a 429 too, and some providers call a rate limit a quota.
static REASONS: LazyLock<[(RefusalReason, Regex); 9]> = LazyLock::new(|| {
    let status = |codes: &str| format!(r"(?:^|(?:status|code|http|error)\W{{1,3}})(?:{codes})\b");
    [
        (RefusalReason::UsageLimit, "usage[ _]limit|hit your .{0,20}limit|(?:weekly|session|hour) limit reached".to_owned()),
        (RefusalReason::RateLimit, "per[ _-]?(?:min|sec)|(?:token|call) rate limit|resource has been exhausted".to_owned()),
        (
            RefusalReason::NoCredit,
            format!(
                "quota|credit balance|(?:out of|insufficient) (?:credit|balance|extra usage|budget)|spend(?:ing)? (?:cap|limit)|{}",
                status("402")
            ),
        ),
        (RefusalReason::RateLimit, format!("rate[ _-]?limit|too many requests|throttl|resource_?exhausted|{}", status("429"))),
        (RefusalReason::NotAllowed, "plan, upgrade to|account (?:is on hold|has been (?:disabled|suspended))".to_owned()),
        (
            RefusalReason::SignIn,
            format!(
                "unauthorized|authentication[ _](?:error|failed|required)|(?:invalid|incorrect|no|missing) (?:x-)?api.key|\
                 api key is missing|not logged in|(?:sign|log) in again|token .{{0,20}}(?:expired|revoked|refreshed)|\
                 missing environment variable|{}",
                status("401|403")
            ),
        ),
        (
            RefusalReason::UnknownModel,
            format!(
                "model.{{0,100}}(?:not[ _]?found|not exist|not supported)|unknown model|not_found_error|^model: |{}",
                status("404")
            ),
        ),
        (
            RefusalReason::Outage,
            format!(
                "overloaded|high demand|at capacity|(?:capacity|service) (?:is )?unavailable|temporarily unavailable|\
                 internal server error|server had an error|\\bapi_error|bad gateway|gateway time-?out|{}",
                status(r"5\d\d")
            ),
        ),
        (
            RefusalReason::Unreachable,
            "connection (?:error|refused|reset|failed|lost|(?:was )?closed)|(?:unable to|cannot) connect|network error|\
             stream (?:disconnected|ended)|fetch failed|error sending request|request timed out|socket hang up|\
             other side closed|econn(?:refused|reset|aborted)|\\benotfound|etimedout|eai_again"
                .to_owned(),
        ),
    ]
    .map(|(reason, text)| (reason, pattern(&text)))
});

/// Text that looks like a refusal and is not: a full disk, a line or version number such as 429, and "not your usage
/// limit".
static LOOKALIKES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"disk quota|not your usage limit|line \d+|\.\w+:\d+|\d\.\d+"));

/// Why the provider refused, if `error` reads as a refusal.
pub(super) fn reason_in(error: &str) -> Option<RefusalReason> {
    let error = LOOKALIKES.replace_all(error.trim(), "_");
    REASONS.iter().find(|(_, pattern)| pattern.is_match(&error)).map(|(reason, _)| *reason)
}

/// Like [`reason_in`], for a `command` agent. A 403 or a 404 in its errors need not come from a provider, so those are
/// ignored. Any 429 counts as a rate limit.
pub(super) fn reason_in_command_error(error: &str) -> Option<RefusalReason> {
    static ANY_429: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b429\b"));
    match reason_in(error) {
        Some(RefusalReason::SignIn | RefusalReason::UnknownModel) | None => {
            ANY_429.is_match(&LOOKALIKES.replace_all(error, "_")).then_some(RefusalReason::RateLimit)
        }
        reason => reason,
    }
}

/// An error as an agent reported it, cut to one short line.
pub(super) struct ReportedError {
    error: ProviderError,
    /// When the limit resets, if the whole message said so.
    resets: Option<Reset>,
}

impl From<&str> for ReportedError {
    fn from(message: &str) -> Self {
        let text = text::headline(&provider_message(message), 300);
        Self { error: ProviderError::Message { text }, resets: reset_in_message(message) }
    }
}

impl From<ProviderError> for ReportedError {
    fn from(error: ProviderError) -> Self {
        Self { error, resets: None }
    }
}

/// Turns the errors of one agent program into events.
#[derive(Clone, Copy)]
pub(super) struct AgentErrors(pub(super) AgentProgram);

impl AgentErrors {
    /// If `resets` is given, it wins over a time that `error` names.
    pub(super) fn refusal(
        self,
        reason: RefusalReason,
        error: impl Into<ReportedError>,
        resets: Option<Reset>,
    ) -> AgentEvent {
        AgentEvent::Refusal(self.provider_refusal(reason, error.into(), resets))
    }

    /// For an error that the agent is going to retry after `wait`. If that cannot help, it is a refusal at once.
    pub(super) fn retry(
        self,
        reason: RefusalReason,
        error: impl Into<ReportedError>,
        wait: Option<Millis>,
    ) -> AgentEvent {
        if reason.is_temporary() {
            return AgentEvent::Retry { wait, refusal: self.provider_refusal(reason, error.into(), None) };
        }
        // A wait longer than an agent's own back-off is the provider's `Retry-After`.
        self.refusal(reason, error, wait.filter(|wait| *wait > Millis::seconds(40)).map(Reset::After))
    }

    fn provider_refusal(
        self,
        reason: RefusalReason,
        reported: ReportedError,
        resets: Option<Reset>,
    ) -> ProviderRefusal {
        ProviderRefusal {
            kind: reason.kind(),
            cause: RefusalCause::Reported { agent: self.0, reason, error: reported.error },
            resets: resets.or(reported.resets),
            may_pass: reason.is_temporary(),
            lasted: Millis(0),
        }
    }

    pub(super) fn unreadable_usage(self, cause: UsageProblem) -> AgentEvent {
        let problem = Problem::Agent { problem: AgentProblem::UnreadableUsage { agent: self.0, cause } };
        AgentEvent::UnreadableUsage { problem }
    }

    /// A refusal if `error` reads as one, and else an error.
    pub(super) fn failure(self, error: &str) -> AgentEvent {
        match reason_in(error) {
            Some(reason) => self.refusal(reason, error, None),
            None => AgentEvent::Error {
                crash: Crash::Failed { agent: self.0, error: text::headline(&provider_message(error), 500) },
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
