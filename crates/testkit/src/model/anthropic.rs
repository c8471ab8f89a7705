//! `POST /v1/messages`.

use super::{ModelRequest, ProviderError, Reply, Step, reset_time, step::Action};
use serde_json::{Value, json};

pub(super) fn reply(request: &ModelRequest, step: &Step, number: usize) -> Option<Reply> {
    let call = |name: &str, input: &Value| {
        let block = json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let (block, delta, stop_reason) = match &step.action {
        Action::Hang => return None,
        Action::Error(error) => return Some(refuse(*error, request.model())),
        Action::Shell(command) => {
            let name = request.tools().into_iter().find(|tool| tool.eq_ignore_ascii_case("bash"));
            call(name.as_deref().unwrap_or("bash"), &json!({"command": command}))
        }
        Action::Tool { name, input } => call(name, input),
        Action::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
    };
    let message = json!({
        "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": request.model(),
        "content": [], "stop_reason": null, "stop_sequence": null,
        "usage": {
            "input_tokens": step.usage.input,
            "cache_read_input_tokens": step.usage.cached,
            "cache_creation_input_tokens": step.usage.cache_write,
            "output_tokens": step.usage.output.min(1),
        },
    });
    Some(Reply::events(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason, "stop_sequence": null},
            "usage": {"output_tokens": step.usage.output},
        }),
        json!({"type": "message_stop"}),
    ]))
}

fn refuse(error: ProviderError, model: &str) -> Reply {
    let unknown = format!("model: {model}");
    let (status, kind, message) = match error {
        ProviderError::RateLimit | ProviderError::RetryAfter(_) => {
            (429, "rate_limit_error", "This request would exceed your rate limit.")
        }
        ProviderError::UsageLimit => (429, "rate_limit_error", "You have reached your usage limit."),
        ProviderError::NoCredit => {
            (400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API.")
        }
        ProviderError::Unauthorized => (401, "authentication_error", "invalid x-api-key"),
        ProviderError::Server => (500, "api_error", "Internal server error"),
        ProviderError::Overloaded | ProviderError::Dropped => (529, "overloaded_error", "Overloaded"),
        ProviderError::UnknownModel => (404, "not_found_error", unknown.as_str()),
        ProviderError::Invalid => (400, "invalid_request_error", "The script has no answer to this request."),
    };
    let reply = Reply::json(status, json!({"type": "error", "error": {"type": kind, "message": message}}));
    if error != ProviderError::UsageLimit {
        return reply;
    }
    reply
        .header("retry-after", ProviderError::RESET_SECONDS)
        .header("anthropic-ratelimit-unified-status", "rejected")
        .header("anthropic-ratelimit-unified-reset", reset_time())
}
