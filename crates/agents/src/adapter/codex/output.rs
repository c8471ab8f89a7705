//! Reads Codex's output. Its stdout has no live usage, so that comes from its rollout file.

use super::{
    HOME_FILE, ZONE_FILE,
    rollout::{NO_RECORDS, Rollout, Usage},
};
use crate::{
    adapter::{
        CallRequest, OutputParser, figures,
        home::Home,
        refusal::{Cause, Voice, at_second},
        stream::{self, Dialect, Events, list_of, note, session_id, str_of, typed},
        tools,
        vetoes::Vetoes,
    },
    event::{AgentEvent, CommandEnd},
};
use greenrail_core::agent::Reset;
use greenrail_types::money::Tokens;
use jiff::{ZonedDateTime, civil, tz::TimeZone};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    fs,
    sync::LazyLock,
    time::{Duration, Instant},
};

pub(super) fn parser(request: &CallRequest) -> Box<dyn OutputParser> {
    let told = |name| fs::read_to_string(request.call_dir.join(name)).ok();
    let zone = told(ZONE_FILE).and_then(|name| TimeZone::get(&name).or_else(|_| TimeZone::posix(&name)).ok());
    let session = request.session.as_ref();
    let ledger: Ledger = session.and_then(|session| Ledger::deserialize(&session.state).ok()).unwrap_or_default();
    let output = Output {
        home: told(HOME_FILE).map_or_else(|| Home::of(request), |dir| Home(dir.into())),
        zone: zone.unwrap_or_else(TimeZone::system),
        thread: session.map(|session| session.id.clone()),
        rollout: Rollout::after(ledger.recorded),
        ledger,
        vetoes: Vetoes::new(request),
        running: HashMap::new(),
        command_timeout: request.command_timeout().into(),
        said: String::new(),
        edits: 0,
    };
    stream::parser(request, output)
}

/// A thread's running totals, kept from call to call.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    /// How far the rollout has been read.
    offset: u64,
    /// The sum of its usage records up to there.
    recorded: Tokens,
    /// What has been reported: that sum, or the total on stdout where it is higher.
    counted: Tokens,
}

struct Output {
    home: Home,
    zone: TimeZone,
    thread: Option<String>,
    rollout: Rollout,
    ledger: Ledger,
    vetoes: Vetoes,
    /// When each command began that is still running, by its item's id.
    running: HashMap<String, Instant>,
    command_timeout: Duration,
    said: String,
    edits: u64,
}

impl Output {
    fn count(&mut self, total: Tokens, out: &mut Events) {
        let tokens = figures::advance(&mut self.ledger.counted, total);
        if tokens.total() > 0 {
            out.push(AgentEvent::Usage { tokens, cost: None });
        }
        out.extend(self.thread.as_deref().map(|thread| self.home.session(thread, json!(self.ledger))));
    }

    fn item(&mut self, item: &Value, started: bool, out: &mut Events) -> bool {
        match (str_of(&item["type"]), started) {
            ("command_execution", true) => {
                self.running.retain(|_, began| began.elapsed() < self.command_timeout);
                self.running.insert(str_of(&item["id"]).to_owned(), Instant::now());
                out.push(tools::shell(&unwrapped(str_of(&item["command"]))));
            }
            ("command_execution", false) => {
                self.running.remove(str_of(&item["id"]));
                out.push(AgentEvent::CommandEnd(CommandEnd {
                    command: unwrapped(str_of(&item["command"])),
                    output: str_of(&item["aggregated_output"]).to_owned(),
                    exit_code: tools::exit_code(&item["exit_code"]),
                    refused: false,
                }));
            }
            ("mcp_tool_call", true) => out.push(tools::call(str_of(&item["tool"]), &item["arguments"])),
            ("web_search", false) => out.push(tools::call("web_search", item)),
            ("file_change", false) => {
                // The patch is not shown, and two that applied are taken to differ.
                self.edits += u64::from(item["status"] == "completed");
                let paths: Vec<_> = list_of(&item["changes"]).iter().map(|change| str_of(&change["path"])).collect();
                out.push(tools::described("edit", &paths.join(" "), &json!(self.edits)));
            }
            ("agent_message", false) => {
                self.said = str_of(&item["text"]).to_owned();
                out.push(AgentEvent::Message { text: self.said.clone() });
            }
            ("error", _) if str_of(&item["message"]).contains("--dangerously-bypass-hook-trust") => {}
            ("error", _) => out.push(note(str_of(&item["message"]))),
            ("mcp_tool_call" | "web_search" | "file_change" | "agent_message", _) => {}
            (kind, _) => return matches!(kind, "reasoning" | "todo_list"),
        }
        true
    }

