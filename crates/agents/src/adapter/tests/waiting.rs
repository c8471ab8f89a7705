//! An agent that waits, for its provider or for a command, has neither failed nor used a turn.

use super::{Call, conclusions, request};
use crate::{
    adapter::{AgentExit, for_kind},
    event::AgentEvent,
};
use greenrail_core::cause::RefusalKind;
use greenrail_types::{config::AgentKind, time::Millis};
use serde_json::Value;
use std::fs;

fn retries(events: &[AgentEvent]) -> Vec<(RefusalKind, Option<Millis>)> {
    let retry = |event: &AgentEvent| match event {
        AgentEvent::Retry { wait, refusal, .. } => Some((refusal.kind, *wait)),
        _ => None,
    };
    events.iter().filter_map(retry).collect()
}

fn turns(events: &[AgentEvent]) -> usize {
    events.iter().filter(|event| **event == AgentEvent::Turn).count()
}

/// A 429 with `Retry-After: 3`, a 529 and a dropped connection, each followed by a response.
#[test]
fn passing_errors_are_retries() {
    use RefusalKind::{RateLimit, Unavailable};
    for kind in [AgentKind::Codex, AgentKind::Claude, AgentKind::Pi] {
        let events = Call::recorded(kind, "trouble").events(AgentExit::Code(0));
        let (classes, waits): (Vec<_>, Vec<_>) = retries(&events).into_iter().unzip();
        assert_eq!((classes, turns(&events)), (vec![RateLimit, Unavailable, Unavailable], 3), "{kind}");
        assert!(kind == AgentKind::Codex || waits[0] >= Some(Millis::seconds(3)), "{kind}: {waits:?}");
        assert_eq!(conclusions(&events), [&AgentEvent::Answer { text: "All done.".into() }], "{kind}");
    }
    for (case, class) in [("rate-limit", RateLimit), ("server", Unavailable)] {
        let events = Call::recorded(AgentKind::Acp, case).events(AgentExit::Stopped);
        assert_eq!((retries(&events)[0].0, conclusions(&events).len()), (class, 0), "{case}");
    }
}

#[test]
fn a_passing_error_that_the_agent_does_not_retry_is_left_to_the_rules() {
    let AgentEvent::Refusal(refusal) = Call::recorded(AgentKind::Codex, "rate-limit").conclusion(AgentExit::Code(1))
    else {
        panic!("no refusal")
    };
    assert_eq!((refusal.kind, refusal.may_pass), (RefusalKind::RateLimit, true));
}

/// One response starts a command, six poll it, and one answers. `ended_after` is how many of them come before its end.
fn turns_of_polling(ended_after: usize, timeout: Millis) -> usize {
    let call = Call::recorded(AgentKind::Codex, "polls");
    let dir = tempfile::tempdir().unwrap();
    let mut request = request(AgentKind::Codex, dir.path());
    request.agent.timeout = timeout;
    let mut parser = for_kind(AgentKind::Codex).parser(&request);
    let started: Value = serde_json::from_str(call.stdout.lines().next().unwrap()).unwrap();
    let folder = dir.path().join("task/codex-implementer/sessions/2027/01/01");
    fs::create_dir_all(&folder).unwrap();
    let rollout = folder.join(format!("rollout-{}.jsonl", started["thread_id"].as_str().unwrap()));

    let (last_record, _) = call.file.match_indices("token_usage_record").nth(ended_after - 1).unwrap();
    let before_the_end = last_record + call.file[last_record..].find('\n').unwrap() + 1;
    let mut events = Vec::new();
    for line in call.stdout.lines() {
        if line.contains(r#""exit_code":0"#) {
            fs::write(&rollout, &call.file[..before_the_end]).unwrap();
        } else if line.contains("agent_message") {
            fs::write(&rollout, &call.file).unwrap();
        }
        events.extend(parser.line(line));
    }
    turns(&events)
}

#[test]
fn codex_polls_a_running_command_for_free_until_that_has_had_its_time() {
    assert_eq!(turns_of_polling(7, Millis::minutes(60)), 2);
    assert_eq!(turns_of_polling(5, Millis::minutes(60)), 4, "two polls came when nothing ran");
    assert_eq!(turns_of_polling(7, Millis(0)), 8);
}
