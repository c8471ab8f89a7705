//! Tests for reading the output of a `command` agent.

use super::{super::tools, Call, actions, tokens};
use crate::{adapter::AgentExit, event::AgentEvent};
use greenrail_core::cause::RefusalKind;
use greenrail_types::{
    config::AgentKind,
    money::{Money, Tokens},
};

pub(super) const SAMPLE: &str = r#"First line.
{"type": "turn"}
{"type": "usage", "input": 1200, "cached": 7, "cache_write": 3, "output": 300, "cost_usd": 0.01}
{"type": "tool", "name": "shell", "detail": "cargo test"}
{"type": "other"}
"#;

fn call(stdout: &str, stderr: &str) -> Call {
    Call::printing(AgentKind::Command, stdout, stderr)
}

#[test]
fn events_are_taken_out_and_the_rest_is_the_answer() {
    let tokens = Tokens { input: 1200, cached: 7, cache_write: 3, output: 300 };
    let expected = [
        AgentEvent::Turn,
        AgentEvent::Usage { tokens, cost: Some(Money::cents(1)) },
        tools::shell("cargo test"),
        AgentEvent::Answer { text: "First line.\n{\"type\": \"other\"}".into() },
    ];
    assert_eq!(call(SAMPLE, "").events(AgentExit::Code(0)), expected);
}

#[test]
fn bad_figures_cannot_lower_the_total() {
    let events =
        call(r#"{"type": "usage", "input": -5, "output": "9", "cost_usd": -1}"#, "").events(AgentExit::Stopped);
    assert!(matches!(&events[..], [AgentEvent::Note { text }] if text.ends_with("input, output, cost_usd")));
    let events = call(r#"{"type": "usage", "input_tokens": 5}"#, "").events(AgentExit::Stopped);
    assert!(matches!(&events[..], [AgentEvent::Note { text }] if text.ends_with("unknown name: input_tokens")));
    let huge = call(&"{\"type\": \"usage\", \"input\": 1e300}\n".repeat(2), "").events(AgentExit::Stopped);
    assert_eq!(tokens(&huge).input, u64::MAX);
}

#[test]
fn refusals_come_from_error_events_and_a_failed_calls_stderr_only() {
    let kind = |stdout: &str, stderr: &str, code| match call(stdout, stderr).conclusion(AgentExit::Code(code)) {
        AgentEvent::Refusal(refusal) => Some(refusal.kind),
        _ => None,
    };
    assert_eq!(kind(r#"{"type": "error", "message": "usage limit reached"}"#, "", 0), Some(RefusalKind::Quota));
    assert_eq!(kind("", "HTTP 429", 1), Some(RefusalKind::RateLimit));
    assert_eq!(kind("", "the provider said 429\nBye", 1), Some(RefusalKind::RateLimit));
    assert_eq!(kind(r#"{"type": "error", "message": "529 Overloaded"}"#, "", 1), Some(RefusalKind::Unavailable));
    assert_eq!(kind("", "Error: connection reset by peer", 1), Some(RefusalKind::Unavailable));
    assert_eq!(kind("", "test_login: connection refused\n1 test failed", 1), None);
    assert_eq!(kind("", "error: 404 for the docs", 1), None);
    assert_eq!(kind("We have a rate limit.", "quota", 0), None);
    assert_eq!(kind("We have a rate limit.", "", 1), None);
    assert_eq!(kind(r#"{"type": "error", "message": "broken"}"#, "quota", 1), None);
}

#[test]
fn a_long_answer_keeps_its_start_and_its_end() {
    let stdout = format!("PASS\n{}The end.", format!("{}\n", "あ".repeat(1000)).repeat(2000));
    let [AgentEvent::Answer { text }] = &actions(call(&stdout, "").events(AgentExit::Code(0)))[..] else { panic!() };
    assert!(text.len() <= 1 << 20 && text.starts_with("PASS\nあ") && text.ends_with("あ\nThe end."));
    assert_eq!(text.matches("cut: the answer was longer").count(), 1);
}