    /// Codex has no timeout for a command. Past the one that other agents get, polling it uses turns again.
    fn awaits_a_command(&self) -> bool {
        self.running.values().any(|began| began.elapsed() < self.command_timeout)
    }

    /// A top-level error: a notice of a retry, or the cause of the `turn.failed` that follows.
    fn error(&self, error: &str) -> AgentEvent {
        match Cause::of(error) {
            Some(cause) if cause.may_pass() && error.starts_with("Reconnecting") => {
                Self::VOICE.retry(cause, error, None)
            }
            // After trouble with a WebSocket it goes on over HTTP.
            Some(cause) if !cause.may_pass() && !error.contains("url: ws") => self.refusal(cause, error),
            _ => note(error),
        }
    }

    fn refusal(&self, cause: Cause, error: &str) -> AgentEvent {
        Self::VOICE.refusal(cause, error, reset(error, &ZonedDateTime::now().with_time_zone(self.zone.clone())))
    }
}

impl Dialect for Output {
    const VOICE: Voice = Voice { name: "Codex", sign_in: "Run `codex login`, or check the provider's key" };
    const LOST_SESSION: Option<&'static str> = Some("no rollout found");

    fn event(&mut self, event: &Value, out: &mut Events) -> bool {
        match str_of(&event["type"]) {
            "thread.started" => {
                let Some(thread) = session_id(&event["thread_id"]) else { return false };
                if self.thread.as_deref() != Some(thread) {
                    self.thread = Some(thread.to_owned());
                    self.rollout = Rollout::default();
                    self.ledger = Ledger::default();
                }
                self.count(Tokens::default(), out);
            }
            "item.started" => return self.item(&event["item"], true, out),
            "item.completed" => return self.item(&event["item"], false, out),
            "turn.started" | "item.updated" => {}
            "turn.completed" => {
                if let Some(usage) = typed::<Usage>(Self::VOICE, &event["usage"], out) {
                    self.count(usage.tokens(), out);
                }
                out.push(AgentEvent::Answer { text: std::mem::take(&mut self.said) });
            }
            "error" => out.push(self.error(str_of(&event["message"]))),
            "turn.failed" => {
                let error = str_of(&event["error"]["message"]);
                out.push(
                    Cause::of(error).map_or_else(|| Self::VOICE.failure(error), |cause| self.refusal(cause, error)),
                );
            }
            _ => return false,
        }
        true
    }

    fn polls(&self) -> bool {
        true
    }

    fn poll(&mut self, out: &mut Events) {
        let Some(thread) = &self.thread else { return };
        let responses = self.rollout.read(&self.home.0, thread, &mut self.ledger.offset);
        for response in &responses {
            match response {
                Ok(response) => {
                    self.ledger.recorded = self.ledger.recorded + response.tokens;
                    if !(response.only_polls && self.awaits_a_command()) {
                        out.push(AgentEvent::Turn);
                    }
                }
                Err(cause) => out.push(Self::VOICE.unreadable_usage(cause)),
            }
        }
        if !responses.is_empty() {
            self.count(self.ledger.recorded, out);
        }
        self.vetoes.poll(out);
    }

    fn finish(&mut self, out: &mut Events) {
        if self.ledger.counted.total() > 0 && self.ledger.recorded.total() == 0 {
            out.push(Self::VOICE.unreadable_usage(NO_RECORDS));
        }
    }
}

/// The model's command, out of `/bin/bash -lc '…'`.
fn unwrapped(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, flag, script]) if flag == "-lc" || flag == "-c" => script.clone(),
        _ => command.to_owned(),
    }
}

/// `try again at 9:35 PM`, or `at Dec 26th, 2026 9:35 PM`, in local time.
fn reset(error: &str, now: &ZonedDateTime) -> Option<Reset> {
    static WHEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"again at (?:(\w{3} \d{1,2})\w\w(, \d{4}) )?(\d{1,2}:\d\d [AP]M)").expect("a valid pattern")
    });
    let when = WHEN.captures(error)?;
    let date = match when.get(1) {
        Some(day) => civil::Date::strptime("%b %d, %Y", format!("{}{}", day.as_str(), &when[2])).ok()?,
        None => now.date(),
    };
    let time = civil::Time::strptime("%I:%M %p", &when[3]).ok()?;
    let second = date.to_datetime(time).to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp().as_second();
    // The seconds were cut off.
    Some(at_second(u64::try_from(second).ok()? + 60))
}
