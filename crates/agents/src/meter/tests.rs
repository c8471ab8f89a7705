//! Tests for the meter: a call's cost, its limits on turns and tool calls, and how it ends.

use super::*;
use crate::event::{AgentEvent::Turn, CommandEnd};
use greenrail_core::cause::{
    AgentProblem, AgentProgram, Problem, ProviderError, ProviderRefusal, RefusalCause, RefusalKind, RefusalReason,
    UsageProblem,
};
use greenrail_types::{
    money::{Money, Tokens},
    time::Millis,
};

const LIMITS: CallLimits = CallLimits { turns: 12, extension: 8, max_turns: 48, max_tool_calls: 80 };
/// Half a billionth of a dollar for a token, which no single report can be charged exactly.
const PRICE: Price = Price { input: Money(500_000), cached: Money(0), cache_write: Money(0), output: Money(0) };

fn meter() -> CallMeter {
    CallMeter::new(LIMITS, Some(PRICE), Amount::UNLIMITED)
}

fn tool(name: &str, detail: impl ToString, fingerprint: Option<u64>) -> AgentEvent {
    AgentEvent::Tool(ToolCall { name: name.into(), detail: detail.to_string(), fingerprint })
}

fn shell(line: impl ToString) -> AgentEvent {
    tool("shell", line, None)
}

fn usage(input: u64, cost: Option<u64>) -> AgentEvent {
    AgentEvent::Usage { tokens: Tokens { input, ..Tokens::default() }, cost: cost.map(Money) }
}

fn bill(cost: u64) -> AgentEvent {
    AgentEvent::TotalCost { cost: Money(cost) }
}

fn answer() -> AgentEvent {
    AgentEvent::Answer { text: "done".into() }
}

/// Plays turn after turn. Gives the turn in which the agent was stopped, and whether it was making progress.
fn stopped_at(calls: impl Fn(u64) -> Vec<AgentEvent>) -> (u64, bool) {
    let mut meter = meter();
    for turn in 1..1000 {
        for event in [Turn].into_iter().chain(calls(turn)) {
            if let MeterDecision::Stop(CallEnd::Exhausted { progress, .. }) = meter.observe(event) {
                return (turn, progress);
            }
        }
    }
    panic!("never stopped");
}

fn cost(price: Option<Price>, events: &[AgentEvent]) -> Option<u64> {
    let mut meter = CallMeter::new(LIMITS, price, Amount::UNLIMITED);
    for event in events {
        meter.observe(event.clone());
    }
    meter.reading().usage.cost.map(|cost| cost.0)
}

#[test]
fn progress_is_extended_up_to_the_ceilings() {
    assert_eq!(stopped_at(|turn| vec![shell(turn)]), (49, true));
    assert_eq!(stopped_at(|turn| (0..10).map(|n| shell(turn * 10 + n)).collect()), (9, true));
}

#[test]
fn going_round_in_circles_earns_no_extension() {
    assert_eq!(stopped_at(|turn| vec![shell(turn % 2)]), (13, false));
    assert_eq!(stopped_at(|turn| vec![shell(if turn < 14 { turn } else { turn % 2 })]), (21, false));
    assert_eq!(stopped_at(|_| vec![]), (15, false));
}

#[test]
fn a_loop_is_stopped_quickly_but_edit_and_test_is_none() {
    assert_eq!(stopped_at(|_| vec![shell("ls")]), (6, false));
    assert_eq!(stopped_at(|turn| vec![tool("edit", "a.rs", Some(turn))]), (49, true));
    for fingerprinted in [true, false] {
        let edit = |turn| tool("edit", "a.rs", fingerprinted.then_some(turn));
        assert_eq!(stopped_at(|turn| vec![if turn % 2 == 0 { shell("cargo test") } else { edit(turn) }]), (49, true));
    }
    assert_eq!(stopped_at(|_| vec![tool("edit", "a.rs", Some(1)), shell("cargo test")]), (13, false));
}

#[test]
fn the_answering_turn_is_free_whichever_of_turn_and_tool_comes_first() {
    let turn_first: Vec<_> = (0..48).flat_map(|n| [Turn, shell(n)]).collect();
    let tool_first: Vec<_> = (0..49).flat_map(|n| [shell(n), Turn]).collect();
    for events in [turn_first, tool_first] {
        let mut meter = meter();
        for event in events.iter().chain([&Turn]) {
            assert_eq!(meter.observe(event.clone()), MeterDecision::GoOn);
        }
        assert_eq!(meter.observe(answer()), MeterDecision::Finished);
        let outcome = meter.finish(ProcessEnding::Lingered, "");
        assert_eq!((outcome.end, outcome.answer.as_str()), (CallEnd::Finished, "done"));
    }
}

#[test]
fn without_turns_there_is_only_the_clock() {
    let mut meter = meter();
    for _ in 0..500 {
        assert_eq!(meter.observe(shell("ls")), MeterDecision::GoOn);
    }
    assert!(matches!(meter.finish(ProcessEnding::Deadline, "").end, CallEnd::Exhausted { progress: true, .. }));
    meter.observe(Turn);
    assert!(matches!(meter.finish(ProcessEnding::Deadline, "").end, CallEnd::Exhausted { progress: false, .. }));
}

