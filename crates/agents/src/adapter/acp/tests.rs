//! The protocol alone, as any agent but OpenCode is read, on the messages that OpenCode sent for one edit.

use super::{
    super::{
        CallRequest,
        stream::Events,
        tests::{actions, fuzz, recorded, request, session, tokens},
        tools,
    },
    permission::{self, Permission},
    updates::{InputState, UpdateReader},
};
use crate::event::{AgentEvent, CommandEnd};
use greenrail_core::job::Session;
use greenrail_types::{
    config::AgentKind,
    money::{Money, Tokens},
};
use serde_json::{Value, json};
use std::path::Path;

fn edit() -> String {
    recorded(AgentKind::Acp, "edit.protocol").unwrap()
}

fn implementer() -> CallRequest {
    request(AgentKind::Acp, Path::new("/recorded"))
}

/// `history` comes before the session begins, as `session/load` replays it.
fn events(session: Option<Session>, history: &str, messages: &str) -> Events {
    let mut updates = UpdateReader::new(&CallRequest { session, ..implementer() });
    let mut out = Events::new();
    let parse = |text: &str| text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect::<Vec<Value>>();
    for message in parse(history) {
        updates.update(&message["params"]["update"], &mut out);
    }
    updates.begin("one", &mut out);
    for message in parse(messages) {
        match message.get("result") {
            Some(end) => drop(updates.prompt_ended(&end["usage"], &mut out)),
            None => updates.update(&message["params"]["update"], &mut out),
        }
    }
    out
}

#[test]
fn updates_become_turns_tool_calls_and_usage() {
    let expected = [
        AgentEvent::Turn,
        tools::shell("echo hi >> a.txt"),
        AgentEvent::CommandEnd(CommandEnd {
            command: "echo hi >> a.txt".into(),
            output: "(no output)".into(),
            exit_code: Some(0),
            refused: false,
        }),
        AgentEvent::Turn,
        AgentEvent::TotalCost { cost: Money::from_usd(0.00534).unwrap() },
        AgentEvent::Usage { tokens: Tokens { input: 600, cached: 400, cache_write: 0, output: 50 }, cost: None },
        AgentEvent::Message { text: "All done.".into() },
    ];
    assert_eq!(actions(events(None, "", &edit())), expected);
}

#[test]
fn a_resumed_session_counts_neither_its_history_nor_its_totals_again() {
    let first = events(None, "", &edit());
    let more = edit().replace("0.00534", "0.01534").replace("\"outputTokens\":50", "\"outputTokens\":80");
    let second = events(session(&first), &edit(), &more);
    assert_eq!(tokens(&second), Tokens { output: 30, ..Tokens::default() });
    assert!(second.contains(&AgentEvent::TotalCost { cost: Money::cents(1) }), "{second:?}");
    assert_eq!(second.iter().filter(|event| **event == AgentEvent::Turn).count(), 2);
}

#[test]
fn an_unknown_update_is_logged() {
    let events = events(None, "", r#"{"params": {"update": {"sessionUpdate": "telepathy"}}}"#);
    assert_eq!(events.last(), Some(&AgentEvent::Note { text: "unknown update: telepathy".into() }));
}

#[test]
fn permission_follows_the_gate_and_the_roles_access() {
    let allows = |request: &CallRequest, call: Value| {
        permission::decide(
            request,
            &UpdateReader::new(request).record_call(&call, InputState::Complete, &mut Events::new()),
        ) == Permission::Allowed
    };
    let command = json!({"kind": "execute", "rawInput": {"command": ["git", "status"]}});
    let gated =
        |gate: &[&str]| CallRequest { gate: gate.iter().map(|word| word.to_string()).collect(), ..implementer() };
    assert!(allows(&gated(&["grep", "-q", "git status"]), command.clone()));
    assert!(!allows(&gated(&["false"]), command.clone()) && !allows(&gated(&["/no/such/gate"]), command));

    let reader = CallRequest { access: implementer().access.read_only(), ..implementer() };
    assert!(allows(&implementer(), json!({"kind": "edit"})) && !allows(&reader, json!({"kind": "edit"})));
    assert!(allows(&reader, json!({"kind": "read"})) && !allows(&implementer(), json!({"kind": "switch_mode"})));
}

#[test]
fn mutated_updates_give_sound_events() {
    let edit = edit();
    fuzz::each_seed(|seed, rng| fuzz::assert_sound(&events(None, "", &fuzz::mutant(&edit, rng)), seed));
}
