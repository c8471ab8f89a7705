//! Turns Codex's output into events. Its stdout reports usage only at the end, so live usage is read from its session
//! file, which Codex calls a rollout.

use super::{
    HOME_FILE, ZONE_FILE,
    rollout::{Rollout, Usage},
};
use crate::{
    adapter::{
        CallRequest, OutputParser, counts,
        denied_commands::DeniedCommands,
        home::PrivateHome,
        refusal::{AgentErrors, at_second, reason_in},
        stream::{self, Events, OutputFormat, list_of, note, read_usage, session_id, str_of},
        tools,
        user_files::read_optional,
    },
    event::{AgentEvent, CommandEnd},
};
use greenrail_core::cause::{AgentProgram, RefusalReason, Reset, UsageProblem};
use greenrail_types::money::Tokens;
use jiff::{ZonedDateTime, civil, tz::TimeZone};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    sync::LazyLock,
    time::{Duration, Instant},
};

pub(super) fn parser(request: &CallRequest) -> Box<dyn OutputParser> {
    let read_call_file = |name| String::from_utf8(read_optional(&request.call_dir.join(name))?).ok();
    let zone = read_call_file(ZONE_FILE).and_then(|name| TimeZone::get(&name).or_else(|_| TimeZone::posix(&name)).ok());
    let session = request.session.as_ref();
    let totals = session.map_or_else(ThreadTotals::default, |session| {
        ThreadTotals::deserialize(&session.state).unwrap_or_else(|error| {
            tracing::debug!(%error, "the resumed session has no totals; counting its usage from the start");
            ThreadTotals::default()
        })
    });
    let output = CodexOutput {
        home: read_call_file(HOME_FILE).map_or_else(|| PrivateHome::of(request), |dir| PrivateHome(dir.into())),
        zone: zone.unwrap_or_else(TimeZone::system),
        thread: session.map(|session| session.id.clone()),
        rollout: Rollout::after(totals.recorded),
        totals,
        denied_commands: DeniedCommands::new(request),
        running: HashMap::new(),
        command_timeout: request.command_timeout().into(),
        last_message: String::new(),
        edits: 0,
    };
    stream::parser(request, output)
}

/// A thread's running totals, kept from call to call.
#[derive(Default, Serialize, Deserialize)]
struct ThreadTotals {
    /// How far the rollout has been read.
    offset: u64,
    /// The sum of its usage records up to there.
    recorded: Tokens,
    /// What has been reported: that sum, or the total on stdout where it is higher.
    counted: Tokens,
}

/// Codex reports an item, such as a command or a message, when it starts and when it is complete.
#[derive(Clone, Copy)]
enum ItemStage {
    Started,
    Completed,
}

struct CodexOutput {
    home: PrivateHome,
    zone: TimeZone,
    thread: Option<String>,
    rollout: Rollout,
    totals: ThreadTotals,
    denied_commands: DeniedCommands,
    /// When each command began that is still running, by its item's id.
    running: HashMap<String, Instant>,
    command_timeout: Duration,
    last_message: String,
    edits: u64,
}

impl CodexOutput {
    /// Reports how much the thread's `total` has grown, and saves the new totals with the session.
    fn count(&mut self, total: Tokens, out: &mut Events) {
        let tokens = counts::advance(&mut self.totals.counted, total);
        if tokens.total() > 0 {
            out.push(AgentEvent::Usage { tokens, cost: None });
        }
        out.extend(self.thread.as_deref().map(|thread| self.home.session_event(thread, json!(self.totals))));
    }

    fn item(&mut self, item: &Value, stage: ItemStage, out: &mut Events) -> bool {
        match (str_of(&item["type"]), stage) {
            ("command_execution", ItemStage::Started) => {
                self.running.retain(|_, began| began.elapsed() < self.command_timeout);
                self.running.insert(str_of(&item["id"]).to_owned(), Instant::now());
                out.push(tools::shell(&without_shell_wrapper(str_of(&item["command"]))));
            }
            ("command_execution", ItemStage::Completed) => {
                self.running.remove(str_of(&item["id"]));
                out.push(AgentEvent::CommandEnd(CommandEnd {
                    command: without_shell_wrapper(str_of(&item["command"])),
                    output: str_of(&item["aggregated_output"]).to_owned(),
                    exit_code: tools::exit_code(&item["exit_code"]),
                    refused: false,
                }));
            }
            ("mcp_tool_call", ItemStage::Started) => out.push(tools::call(str_of(&item["tool"]), &item["arguments"])),
            ("web_search", ItemStage::Completed) => out.push(tools::call("web_search", item)),
            ("file_change", ItemStage::Completed) => {
                // Codex does not show the patch. A counter stands in for it, so that two edits that both applied count
                // as different.
                self.edits += u64::from(item["status"] == "completed");
                let paths: Vec<_> = list_of(&item["changes"]).iter().map(|change| str_of(&change["path"])).collect();
                out.push(tools::described("edit", &paths.join(" "), &json!(self.edits)));
            }
            ("agent_message", ItemStage::Completed) => {
                self.last_message = str_of(&item["text"]).to_owned();
                out.push(AgentEvent::Message { text: self.last_message.clone() });
            }
            ("error", _) if str_of(&item["message"]).contains("--dangerously-bypass-hook-trust") => {}
            ("error", _) => out.push(note(str_of(&item["message"]))),
            ("mcp_tool_call" | "web_search" | "file_change" | "agent_message", _) => {}
            (kind, _) => return matches!(kind, "reasoning" | "todo_list"),
        }
        true
    }

