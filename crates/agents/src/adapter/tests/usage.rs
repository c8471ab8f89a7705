//! Usage that a newer program reports in another form is an error, and never nothing.

use super::{Call, STREAMING, session, tokens};
use crate::{adapter::AgentExit, event::AgentEvent};
use greenrail_messages::Describe;
use greenrail_types::{config::AgentKind, money::Money};

fn complaints(call: &Call) -> Vec<String> {
    let events = call.events(AgentExit::Code(0)).into_iter();
    events
        .filter_map(
            |event| if let AgentEvent::UnreadableUsage { problem } = event { Some(problem.in_english()) } else { None },
        )
        .collect()
}

#[test]
fn each_renamed_field_stops_the_call_with_the_programs_name() {
    let codex = "usage input_tokens cached_input_tokens cache_write_input_tokens output_tokens";
    let claude = "usage input_tokens output_tokens modelUsage total_cost_usd inputTokens outputTokens \
        cacheReadInputTokens cacheCreationInputTokens";
    // The fields on stdout, and those in the file that the parser follows.
    let cases = [
        (AgentKind::Codex, "Codex", codex, format!("{codex} token_usage_record payload")),
        (AgentKind::Claude, "Claude Code", claude, String::new()),
        (AgentKind::Pi, "pi", "usage input output cacheRead cacheWrite cost total", String::new()),
        (AgentKind::Acp, "OpenCode", "", "step-finish tokens input output reasoning cache read write cost".into()),
    ];
    for (kind, name, on_stdout, in_file) in cases {
        let call = Call::recorded(kind, "edit");
        let rename = |text: &str, field: &str| text.replace(&format!("\"{field}\""), "\"renamed\"");
        let on_stdout = on_stdout
            .split_whitespace()
            .map(|field| (field, Call { stdout: rename(&call.stdout, field), ..call.clone() }));
        let in_file =
            in_file.split_whitespace().map(|field| (field, Call { file: rename(&call.file, field), ..call.clone() }));
        for (field, newer) in on_stdout.chain(in_file) {
            let [message] = &complaints(&newer)[..] else { panic!("{kind}: {field}") };
            assert!(message.starts_with(&format!("{name} reports")) && message.ends_with("and resume"), "{message}");
        }
    }
}

#[test]
fn the_recordings_are_readable_and_a_negative_count_is_not() {
    for kind in STREAMING {
        let call = Call::recorded(kind, "edit");
        assert_eq!(complaints(&call), [""; 0], "{kind}");
        let negative =
            Call { stdout: call.stdout.replace(":50", ":-50"), file: call.file.replace(":50", ":-50"), ..call };
        assert_eq!(complaints(&negative).len(), 1, "{kind}");
    }
}

#[test]
fn codex_is_stopped_while_it_works_if_its_records_have_another_name() {
    let mut call = Call::recorded(AgentKind::Codex, "edit");
    call.stdout.truncate(call.stdout.find(r#"{"type":"turn.completed""#).unwrap());
    call.file = call.file.replace("token_usage_record", "usage_record");
    assert_eq!(complaints(&call).len(), 1);
}

#[test]
fn codex_without_a_session_file_is_charged_and_stopped() {
    let call = Call { file: String::new(), ..Call::recorded(AgentKind::Codex, "edit") };
    assert_eq!((complaints(&call).len(), tokens(&call.events(AgentExit::Code(0))).total()), (1, 2100));
}

#[test]
fn claude_code_is_billed_for_what_a_call_adds_to_its_session() {
    let bills = |call: &Call| -> Vec<Money> {
        let events = call.events(AgentExit::Code(0)).into_iter();
        events.filter_map(|event| if let AgentEvent::TotalCost { cost } = event { Some(cost) } else { None }).collect()
    };
    let mut first = Call::recorded(AgentKind::Claude, "edit");
    // The SDK's types do not promise this field.
    first.stdout = first.stdout.replace("model_usage_since_last_result", "gone");
    let mut stdout = first.stdout.replace(r#""total_cost_usd":0.00348"#, r#""total_cost_usd":0.01348"#);
    for (field, count) in [("inputTokens", 1200), ("cacheReadInputTokens", 800), ("outputTokens", 100)] {
        stdout = stdout.replace(&format!(r#""{field}":{count}"#), &format!(r#""{field}":{}"#, 2 * count));
    }
    let second = Call { stdout, session: session(&first.events(AgentExit::Code(0))), ..first.clone() };
    assert_eq!((bills(&second), tokens(&second.events(AgentExit::Code(0))).total()), (vec![Money::cents(1)], 2100));

    // The totals hold the share of a call that was stopped, which has been charged already.
    first.stdout.truncate(first.stdout.find("All done").unwrap());
    let after_a_stop = Call { session: session(&first.events(AgentExit::Stopped)), ..second };
    assert_eq!((bills(&after_a_stop), tokens(&after_a_stop.events(AgentExit::Code(0))).total()), (Vec::new(), 2100));
}
