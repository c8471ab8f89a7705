//! Reads Claude Code's output.

use crate::adapter::{
    Parser, Request, figures,
    home::Home,
    refusal::{Cause, Voice, at_second},
    stream::{self, Dialect, Events, list_of, note, session_id, str_of, text_of},
    tools,
};
use greenrail_core::{
    agent::{AgentEvent, Reset},
    config::Credential,
    money::{Money, Tokens},
};
use serde_json::{Map, Value, json};

const TOKENS: [&str; 4] = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];

pub(super) fn parser(request: &Request) -> Box<dyn Parser> {
    let output = Output {
        home: Home::of(request),
        has_key: matches!(request.agent.credential, Credential::ApiKey { .. }),
        message: None,
        of_message: Tokens::default(),
        of_call: Tokens::default(),
        limit_resets: None,
    };
    stream::parser(request, output)
}

struct Output {
    home: Home,
    has_key: bool,
    /// The id of the model's latest response. Each of its blocks repeats the usage.
    message: Option<String>,
    of_message: Tokens,
    of_call: Tokens,
    /// Set while a subscription's limit is reached.
    limit_resets: Option<Option<Reset>>,
}

impl Output {
    fn response(&mut self, message: &Value, out: &mut Events) {
        let id = str_of(&message["id"]);
        if self.message.as_deref() != Some(id) {
            (self.message, self.of_message) = (Some(id.to_owned()), Tokens::default());
            out.push(AgentEvent::Turn);
        }
        self.count(&message["usage"], out);
    }

    fn count(&mut self, usage: &Value, out: &mut Events) {
        let tokens = figures::advance(&mut self.of_message, figures::tokens(usage, TOKENS));
        self.of_call = self.of_call + tokens;
        out.extend((tokens.total() > 0).then_some(AgentEvent::Usage { tokens, cost: None }));
    }

    /// `kind` is Claude Code's own word for the error.
    fn failure(&self, kind: &str, error: &str) -> AgentEvent {
        let cause = match (kind, Cause::of(error)) {
            ("rate_limit", _) if self.limit_resets.is_some() => Cause::UsageLimit,
            ("rate_limit", Some(Cause::UsageLimit)) if !error.contains("not your usage limit") => Cause::UsageLimit,
            ("rate_limit", _) => Cause::RateLimit,
            ("billing_error", _) => Cause::NoCredit,
            ("authentication_failed", _) => Cause::SignIn,
            ("model_not_found", _) => Cause::UnknownModel,
            ("server_error" | "overloaded", None) => Cause::Outage,
            _ => return Self::VOICE.failure(error),
        };
        Self::VOICE.refusal(cause, error, self.limit_resets.flatten())
    }

    fn retry(&self, event: &Value) -> AgentEvent {
        let (kind, attempt) = (str_of(&event["error"]), figures::count(&event["attempt"]).unwrap_or(0));
        let Some(status) = figures::count(&event["error_status"]) else {
            let gave_up = || Self::VOICE.refusal(Cause::Unreachable, "no answer to three requests", None);
            return if attempt < 3 { note("retrying after a connection error") } else { gave_up() };
        };
        let error = format!("status {status}, {kind}");
        // Its first retry after a 401 is how it renews a subscription's token.
        let renewing = kind == "authentication_failed" && !self.has_key && attempt < 2;
        match self.failure(kind, &error) {
            refusal @ AgentEvent::Refusal(_) if !renewing => refusal,
            _ => note(&format!("retrying after {error}")),
        }
    }

    fn result(&mut self, event: &Value, out: &mut Events) {
        // Unlike `total_cost_usd`, this covers this call alone, and its requests to other models too.
        let models = || event["model_usage_since_last_result"].as_object().into_iter().flat_map(Map::values);
        let names = ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens"];
        let tokens = figures::advance(&mut self.of_call, models().map(|model| figures::tokens(model, names)).sum());
        out.extend((tokens.total() > 0).then_some(AgentEvent::Usage { tokens, cost: None }));
        let cost: Money = models().filter_map(|model| figures::known_cost(&model["costUSD"])).sum();
        out.extend((cost > Money::ZERO).then_some(AgentEvent::Bill { cost }));

        let said = event["result"].as_str().or(event["errors"][0].as_str());
        out.push(match said {
            _ if event["is_error"] != true => AgentEvent::Answer { text: said.unwrap_or_default().to_owned() },
            Some(error) if self.message.is_none() && error.starts_with("No conversation found") => {
                AgentEvent::SessionLost
            }
            // Other failures may carry the model's last words.
            Some(error) if event["terminal_reason"] == "api_error" || event["result"].is_null() => {
                Self::VOICE.failure(error)
            }
            _ => Self::VOICE.failure(event["terminal_reason"].as_str().unwrap_or(str_of(&event["subtype"]))),
        });
    }
}

impl Dialect for Output {
    const VOICE: Voice = Voice { name: "Claude Code", sign_in: "Run `claude auth login`, or check ANTHROPIC_API_KEY" };

    fn event(&mut self, event: &Value, out: &mut Events) -> bool {
        let message = &event["message"];
        match (str_of(&event["type"]), str_of(&event["subtype"])) {
            ("system", "init") => {
                out.extend(session_id(&event["session_id"]).map(|id| self.home.session(id, json!({}))));
            }
            ("system", "api_retry") => out.push(self.retry(event)),
            ("stream_event", _) => match str_of(&event["event"]["type"]) {
                "message_start" => self.response(&event["event"]["message"], out),
                "message_delta" => self.count(&event["event"]["usage"], out),
                _ => {}
            },
            ("assistant", _) if event["error"].is_string() => {
                // It recovers from some errors, such as a response that was too long. If not, the result says so.
                let error = text_of(&message["content"]);
                let failure = self.failure(str_of(&event["error"]), &error);
                out.push(if matches!(failure, AgentEvent::Refusal(_)) { failure } else { note(&error) });
            }
            ("assistant", _) if message["model"] == "<synthetic>" => out.push(note(&text_of(&message["content"]))),
            ("assistant", _) => {
                self.response(message, out);
                for block in list_of(&message["content"]) {
                    match str_of(&block["type"]) {
                        "text" => out.push(AgentEvent::Message { text: str_of(&block["text"]).to_owned() }),
                        "tool_use" => out.push(tools::call(str_of(&block["name"]), &block["input"])),
                        _ => {}
                    }
                }
            }
            ("rate_limit_event", _) => {
                let info = &event["rate_limit_info"];
                self.limit_resets =
                    (info["status"] == "rejected").then(|| figures::count(&info["resetsAt"]).map(at_second));
            }
            ("result", _) => self.result(event, out),
            ("user" | "tool_progress", _) | ("system", "status" | "thinking_tokens") => {}
            _ => return false,
        }
        true
    }
}
