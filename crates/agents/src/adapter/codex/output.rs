//! Reads Codex's output. Its stdout has no live usage, so that comes from its rollout file.

use super::{HOME_FILE, ZONE_FILE};
use crate::adapter::{
    Parser, Request, figures,
    home::Home,
    refusal::{Cause, Voice, at_second},
    stream::{self, Dialect, Events, list_of, note, session_id, str_of},
    tail, tools,
};
use greenrail_core::{
    agent::{AgentEvent, Reset},
    money::Tokens,
};
use jiff::{ZonedDateTime, civil, tz::TimeZone};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

pub(super) fn parser(request: &Request) -> Box<dyn Parser> {
    let told = |name| fs::read_to_string(request.call_dir.join(name)).ok();
    let zone = told(ZONE_FILE).and_then(|name| TimeZone::get(&name).or_else(|_| TimeZone::posix(&name)).ok());
    let session = request.session.as_ref();
    let output = Output {
        home: told(HOME_FILE).map_or_else(|| Home::of(request), |dir| Home(dir.into())),
        zone: zone.unwrap_or_else(TimeZone::system),
        thread: session.map(|session| session.id.clone()),
        rollout: None,
        ledger: session.and_then(|session| Ledger::deserialize(&session.state).ok()).unwrap_or_default(),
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
    rollout: Option<PathBuf>,
    ledger: Ledger,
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
            ("command_execution", true) => out.push(tools::shell(&unwrapped(str_of(&item["command"])))),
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
            ("command_execution" | "mcp_tool_call" | "web_search" | "file_change" | "agent_message", _) => {}
            (kind, _) => return matches!(kind, "reasoning" | "todo_list"),
        }
        true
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
                    (self.thread, self.rollout, self.ledger) = (Some(thread.to_owned()), None, Ledger::default());
                }
                self.count(Tokens::default(), out);
            }
            "item.started" => return self.item(&event["item"], true, out),
            "item.completed" => return self.item(&event["item"], false, out),
            "turn.started" | "item.updated" => {}
            "turn.completed" => {
                self.count(tokens(&event["usage"]), out);
                out.push(AgentEvent::Answer { text: std::mem::take(&mut self.said) });
            }
            "error" => {
                let error = str_of(&event["message"]);
                // After trouble with a WebSocket it goes on over HTTP.
                let cause = Cause::of(error).filter(|cause| *cause != Cause::Unreachable && !error.contains("url: ws"));
                out.push(cause.map_or_else(|| note(error), |cause| self.refusal(cause, error)));
            }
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
        if self.rollout.is_none() {
            self.rollout = find_rollout(&self.home.0.join("sessions"), &format!("{thread}.jsonl"), 3);
        }
        let Some(rollout) = &self.rollout else { return };
        let before = out.len();
        tail::read(rollout, &mut self.ledger.offset, |line| {
            if line["type"] == "token_usage_record" {
                self.ledger.recorded = self.ledger.recorded + tokens(&line["payload"]["usage"]);
                out.push(AgentEvent::Turn);
            }
        });
        if out.len() > before {
            self.count(self.ledger.recorded, out);
        }
    }
}

/// Codex counts what was read from or written to the cache as input too.
fn tokens(usage: &Value) -> Tokens {
    let all =
        figures::tokens(usage, ["input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens"]);
    Tokens { input: all.input.saturating_sub(all.cached).saturating_sub(all.cache_write), ..all }
}

/// Looks through `YYYY/MM/DD`, the newest first.
fn find_rollout(dir: &Path, ending: &str, depth: u8) -> Option<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(dir).ok()?.flatten().map(|entry| entry.path()).collect();
    paths.sort_unstable();
    paths.into_iter().rev().find_map(|path| match depth {
        0 => path.to_string_lossy().ends_with(ending).then_some(path),
        _ => find_rollout(&path, ending, depth - 1),
    })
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