    /// Whether a command is still running, so that polling it should not count as a turn. Codex has no timeout for
    /// commands, so after the timeout that other agents get, polling counts again.
    fn awaits_a_command(&self) -> bool {
        self.running.values().any(|began| began.elapsed() < self.command_timeout)
    }

    /// A top-level error: a notice of a retry, or the cause of the `turn.failed` that follows.
    fn error(&self, error: &str) -> AgentEvent {
        match reason_in(error) {
            Some(cause) if cause.is_temporary() && error.starts_with("Reconnecting") => {
                Self::ERRORS.retry(cause, error, None)
            }
            // After an error on a WebSocket, Codex goes on over HTTP, so that error is no refusal.
            Some(cause) if !cause.is_temporary() && !error.contains("url: ws") => self.refusal(cause, error),
            _ => note(error),
        }
    }

    fn refusal(&self, cause: RefusalReason, error: &str) -> AgentEvent {
        Self::ERRORS.refusal(cause, error, reset(error, &ZonedDateTime::now().with_time_zone(self.zone.clone())))
    }
}

impl OutputFormat for CodexOutput {
    const ERRORS: AgentErrors = AgentErrors(AgentProgram::Codex);
    const LOST_SESSION: Option<&'static str> = Some("no rollout found");

    fn event(&mut self, event: &Value, out: &mut Events) -> bool {
        match str_of(&event["type"]) {
            "thread.started" => {
                let Some(thread) = session_id(&event["thread_id"]) else { return false };
                if self.thread.as_deref() != Some(thread) {
                    self.thread = Some(thread.to_owned());
                    self.rollout = Rollout::default();
                    self.totals = ThreadTotals::default();
                }
                self.count(Tokens::default(), out);
            }
            "item.started" => return self.item(&event["item"], ItemStage::Started, out),
            "item.completed" => return self.item(&event["item"], ItemStage::Completed, out),
            "turn.started" | "item.updated" => {}
            "turn.completed" => {
                if let Some(usage) = read_usage::<Usage>(Self::ERRORS, &event["usage"], out) {
                    self.count(usage.tokens(), out);
                }
                out.push(AgentEvent::Answer { text: std::mem::take(&mut self.last_message) });
            }
            "error" => out.push(self.error(str_of(&event["message"]))),
            "turn.failed" => {
                let error = str_of(&event["error"]["message"]);
                out.push(
                    reason_in(error).map_or_else(|| Self::ERRORS.failure(error), |cause| self.refusal(cause, error)),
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
        let responses = self.rollout.read(&self.home.0, thread, &mut self.totals.offset);
        for response in &responses {
            match response {
                Ok(response) => {
                    self.totals.recorded = self.totals.recorded + response.tokens;
                    if !(response.only_polls && self.awaits_a_command()) {
                        out.push(AgentEvent::Turn);
                    }
                }
                Err(cause) => out.push(Self::ERRORS.unreadable_usage(cause.clone())),
            }
        }
        if !responses.is_empty() {
            self.count(self.totals.recorded, out);
        }
        self.denied_commands.poll(out);
    }

    fn finish(&mut self, out: &mut Events) {
        if self.totals.counted.total() > 0 && self.totals.recorded.total() == 0 {
            out.push(Self::ERRORS.unreadable_usage(UsageProblem::NoUsageRecord));
        }
    }
}

/// The model's command, out of `/bin/bash -lc '…'`.
fn without_shell_wrapper(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, flag, script]) if flag == "-lc" || flag == "-c" => script.clone(),
        _ => command.to_owned(),
    }
}

/// Reads the time of a reset, such as `try again at 9:35 PM` or `at Dec 26th, 2026 9:35 PM`, in local time.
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
    // Codex cuts off the seconds, so wait until the next minute.
    Some(at_second(u64::try_from(second).ok()? + 60))
}
