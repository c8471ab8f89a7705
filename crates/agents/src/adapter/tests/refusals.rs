//! Tests that each agent's way of reporting a provider's refusal is recognised.

use super::{
    super::refusal::{AgentErrors, reason_in},
    Call, STREAMING,
};
use crate::{adapter::AgentExit, event::AgentEvent};
use greenrail_core::cause::{AgentProgram, ProviderRefusal, RefusalKind, Reset};
use greenrail_messages::Describe;
use greenrail_types::{
    config::AgentKind,
    time::{Millis, Timestamp},
};
use serde_json::json;

fn refusal(event: AgentEvent) -> ProviderRefusal {
    let AgentEvent::Refusal(refusal) = event else { panic!("no refusal: {event:?}") };
    refusal
}

/// With `AgentExit::Stopped` the refusal has to come from the stream, while the agent is still retrying.
#[test]
fn each_lasting_provider_error_is_raised_from_the_stream_with_its_fix() {
    let cases = [
        ("usage-limit", RefusalKind::Quota, "has reached its usage limit", "add another model"),
        ("no-credit", RefusalKind::Quota, "is out of quota or credit", "billing"),
        ("unauthorized", RefusalKind::Auth, "could not sign in", "or check"),
        ("unknown-model", RefusalKind::Unavailable, "cannot use this model", "Check `model`"),
    ];
    for kind in STREAMING {
        for (case, class, cause, fix) in cases {
            let refusal = refusal(Call::recorded(kind, case).conclusion(AgentExit::Stopped));
            let message = refusal.cause.in_english();
            assert_eq!((refusal.kind, refusal.may_pass), (class, false), "{kind}: {message}");
            assert!(message.contains(cause) && message.contains(fix), "{message}");
            assert!(!message.contains(['{', '\n']) && !message.contains("Reconnecting"), "{message}");
        }
    }
}

#[test]
fn a_failed_request_outranks_exit_code_0() {
    for kind in STREAMING {
        let AgentEvent::Error { crash } = Call::recorded(kind, "invalid").conclusion(AgentExit::Code(0)) else {
            panic!("{kind}: no error")
        };
        let message = crash.in_english();
        assert!(message.ends_with("The script has no answer to this request."), "{message}");
    }
}

#[test]
fn what_an_agent_says_or_runs_is_never_a_refusal() {
    let words = "error 429: rate limit, usage limit, unauthorized";
    for kind in STREAMING {
        let mut call = Call::recorded(kind, "edit");
        call.stdout = call.stdout.replace("All done.", words).replace("echo hi", words);
        call.stderr = words.into();
        assert_eq!(call.conclusion(AgentExit::Code(0)), AgentEvent::Answer { text: words.into() }, "{kind}");
    }
}

#[test]
fn a_failed_calls_stderr_is_read_for_a_refusal() {
    for kind in STREAMING {
        let call = Call::printing(kind, "", "Error: your refresh token has expired. Please sign in again.\nBye\n");
        assert_eq!(refusal(call.conclusion(AgentExit::Code(1))).kind, RefusalKind::Auth, "{kind}");
    }
}

#[test]
fn lookalikes_are_no_refusal() {
    for error in ["Disk quota exceeded (os error 122)", "error at line 429", "error: a.js:401", "took 429 ms"] {
        assert_eq!(reason_in(error), None, "{error}");
    }
}

#[test]
fn a_named_reset_is_kept() {
    let resets = |error| refusal(AgentErrors(AgentProgram::Pi).failure(error)).resets;
    assert_eq!(resets("usage limit; try again in 1h 30m"), Some(Reset::After(Millis::minutes(90))));
    assert_eq!(resets("Rate limit. Please try again in 1.5s."), Some(Reset::After(Millis(1500))));
    assert_eq!(resets(r#"usage_limit "resets_at":1798234511"#), Some(Reset::At(Timestamp(1_798_234_511_000))));
    assert_eq!(resets("usage limit"), None);
    let codex = refusal(Call::recorded(AgentKind::Codex, "usage-limit").conclusion(AgentExit::Stopped));
    assert!(matches!(codex.resets, Some(Reset::At(_))), "{codex:?}");
}

#[test]
fn providers_own_words_get_the_right_class() {
    use RefusalKind::*;
    let cases = [
        ("You hit your spend cap set in your workspace. Increase your spend cap to continue.", Quota),
        ("Your workspace is out of credits. Add credits to continue.", Quota),
        ("To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus.", Auth),
        ("Policy-restricted capacity is unavailable. Please try again later.", Unavailable),
        ("Selected model is at capacity. Please try a different model.", Unavailable),
        ("400 You're out of extra usage", Quota),
        ("Throttling error: Too many tokens, please wait before trying again.", RateLimit),
        (
            "429 Quota exceeded for aiplatform.googleapis.com/online_prediction_input_tokens_per_minute_per_base_model",
            RateLimit,
        ),
        ("429 Resource has been exhausted (e.g. check quota).", RateLimit),
        (
            "Requests have exceeded token rate limit of your current tier. See https://aka.ms/oai/quotaincrease",
            RateLimit,
        ),
        ("429 Server is temporarily limiting requests (not your usage limit)", RateLimit),
        ("429 You exceeded your current quota, please check your plan and billing details.", Quota),
        (r#"{"type":"error","error":{"type":"api_error","message":"Please try again."}}"#, Unavailable),
        ("terminated: other side closed (UND_ERR_SOCKET)", Unavailable),
        ("read ECONNRESET", Unavailable),
    ];
    for (error, class) in cases {
        let found = refusal(AgentErrors(AgentProgram::Pi).failure(error));
        assert_eq!((found.kind, found.may_pass), (class, matches!(class, RateLimit | Unavailable)), "{error}");
    }
}

#[test]
fn claude_codes_own_kinds_of_error_count_whatever_their_text() {
    for kind in ["oauth_org_not_allowed", "account_on_hold", "verification_required", "cloud_credential_error"] {
        let event =
            json!({"type": "assistant", "error": kind, "message": {"content": [{"type": "text", "text": "No."}]}});
        let call = Call::printing(AgentKind::Claude, &event.to_string(), "");
        assert_eq!(refusal(call.conclusion(AgentExit::Stopped)).kind, RefusalKind::Auth, "{kind}");
    }
}

#[test]
fn a_usage_limit_that_claude_code_would_wait_out_ends_the_call() {
    let found = refusal(Call::recorded(AgentKind::Claude, "usage-limit-retry").conclusion(AgentExit::Stopped));
    assert_eq!((found.kind, found.resets), (RefusalKind::Quota, Some(Reset::At(Timestamp(1_798_780_898_000)))));
}
