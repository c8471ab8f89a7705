//! `POST /v1/responses`.

use super::{ModelRequest, ProviderError, Reply, Step, reset_time, step::Action};
use serde_json::{Value, json};
use std::mem;

pub(super) fn reply(request: &ModelRequest, step: &Step, number: usize) -> Option<Reply> {
    let call = |name: &str, input: &Value| match input {
        Value::String(_) => {
            json!({"type": "custom_tool_call", "call_id": format!("call_{number}"), "name": name, "input": input})
        }
        _ => {
            let arguments = input.to_string();
            json!({"type": "function_call", "call_id": format!("call_{number}"), "name": name, "arguments": arguments})
        }
    };
    let item = match &step.action {
        Action::Hang => return None,
        Action::Error(error) => return Some(refuse(*error, request.model())),
        Action::Shell(command) if request.tools().iter().any(|tool| tool == "bash") => {
            call("bash", &json!({"command": command, "description": "A scripted command"}))
        }
        Action::Shell(command) => {
            let input = json!({"cmd": command});
            let code_mode = request.tools().iter().any(|tool| tool == "exec");
            if code_mode {
                call("exec", &json!(format!("text(await tools.exec_command({input}))")))
            } else {
                call("exec_command", &input)
            }
        }
        Action::Tool { name, input } => call(name, input),
        Action::Say(text) => json!({
            "type": "message", "id": format!("msg_{number}"), "role": "assistant",
            "content": [{"type": "output_text", "text": text}],
        }),
    };
    let id = format!("resp_{number}");
    let input = step.usage.input + step.usage.cached + step.usage.cache_write;
    let usage = json!({
        "input_tokens": input,
        "input_tokens_details": {"cached_tokens": step.usage.cached, "cache_write_tokens": step.usage.cache_write},
        "output_tokens": step.usage.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": input + step.usage.output,
    });
    let mut events =
        vec![json!({"type": "response.created", "response": {"id": id, "created_at": 0, "model": request.model()}})];
    events.extend(item_events(item, number));
    events.push(json!({"type": "response.completed", "response": {"id": id, "status": "completed", "usage": usage}}));
    Some(Reply::events(&events))
}

/// An item starts empty, gets its text or arguments in one delta, and then comes whole.
fn item_events(mut item: Value, number: usize) -> Vec<Value> {
    if item["id"].is_null() {
        item["id"] = json!(format!("fc_{number}"));
    }
    let mut empty = item.clone();
    let (kind, delta) = match item["type"].as_str() {
        Some("message") => ("output_text", mem::replace(&mut empty["content"], json!([]))[0]["text"].take()),
        Some("function_call") => ("function_call_arguments", mem::replace(&mut empty["arguments"], json!(""))),
        _ => ("custom_tool_call_input", mem::replace(&mut empty["input"], json!(""))),
    };
    item["status"] = json!("completed");
    let kind = format!("response.{kind}.delta");
    vec![
        json!({"type": "response.output_item.added", "output_index": 0, "item": empty}),
        json!({"type": kind, "output_index": 0, "content_index": 0, "item_id": item["id"], "delta": delta}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
    ]
}

fn refuse(error: ProviderError, model: &str) -> Reply {
    let unknown = format!("The model `{model}` does not exist or you do not have access to it.");
    let (status, kind, code, message) = match error {
        ProviderError::RateLimit | ProviderError::RetryAfter(_) => {
            (429, "requests", "rate_limit_exceeded", "Rate limit reached for requests.")
        }
        ProviderError::UsageLimit => (429, "usage_limit_reached", "", "The usage limit has been reached"),
        ProviderError::NoCredit => {
            (429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota.")
        }
        ProviderError::Unauthorized => (401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."),
        ProviderError::Server => (500, "server_error", "", "The server had an error while processing your request."),
        ProviderError::Overloaded | ProviderError::Dropped => (529, "server_error", "", "Overloaded"),
        ProviderError::UnknownModel => (404, "invalid_request_error", "model_not_found", unknown.as_str()),
        ProviderError::Invalid => (400, "invalid_request_error", "", "The script has no answer to this request."),
    };
    let mut body = json!({"error": {"type": kind, "code": (!code.is_empty()).then_some(code), "message": message}});
    if error == ProviderError::UsageLimit {
        body["error"]["plan_type"] = json!("plus");
        body["error"]["resets_at"] = json!(reset_time());
    }
    Reply::json(status, body)
}
