//! What an agent sent, read the same way for every API.

use crate::http;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct ModelRequest {
    pub body: Value,
    /// The API key or bearer token.
    pub key: Option<String>,
}

impl ModelRequest {
    pub(super) fn read(request: &http::Request) -> Option<Self> {
        let key = ["x-api-key", "x-goog-api-key", "authorization"].iter().find_map(|name| http::header(request, name));
        let key = key.map(|value| value.trim_start_matches("Bearer ").to_owned());
        let mut body: Value = serde_json::from_slice(request.body()).ok()?;
        if let Some(model) = super::google::model_in(request.uri().path()) {
            body["model"] = model.into();
        }
        Some(Self { body, key })
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    /// Whether `text` appears in any string of the request: instructions, messages or tool results.
    pub fn mentions(&self, text: &str) -> bool {
        strings(&self.body).iter().any(|string| string.contains(text))
    }

    /// The names of the tools on offer. Code mode declares them inside `input`.
    pub fn tools(&self) -> Vec<String> {
        fn names(holder: &Value) -> Vec<String> {
            let name = |tool: &Value| tool["name"].as_str().or(tool["type"].as_str()).map(str::to_owned);
            let tools = list(&holder["tools"]).iter().chain(list(&holder["functionDeclarations"]));
            tools.flat_map(|tool| name(tool).into_iter().chain(names(tool))).collect()
        }
        self.items().iter().chain([&self.body]).flat_map(names).collect()
    }

    /// The text of every tool result in the conversation, oldest first.
    pub fn tool_results(&self) -> Vec<String> {
        let is_result = |part: &&Value| {
            matches!(part["type"].as_str(), Some("tool_result" | "function_call_output" | "custom_tool_call_output"))
        };
        let parts = self.items().iter().flat_map(|item| list(&item["content"]).iter().chain([item]));
        let text = |part: &Value| [strings(&part["content"]), strings(&part["output"])].concat().join("\n");
        let gemini_parts = self.items().iter().flat_map(|item| list(&item["parts"]));
        let responses = gemini_parts.filter_map(|part| part.pointer("/functionResponse/response"));
        parts.filter(is_result).map(text).chain(responses.map(|response| strings(response).join("\n"))).collect()
    }

    /// How many steps the model has taken in this conversation, earlier calls of a resumed session included. A script
    /// for parallel agents picks the conversation with [`Self::mentions`], and the step with this.
    pub fn steps_taken(&self) -> usize {
        let is_call = |item: &Value| matches!(item["type"].as_str(), Some("function_call" | "custom_tool_call"));
        self.items()
            .iter()
            .filter(|item| item["role"] == "assistant" || item["role"] == "model" || is_call(item))
            .count()
    }

    fn items(&self) -> &[Value] {
        list(self.body.get("messages").or(self.body.get("contents")).unwrap_or(&self.body["input"]))
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(string) => vec![string],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
