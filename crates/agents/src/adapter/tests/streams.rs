//! Tests for turning each agent's recorded output into events.

use super::{super::tools, Call, STREAMING, actions, conclusions, session, tokens};
use crate::{
    adapter::AgentExit,
    event::{AgentEvent, CommandEnd},
};
use greenrail_core::job::Session;
use greenrail_messages::Describe;
use greenrail_types::{
    config::AgentKind,
    money::{Money, Tokens},
};
use serde_json::{Value, json};

/// Two responses of the scripted model.
const EDIT: Tokens = Tokens { input: 1200, cached: 800, cache_write: 0, output: 100 };
const SUCCESS: AgentExit = AgentExit::Code(0);

#[test]
fn every_agent_gives_the_same_events_for_an_edit() {
    for kind in STREAMING {
        let call = Call::recorded(kind, "edit");
        let events = call.events(SUCCESS);
        let count = |wanted: AgentEvent| events.iter().filter(|event| **event == wanted).count();
        assert_eq!((count(AgentEvent::Turn), count(tools::shell("echo hi >> a.txt"))), (2, 1), "{kind}");
        assert_eq!(tokens(&events), EDIT, "{kind}");
        assert!(call.stdout.contains(&session(&events).unwrap().id), "{kind}");
        assert_eq!(conclusions(&events), [&AgentEvent::Answer { text: "All done.".into() }], "{kind}");
        assert!(!events.iter().any(|event| matches!(event, AgentEvent::Note { .. })), "{kind}: {events:?}");
    }
}

#[test]
fn an_agents_own_cost_is_passed_on_once() {
    for (kind, usd) in [(AgentKind::Claude, 0.00348), (AgentKind::Pi, 0.00534), (AgentKind::Acp, 0.00534)] {
        let costs = Call::recorded(kind, "edit").events(SUCCESS).into_iter().filter_map(|event| match event {
            AgentEvent::Usage { cost, .. } => cost,
            AgentEvent::TotalCost { cost } => Some(cost),
            _ => None,
        });
        assert_eq!(Some(costs.sum()), Money::from_usd(usd), "{kind}");
    }
}

#[test]
fn codex_counts_its_running_totals_once_across_a_resume() {
    let first = Call::recorded(AgentKind::Codex, "edit");
    let totals = r#""input_tokens":2000,"cached_input_tokens":800,"cache_write_input_tokens":0,"output_tokens":100"#;
    let doubled = r#""input_tokens":4000,"cached_input_tokens":1600,"cache_write_input_tokens":0,"output_tokens":200"#;
    let events = first.events(SUCCESS);
    let stdout = first.stdout.replace(totals, doubled);
    let second = Call { stdout, file: first.file.repeat(2), session: session(&events), ..first };
    assert_eq!((tokens(&events), tokens(&second.events(SUCCESS))), (EDIT, EDIT));
}

#[test]
fn a_stopped_call_keeps_its_usage_and_session_and_is_no_failure() {
    for kind in STREAMING {
        let events = cut_off(kind).events(AgentExit::Stopped);
        assert_eq!((tokens(&events), conclusions(&events)), (EDIT, Vec::new()), "{kind}");
        assert!(session(&events).is_some(), "{kind}");
    }
}

/// An edit whose last line ends halfway.
fn cut_off(kind: AgentKind) -> Call {
    let mut call = Call::recorded(kind, "edit");
    call.stdout.truncate(call.stdout.len() - 10);
    call
}

#[test]
fn a_cut_off_stream_is_one_line_that_points_to_the_log() {
    for kind in STREAMING {
        let mut call = Call::recorded(kind, "edit");
        call.stdout.truncate(call.stdout.find("All done").unwrap());
        let endings = [
            (SUCCESS, "output ended before its answer"),
            (AgentExit::Code(7), "exited with code 7"),
            (AgentExit::Signal(9), "was killed by signal 9"),
        ];
        for (exit, words) in endings {
            let AgentEvent::Error { crash } = call.conclusion(exit) else { panic!("{kind}: no error") };
            let message = crash.in_english();
            assert!(message.ends_with(&format!("{words}; see greenrail logs")), "{message}");
        }
    }
}

