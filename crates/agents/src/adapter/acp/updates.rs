//! Turns the `session/update` notifications of an ACP agent into events. They are read as untyped JSON, so that an
//! update from a newer agent is skipped, and is no error.

use super::{
    super::{
        CallRequest, counts,
        home::PrivateHome,
        stream::{Events, list_of, note, str_of},
        tools,
    },
    gemini,
};
use crate::event::{AgentEvent, CommandEnd};
use greenrail_types::money::{Money, Tokens};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::VecDeque;

const CALLS_REMEMBERED: usize = 64;
const OUTPUT_BYTES: usize = 200_000;
const MESSAGE_BYTES: usize = 1 << 20;

/// A tool call, as far as the agent has described it.
#[derive(Clone, Default)]
pub(super) struct AcpToolCall {
    id: String,
    pub(super) kind: String,
    title: String,
    input: Value,
    is_reported: bool,
    /// The latest text of its `content`.
    output: String,
    is_over: bool,
}

impl AcpToolCall {
    /// The command line, if this runs one.
    pub(super) fn command(&self) -> Option<String> {
        match &self.input["command"] {
            _ if !matches!(self.kind.as_str(), "execute" | "other" | "") => None,
            Value::String(command) => Some(command.clone()),
            words @ Value::Array(_) => {
                shlex::Quoter::new().allow_nul(true).join(list_of(words).iter().map(str_of)).ok()
            }
            _ => (self.kind == "execute").then(|| self.title.clone()),
        }
    }
}

/// Whether a tool call's input is known yet. OpenCode and others announce a call before they know its input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InputState {
    Incomplete,
    Complete,
}

/// The session's running totals, kept from call to call.
#[derive(Default, Serialize, Deserialize)]
struct Totals {
    tokens: Tokens,
    cost: Money,
}

pub(super) struct UpdateReader {
    home: PrivateHome,
    workspace: Value,
    /// `None` while the agent replays an old session's history.
    session: Option<String>,
    is_gemini: bool,
    /// Reads Gemini CLI's usage, once the session has begun. For that agent it replaces `totals` and `awaits_response`.
    meter: Option<gemini::SessionUsageReader>,
    /// A command's end with the id of its tool call. It is held back until Gemini CLI's next message, since only by
    /// then has it written the exit code.
    held_end: Option<(String, CommandEnd)>,
    totals: Totals,
    cost_before: Money,
    calls: VecDeque<AcpToolCall>,
    /// The chunks of the agent's current message so far.
    message: String,
    /// The protocol does not mark responses, so one is taken to begin with the first output after a tool's result.
    awaits_response: bool,
    /// Why a tool call was refused, until the agent goes on by itself.
    pub(super) refused: Option<String>,
}

impl UpdateReader {
    pub(super) fn new(request: &CallRequest) -> Self {
        let totals = request.session.as_ref().map_or_else(Totals::default, |session| {
            Totals::deserialize(&session.state).unwrap_or_else(|error| {
                tracing::debug!(%error, "the resumed session has no totals; counting its usage from the start");
                Totals::default()
            })
        });
        Self {
            home: PrivateHome::of(request),
            workspace: json!(request.workspace.to_str()),
            session: None,
            is_gemini: gemini::is_agent(&request.agent),
            meter: None,
            held_end: None,
            cost_before: totals.cost,
            totals,
            calls: VecDeque::new(),
            message: String::new(),
            awaits_response: true,
            refused: None,
        }
    }

    pub(super) fn begin(&mut self, session: &str, out: &mut Events) {
        self.session = Some(session.to_owned());
        self.meter = self.is_gemini.then(|| gemini::SessionUsageReader::new(&self.home, session));
        self.report_session(out);
    }

    pub(super) fn update(&mut self, update: &Value, out: &mut Events) {
        if self.session.is_none() {
            return;
        }
        self.release_end(out);
        match str_of(&update["sessionUpdate"]) {
            "agent_message_chunk" => {
                self.count_turn(out);
                if self.message.len() > MESSAGE_BYTES {
                    self.flush_message(out);
                }
                self.message.push_str(str_of(&update["content"]["text"]));
            }
            "agent_thought_chunk" if self.is_gemini => out.extend(gemini::retry(str_of(&update["content"]["text"]))),
            "agent_thought_chunk" => self.count_turn(out),
            kind @ ("tool_call" | "tool_call_update") => {
                if kind == "tool_call" {
                    self.count_turn(out);
                    // The response that asks for a tool is in the session's file by now.
                    if let Some(meter) = &mut self.meter {
                        meter.poll(out);
                    }
                }
                let over = matches!(str_of(&update["status"]), "completed" | "failed");
                let has_started = over || update["status"] == "in_progress";
                self.record_call(update, if has_started { InputState::Complete } else { InputState::Incomplete }, out);
                if over {
                    self.end_command(update, out);
                }
                self.awaits_response |= over;
            }
            // Gemini CLI sends one for each response, with only the size of the context.
            "usage_update" if self.is_gemini => out.push(AgentEvent::Turn),
            "usage_update" => {
                let cost = update["cost"]["amount"].as_f64().and_then(counts::known_cost);
                if let Some(cost) = cost.filter(|cost| *cost > self.totals.cost)
                    && update["cost"]["currency"] == "USD"
                {
                    self.totals.cost = cost;
                    out.push(AgentEvent::TotalCost { cost: Money(cost.0 - self.cost_before.0) });
                    self.report_session(out);
                }
            }
            "user_message_chunk" | "plan" | "available_commands_update" | "current_mode_update" => {}
            "config_option_update" | "session_info_update" => {}
            other => out.push(note(&format!("unknown update: {other}"))),
        }
    }

