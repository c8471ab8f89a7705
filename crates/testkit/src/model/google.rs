//! `POST /v1beta/models/MODEL:streamGenerateContent?alt=sse`, and `:generateContent`. A Google sign-in goes through
//! Code Assist, under `/v1internal`, which wraps the same requests and responses.

use super::{ModelRequest, ProviderError, Reply, Step, step::Action};
use serde_json::{Value, json};

/// This API names the model in the path.
pub(super) fn model_in(path: &str) -> Option<&str> {
    Some(path.strip_prefix("/v1beta/models/")?.split_once(':')?.0)
}

pub(super) fn account() -> Reply {
    Reply::json(200, json!({"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "dummy-project"}))
}

pub(super) fn unwrapped(request: ModelRequest) -> ModelRequest {
    let mut body = request.body["request"].clone();
    body["model"] = request.model().into();
    ModelRequest { body, ..request }
}

pub(super) fn wrapped_stream(request: &ModelRequest, step: &Step, number: usize) -> Option<Reply> {
    Some(as_event(whole(request, step, number)?, |body| format!(r#"{{"response": {body}}}"#)))
}

pub(super) fn stream(request: &ModelRequest, step: &Step, number: usize) -> Option<Reply> {
    Some(as_event(whole(request, step, number)?, |body| body))
}

fn as_event(reply: Reply, data: fn(String) -> String) -> Reply {
    if reply.status != 200 {
        return reply;
    }
    let body = format!("data: {}\r\n\r\n", data(reply.body));
    Reply::text(200, body).header("content-type", "text/event-stream")
}

pub(super) fn whole(request: &ModelRequest, step: &Step, number: usize) -> Option<Reply> {
    let call = |name: &str, args: &Value| json!({"functionCall": {"name": name, "args": args}});
    let part = match &step.action {
        Action::Hang => return None,
        Action::Error(error) => return Some(refuse(*error, request.model())),
        Action::Shell(command) => call("run_shell_command", &json!({"command": command})),
        Action::Tool { name, input } => call(name, input),
        Action::Say(text) => json!({"text": text}),
    };
    // The API has no count of what was written to the cache.
    let prompt = step.usage.input + step.usage.cached + step.usage.cache_write;
    // Thinking is billed as output, and counted separately.
    let thoughts = step.usage.output / 3;
    let response = json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {
            "promptTokenCount": prompt,
            "cachedContentTokenCount": step.usage.cached,
            "candidatesTokenCount": step.usage.output - thoughts,
            "thoughtsTokenCount": thoughts,
            "totalTokenCount": prompt + step.usage.output,
        },
        "modelVersion": request.model(),
        "responseId": format!("response-{number}"),
    });
    Some(Reply::json(200, response))
}

fn refuse(error: ProviderError, model: &str) -> Reply {
    const QUOTA: &str = "You exceeded your current quota, please check your plan and billing details.";
    let unknown =
        format!("models/{model} is not found for API version v1beta, or is not supported for generateContent.");
    let (code, status, message) = match error {
        ProviderError::RateLimit | ProviderError::RetryAfter(_) | ProviderError::UsageLimit => {
            (429, "RESOURCE_EXHAUSTED", QUOTA)
        }
        ProviderError::NoCredit => (429, "RESOURCE_EXHAUSTED", "Your project has exceeded its monthly spending cap."),
        ProviderError::Unauthorized => (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
        ProviderError::Server => (500, "INTERNAL", "An internal error has occurred."),
        // This API has no 529.
        ProviderError::Overloaded | ProviderError::Dropped => {
            (503, "UNAVAILABLE", "The model is overloaded. Please try again later.")
        }
        ProviderError::UnknownModel => (404, "NOT_FOUND", unknown.as_str()),
        ProviderError::Invalid => (400, "INVALID_ARGUMENT", "The script has no answer to this request."),
    };
    let exhausted = |period: &str, seconds: u64| {
        let violation = json!({"quotaId": format!("GenerateRequests{period}PerProjectPerModel")});
        json!([
            {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]},
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": format!("{seconds}s")},
        ])
    };
    let mut body = json!({"error": {"code": code, "message": message, "status": status}});
    if error == ProviderError::RateLimit {
        body["error"]["details"] = exhausted("PerMinute", 1);
    } else if let ProviderError::RetryAfter(seconds) = error {
        body["error"]["details"] = exhausted("PerMinute", seconds);
    } else if error == ProviderError::UsageLimit {
        body["error"]["details"] = exhausted("PerDay", ProviderError::RESET_SECONDS);
    }
    Reply::json(code, body)
}