#[test]
fn events_outrank_the_exit_code() {
    let exited =
        |exit, stderr: &str| CallEnd::Crashed { crash: Crash::ExitedAfterAnswer { exit, stderr: stderr.into() } };
    let mut meter = meter();
    assert_eq!(meter.finish(ProcessEnding::Exited(0), "noise").end, CallEnd::Finished);
    assert_eq!(meter.finish(ProcessEnding::Exited(3), "boom\n").end, exited(ProcessExit::Code(3), "boom"));
    assert_eq!(meter.finish(ProcessEnding::Signaled(9), "").end, exited(ProcessExit::Signal(9), ""));
    let crash = Crash::CommandFailed { error: "broke".into() };
    meter.observe(AgentEvent::Error { crash: crash.clone() });
    meter.observe(answer());
    assert_eq!(meter.finish(ProcessEnding::Exited(0), "").end, CallEnd::Crashed { crash });
    assert_eq!(meter.finish(ProcessEnding::Stopped, "").end, CallEnd::Stopped);
    let refusal = ProviderRefusal {
        kind: RefusalKind::Quota,
        cause: RefusalCause::Reported {
            agent: AgentProgram::Pi,
            reason: RefusalReason::NoCredit,
            error: ProviderError::Message { text: "quota".into() },
        },
        resets: None,
        may_pass: false,
        lasted: Millis(0),
    };
    let refused = CallEnd::Refused(refusal.clone());
    assert_eq!(meter.observe(AgentEvent::Refusal(refusal)), MeterDecision::Stop(refused.clone()));
    meter.observe(usage(2, None));
    let outcome = meter.finish(ProcessEnding::Exited(0), "");
    assert_eq!((outcome.end, outcome.usage.tokens.input), (refused, 2));
}

#[test]
fn a_call_over_its_grant_waits_for_more_unless_it_has_answered() {
    let grant = |cost, tokens| Amount { cost: Money(cost), tokens };
    let mut meter = CallMeter::new(LIMITS, None, grant(10, 100));
    assert_eq!(meter.observe(usage(100, Some(10))), MeterDecision::GoOn);
    assert_eq!(meter.observe(usage(1, None)), MeterDecision::OverGrant);
    assert_eq!(meter.set_grant(grant(10, 200)), MeterDecision::GoOn);
    assert_eq!(meter.set_grant(grant(9, 200)), MeterDecision::OverGrant);
    assert_eq!(meter.reading().grant, grant(9, 200));
    assert_eq!(meter.finish(ProcessEnding::OverGrant, "").end, CallEnd::OverGrant);
    assert_eq!(meter.observe(answer()), MeterDecision::Finished);
}

#[test]
fn the_agents_figure_wins_and_rounding_happens_once() {
    assert_eq!(cost(Some(PRICE), &vec![usage(1, None); 1000]), Some(500));
    assert_eq!(cost(Some(PRICE), &[usage(1000, Some(7)), usage(10, None)]), Some(12));
    assert_eq!(cost(Some(PRICE), &[usage(1000, None), bill(20), usage(10, None)]), Some(25));
    assert_eq!(cost(Some(PRICE), &[bill(20), usage(10, None), bill(20), bill(3)]), Some(25));
    assert_eq!(cost(None, &[usage(1, Some(30)), bill(20)]), Some(30));
    assert_eq!(cost(None, &[usage(u64::MAX, Some(u64::MAX)), usage(9, Some(9))]), Some(u64::MAX));
}

#[test]
fn a_reported_zero_stands_and_an_empty_report_is_none() {
    assert_eq!(cost(Some(PRICE), &[usage(10, Some(0)), bill(0)]), Some(0));
    assert_eq!(cost(None, &[bill(0), usage(10, Some(0))]), Some(0));
    let mut meter = meter();
    meter.observe(usage(0, None));
    assert_eq!(meter.reading().usage.reports, 0);
}

#[test]
fn the_latest_commands_are_kept_with_both_ends() {
    let mut meter = meter();
    for n in 0..1000 {
        meter.observe(shell(n));
    }
    meter.observe(tool("read", "a.rs", None));
    meter.observe(shell(format!("cat {} && cargo test", "あ".repeat(100_000))));
    let commands = meter.finish(ProcessEnding::Exited(0), "").commands;
    assert_eq!((commands.len(), commands[0].as_str()), (KEPT_COMMANDS, "601"));
    let last = commands.last().unwrap();
    assert!(last.starts_with("cat ") && last.ends_with("&& cargo test") && last.chars().count() < 1000);
}

#[test]
fn a_command_that_the_gate_refused_is_no_evidence() {
    let mut meter = meter();
    for event in [shell("make"), shell("make deploy"), AgentEvent::CommandEnd(CommandEnd::refused("make deploy", "no"))]
    {
        meter.observe(event);
    }
    assert_eq!(meter.finish(ProcessEnding::Exited(0), "").commands, ["make"]);
}

#[test]
fn usage_that_cannot_be_read_outranks_the_answer() {
    let mut meter = meter();
    meter.observe(answer());
    let problem = Problem::Agent {
        problem: AgentProblem::UnreadableUsage { agent: AgentProgram::Codex, cause: UsageProblem::NoUsageRecord },
    };
    meter.observe(AgentEvent::UnreadableUsage { problem: problem.clone() });
    assert_eq!(meter.finish(ProcessEnding::Exited(0), "").end, CallEnd::Broken { problem });
}
