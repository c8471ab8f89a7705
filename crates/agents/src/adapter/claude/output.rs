//! Turns Claude Code's `stream-json` output into events.
//!
//! Usage arrives twice: with each response, and as totals for the whole session in the final `result`. The responses
//! are counted as they come, and the result adds only what they missed.

use crate::{
    adapter::{
        CallRequest, OutputParser,
        counts::{self, TokenCount},
        home::PrivateHome,
        refusal::{AgentErrors, at_second, reason_in},
        stream::{self, Events, OutputFormat, list_of, note, read_usage, session_id, str_of, text_of},
        tools::OpenCommands,
    },
    event::{AgentEvent, CommandEnd},
};
use greenrail_core::cause::{AgentProgram, ProviderError, RefusalReason, Reset};
use greenrail_types::{
    config::Credential,
    money::{Money, Tokens},
    text,
    time::Millis,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub(super) fn parser(request: &CallRequest) -> Box<dyn OutputParser> {
    let before = match &request.session {
        Some(session) => Totals::deserialize(&session.state).ok(),
        None => Some(Totals::default()),
    };
    let output = ClaudeOutput {
        home: PrivateHome::of(request),
        has_key: matches!(request.agent.credential, Credential::ApiKey { .. }),
        session: None,
        before,
        message: None,
        is_turn_counted: false,
        message_tokens: Tokens::default(),
        call_tokens: Tokens::default(),
        commands: OpenCommands::default(),
        limit_resets: None,
    };
    stream::parser(request, output)
}

/// A response's usage, as the provider sent it. The API may leave out the cache counts, and in a `message_delta` the
/// input too. The final result makes up for that.
#[derive(Deserialize)]
struct Usage<Input> {
    input_tokens: Input,
    cache_read_input_tokens: Option<TokenCount>,
    cache_creation_input_tokens: Option<TokenCount>,
    output_tokens: TokenCount,
}

impl<Input: Copy + Into<Option<TokenCount>>> Usage<Input> {
    fn tokens(&self) -> Tokens {
        let or_zero = |count: Option<TokenCount>| count.map_or(0, |count| count.0);
        Tokens {
            input: or_zero(self.input_tokens.into()),
            cached: or_zero(self.cache_read_input_tokens),
            cache_write: or_zero(self.cache_creation_input_tokens),
            output: self.output_tokens.0,
        }
    }
}

/// The figures in a result. They cover the whole session, and its requests to other models too.
#[derive(Deserialize)]
struct SessionUsage {
    total_cost_usd: f64,
    #[serde(rename = "modelUsage")]
    models: BTreeMap<String, ModelUsage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ModelUsage {
    input_tokens: TokenCount,
    cache_read_input_tokens: TokenCount,
    cache_creation_input_tokens: TokenCount,
    output_tokens: TokenCount,
}

/// A session's totals at its last result, kept from call to call.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Totals {
    tokens: Tokens,
    cost: Money,
}

impl From<SessionUsage> for Totals {
    fn from(usage: SessionUsage) -> Self {
        let tokens = usage.models.values().map(|model| Tokens {
            input: model.input_tokens.0,
            cached: model.cache_read_input_tokens.0,
            cache_write: model.cache_creation_input_tokens.0,
            output: model.output_tokens.0,
        });
        Self { tokens: tokens.sum(), cost: counts::known_cost(usage.total_cost_usd).unwrap_or_default() }
    }
}

struct ClaudeOutput {
    home: PrivateHome,
    has_key: bool,
    session: Option<String>,
    /// The session's totals before this call. `None` if its previous call ended without a result: then the totals do
    /// not tell what this call has added.
    before: Option<Totals>,
    /// The id of the model's latest response. Each of its blocks repeats the usage.
    message: Option<String>,
    /// A response is a turn from its first whole block on, so one that breaks off before that is none.
    is_turn_counted: bool,
    /// The tokens reported so far for the latest response.
    message_tokens: Tokens,
    /// The tokens reported so far for this call.
    call_tokens: Tokens,
    commands: OpenCommands,
    /// `Some` while a subscription's limit is reached. It holds the time of the reset, if that is known.
    limit_resets: Option<Option<Reset>>,
}

impl ClaudeOutput {
    fn response(&mut self, message: &Value, out: &mut Events) {
        let id = str_of(&message["id"]);
        if self.message.as_deref() != Some(id) {
            self.message = Some(id.to_owned());
            self.message_tokens = Tokens::default();
            self.is_turn_counted = false;
        }
        if let Some(usage) = read_usage::<Usage<TokenCount>>(Self::ERRORS, &message["usage"], out) {
            self.count(usage.tokens(), out);
        }
    }

    fn count(&mut self, message_tokens: Tokens, out: &mut Events) {
        let tokens = counts::advance(&mut self.message_tokens, message_tokens);
        self.call_tokens = self.call_tokens + tokens;
        if tokens.total() > 0 {
            out.push(AgentEvent::Usage { tokens, cost: None });
        }
    }

    fn blocks(&mut self, message: &Value, out: &mut Events) {
        self.response(message, out);
        if !self.is_turn_counted {
            self.is_turn_counted = true;
            out.push(AgentEvent::Turn);
        }
        for block in list_of(&message["content"]) {
            match str_of(&block["type"]) {
                "text" => out.push(AgentEvent::Message { text: str_of(&block["text"]).to_owned() }),
                "tool_use" => {
                    out.push(self.commands.begin(str_of(&block["id"]), str_of(&block["name"]), &block["input"]))
                }
                _ => {}
            }
        }
    }

    /// The end of a shell command, if that is what this block of a `user` event is.
    fn command_end(&mut self, block: &Value, event: &Value) -> Option<CommandEnd> {
        let command = self.commands.end(block["tool_use_id"].as_str()?)?;
        let text = block["content"].as_str().map_or_else(|| text_of(&block["content"]), str::to_owned);
        let ended = |output: &str, exit_code| CommandEnd {
            command: command.clone(),
            output: output.to_owned(),
            exit_code,
            refused: false,
        };
        if block["is_error"] != true {
            // Claude Code treats the exit code 1 of `grep` and the like as success. It then gives an explanation in
            // place of the code.
            let is_explained = event["tool_use_result"]["returnCodeInterpretation"].is_string();
            return Some(ended(&text, Some(i32::from(is_explained))));
        }
        if text.starts_with("PreToolUse:") {
            // The hook's own command line comes first, in brackets.
            let reason = text.split_once("]: ").map_or(text.as_str(), |(_, reason)| reason);
            return Some(CommandEnd::refused(&command, reason));
        }
        let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
        Some(match first.strip_prefix("Exit code ").and_then(|code| code.parse().ok()) {
            Some(code) => ended(rest, Some(code)),
            None => ended(&text, None),
        })
    }

    /// `kind` is Claude Code's own word for the error.
    fn cause(&self, kind: &str, error: &str) -> Option<RefusalReason> {
        Some(match (kind, reason_in(error)) {
            ("rate_limit", _) if self.limit_resets.is_some() => RefusalReason::UsageLimit,
            ("rate_limit", Some(RefusalReason::UsageLimit)) => RefusalReason::UsageLimit,
            ("rate_limit", _) => RefusalReason::RateLimit,
            ("billing_error", _) => RefusalReason::NoCredit,
            ("authentication_failed" | "cloud_credential_error", _) => RefusalReason::SignIn,
            ("oauth_org_not_allowed" | "account_on_hold" | "verification_required", _) => RefusalReason::NotAllowed,
            ("model_not_found", _) => RefusalReason::UnknownModel,
            ("server_error" | "overloaded", None) => RefusalReason::Outage,
            (_, cause) => return cause,
        })
    }

    fn retry(&self, event: &Value) -> AgentEvent {
        let kind = str_of(&event["error"]);
        let word = text::headline(kind, 200);
        // `as_text` is for `reason_in`, which knows statuses and lost connections in this form.
        let (as_text, error) = match counts::count(&event["error_status"]) {
            Some(status) => (format!("status {status}, {kind}"), ProviderError::Status { status, word }),
            None if kind == "unknown" => ("connection error".to_owned(), ProviderError::NoResponse),
            None => (kind.to_owned(), ProviderError::Message { text: word }),
        };
        if event["usage_limit"].is_object() {
            let resets = counts::count(&event["usage_limit"]["resets_at"]).map(at_second);
            return Self::ERRORS.refusal(RefusalReason::UsageLimit, error, resets);
        }
        // Claude Code's first retry after a 401 is how it renews a subscription's token or a cloud's credentials, so
        // that is no refusal yet.
        let may_renew = kind == "cloud_credential_error" || (kind == "authentication_failed" && !self.has_key);
        if may_renew && counts::count(&event["attempt"]).unwrap_or(0) < 2 {
            return note(&format!("retrying after {as_text}"));
        }
        match self.cause(kind, &as_text).unwrap_or(RefusalReason::Outage) {
            RefusalReason::UsageLimit => {
                Self::ERRORS.refusal(RefusalReason::UsageLimit, error, self.limit_resets.flatten())
            }
            cause => Self::ERRORS.retry(cause, error, counts::count(&event["retry_delay_ms"]).map(Millis)),
        }
    }

    /// Reports the tokens that the responses left out, and Claude Code's own total for the cost.
    fn apply_session_totals(&mut self, totals: Totals, out: &mut Events) {
        if let Some(mut before) = self.before {
            let added = counts::advance(&mut before.tokens, totals.tokens);
            // Less than was seen means that Claude Code has not kept the session's earlier totals.
            if added.total() >= self.call_tokens.total() {
                let tokens = counts::advance(&mut self.call_tokens, added);
                if tokens.total() > 0 {
                    out.push(AgentEvent::Usage { tokens, cost: None });
                }
                if totals.cost > before.cost {
                    out.push(AgentEvent::TotalCost { cost: Money(totals.cost.0 - before.cost.0) });
                }
            }
        }
        out.extend(self.session.as_deref().map(|id| self.home.session_event(id, json!(totals))));
    }

    fn result(&mut self, event: &Value, out: &mut Events) {
        if let Some(usage) = read_usage::<SessionUsage>(Self::ERRORS, event, out) {
            self.apply_session_totals(usage.into(), out);
        }
        let text = event["result"].as_str().or(event["errors"][0].as_str());
        out.push(match text {
            _ if event["is_error"] != true => AgentEvent::Answer { text: text.unwrap_or_default().to_owned() },
            Some(error) if self.message.is_none() && error.starts_with("No conversation found") => {
                AgentEvent::SessionLost
            }
            // For any other failure, `result` may hold the model's last message, which must not be searched for a
            // refusal.
            Some(error) if event["terminal_reason"] == "api_error" || event["result"].is_null() => {
                Self::ERRORS.failure(error)
            }
            _ => Self::ERRORS.failure(event["terminal_reason"].as_str().unwrap_or(str_of(&event["subtype"]))),
        });
    }
}

impl OutputFormat for ClaudeOutput {
    const ERRORS: AgentErrors = AgentErrors(AgentProgram::ClaudeCode);

    fn event(&mut self, event: &Value, out: &mut Events) -> bool {
        let message = &event["message"];
        match (str_of(&event["type"]), str_of(&event["subtype"])) {
            ("system", "init") => {
                self.session = session_id(&event["session_id"]).map(str::to_owned);
                out.extend(self.session.as_deref().map(|id| self.home.session_event(id, json!({}))));
            }
            ("system", "api_retry") => out.push(self.retry(event)),
            ("stream_event", _) => match str_of(&event["event"]["type"]) {
                "message_start" => self.response(&event["event"]["message"], out),
                "message_delta" => {
                    if let Some(usage) =
                        read_usage::<Usage<Option<TokenCount>>>(Self::ERRORS, &event["event"]["usage"], out)
                    {
                        self.count(usage.tokens(), out);
                    }
                }
                _ => {}
            },
            ("assistant", _) if event["error"].is_string() => {
                // Claude Code recovers from some errors, such as a response that was too long. If it does not, the
                // result says so.
                let error = text_of(&message["content"]);
                out.push(match self.cause(str_of(&event["error"]), &error) {
                    Some(cause) => Self::ERRORS.refusal(cause, error.as_str(), self.limit_resets.flatten()),
                    None => note(&error),
                });
            }
            ("assistant", _) if message["model"] == "<synthetic>" => out.push(note(&text_of(&message["content"]))),
            ("assistant", _) => self.blocks(message, out),
            ("user", _) => {
                let ends = list_of(&message["content"]).iter().filter_map(|block| self.command_end(block, event));
                out.extend(ends.map(AgentEvent::CommandEnd));
            }
            ("rate_limit_event", _) => {
                let info = &event["rate_limit_info"];
                self.limit_resets =
                    (info["status"] == "rejected").then(|| counts::count(&info["resetsAt"]).map(at_second));
            }
            ("result", _) => self.result(event, out),
            ("system", "compact_boundary") => out.push(note("the conversation was compacted")),
            ("tool_progress", _) | ("system", "status" | "thinking_tokens") => {}
            // A command that takes a while is a task, and its result comes as any other.
            ("system", subtype) if subtype.starts_with("task_") => {}
            _ => return false,
        }
        true
    }
}