    /// Adds `fields` to what is known of a tool call. The call is reported once, as soon as its input is complete.
    pub(super) fn record_call(&mut self, fields: &Value, input: InputState, out: &mut Events) -> AcpToolCall {
        self.release_end(out);
        let id = str_of(&fields["toolCallId"]);
        let known = self.calls.iter().position(|call| call.id == id).and_then(|index| self.calls.remove(index));
        let mut call = known.unwrap_or_else(|| {
            self.flush_message(out);
            AcpToolCall { id: id.to_owned(), ..AcpToolCall::default() }
        });
        for (field, name) in [(&mut call.kind, "kind"), (&mut call.title, "title")] {
            if let Some(text) = fields[name].as_str() {
                text.clone_into(field);
            }
        }
        if !fields["rawInput"].is_null() {
            call.input = fields["rawInput"].clone();
        }
        if let Some(content) = fields["content"].as_array() {
            let texts: Vec<_> = content.iter().filter_map(|part| part["content"]["text"].as_str()).collect();
            // The parser cuts it to size once it is masked. This only keeps the line short enough to get there.
            call.output = last_lines(&texts.join("\n")).to_owned();
        }
        if input == InputState::Complete && !call.is_reported {
            call.is_reported = true;
            let detail = fields["locations"][0]["path"].as_str().unwrap_or(&call.title);
            out.push(
                call.command()
                    .map_or_else(|| tools::described(&call.kind, detail, &call.input), |it| tools::shell(&it)),
            );
        }
        self.calls.truncate(CALLS_REMEMBERED);
        self.calls.push_front(call.clone());
        call
    }

    /// Reports the end of the call that was last given to [`Self::record_call`], if it ran a command. The protocol has no
    /// field for an exit code, so this looks where OpenCode and others put it.
    fn end_command(&mut self, update: &Value, out: &mut Events) {
        let Some(call) = self.calls.front_mut().filter(|call| !call.is_over) else { return };
        call.is_over = true;
        let Some(command) = call.command() else { return };
        let raw = &update["rawOutput"];
        let exit_code =
            [&raw["metadata"]["exit"], &raw["exit_code"], &raw["exitCode"]].into_iter().find_map(tools::exit_code);
        let output = std::mem::take(&mut call.output);
        let end = CommandEnd { command, output, exit_code, refused: false };
        if self.is_gemini {
            self.held_end = Some((call.id.clone(), end));
        } else {
            out.push(AgentEvent::CommandEnd(end));
        }
    }

    fn release_end(&mut self, out: &mut Events) {
        if let (Some((call, end)), Some(meter)) = (self.held_end.take(), &mut self.meter) {
            let exit_code = meter.exit_code(&call, out);
            out.push(AgentEvent::CommandEnd(CommandEnd { exit_code, ..end }));
        }
    }

    /// Reports that a call has been refused its permission.
    pub(super) fn refuse(&mut self, call: &AcpToolCall, reason: String, out: &mut Events) {
        if let Some(known) = self.calls.iter_mut().find(|known| known.id == call.id) {
            known.is_over = true;
        }
        out.push(match call.command() {
            Some(command) => AgentEvent::CommandEnd(CommandEnd::refused(&command, &reason)),
            None => note(&reason),
        });
        self.refused = Some(reason);
    }

    /// Counts a prompt's usage, which the protocol defines as the session's total, and returns the last message.
    pub(super) fn prompt_ended(&mut self, usage: &Value, out: &mut Events) -> String {
        self.release_end(out);
        if let Some(meter) = &mut self.meter {
            meter.prompt_ended(usage, out);
        } else {
            let total = counts::tokens(usage, ["inputTokens", "cachedReadTokens", "cachedWriteTokens", "outputTokens"]);
            let tokens = counts::advance(&mut self.totals.tokens, total);
            if tokens.total() > 0 {
                out.push(AgentEvent::Usage { tokens, cost: None });
                self.report_session(out);
            }
        }
        self.awaits_response = true;
        let message = self.message.clone();
        self.flush_message(out);
        message
    }

    /// Counts a turn, if this is the first output of a new response.
    fn count_turn(&mut self, out: &mut Events) {
        if std::mem::take(&mut self.awaits_response) && !self.is_gemini {
            self.refused = None;
            out.push(AgentEvent::Turn);
        }
    }

    fn flush_message(&mut self, out: &mut Events) {
        let text = std::mem::take(&mut self.message);
        if !text.is_empty() {
            out.push(AgentEvent::Message { text });
        }
    }

    /// Reports the session with its totals, so that a later call can resume it.
    fn report_session(&self, out: &mut Events) {
        let mut state = json!(self.totals);
        state["workspace"] = self.workspace.clone();
        out.extend(self.session.as_deref().map(|id| self.home.session_event(id, state)));
    }
}

/// Whole lines only, so that the cut leaves no half of a secret.
fn last_lines(text: &str) -> &str {
    if text.len() <= OUTPUT_BYTES {
        return text;
    }
    let end = &text[text.ceil_char_boundary(text.len() - OUTPUT_BYTES)..];
    end.split_once('\n').map_or("", |(_, lines)| lines)
}
