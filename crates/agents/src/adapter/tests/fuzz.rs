//! Fuzzes the parsers with mutated recordings. `GREENRAIL_FUZZ_ITERATIONS` and `GREENRAIL_FUZZ_SEED` set the run.

use super::{Call, STREAMING, command, conclusions};
use crate::{adapter::AgentExit, event::AgentEvent, meter::CallMeter};
use fastrand::Rng;
use greenrail_core::job::CallLimits;
use greenrail_messages::Describe;
use greenrail_types::{
    config::AgentKind,
    money::{Amount, Money, Price},
};
use serde_json::{Value, json};

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "error", "result", "assistant", "usage", "turn.failed", "turn.completed", "item.started", "file_change",
    "message_end", "agent_end", "retry", "tool_call", "rate_limit_event", "rejected", "rate_limit", "usage limit", "429 ",
    "try again in 99999999999999999999999d 9999999999999999999d", "again at Feb 31st, 2026 13:99 PM",
    "again at Dec 31st, 9999 11:59 PM", "again at Jan 1st, 0000 1:00 AM", "resets_at: ٩٩٩٩٩٩٩٩٩٩", "again in ٣ſ", "--", "\n",
    "\r", "\0", "\u{1b}[2J", "\u{2028}", "あ", "'", "\"", "\\", "{", "}", "{\"error\":{\"message\":\"\\n\"}}", "",
];

/// Calls `round` with a generator for each seed of the run.
pub(in crate::adapter) fn each_seed(mut round: impl FnMut(u64, &mut Rng)) {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let first = setting("GREENRAIL_FUZZ_SEED", 1);
    for seed in first..first + setting("GREENRAIL_FUZZ_ITERATIONS", 600) {
        round(seed, &mut Rng::with_seed(seed));
    }
}

fn word(rng: &mut Rng) -> &'static str {
    WORDS[rng.usize(..WORDS.len())]
}

fn mutate_value(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Object(fields) if !fields.is_empty() && rng.u8(..10) > 0 => {
            let index = rng.usize(..fields.len());
            mutate_value(fields.values_mut().nth(index).unwrap(), rng);
        }
        Value::Array(items) if !items.is_empty() && rng.bool() => mutate_value(&mut items[0], rng),
        Value::String(text) if rng.bool() => {
            text.insert_str(text.floor_char_boundary(rng.usize(..=text.len())), word(rng));
        }
        _ => {
            let short = word(rng);
            let long = word(rng).repeat(3000);
            let odd = json!([null, true, -1, 0.5, 1e308, u64::MAX, [], {}, [[null]], short, short, short, long]);
            *value = odd[rng.usize(..odd.as_array().unwrap().len())].clone();
        }
    }
}

/// Changes values, and drops, repeats, swaps and cuts lines.
pub(in crate::adapter) fn mutant(text: &str, rng: &mut Rng) -> String {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    for _ in 0..rng.usize(..10) {
        let (Some(at), Some(other)) = (rng.choice(0..lines.len()), rng.choice(0..lines.len())) else { break };
        let cut = lines[at].floor_char_boundary(rng.usize(..=lines[at].len()));
        match (rng.u8(..12), serde_json::from_str::<Value>(&lines[at])) {
            (0, _) => drop(lines.remove(at)),
            (1, _) => lines.insert(other, lines[at].clone()),
            (2, _) => lines.swap(at, other),
            (3, _) => lines[at].truncate(cut),
            (4, _) | (_, Err(_)) => lines[at].insert_str(cut, word(rng)),
            (_, Ok(mut event)) => {
                mutate_value(&mut event, rng);
                lines[at] = event.to_string();
            }
        }
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// What the rest of greenrail relies on: short single lines, bounded tool calls, and totals that never fall.
pub(in crate::adapter) fn assert_sound(events: &[AgentEvent], seed: u64) {
    let rate = Money::cents(300);
    let price = Price { input: rate, cached: rate, cache_write: rate, output: rate };
    let limits = CallLimits { turns: 2, extension: 1, max_turns: 4, max_tool_calls: 4 };
    let mut meter = CallMeter::new(limits, Some(price), Amount::UNLIMITED);
    for event in events {
        let before = meter.reading().usage.tokens.total();
        meter.observe(event.clone());
        assert!(meter.reading().usage.tokens.total() >= before, "seed {seed}");
        let assert_one_line = |line: &str| {
            assert!(line.chars().count() < 700 && !line.contains(char::is_control), "seed {seed}: {line:?}");
        };
        match event {
            AgentEvent::Refusal(refusal) | AgentEvent::Retry { refusal, .. } => {
                assert_one_line(&refusal.cause.in_english())
            }
            AgentEvent::Error { crash } => assert_one_line(&crash.in_english()),
            AgentEvent::UnreadableUsage { problem } => assert_one_line(&problem.in_english()),
            AgentEvent::Note { text } => assert_one_line(text),
            AgentEvent::Tool(call) => assert!(call.name.len() + call.detail.len() < 20_000, "seed {seed}"),
            _ => {}
        }
    }
}

#[test]
fn a_mutated_stream_ends_in_one_sound_conclusion() {
    let cases = ["edit", "edit", "rate-limit", "usage-limit", "no-credit", "unauthorized", "server", "invalid", "lost"];
    let mut calls: Vec<_> = STREAMING.iter().flat_map(|kind| cases.map(|case| Call::recorded(*kind, case))).collect();
    calls.extend([AgentKind::Codex, AgentKind::Claude, AgentKind::Pi].map(|kind| Call::recorded(kind, "trouble")));
    for stdout in [command::SAMPLE, r#"{"type": "error", "message": "rate limit; retry in 5s"}"#] {
        calls.push(Call::printing(AgentKind::Command, stdout, "Error: it broke"));
    }
    each_seed(|seed, rng| {
        let mut call = calls[rng.usize(..calls.len())].clone();
        call.stderr = mutant(&call.stderr, rng);
        call.file = mutant(&call.file, rng);
        // There stdout is our own bridge's. What the agent sends to the bridge is fuzzed beside it.
        if call.kind != AgentKind::Acp {
            call.stdout = mutant(&call.stdout, rng);
        }
        let exit = [AgentExit::Code(0), AgentExit::Code(1), AgentExit::Signal(9), AgentExit::Stopped][rng.usize(..4)];
        let events = call.events(exit);
        assert_sound(&events, seed);
        let conclusions = conclusions(&events);
        assert!(!conclusions.is_empty() || exit == AgentExit::Stopped, "seed {seed}: no conclusion");
        // A `command` agent may report as many errors as it likes.
        assert!(conclusions.len() <= 1 || call.kind == AgentKind::Command, "seed {seed}: {conclusions:?}");
    });
}
