//! Reads Claude Code's output.

use crate::{
    adapter::{
        CallRequest, OutputParser,
        figures::{self, Count},
        home::Home,
        refusal::{Cause, Voice, at_second},
        stream::{self, Dialect, Events, list_of, note, session_id, str_of, text_of, typed},
        tools::OpenCommands,
    },
    event::{AgentEvent, CommandEnd},
};
use greenrail_core::agent::Reset;
use greenrail_types::{
    config::Credential,
    money::{Money, Tokens},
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
    let output = Output {
        home: Home::of(request),
        has_key: matches!(request.agent.credential, Credential::ApiKey { .. }),
        session: None,
        before,
        message: None,
        is_turn_counted: false,
        of_message: Tokens::default(),
        of_call: Tokens::default(),
        commands: OpenCommands::default(),
        limit_resets: None,
    };
    stream::parser(request, output)
}

/// A response's usage, as the provider sent it. The API lets it leave out the cache, and a `message_delta` the input too.
/// The result makes up for what is left out.
#[derive(Deserialize)]
struct Usage<Input> {
    input_tokens: Input,
    cache_read_input_tokens: Option<Count>,
    cache_creation_input_tokens: Option<Count>,
    output_tokens: Count,
}

impl<Input: Copy + Into<Option<Count>>> Usage<Input> {
    fn tokens(&self) -> Tokens {
        let or_zero = |count: Option<Count>| count.map_or(0, |count| count.0);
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
    input_tokens: Count,
    cache_read_input_tokens: Count,
    cache_creation_input_tokens: Count,
    output_tokens: Count,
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
        Self { tokens: tokens.sum(), cost: figures::known_cost(usage.total_cost_usd).unwrap_or_default() }
    }
}

struct Output {
    home: Home,
    has_key: bool,
    session: Option<String>,
    /// `None` if the session's last call ended with no result. Its totals then do not tell what this call has added.
    before: Option<Totals>,
    /// The id of the model's latest response. Each of its blocks repeats the usage.
    message: Option<String>,
    /// A response is a turn from its first whole block on, so one that breaks off before that is none.
    is_turn_counted: bool,
    of_message: Tokens,
    of_call: Tokens,
    commands: OpenCommands,
    /// Set while a subscription's limit is reached.
    limit_resets: Option<Option<Reset>>,
}

impl Output {
    fn response(&mut self, message: &Value, out: &mut Events) {
        let id = str_of(&message["id"]);
        if self.message.as_deref() != Some(id) {
            self.message = Some(id.to_owned());
            self.of_message = Tokens::default();
            self.is_turn_counted = false;
        }
        if let Some(usage) = typed::<Usage<Count>>(Self::VOICE, &message["usage"], out) {
            self.count(usage.tokens(), out);
        }
    }

    fn count(&mut self, of_message: Tokens, out: &mut Events) {
        let tokens = figures::advance(&mut self.of_message, of_message);
        self.of_call = self.of_call + tokens;
        out.extend((tokens.total() > 0).then_some(AgentEvent::Usage { tokens, cost: None }));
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
            // It takes the exit code 1 of `grep` and the like for success, and explains it in place of giving it.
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
    fn cause(&self, kind: &str, error: &str) -> Option<Cause> {
        Some(match (kind, Cause::of(error)) {
            ("rate_limit", _) if self.limit_resets.is_some() => Cause::UsageLimit,
            ("rate_limit", Some(Cause::UsageLimit)) => Cause::UsageLimit,
            ("rate_limit", _) => Cause::RateLimit,
            ("billing_error", _) => Cause::NoCredit,
            ("authentication_failed" | "cloud_credential_error", _) => Cause::SignIn,
            ("oauth_org_not_allowed" | "account_on_hold" | "verification_required", _) => Cause::NotAllowed,
            ("model_not_found", _) => Cause::UnknownModel,
            ("server_error" | "overloaded", None) => Cause::Outage,
            (_, cause) => return cause,
        })
    }

    fn retry(&self, event: &Value) -> AgentEvent {
        let kind = str_of(&event["error"]);
        let status = figures::count(&event["error_status"]);
        let error = match status {
            Some(status) => format!("status {status}, {kind}"),
            None if kind == "unknown" => "connection error".to_owned(),
            None => kind.to_owned(),
        };
        if event["usage_limit"].is_object() {
            let resets = figures::count(&event["usage_limit"]["resets_at"]).map(at_second);
            return Self::VOICE.refusal(Cause::UsageLimit, &error, resets);
        }
        // Its first retry after a 401 is how it renews a subscription's token, or a cloud's credentials.
        let may_renew = kind == "cloud_credential_error" || (kind == "authentication_failed" && !self.has_key);
        if may_renew && figures::count(&event["attempt"]).unwrap_or(0) < 2 {
            return note(&format!("retrying after {error}"));
        }
        match self.cause(kind, &error).unwrap_or(Cause::Outage) {
            Cause::UsageLimit => Self::VOICE.refusal(Cause::UsageLimit, &error, self.limit_resets.flatten()),
            cause => Self::VOICE.retry(cause, &error, figures::count(&event["retry_delay_ms"]).map(Millis)),
        }
    }

    /// Adds what the responses left out, and Claude Code's own figure for the cost.
    fn settle(&mut self, totals: Totals, out: &mut Events) {
        if let Some(mut before) = self.before {
            let added = figures::advance(&mut before.tokens, totals.tokens);
            // Less than was seen means that Claude Code has not kept the session's earlier totals.
            if added.total() >= self.of_call.total() {
                let tokens = figures::advance(&mut self.of_call, added);
                out.extend((tokens.total() > 0).then_some(AgentEvent::Usage { tokens, cost: None }));
                if totals.cost > before.cost {
                    out.push(AgentEvent::TotalCost { cost: Money(totals.cost.0 - before.cost.0) });
                }
            }
        }
        out.extend(self.session.as_deref().map(|id| self.home.session(id, json!(totals))));
    }

    fn result(&mut self, event: &Value, out: &mut Events) {
        if let Some(usage) = typed::<SessionUsage>(Self::VOICE, event, out) {
            self.settle(usage.into(), out);
        }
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
                self.session = session_id(&event["session_id"]).map(str::to_owned);
                out.extend(self.session.as_deref().map(|id| self.home.session(id, json!({}))));
            }
            ("system", "api_retry") => out.push(self.retry(event)),
            ("stream_event", _) => match str_of(&event["event"]["type"]) {
                "message_start" => self.response(&event["event"]["message"], out),
                "message_delta" => {
                    if let Some(usage) = typed::<Usage<Option<Count>>>(Self::VOICE, &event["event"]["usage"], out) {
                        self.count(usage.tokens(), out);
                    }
                }
                _ => {}
            },
            ("assistant", _) if event["error"].is_string() => {
                // It recovers from some errors, such as a response that was too long. If not, the result says so.
                let error = text_of(&message["content"]);
                out.push(match self.cause(str_of(&event["error"]), &error) {
                    Some(cause) => Self::VOICE.refusal(cause, &error, self.limit_resets.flatten()),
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
                    (info["status"] == "rejected").then(|| figures::count(&info["resetsAt"]).map(at_second));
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