#[test]
fn unknown_events_are_logged_and_unknown_fields_passed_over() {
    for kind in STREAMING {
        let call = Call::recorded(kind, "edit");
        let newer = |line: &str| {
            let mut event: Value = serde_json::from_str(line).unwrap();
            event["novelty"] = json!({"type": "error", "usage": [1]});
            format!("{event}\n{{\"type\":\"telepathy\"}}\nUpdate available!\n\n")
        };
        let events = Call { stdout: call.stdout.lines().map(newer).collect(), ..call.clone() }.events(SUCCESS);
        for text in ["unknown output: {\"type\":\"telepathy\"}", "unknown output: Update available!"] {
            assert!(events.contains(&AgentEvent::Note { text: text.into() }), "{kind}: {events:?}");
        }
        assert_eq!(actions(events), actions(call.events(SUCCESS)), "{kind}");
    }
}

#[test]
fn a_session_that_is_gone_is_no_crash() {
    for kind in STREAMING {
        let session = Some(Session { id: "0a99e2f0".into(), state: Value::Null });
        let call = Call { session, ..Call::recorded(kind, "lost") };
        assert_eq!(call.conclusion(AgentExit::Code(1)), AgentEvent::SessionLost, "{kind}");
    }
}

#[test]
fn a_session_id_that_would_be_an_option_is_not_kept() {
    for kind in [AgentKind::Codex, AgentKind::Claude, AgentKind::Pi] {
        let mut call = Call::recorded(kind, "edit");
        call.stdout = call.stdout.replace(&session(&call.events(SUCCESS)).unwrap().id, "--help");
        assert_eq!(session(&call.events(SUCCESS)), None, "{kind}");
    }
}

#[test]
fn events_about_the_agents_own_housekeeping_are_known() {
    let lines = ["compact_boundary", "task_started", "task_notification"]
        .map(|subtype| json!({"type": "system", "subtype": subtype}).to_string());
    let events = Call::printing(AgentKind::Claude, &lines.join("\n"), "").events(AgentExit::Stopped);
    assert_eq!(events, [AgentEvent::Note { text: "the conversation was compacted".into() }]);
}

#[test]
fn pi_has_answered_only_once_it_has_settled() {
    let mut call = Call::recorded(AgentKind::Pi, "edit");
    assert_eq!(call.conclusion(AgentExit::Stopped), AgentEvent::Answer { text: "All done.".into() });
    call.stdout.truncate(call.stdout.find(r#"{"type":"agent_settled""#).unwrap());
    assert!(call.stdout.contains("agent_end") && conclusions(&call.events(AgentExit::Stopped)).is_empty());
}

#[test]
fn a_command_ends_with_its_output_and_exit_code_or_as_refused() {
    for kind in [AgentKind::Codex, AgentKind::Claude, AgentKind::Pi] {
        let mut expected = vec![CommandEnd {
            command: "echo out; echo err >&2; exit 3".into(),
            // Codex reads the two from separate pipes, and got them in this order.
            output: if kind == AgentKind::Codex { "err\nout" } else { "out\nerr" }.into(),
            exit_code: Some(3),
            refused: false,
        }];
        // Codex leaves it out. The conformance suite sees the gate write it down.
        if kind != AgentKind::Codex {
            expected.push(CommandEnd::refused("echo NOPE", "greenrail refused this command: no."));
        }
        assert_eq!(command_ends(&Call::recorded(kind, "trouble")), expected, "{kind}");
    }
}

#[test]
fn a_long_output_keeps_both_ends() {
    let mut call = Call::recorded(AgentKind::Codex, "trouble");
    call.stdout = call.stdout.replace(r"err\nout", &format!("first{}last", "あ".repeat(100_000)));
    let output = &command_ends(&call)[0].output;
    assert!(output.starts_with("first") && output.ends_with("last") && output.chars().count() < 4100);
    assert!(output.contains("[… 96009 characters cut …]"), "{output}");
}

fn command_ends(call: &Call) -> Vec<CommandEnd> {
    let events = call.events(SUCCESS).into_iter();
    events.filter_map(|event| if let AgentEvent::CommandEnd(end) = event { Some(end) } else { None }).collect()
}
